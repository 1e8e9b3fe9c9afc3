package timeline_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"safeswap/internal/config"
	"safeswap/internal/sys/platform"
	. "safeswap/internal/testenv"
)

func TestAPromptIsTakenBackAndPutBackExactly(t *testing.T) {
	t.Parallel()
	const (
		clean     = "git add -A; git commit -qm all; "
		submodule = "git submodule -q add ~/remote.git sub; git commit -qm sub; echo mine >>sub/a.txt"
		large     = "head -c 300000 /dev/zero >out/../drafts/large"
	)
	for name, c := range map[string]struct {
		setup    string
		commands []string
		// twinsOnly says that no checkpoint holds all that it takes.
		twinsOnly bool
	}{
		"files":                 {commands: []string{"echo x >a.txt; echo y >new.txt; chmod 700 b.txt src; rm .env; mkdir -p deep/er", "ln -sfn drafts link"}},
		"made and deleted":      {commands: []string{"mkdir t; echo x >t/f; echo y >g", "rm -r t g", "echo z >a.txt"}},
		"edited and removed":    {commands: []string{"echo x >drafts/idea; echo y >drafts/more", "rm -rf drafts"}},
		"removed and made":      {commands: []string{"rm -rf src", "mkdir src; echo other >src/main.c; echo x >src/x"}},
		"replaced at once":      {commands: []string{"rm -rf src; mkdir src; echo x >src/x", "echo y >src/y"}},
		"kinds exchanged":       {commands: []string{"rm -r src a.txt; echo x >src; mkdir a.txt; echo y >a.txt/f"}},
		"renamed":               {setup: "mkdir -p src/node_modules/p; echo p >src/node_modules/p/i", commands: []string{"mv src lib", "echo x >lib/main.c"}},
		"commit":                {commands: []string{"git commit -qam work", "git commit -q --amend -m better; git tag -a v1 -m one"}},
		"stash":                 {commands: []string{"git stash drop -q 'stash@{1}'", "git stash -qu"}},
		"branches":              {commands: []string{clean + "git switch -q topic", "git branch -qD main; git switch -qc main/again"}},
		"detached":              {commands: []string{"git stash -q; git checkout -q HEAD~"}},
		"merge begun":           {setup: "echo main >>src/main.c; " + clean, commands: []string{"git merge topic"}},
		"merge ended":           {setup: "echo main >>src/main.c; " + clean + "git merge topic || :", commands: []string{"git commit -qam merged"}},
		"rebase given up":       {setup: "echo main >>src/main.c; " + clean + "git rebase topic || :", commands: []string{"git rebase --abort"}},
		"hard reset":            {commands: []string{"git reset -q --hard HEAD~; git clean -qfd"}},
		"pruned":                {commands: []string{"git branch -qD topic; git stash clear; git reset -q", "git reflog expire --expire=now --all; git gc -q --prune=now"}},
		"repository lost":       {commands: []string{"git commit -qam work", "rm -rf .git"}},
		"repository replaced":   {commands: []string{"rm -rf .git; git init -q; git add -A; git commit -qm anew"}},
		"nested clone":          {commands: []string{"git clone -q ~/remote.git vendored", "cd vendored; git commit -q --allow-empty -m more"}},
		"submodule":             {setup: submodule, commands: []string{"cd sub; git switch -qc work; git commit -qam work; cd ..; git add sub"}},
		"work tree removed":     {setup: "git worktree add -q inner topic", commands: []string{"git worktree remove inner; git branch -qD topic"}, twinsOnly: true},
		"another project":       {setup: "git clone -q ~/remote.git ~/second", commands: []string{"cd ~/second; echo x >a.txt; echo y >new; git add -A; git commit -qm x"}, twinsOnly: true},
		"outside":               {commands: []string{"rm ~/Documents/thesis; echo x >>~/.gitconfig.bak >~/.zshrc; " + SedInPlace() + " s/s/S/ $OTHER/data/sample; rm ~/.gitconfig.bak"}, twinsOnly: true},
		"moved in":              {commands: []string{"mv ~/Documents/thesis a.txt", "echo more >>a.txt"}, twinsOnly: true},
		"left out":              {setup: "mkdir -p src/node_modules; echo p >src/node_modules/p", commands: []string{"echo x >src/main.c", "rm -rf out src"}, twinsOnly: true},
		"too large":             {setup: large, commands: []string{"rm -r drafts; mkdir drafts"}, twinsOnly: true},
		"moved out of a build":  {setup: "echo kept >out/model", commands: []string{"mv out/model .", "mv a.txt drafts out/"}, twinsOnly: true},
		"renamed and removed":   {setup: large, commands: []string{"mv drafts/large other", "rm other"}, twinsOnly: true},
		"too large and renamed": {setup: large, commands: []string{"mv drafts/large elsewhere; echo x >a.txt"}},
	} {
		for _, way := range []string{"twins", "program"} {
			if way == "program" && c.twinsOnly {
				continue
			}
			t.Run(name+" by "+way, func(t *testing.T) {
				w := project(t, Repository+c.setup)
				w.Configure("[checkpoint]\nmax_file = \"200 kB\"")
				before, a := state(w), agentIn(w, "s")
				a.prompt(name)
				for _, command := range c.commands {
					if way == "program" {
						command = program(w, command)
					}
					a.run(command)
				}
				a.stop()
				after := state(w)
				if len(before.Differences(after, true)) == 0 {
					t.Fatal("the prompt has changed nothing")
				}
				id := rewind(w, "prompt")
				expect(w, before)
				w.Undo(id)
				expect(w, after)
				if !Quick() {
					rewind(w, "prompt")
					expect(w, before)
					Contains(t, refuses(w, "--rewind", "prompt"), "no prompt here has changes left")
				}
			})
		}
	}
}

