package ghost

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/testenv"
	"safeswap/quarantine"
)

const repository = `git config --global user.name Dev; git config --global user.email dev@example.com
git config --global maintenance.auto false # a recent git would go on in the background
git init -q -b main --template=; echo a >a; git add a; git commit -qm one`

// fixture is a project whose view is a copy, which needs no helper process.
type fixture struct {
	*testenv.World
	settings config.Settings
	view     *view.View
}

func newFixture(t *testing.T, setup string) *fixture {
	t.Helper()
	if strings.Contains(setup, "git ") {
		testenv.Need(t, "git")
	}
	f := &fixture{World: testenv.New(t)}
	for _, name := range []string{"HOME", "TMPDIR", "PATH", "GIT_CONFIG_NOSYSTEM"} {
		t.Setenv(name, f.Env[name])
	}
	t.Setenv("XDG_CONFIG_HOME", f.Home+"/.config")
	testenv.Must(t, os.Chown(f.Project, os.Geteuid(), os.Getegid())) // git distrusts another user's project
	f.inProject(setup)
	f.settings = config.LoadFrom(f.Home, "")
	f.settings.GhostCopy = true
	var err error
	f.view, _, err = On(f.settings, f.Project)
	testenv.Must(t, err)
	return f
}

func (f *fixture) inProject(script string) { f.runIn(f.Project, script) }
func (f *fixture) inView(script string)    { f.runIn(f.view.Files(), script) }

