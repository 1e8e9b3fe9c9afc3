package ghost

import (
	"strings"
	"testing"

	"safeswap/internal/testenv"
	"safeswap/quarantine"
)

const reftableRepository = "export GIT_DEFAULT_REF_FORMAT=reftable\n" + repository + `
test -d .git/reftable
for n in 1 2; do echo $n >a; git stash -q; done
for n in $(seq 200); do echo "create refs/tags/v$n HEAD"; done | git update-ref --stdin; git branch other; git pack-refs`

func (f *fixture) applyEverything() string {
	f.T.Helper()
	review := f.look()
	id, err := review.Apply(review.Under(), false)
	testenv.Must(f.T, err)
	return id
}

func TestARefreshedIndexIsNoConflictAfterApply(t *testing.T) {
	testenv.Need(t, "git")
	const commit = "echo b >b; git add b; git commit -qm two"
	for name, c := range map[string]struct{ setup, work string }{
		"a commit":         {repository, commit},
		"a new repository": {"true", repository},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.setup)
			f.inView(c.work)
			id := f.applyEverything()
			testenv.Settle()
			f.inProject("was=$(cksum <.git/index); git status; test \"$was\" != \"$(cksum <.git/index)\"")
			f.undo(id)
		})
	}
}

func TestStagingIsAConflictAfterApply(t *testing.T) {
	f := newFixture(t, repository)
	f.inView("echo b >b; git add b; git commit -qm two")
	id := f.applyEverything()
	f.inProject("git rm -q --cached a")
	result, _ := quarantine.Open(f.Store, f.Project).Undo(id, quarantine.UndoOptions{DryRun: true})
	if len(result.Conflicts) != 1 || result.Conflicts[0].Path != f.Project+"/.git/index" {
		t.Errorf("got %+v", result)
	}
}

func TestNewGitWorkIsSeenWithReftable(t *testing.T) {
	testenv.NeedNewGit(t)
	for _, work := range []string{"git switch -q other", "git stash drop -q 1"} {
		t.Run(work, func(t *testing.T) {
			f := newFixture(t, reftableRepository)
			f.inView(work)
			if changes := f.look().Changes; len(changes) != 1 || changes[0].Kind != Commits {
				t.Errorf("got %+v", changes)
			}
		})
	}
}

func TestNewGitListNeverComesWithoutItsTables(t *testing.T) {
	testenv.NeedNewGit(t)
	const rewrite = "git branch real; git pack-refs"
	t.Run("apply", func(t *testing.T) {
		f := newFixture(t, reftableRepository)
		f.inView("git branch viewed")
		f.inProject(rewrite)
		review := f.look()
		if _, err := review.Apply(review.Under(), true); err == nil || !strings.Contains(err.Error(), "nothing was applied") {
			t.Errorf("got %v", err)
		}
		f.inProject("git rev-parse real")
	})
	t.Run("undo", func(t *testing.T) {
		f := newFixture(t, reftableRepository)
		f.inView("git branch viewed")
		id := f.applyEverything()
		f.inProject(rewrite)
		_, err := quarantine.Open(f.Store, f.Project).Undo(id, quarantine.UndoOptions{Force: true})
		testenv.Must(t, err)
		f.inProject("git rev-parse other && ! git rev-parse --verify viewed")
	})
}