func TestANewRepositoryGoesWithItsPrompt(t *testing.T) {
	w := project(t, "git config --global user.name Dev; git config --global user.email dev@example.com")
	before := state(w)
	agentIn(w, "s").does("git init -q; git add -A; git commit -qm one")
	w.Sh("git tag mine")
	Contains(t, refuses(w, "--rewind", "prompt"), ".git: ")
	if usesReftable := w.Sh("git tag -d mine >/dev/null; git status >/dev/null; ls .git | grep reftable || true") != ""; usesReftable {
		rewind(w, "prompt", "--force") // its tables do not become what they were, so the tag still counts as the user's work
	} else {
		rewind(w, "prompt")
	}
	expect(w, before)
}

func TestWorkFromInsideAndAroundANestedProjectIsOne(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{
		"directory": "mkdir sub; echo one >sub/a.txt",
		"submodule": Repository + "git submodule -q add ~/remote.git sub; git commit -qm sub",
	} {
		for _, start := range []string{"", "/sub"} {
			t.Run(name+start, func(t *testing.T) {
				w := project(t, setup)
				before, a := state(w), agentIn(w, "s")
				in := func(dir string) *agent {
					moved := *w
					moved.Project, a.World = w.Project+dir, &moved
					return a
				}
				in(start).prompt("work")
				in("/sub").run(program(w, "echo 1 >a.txt; echo new >new; git commit -qam one"))
				in("").run(program(w, "cd sub; echo 2 >>a.txt; git commit -qam two"))
				in("/sub").run("echo 3 >>a.txt")
				a.stop()
				lacks(t, outline(w), "outside")
				after := state(w)
				id := rewind(w, "prompt")
				expect(w, before)
				w.Undo(id)
				expect(w, after)
				w.Sh("echo mine >>sub/a.txt")
				Contains(t, refuses(w, "--rewind", "prompt"), "sub/a.txt: it was changed from outside")
			})
		}
	}
}

func TestADatabaseComesBackWithItsLog(t *testing.T) {
	const leaveInLog = `python3 -c 'import os, sqlite3, sys; db = sqlite3.connect("dev.db"); db.executescript(sys.argv[1]); os._exit(0)' `
	Need(t, "python3")
	w := project(t, leaveInLog+"'pragma journal_mode=wal; create table t(x); insert into t values(1)'")
	before := state(w)
	agentIn(w, "s").does(leaveInLog + "'delete from t; pragma wal_checkpoint(truncate); insert into t values(2)'")
	rewind(w, "prompt", "dev.db")
	expect(w, before)
}