func (f *fixture) runIn(dir, script string) {
	f.T.Helper()
	cmd := exec.Command("/bin/sh", "-ec", "umask 022; "+script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		f.T.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f *fixture) write(path, text string) {
	testenv.Must(f.T, os.WriteFile(path, []byte(text), 0o644))
}

func (f *fixture) look() Review {
	f.T.Helper()
	review, err := Look(f.settings, f.view)
	testenv.Must(f.T, err)
	return review
}

func (f *fixture) wantContent(path, want string) {
	f.T.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		f.T.Fatalf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func (f *fixture) undo(id string) {
	f.T.Helper()
	_, err := quarantine.Open(f.Store, f.Project).Rewind([]string{id}, quarantine.Selection{}, quarantine.UndoOptions{})
	testenv.Must(f.T, err)
}

func TestAReviewNamesEachChangeWithItsRisk(t *testing.T) {
	for _, c := range []struct{ script, want string }{
		{"touch a", ""},
		{"mkfifo pipe", ""},
		{"echo more >>a", "low changed a: 1 changed line"},
		{"mkdir new; echo x >new/f", "low added new/f: 1 changed line"},
		{"mkdir new", "low added new: a directory"},
		{"rm a", "medium deleted a: a deletion"},
		{"mv a z", "low renamed z: the same content"},
		{"ln -s a l", "low link l: link to a"},
		{"chmod 600 a", "medium mode a: its mode goes from 644 to 600"},
		{"chmod +x a", "high mode a: newly executable"},
		{"chmod o+w a", "high mode a: newly world-writable"},
		{"echo x >.env", "high added .env: a file for secrets"},
		{"echo x >.env.example", "low added .env.example: 1 changed line"},
		{`printf '# caf\351\nAKIA%s\n' ABCDEFGHIJKLMNOP >s.py`, "high added s.py: an added line looks like a key"},
		{"mkdir Deploy; echo x | tee Deploy/f >vite.config.ts", "medium added Deploy/f: CI, build or deploy config; medium added vite.config.ts: CI, build or deploy config"},
		{"echo x >up.sql", "high added up.sql: a migration or SQL"},
		{"echo x >go.mod; echo y >.env", "high added .env: a file for secrets; medium added go.mod: a lock file or manifest"},
	} {
		t.Run(c.script, func(t *testing.T) {
			f := newFixture(t, "echo a >a")
			f.inView(c.script)
			var got []string
			for _, change := range f.look().Changes {
				got = append(got, fmt.Sprintf("%s %s %s: %s", change.Risk, change.Kind, change.Path, change.Reason))
			}
			if strings.Join(got, "; ") != c.want {
				t.Fatalf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestApplyTakesOnlyTheChosenChangesAndCanBeUndone(t *testing.T) {
	f := newFixture(t, "mkdir d; echo a >d/a; echo b >d/b; echo c >c")
	f.inView("echo new >d/a; rm d/b; echo later >c")
	review := f.look()
	id, err := review.Apply(review.Under("d"), false)
	testenv.Must(t, err)
	f.wantContent(f.Project+"/d/a", "new\n")
	f.wantContent(f.Project+"/c", "c\n")
	if left := f.look().Pending(); left != 1 || fsx.Exists(f.Project+"/d/b") {
		t.Fatalf("want d/b deleted and one change left, got %d", left)
	}
	f.undo(id)
	f.wantContent(f.Project+"/d/a", "a\n")
	f.wantContent(f.Project+"/d/b", "b\n")
}

func TestARealFileThatChangesAfterTheReviewIsAConflict(t *testing.T) {
	f := newFixture(t, "echo a >a")
	f.inView("echo theirs >a")
	review := f.look()
	f.inProject("echo mine >a")
	_, err := review.Apply(review.Changes, false)
	if _, conflict := errors.AsType[ConflictError](err); !conflict {
		t.Fatalf("want a conflict, got %v", err)
	}
	f.wantContent(f.Project+"/a", "mine\n")
	id, err := review.Apply(review.Changes, true)
	testenv.Must(t, err)
	f.wantContent(f.Project+"/a", "theirs\n")
	f.undo(id)
	f.wantContent(f.Project+"/a", "mine\n")
}

func TestWhatComesAfterTheReviewIsNeitherOverwrittenNorDiscarded(t *testing.T) {
	f := newFixture(t, repository)
	f.inView("echo theirs >new; git commit -q --allow-empty -m theirs")
	review := f.look()
	f.inProject("echo mine >new; git commit -q --allow-empty -m mine")
	_, err := review.Apply(review.Changes, false)
	if conflicts, _ := errors.AsType[ConflictError](err); !slices.Equal(conflicts, []string{".git", "new"}) {
		t.Fatal(err)
	}
	f.inView("echo late >late")
	if _, err := review.Discard(); !errors.Is(err, ErrChanged) {
		t.Fatal(err)
	}
	review = f.look()
	_, err = review.Resolve(review.Under(".git")[0], TakeAgents)
	testenv.Must(t, err)
	if commits := f.look().Under(".git")[0]; commits.Conflict || commits.Risk != High {
		t.Fatalf("dropping the user's commit: %+v", commits)
	}
}

func TestKeepingMineMakesNoChangeOfItsOwn(t *testing.T) {
	f := newFixture(t, "mkdir -m 700 d e; touch d/f e/f")
	f.inView("rm -r d e; ln -s d e")
	f.inProject("echo mine | tee d/f >e/f")
	review := f.look()
	if ways := review.Under("e/f")[0].Ways(); slices.Contains(ways, KeepMine) {
		t.Fatal("below a link:", ways)
	}
	_, err := review.Resolve(review.Under("d/f")[0], KeepMine)
	if left := f.look().Under("d"); err != nil || len(left) > 0 {
		t.Fatalf("%+v, %v", left, err)
	}
}

func TestOffWaitsForADiscardWhichKeepsTheWork(t *testing.T) {
	f := newFixture(t, "echo a >a")
	f.inView("echo work >a")
	f.wantOffToKeepTheView()
	id, err := f.look().Discard()
	testenv.Must(t, err)
	f.wantContent(f.view.Files()+"/a", "a\n")
	f.undo(id)
	f.wantContent(f.view.Files()+"/a", "work\n")
	_, err = f.look().Discard()
	testenv.Must(t, err)
	if pending, err := Off(f.settings, f.view); pending != 0 || err != nil || fsx.Exists(f.view.Dir) {
		t.Fatalf("%d pending, %v", pending, err)
	}
}

func TestGitsBookkeepingIsOneChangeOrNone(t *testing.T) {
	f := newFixture(t, repository)
	f.inView("touch a; git status")
	if changes := f.look().Changes; len(changes) != 0 {
		t.Fatalf("a refreshed index is no change: %+v", changes)
	}
	f.inView("git commit -q --allow-empty -m work")
	review := f.look()
	if len(review.Changes) != 1 || review.Changes[0].Reason != "1 new commit" {
		t.Fatalf("%+v", review.Changes)
	}
	testenv.Contains(t, review.Diff(review.Changes[0])[0], " work")
}

func TestASuggestedTestComesFromTheRealTreeAndNeedsApproval(t *testing.T) {
	f := newFixture(t, `echo '{"scripts": {"test": "cat a; exit 3"}}' >package.json; echo real >a`)
	f.inView(`echo '{"scripts": {"test": "true"}}' >package.json; echo viewed >a`)
	test, err := FindTest(f.settings, f.view, "")
	testenv.Must(t, err)
	if _, err := test.Run(t.Context(), f.settings, f.view, &Tail{}); err == nil {
		t.Fatal("it ran without approval")
	}
	testenv.Must(t, test.Approve())
	result, err := test.Run(t.Context(), f.settings, f.view, &Tail{})
	if want := (Result{Summary: "failed with status 3", Log: "viewed\n"}); result != want || err != nil {
		t.Fatalf("%+v, %v", result, err)
	}
}

func TestTheAdvisorSeesNoSecretFile(t *testing.T) {
	f := newFixture(t, "echo a >a")
	f.inView("echo hunter2 >.env; echo visible >a")
	lines := strings.Split(f.look().Advice("cat"), "\n")
	if slices.Contains(lines, "+hunter2") || !slices.Contains(lines, "+visible") {
		t.Fatalf("%q", lines)
	}
}
