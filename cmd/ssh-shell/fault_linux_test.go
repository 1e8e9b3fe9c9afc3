package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "safeswap/internal/testenv"
)

// leeway says when a test may force an undo. It always tries without --force first.
type leeway int

const (
	// neverForce is for commands that only take away or bring back.
	neverForce leeway = iota
	// forceOverNewContent is for commands that put something in the place of what they take. A run that is cut short has not
	// recorded what it left, so an undo cannot tell that from later work. It may refuse for that reason alone.
	forceOverNewContent
	// forceAnything is for when not even the receipt could be written to its end.
	forceAnything
)

// restoreAll undoes every command's receipt, newest first, and wants every original path back.
func restoreAll(w *World, before Snapshot, allowed leeway, when string) {
	w.T.Helper()
	fail := func(what string) {
		w.T.Helper()
		w.T.Fatalf("%s: %s\n%s", when, what, w.Sh("cat ~/.safe-swap/trash/*/manifest || :"))
	}
	for _, receipt := range list(w, "--all") {
		undoable := receipt.State == "applied" || receipt.State == "interrupted"
		if !undoable || strings.HasPrefix(receipt.Command, "--undo") {
			continue
		}
		var now Snapshot
		if allowed == forceOverNewContent {
			now = w.State(Content)
		}
		plain := w.Shim("--undo", receipt.ID)
		switch {
		case plain.Status == 0:
		case allowed == forceAnything:
			w.Undo(receipt.ID, "--force", "--skip-conflicts")
		case allowed == forceOverNewContent && namesOnlyNewContent(plain.Stderr, before, now):
			w.Expect(now, Content)
			w.Undo(receipt.ID, "--force")
		default:
			fail(fmt.Sprintf("the undo needs --force: %+v", plain))
		}
	}
	if lines := before.Differences(w.State(Content), false); len(lines) > 0 {
		fail(strings.Join(lines, "\n"))
	}
}

// namesOnlyNewContent reports whether a refusal has conflicts, and each is about something that is there now and was different before.
func namesOnlyNewContent(refusal string, before, now Snapshot) bool {
	gitFacts := map[string]string{"the index": ". index ", "branch main": "refs/heads/main ", "the stash": "refs/stash "}
	conflicts, _, _ := strings.Cut(refusal, "Choose one:")
	for line := range strings.Lines(conflicts) {
		subject, _, _ := strings.Cut(strings.TrimSpace(line), ": ")
		path := "home/project/" + strings.Trim(subject, "'")
		isNew := now[path] != "" && now[path] != before[path]
		if fact, isGit := gitFacts[subject]; isGit {
			isNew = slices.ContainsFunc(before.Differences(now, true), func(line string) bool { return strings.Contains(line, fact) })
		}
		if !isNew {
			return false
		}
	}
	return conflicts != ""
}

const (
	manyRemovals = `rm -r out; rm -v b.txt; unlink .env; find src -name '*.c' -delete; rmdir src/lib`
	manyLosses   = `rm -r out; rm -v b.txt; echo x >a.txt; echo y >>.env; mv src/main.c 'c d.txt'; sed -i s/c/d/ src/lib/util.c`
	// The seal packs the old versions of these.
	makesLargeFiles   = `seq 50000 >a.txt; seq 2 50000 >b.txt`
	changesLargeFiles = `echo x >a.txt; sed -i 1d b.txt`
	// installsProgram is set-up for a command that only checkpoints can undo.
	installsProgram = `printf '#!/bin/sh\nPATH=/usr/bin:/bin; echo x >a.txt; rm -r src .env; mkdir made\n' >"$BIN/program"; chmod +x "$BIN/program"`
)

// faultCase is a call of the binary that a fault is to strike.
type faultCase struct {
	name   string
	setup  string // runs before the state is taken
	before string // runs after that
	args   []string
	copies bool // whether to leave a copy as the only way to keep
	// What an undo may need after each of the faults.
	afterKill, afterFullDisk leeway
}

func TestAFaultAtAnyChangeLosesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []faultCase{
		{name: "remove", args: []string{"-c", manyRemovals}},
		{name: "keep", args: []string{"-c", manyLosses}, afterKill: forceOverNewContent, afterFullDisk: forceOverNewContent},
		{name: "copy", copies: true, args: []string{"-c", "rm -r out/obj/* src/*"}},
		{
			name: "git", setup: Repository, args: []string{"-c", "git reset --hard HEAD~; git clean -fd; git stash drop; git branch -D topic"},
			afterKill: forceOverNewContent, afterFullDisk: forceOverNewContent,
		},
		{
			name: "large", setup: makesLargeFiles, args: []string{"-c", changesLargeFiles},
			afterKill: forceOverNewContent, afterFullDisk: forceOverNewContent,
		},
		{name: "undo of large", setup: makesLargeFiles, before: `"$SHIM" -c "` + changesLargeFiles + `"`, args: []string{"--undo", "last"}},
		{name: "undo", before: `"$SHIM" -c "` + manyLosses + `"`, args: []string{"--undo", "last"}},
		{name: "undo of a path", before: `"$SHIM" -c 'rm -r src'`, args: []string{"--undo", "last", "src/lib/util.c"}},
		{
			name: "undo of git", setup: Repository, before: `"$SHIM" -c 'git reset --hard HEAD~; git branch -D topic'`,
			args: []string{"--undo", "last"},
		},
		{name: "program", setup: Repository + installsProgram, args: []string{"-c", "program"}},
		{name: "program and twins", setup: installsProgram, args: []string{"-c", "rm -r out; program; rm b.txt"}, afterKill: forceOverNewContent, afterFullDisk: forceOverNewContent},
		{name: "undo of a program", setup: Repository + installsProgram, before: `"$SHIM" -c program`, args: []string{"--undo", "last"}},
		{
			name: "expiry", setup: installsProgram, args: []string{"--gc", "--collect"},
			before: `echo 1 >new; "$SHIM" -c 'touch new'; rm new; "$SHIM" -c program; "$SHIM" --pin last
				rm -f "$SAFE_SWAP_CONFIG"; printf '[checkpoint]\nkeep = "0s"' >"$SAFE_SWAP_CONFIG"`,
		},
		{
			name: "purge", before: `mkdir -p src/junk/in; touch src/junk/in/{1,2}; "$SHIM" -c 'rm -r src'`,
			args:          []string{"--purge", "last", "--path", "src/junk", "--yes"},
			afterFullDisk: forceAnything, // a purge on a disk that stays full cannot record what it took
		},
		{
			name: "ghost apply", before: `"$SHIM" --ghost on; "$SHIM" -c "` + manyLosses + `; mkdir -p n/e; touch n/e/w"`,
			args: []string{"--ghost", "apply"}, afterKill: forceOverNewContent, afterFullDisk: forceOverNewContent,
		},
	} {
		for fault, allowed := range map[Fault]leeway{Kill: c.afterKill, FullDisk: c.afterFullDisk} {
			t.Run(c.name+"/"+string(fault), func(t *testing.T) {
				t.Parallel()
				w := New(t)
				changes := c.try(w, fault, math.MaxInt, neverForce)
				t.Logf("%d changes", changes)
				if changes < 5 {
					t.Fatal("the faults would strike nowhere")
				}
				order := rand.New(rand.NewPCG(1, uint64(changes))).Perm(changes)
				if !Thorough() {
					order = order[:3]
				}
				for _, n := range order {
					c.try(w, fault, n+1, allowed)
				}
			})
		}
	}
}