func TestWhatTwoSessionsMayHaveDoneIsNamedAndHoldsThePlace(t *testing.T) {
	w := project(t, Repository)
	a, other := agentIn(w, "s"), agentIn(w, "other")
	a.does("echo good >b.txt")
	a.prompt("overlap")
	other.prompt("wait")
	_, finish := other.start("", "")
	a.run(program(w, "echo x >a.txt; git tag doubtful"))
	finish()
	a.stop()
	Contains(t, succeeds(w, "--rewind", "prompt", "--session", "s").Stdout, "agent's work: a.txt", "agent's work: tag doubtful")
	w.Sh("grep -qx good b.txt")

	// A command that runs git is better evidence than one that does not.
	a.prompt("commit")
	_, finish = other.start("", "")
	a.run("git commit -qam work")
	finish()
	Contains(t, succeeds(w, "--rewind", "prompt", "--session", "s").Stdout, "restored branch main")
}

func TestOthersEntriesOfTheIndexKeepTheirFlags(t *testing.T) {
	const flag = "echo x >$1; git add -N $1; git update-index --skip-worktree $2\n"
	w := project(t, Repository+"set -- early b.txt; "+flag)
	const look = "git status -s; git ls-files -v"
	agentIn(w, "s").does("git add early a.txt; git update-index --no-skip-worktree b.txt")
	w.Sh("set -- late link; " + flag)
	rewind(w, "prompt")
	alone := New(t)
	alone.Populate(Repository + "set -- early b.txt; " + flag + "set -- late link; " + flag)
	if want, got := alone.Sh(look), w.Sh(look); want != got {
		t.Fatalf("want\n%s\ngot\n%s", want, got)
	}
}

func TestARewindCanItselfBeRewound(t *testing.T) {
	w := project(t, "")
	before := state(w)
	agentIn(w, "s").does("echo x >a.txt")
	rewind(w, rewind(w, "prompt"), "--yes")
	w.Sh("grep -qx x a.txt")
	rewind(w, "prompt")
	expect(w, before)
}

func TestPartialCoverIsNamed(t *testing.T) {
	w := project(t, "")
	w.Configure("[checkpoint]\nmax_time = \"0.001ms\"")
	agentIn(w, "s").does("echo x >new")
	Contains(t, succeeds(w, "--rewind", "prompt").Stdout, "only partly covered")
}

func TestTimesComeBackToo(t *testing.T) {
	w := project(t, "")
	before := w.State(FileTimes)
	agentIn(w, "s").does(program(w, "echo x >a.txt; touch b.txt; rm src/main.c"))
	rewind(w, "prompt")
	w.Expect(before, FileTimes)
}

func TestOthersWorkStays(t *testing.T) {
	w := project(t, Repository)
	a := agentIn(w, "s")
	a.prompt("work")
	a.run("mkdir made; echo x >made/agents; echo y >b.txt; git add b.txt; git branch agents; git stash drop -q")
	const mine = "echo mine >made/mine; echo mine >>loose.txt; git add loose.txt; git branch mine; git stash push -q -m mine a.txt"
	w.Sh(mine)
	a.run("git tag later; git add drafts")
	a.stop()
	Contains(t, succeeds(w, "--rewind", "prompt").Stdout, "not known to be the agent's work", "made/mine")

	// The same, had the user been alone.
	alone := New(t)
	alone.Populate(Repository + "mkdir made; " + mine)
	const look = "find . -name .git -prune -o -type f -exec cksum {} + | sort; git ls-files -s; git branch; git tag; git stash list --format=%gs"
	if want, got := alone.Sh(look), w.Sh(look); want != got {
		t.Fatalf("want\n%s\ngot\n%s", want, got)
	}
}

