package ghost

import (
	"os"
	"path/filepath"
	"testing"

	"safeswap/internal/ghost/view"
	"safeswap/internal/testenv"
)

// makeUnreadable puts a link to itself in the place of path. Unlike a mode, that stops root too.
func makeUnreadable(t *testing.T, path string) {
	t.Helper()
	testenv.Must(t, os.Rename(path, path+".aside"))
	testenv.Must(t, os.Symlink(filepath.Base(path), path))
}

func (f *fixture) wantOffToKeepTheView() {
	f.T.Helper()
	if pending, err := Off(f.settings, f.view); pending == 0 && err == nil {
		f.T.Fatal("the view was deleted with work in it")
	}
}

func TestUnreadableBasesDoNotHideDeletions(t *testing.T) {
	f := newFixture(t, "echo a >a")
	f.inView("rm a")
	makeUnreadable(t, f.view.Dir+"/bases")
	f.wantOffToKeepTheView()
}

func TestUnreadableAttemptsAreNotNoAttempts(t *testing.T) {
	f := newFixture(t, "echo a >a")
	makeUnreadable(t, f.view.Dir+"/attempts")
	if _, err := Look(f.settings, f.view); err == nil {
		t.Fatal("the review claims that nothing was attempted")
	}
}

func TestUnreachableFilesAreNotNoChanges(t *testing.T) {
	f := newFixture(t, "echo a >a")
	f.inView("echo b >a")
	makeUnreadable(t, f.view.Dir)
	if found, _, err := scan(f.view); err == nil {
		t.Fatalf("got %v and no error", found)
	}
}

func TestCommitsThatGitCannotReadArePending(t *testing.T) {
	f := newFixture(t, repository)
	f.inView("git commit -q --allow-empty -m work")
	f.write(f.Home+"/.gitconfig", "[broken")
	f.wantOffToKeepTheView()
}

func TestWhatIsStagedBeforeTheFirstCommitIsPending(t *testing.T) {
	testenv.Need(t, "git")
	f := newFixture(t, "git init -q")
	f.inView("echo only-in-the-index >a; git add a; rm a")
	f.wantOffToKeepTheView()
}

func TestOnDoesNotReplaceAViewThatItCannotRead(t *testing.T) {
	f := newFixture(t, "echo a >a")
	f.inView("echo work >a")
	makeUnreadable(t, f.view.Dir+"/state")
	if _, _, err := On(f.settings, f.Project); err == nil {
		t.Error("want an error")
	}
	f.wantContent(view.At(f.Store, f.Project).Files()+"/a", "work\n")
}

func TestADeletionThatCannotBeReachedIsNotApplied(t *testing.T) {
	f := newFixture(t, "mkdir d; echo a >d/a; echo b >d/b")
	f.inView("rm d/a")
	review := f.look()
	makeUnreadable(t, f.Project+"/d")
	if _, err := review.Apply(review.Changes, true); err == nil {
		t.Fatal("the deletion counts as applied")
	}
}
