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

func TestCommitsHaveTheRiskOfTheirRiskiestPath(t *testing.T) {
	const key = `echo "key = AKIA""ABCDEFGHIJKLMNOP"`
	for script, want := range map[string]string{
		"echo b >>a; git commit -qam x":                                                                "low: low a",
		"echo x >go.mod; echo b >>a; git add .; git commit -qm x":                                      "medium: medium go.mod, low a",
		"echo x >.env; git add .env; rm .env":                                                          "high: high .env",
		"mkdir -p .git/info; echo 'a -diff' >.git/info/attributes; " + key + " >>a; git commit -qam x": "high: high a",
		"chmod +x a; git commit -qam x":                                                                "high: high a",
		key + " >'é b'; git add .; git commit -qm x; git rm -q 'é b'; git commit -qm y":                "high: high é b",
		"(echo '++ b/other'; " + key + ") >>a; git commit -qam x":                                      "high: high a",
		"git switch -qc t; touch t; git add t; git commit -qm t; git switch -q -; git merge -q --no-ff --no-commit t; " + key + " >>a; git commit -qam m": "high: high a, low t",
	} {
		t.Run(script, func(t *testing.T) {
			f := newFixture(t, repository)
			f.inView(script)
			commits := f.look().Under(".git")[0]
			var paths []string
			for _, p := range commits.Paths {
				paths = append(paths, string(p.Risk)+" "+p.Path)
			}
			if got := string(commits.Risk) + ": " + strings.Join(paths, ", "); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		})
	}
}

func TestOnlyWhatTheRealGitIgnoresIsOutput(t *testing.T) {
	f := newFixture(t, "printf 'dist/\\n*.o\\n.env\\nlocal.db\\nplan.md\\n' >.gitignore; echo data >local.db; "+repository)
	f.inView("mkdir dist; for f in dist/app dist/.env x.o .env local.db plan.md hidden; do echo 1 >$f; done; chmod +x dist/app; echo hidden >>.gitignore")
	review := f.look()
	var got []string
	for _, c := range review.Changes {
		if review.Output()[c.ID] {
			got = append(got, c.Path)
		}
	}
	if strings.Join(got, " ") != "dist/app x.o" {
		t.Fatal(got)
	}
}