func TestWhatBothHaveChangedIsAConflict(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, user, second, conflict string }{
		"afterwards":    {first: "echo x >a.txt", user: "echo mine >>a.txt", conflict: "a.txt: it was changed from outside"},
		"in between":    {first: "echo x >a.txt", user: "echo mine >>a.txt", second: "echo y >>a.txt", conflict: "a.txt"},
		"deleted":       {first: "echo x >a.txt", user: "rm a.txt", conflict: "a.txt"},
		"in its place":  {first: "rm -r drafts", user: "echo mine >drafts", conflict: "drafts"},
		"inside":        {first: "rm a.txt; mkdir a.txt", user: "echo mine >a.txt/f", conflict: "a.txt"},
		"a commit":      {first: "git commit -qam work", user: "git commit -q --allow-empty -m mine", conflict: "branch main"},
		"the index":     {first: "git add a.txt", user: "git rm -q --cached a.txt", conflict: "the index: someone else has staged or committed a.txt"},
		"a branch":      {first: "git branch fresh", user: "git switch -q fresh", conflict: "branch fresh"},
		"not a project": {first: "echo x >~/Documents/thesis", user: "echo mine >>~/Documents/thesis", conflict: "Documents/thesis"},
	} {
		t.Run(name, func(t *testing.T) {
			w := project(t, Repository)
			before, a := state(w), agentIn(w, "s")
			a.prompt("work")
			a.run(c.first + "; echo x >b.txt")
			w.Sh(c.user)
			a.run(c.second)
			a.stop()
			after := state(w)
			Contains(t, refuses(w, "--rewind", "prompt"), c.conflict, "--skip-conflicts", "--force")
			Contains(t, refuses(w, "--rewind", "prompt", "--dry-run"), c.conflict)

			id := rewind(w, "prompt", "--skip-conflicts")
			if w.Sh("cat b.txt") != "b.txt\n" || len(before.Differences(state(w), true)) == 0 {
				t.Fatal("it has not taken back just the rest")
			}
			if name == "afterwards" { // the same prompt is still the one that is meant
				forced := rewind(w, "prompt", "--force")
				expect(w, before)
				w.Undo(forced)
			}
			w.Undo(id)
			expect(w, after)

			id = rewind(w, "prompt", "--force")
			if name != "a branch" { // where HEAD is the user's work alone
				expect(w, before)
			}
			w.Undo(id)
			expect(w, after)
		})
	}
}

func TestTheUsersLastEditComesBackWithWhatThePromptRemoved(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.prompt("remove")
	w.Sh(SedInPlace() + " s/a/mine/ a.txt; echo mine >>src/main.c; mkdir new; echo mine >new/f; sleep 0.02")
	edited := state(w)
	a.run("rm -r a.txt src new")
	a.run("mkdir __pycache__; echo x >__pycache__/m.pyc")
	a.run("rm -r __pycache__")
	a.stop()
	rewind(w, "prompt")
	expect(w, edited)
}

func TestWhatTheUserPutsInThePlaceOfARemovedFileIsTheirs(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.prompt("remove")
	a.run("rm -r a.txt src")
	w.Sh("echo mine >a.txt; mkdir src; echo mine >src/mine")
	a.stop()
	Contains(t, refuses(w, "--rewind", "prompt"), "a.txt: ")
	rewind(w, "prompt", "--skip-conflicts")
	w.Sh("grep -qx mine a.txt src/mine; test -e src/main.c -a -e src/mine")
}

func TestAnUndoneCommandIsNoObstacle(t *testing.T) {
	w := project(t, Repository)
	before, a := state(w), agentIn(w, "s")
	a.does("echo 1 >a.txt; git add a.txt")
	a.does("echo 2 >a.txt; git reset -q --hard")
	w.Undo("last")
	rewind(w, "prompt")
	expect(w, before)
	Contains(t, refuses(w, "--undo", "last"), "nothing to undo")
}

