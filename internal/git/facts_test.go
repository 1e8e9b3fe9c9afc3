package git

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"safeswap/internal/testenv"
	"safeswap/quarantine"
)

func TestAKeptFactComesBackAfterItsObjectsArePruned(t *testing.T) {
	const topic = "git switch -qc topic; echo two >a; git commit -qam two; git switch -q main\n"
	for _, c := range []struct{ fact, prepare, destroy, show string }{
		{RefFact("refs/heads/topic"), topic, "git branch -qD topic", "git show topic:a"},
		{UpstreamFact("main"), "git config branch.main.remote far", "git config --remove-section branch.main", "git config branch.main.remote"},
		{StashFact, "for n in 2 3; do echo $n >a; git stash -q; done", "git stash clear", "git stash list -p"},
		{IndexFact, "echo staged >a; git add a", "git reset -q", "git show :a"},
		{HeadFact, topic + "git merge -q --no-commit --no-ff topic", "git merge --abort; git branch -qD topic", "git show MERGE_HEAD:a"},
	} {
		t.Run(c.fact, func(t *testing.T) {
			top := newProject(t, c.prepare)
			want := sh(t, c.show)
			store := filepath.Join(os.Getenv("HOME"), "store")
			id := quarantine.NewID(store)
			journal := quarantine.Begin(store, quarantine.Run{ID: id, Dir: top, Command: c.destroy})
			w := discover(t, NewClient(installed(), nil), top).Watch(c.fact)
			w.Keep(journal)
			sh(t, c.destroy)
			if !w.Lost() {
				t.Error("the watch saw no loss")
			}
			w.Settle(true)
			testenv.Must(t, w.Unkept)
			journal.Close()
			sh(t, "rm -f .git/ORIG_HEAD; git reflog expire --expire=now --all; git prune")
			_, err := quarantine.Open(store, top).Undo(id, quarantine.UndoOptions{Curator: &Curator{}})
			testenv.Must(t, err)
			if got := sh(t, c.show); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestAFactThatCannotBeLookedAtAgainCountsAsChanged(t *testing.T) {
	top := newProject(t, "")
	client := NewClient(brokenGit(t, "--revs-only", "[ ! -e broken ] || "+killed), nil)
	w := discover(t, client, top).Watch(RefFact("refs/heads/new"))
	sh(t, "git branch new; touch broken")
	if !w.Changed() || client.Failure() == nil {
		t.Errorf("changed is %v, and the failure %v", w.Changed(), client.Failure())
	}
}

func TestRehearseTellsWhatAPushWouldForceOrDelete(t *testing.T) {
	top := newProject(t, `git init -q --bare ../remote; git remote add origin ../remote
		git push -q origin main main:old; git commit -q --amend -m other`)
	old, amended := sh(t, "git rev-parse origin/main"), sh(t, "git rev-parse main")
	client := NewClient(installed(), nil)
	repo := discover(t, client, top)
	got, err := repo.Rehearse(client, "origin", []string{"origin", "+main", ":old", "main:new"})
	testenv.Must(t, err)
	want := []Update{
		{Remote: "origin", Ref: "refs/heads/main", Old: old, New: amended},
		{Remote: "origin", Ref: "refs/heads/old", Old: old, Delete: true},
		{Remote: "origin", Ref: "refs/heads/new", IsPlain: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !repo.WasOurs(old) {
		t.Error("the amended commit was not ours")
	}
}

func TestHistoryFindsWhatExistsOnlyInTheCheckout(t *testing.T) {
	for script, want := range map[string]string{
		"git commit -q --allow-empty -m two": "no remote has commit",
		"echo two >a; git stash -q":          "it has a stash",
		"git tag -am one v1":                 "no remote has the tag v1",
		"git worktree add -q ../linked":      "the work tree linked depends on it",
	} {
		t.Run(want, func(t *testing.T) {
			top := newProject(t, "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main\n"+script)
			found, err := Inspection{Top: top, Doubts: func(string) bool { return false }}.History()
			testenv.Must(t, err)
			testenv.Contains(t, found, want)
		})
	}
}

func TestStatusSeesAFileThatGitIsToldToOverlook(t *testing.T) {
	top := newProject(t, "git update-index --assume-unchanged a; echo out >.git/info/exclude; touch out")
	work, ignored, err := Inspection{Top: top}.Status(".")
	if work != "a is hidden from git status" || !slices.Equal(ignored, []string{"out"}) || err != nil {
		t.Errorf("got %q, %q, %v", work, ignored, err)
	}
}

func TestDependenciesAreFoundOrAnError(t *testing.T) {
	top := newProject(t, "git clone -q --shared . ../borrower; git worktree add -q ../linked")
	for name, want := range map[string][]string{
		"project": nil, "borrower": {top + "/.git/objects"}, "linked": {top + "/.git/worktrees/linked"},
	} {
		if got, err := Dependencies(filepath.Join(top, "..", name)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	sh(t, "ln -s alternates .git/objects/info/alternates")
	if _, err := Dependencies(top); err == nil {
		t.Error("an unreadable list of alternates was taken for none")
	}
}

func TestARemoteMayBeOnThisMachine(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	for url, want := range map[string]string{
		"../r": "/src/r", "./a:b": "/src/p/a:b", "file:///r": "/r", "ssh://host/~/r": "/home/dev/r", "host:r": "/home/dev/r", "host:/r": "/r",
	} {
		if got := (Inspection{Top: "/src/p"}).localPaths(url); !slices.Equal(got, []string{want, want + ".git"}) {
			t.Errorf("%s gives %q", url, got)
		}
	}
}

func TestUnquote(t *testing.T) {
	for shown, want := range map[string]string{`a b`: "a b", `"a\tb\"c"`: "a\tb\"c", `"\303\251\377"`: "é\xff", `"é\n"`: "é\n"} {
		if got := Unquote(shown); got != want {
			t.Errorf("%s gives %q", shown, got)
		}
	}
}