// try lets the fault strike at the nth change in a fresh world, and undoes. It returns how many changes there were.
func (c faultCase) try(w *World, fault Fault, n int, allowed leeway) int {
	w.Jail = nil
	w.Reset()
	w.Configure("strict = true") // or what cannot be kept is destroyed, with a note
	w.Populate(c.setup)
	Settle()
	before := w.State(Content)
	w.Confine(w.Root)
	w.Jail = append(w.Jail, "--bind", "/proc", "/proc")
	if c.before != "" {
		w.Sh(c.before)
	}
	if c.copies {
		for _, dir := range []string{"src", "out/obj"} {
			w.Sh("touch " + dir + "/.safe-swap-$(id -u)") // which leaves no place for a store on that mount
			w.Jail = append(w.Jail, "--bind", w.Project+"/"+dir, w.Project+"/"+dir)
		}
	}
	changes := w.Inject(fault, n, append([]string{Binary}, c.args...)...)
	restoreAll(w, before, allowed, fmt.Sprintf("at change %d", n))
	return changes
}

func TestAKillAtARandomInstantLosesNothing(t *testing.T) {
	t.Parallel()
	kills := 10
	if Thorough() {
		kills = 250
	}
	for seed, c := range []struct {
		name, deep, command string
		allowed             leeway
	}{
		{"losses", "off", manyLosses, forceOverNewContent},
		{"losses in deep mode", "on", manyLosses, forceOverNewContent},
		{"a program", "off", "program", neverForce},
		{"removals", "off", manyRemovals, neverForce},
		{"removals in deep mode", "on", manyRemovals, neverForce},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := project(t)
			w.Env["SAFE_SWAP_DEEP"] = c.deep
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			w.Sh(installsProgram)
			whole := timed(w, Binary, "-c", c.command)
			for range kills {
				w.Reset()
				w.Populate(installsProgram)
				Settle()
				before := w.State(Content)
				delay := time.Duration(random.Int64N(int64(whole)))
				cmd := w.Command(Binary, "-c", c.command)
				Must(t, cmd.Start())
				time.Sleep(delay)
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended already
				_ = cmd.Wait()
				Eventually(t, "the end of the group", func() bool { return !strings.Contains(succeeds(w, "--list"), "running") })
				restoreAll(w, before, c.allowed, "after "+delay.String())
			}
		})
	}
}

func TestHardSurroundingsLoseNothing(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"a read-only store":           `"$SHIM" -c 'rm a.txt'; chmod -R a-w ~/.safe-swap; "$SHIM" -c 'rm -r out; : >b.txt'; "$SHIM" --list; chmod -R u+w ~/.safe-swap`,
		"a deleted working directory": `mkdir gone; cd gone; rmdir ../gone; "$SHIM" -c 'rm -r ../out; : >../a.txt'; "$SHIM" --list`,
		"few descriptors":             `for n in $(seq 6 24); do (ulimit -n $n; "$SHIM" -c "` + manyLosses + `"; "$SHIM" --undo last) || :; done`,
	} {
		t.Run(name, func(t *testing.T) {
			w := project(t)
			w.Configure("strict = true")
			w.Confine(w.Root) // or a side store would go into the temp directory that all tests share
			before := w.State(Content)
			w.Sh(script)
			if len(list(w, "--all")) == 0 {
				t.Fatal("nothing was kept")
			}
			allowed := neverForce
			if name == "few descriptors" { // which can run out just when a run records what it left
				allowed = forceAnything
			}
			restoreAll(w, before, allowed, name)
		})
	}
}

func TestRacesOnOneReceiptOrPathLoseNothing(t *testing.T) {
	w := project(t)
	before := w.State(Content)
	for range 4 {
		id := w.Keep("rm -r src a.txt")
		w.Sh(`for i in 1 2 3; do "$SHIM" --undo ` + id + ` & "$SHIM" -c 'rm -rf src out' & "$SHIM" --gc --collect & done; wait`)
		restoreAll(w, before, neverForce, "undo against twins")
	}
	// Whichever wins, it takes the whole receipt.
	for range 4 {
		id := w.Keep("rm -r out src")
		left := w.Sh(`("$SHIM" --undo ` + id + ` & "$SHIM" --purge --yes ` + id + `; wait) >/dev/null; find out src -type f | wc -l`)
		if left != "4\n" && left != "0\n" {
			t.Fatal(left)
		}
		w.Sh("rm -f link; " + Files)
	}
}