func TestSeveralSessionsAtOnce(t *testing.T) {
	w := project(t, "")
	first, second := agentIn(w, "first-1234"), agentIn(w, "second-5678")
	first.prompt("one job")
	second.prompt("another job")
	first.run("echo x >a.txt")
	second.run("echo y >b.txt")
	first.stop()
	second.stop()
	Contains(t, refuses(w, "--rewind", "prompt"), "first-1234", "one job", "second-5678", "another job", "--session")
	Contains(t, refuses(w, "--rewind", "prompt", "--session", "third"), "no session")

	// Inside a session, "last" and "prompt" are its own, and outside "last" is the project's newest.
	Contains(t, succeeds(w, "--show", "last").Stdout, "b.txt")
	Contains(t, first.run(`"$SHIM" --show last`).Stdout, "a.txt")
	first.prompt("take that back")
	if r := first.run(`"$SHIM" --rewind prompt`); r.Status != 0 || r.Notes != "" || w.Sh("cat a.txt b.txt") != "a.txt\ny\n" {
		t.Fatalf("%+v", r)
	}
	Contains(t, first.run(`"$SHIM" --undo last`).Notes, "nothing to undo in this session")
	first.stop()

	// Only the session that has not run it is told.
	Contains(t, second.prompt("go on"), "additionalContext", "a.txt")
	if told := first.prompt("go on") + second.prompt("and on"); told != "" {
		t.Fatal(told)
	}
	rewind(w, "prompt", "--session", "5678")
	w.Sh("grep -qx b.txt b.txt")
}

func TestSessionsOneAfterTheOtherNeedNoQuestion(t *testing.T) {
	w := project(t, "")
	before := state(w)
	agentIn(w, "first").does("echo x >a.txt")
	agentIn(w, "second").does("echo y >a.txt")
	rewind(w, "prompt")
	w.Sh("grep -qx x a.txt")
	rewind(w, "prompt")
	expect(w, before)
}

func TestARewindToAPointAsksBeforeItTakesOthersWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, other, named string }{
		"one session":   {},
		"an edit":       {user: "echo mine >>b.txt", named: "changed from outside: b.txt"},
		"a commit":      {user: "git commit -qm mine", named: "changed from outside: git's state"},
		"a look at git": {user: "touch b.txt; git status"},
		"two sessions":  {other: "echo y >b.txt", named: "claude session other"},
	} {
		t.Run(name, func(t *testing.T) {
			w := project(t, Repository)
			before := state(w)
			succeeds(w, "--checkpoint", "start")
			agentIn(w, "s").does("echo x >a.txt; git add a.txt")
			w.Sh(c.user)
			agentIn(w, "other").run(c.other)
			if c.named == "" {
				rewind(w, "start")
			} else {
				Contains(t, refuses(w, "--rewind", "start"), c.named, "--yes")
				Contains(t, succeeds(w, "--rewind", "start", "--dry-run").Stdout, "would restore a.txt", c.named)
				rewind(w, "start", "--yes")
			}
			expect(w, before)
		})
	}
}

func TestARewindToATimeKeepsWhatWasDoneBeforeButFoundLater(t *testing.T) {
	w := project(t, Repository)
	a := agentIn(w, "without-hooks")
	a.run("echo 1 >a.txt")
	w.Sh("echo mine >>b.txt; echo new >drafts/new; rm src/main.c; git add b.txt; sleep 0.05")
	then, when := state(w), time.Now().Format(time.RFC3339Nano)
	a.run("rm loose.txt")
	a.run("echo 2 >a.txt")
	rewind(w, when)
	expect(w, then)
}

func TestARewindGoesBackToBeforeTheFirstCheckpointIfNothingHadChanged(t *testing.T) {
	w := project(t, "")
	before, when, a := state(w), time.Now().Format(time.RFC3339Nano), agentIn(w, "without-hooks")
	a.run("rm -r src")
	a.run("echo x >a.txt")
	id := rewind(w, when)
	expect(w, before)
	w.Undo(id)
	whole := timeline(w)[0].ID
	start := whole[:6]
	if _, err := config.ParseWhen(start, time.Now()); err == nil { // one like 55y78m is taken for a time
		start = whole
	}
	rewind(w, start, "--yes")
	expect(w, before)
}

func TestPathsAndSessionsNarrowARewind(t *testing.T) {
	w := project(t, Repository)
	succeeds(w, "--checkpoint", "start")
	agentIn(w, "s").does("echo x >b.txt; rm -r src; git commit -qam work")
	agentIn(w, "other").does("echo y >loose.txt")
	rewind(w, "start", "src/lib/util.c")
	w.Sh("grep -q more src/lib/util.c; test ! -e src/main.c; grep -qx x b.txt; git log -1 --format=%s | grep -qx work")
	rewind(w, "start", "--session", "other")
	w.Sh("grep -qx loose loose.txt; grep -qx x b.txt")
	Contains(t, refuses(w, "--rewind", "start", "../Documents"), "not in this project")
}

func TestARewindNamesWhatItLeaves(t *testing.T) {
	w := project(t, Repository+"head -c 300000 /dev/zero >large")
	w.Configure("[checkpoint]\nmax_file = \"200 kB\"")
	a := agentIn(w, "s")
	a.prompt("work")
	a.run("git commit -q --amend -m other; git push -qf; git config core.pager cat; git worktree add -q inner topic")
	a.run(program(w, "mv ~/Documents/thesis ."))
	a.run(program(w, "echo x >large"))
	a.stop()
	pushed := w.Sh("git -C ~/remote.git rev-parse main")
	r := w.Shim("--rewind", "prompt")
	Contains(t, strings.Join(strings.Fields(r.Stdout), " "), "A remote is left alone", "git's config", "the work tree inner", "moved in from elsewhere: thesis")
	status, checkLarge := 0, "head -c 300000 /dev/zero | cmp - large"
	if !Clones(t) {
		Contains(t, r.Notes+r.Stderr, "not everything was brought back", "large: larger than checkpoint.max_file")
		status, checkLarge = 1, "grep -qx x large"
	}
	if r.Status != status || pushed != w.Sh("git -C ~/remote.git rev-parse main") {
		t.Fatalf("%+v", r)
	}
	w.Sh("git log -1 --format=%s | grep -qx two; test -e inner/a.txt; " + checkLarge)
}

func TestALiveFileIsLeftAndNamed(t *testing.T) {
	w := project(t, "echo 0 >server.log")
	succeeds(w, "--checkpoint", "start")
	server := w.Command("sh", "-c", "exec >>server.log; echo 1; exec sleep 60")
	Must(t, server.Start())
	Eventually(t, "the server", func() bool { return w.Sh("cat server.log") == "0\n1\n" })
	agentIn(w, "s").does("echo x >a.txt")
	if platform.IsPortable { // which cannot tell that a file is open, and so asks as it does about any outside change
		Contains(t, refuses(w, "--rewind", "start"), "changed from outside: server.log", "--yes")
		return
	}
	Contains(t, succeeds(w, "--rewind", "start").Stdout, "restored a.txt", "a running program writes there: server.log")
	w.Sh("grep -qx 1 server.log")

	// Nor is it a conflict if the prompt has begun the file.
	agentIn(w, "s").does("echo x >a.txt; echo begun >own.log")
	Must(t, w.Command("sh", "-c", "exec >>own.log; echo 1; exec sleep 60").Start())
	Eventually(t, "the second server", func() bool { return w.Sh("cat own.log") == "begun\n1\n" })
	Contains(t, succeeds(w, "--rewind", "prompt").Stdout, "restored a.txt", "a running program writes there: own.log")
}

func TestARefThatAnotherWorkTreeMakesDuringACommandStays(t *testing.T) {
	w := project(t, Repository+"git worktree add -q ~/linked topic")
	a := agentIn(w, "s")
	a.prompt("work")
	_, finish := a.start("git switch -qc passing; git commit -qam work; git switch -q main", "")
	w.Sh("cd ~/linked; git switch -qc theirs; git commit -q --allow-empty -m theirs; git tag release; git switch -q topic")
	finish()
	a.stop()
	Contains(t, succeeds(w, "--rewind", "prompt").Stdout, "branch theirs", "another work tree's")
	w.Sh("git rev-parse theirs release; ! git rev-parse -q --verify passing")
}

func TestAnotherWorkTreesRefsAndStashStay(t *testing.T) {
	w := project(t, Repository+"git worktree add -q ~/linked topic")
	succeeds(w, "--checkpoint", "start")
	agentIn(w, "s").does("git commit -qam work; git branch made; git stash drop -q")
	w.Sh("cd ~/linked; git commit -q --allow-empty -m theirs; git branch passing; echo x >a.txt; git stash -q")
	Contains(t, succeeds(w, "--rewind", "start", "--yes").Stdout, "another work tree's")
	want := "main two\npassing theirs\ntopic theirs\nWIP on topic\nWIP on main\nWIP on main\n"
	if got := w.Sh("git branch --format='%(refname:short) %(subject)'; git stash list --format=%gs | cut -d: -f1"); got != want {
		t.Fatal(got)
	}
}

func TestAPointThatCannotBeReachedTouchesNothing(t *testing.T) {
	w := project(t, "")
	Contains(t, refuses(w, "--rewind", "prompt"), "no prompt", "--doctor")
	a := agentIn(w, "s")
	a.does("echo 1 >a.txt")
	a.does("echo 2 >a.txt; echo 3 >new")
	old := timeline(w)[0].ID
	Contains(t, refuses(w, "--rewind", "nonesuch"), "nonesuch is no point", "--log")
	Contains(t, refuses(w, "--rewind", "3d"), "3d: it is too early")
	Contains(t, refuses(w, "--rewind", "2999-01-01"), "in the future")
	Contains(t, refuses(w, "--cat", "new", "--at", "prompt"), "it did not exist then")
	Contains(t, refuses(w, "--cat", "src", "--at", "prompt"), "no regular file")
	w.Sh(`cd ~/.safe-swap/checkpoints/projects; rm "$(ls -d */changes/* | head -n 1)"`)
	for _, args := range [][]string{{"--rewind", old}, {"--diff", "--since", old}, {"--cat", "a.txt", "--at", old}} {
		Contains(t, refuses(w, args...), "have expired")
	}
	if r := w.Shim("--rewind"); r.Status != 2 {
		t.Fatalf("%+v", r)
	}
}

func TestANamedCheckpointOutlivesTheLogs(t *testing.T) {
	w := project(t, Repository)
	before := state(w)
	succeeds(w, "--checkpoint", "start")
	agentIn(w, "s").does("echo x >a.txt; rm -r src; git commit -qam work")
	w.Configure("[checkpoint]\nkeep = \"1ms\"")
	succeeds(w, "--gc", "--collect")
	w.Configure("")
	Contains(t, refuses(w, "--rewind", "start"), "--yes")
	rewind(w, "start", "--yes")
	expect(w, before)
}

func TestTheBudgetSparesTheNewestPrompt(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	const fill = "head -c 100000 /dev/urandom >a.txt"
	a.does(program(w, fill))
	before := state(w)
	a.prompt("the newest")
	for range 3 {
		a.run(program(w, fill))
	}
	a.stop()
	w.Configure("[checkpoint]\nbudget = \"150 kB\"")
	succeeds(w, "--gc", "--collect")
	w.Configure("")
	rewind(w, "prompt")
	expect(w, before)
	Contains(t, refuses(w, "--rewind", "prompt"), "have expired")
}

func TestADamagedCopyIsNamedAndTheRestComesBack(t *testing.T) {
	w := project(t, "")
	agentIn(w, "s").does(program(w, "echo x >a.txt; echo y >b.txt"))
	w.Sh(fmt.Sprintf("rm ~/.safe-swap/checkpoints/objects/%x", sha256.Sum256([]byte("a.txt\n"))))
	r := w.Shim("--rewind", "prompt")
	if Contains(t, r.Stderr, "a.txt: its copy"); r.Status != 1 || w.Sh("cat a.txt b.txt") != "x\nb.txt\n" {
		t.Fatalf("%+v", r)
	}
	lacks(t, r.Stdout, "a.txt")
}
