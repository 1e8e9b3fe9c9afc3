package main

import (
	"strings"
	"testing"

	"safeswap/internal/sys/fsx"
	. "safeswap/internal/testenv"
)

// What counts as a conflict is tested in quarantine. These tests are about the verb.
func TestAConflictNamesTheWaysOut(t *testing.T) {
	w := project(t)
	start := w.State(FileTimes)
	id := w.Keep("rm -r a.txt out; mkdir out; echo one >out/f")
	w.Sh("echo two >>out/f")
	later := w.State(FileTimes)
	r := w.Shim("--undo", id)
	Contains(t, r.Notes+r.Stderr, "nothing was touched", "1 conflict", "--force", "--skip-conflicts", "--to")
	if r.Status != 1 {
		t.Errorf("%+v", r)
	}
	w.Expect(later, FileTimes)
	redo := w.ID(w.Undo(id, "--force"))
	w.Expect(start, FileTimes)
	w.Undo(redo)
	w.Expect(later, FileTimes)
}

func TestRedoRemovesAgainAndLastGoesBack(t *testing.T) {
	w := project(t)
	start := w.State(FileTimes)
	w.Keep("rm a.txt")
	middle := w.State(FileTimes)
	id := w.Keep("rm -r out")
	end := w.State(FileTimes)
	redo := w.ID(w.Undo("last"))
	w.Expect(middle, FileTimes)
	again := w.Shim("--undo", id)
	Contains(t, again.Notes+again.Stderr, "already undone", redo)
	w.Undo(redo)
	w.Expect(end, FileTimes)
	w.Undo("last")
	w.Undo("last")
	w.Expect(start, FileTimes)
	Contains(t, w.Shim("--undo", "last").Notes, "nothing to undo")
}

func TestSkippedConflictsAreCountedAndExplained(t *testing.T) {
	w := project(t)
	id := w.Keep("rm a.txt out/app")
	w.Sh("mv out old; ln -s src out")
	Contains(t, w.Shim("--undo", id, "--force").Stderr, "has become a link")
	Contains(t, w.Undo(id, "--skip-conflicts").Notes, "skipped 1 conflict")
	Contains(t, w.Sh("cat a.txt"), "a.txt")
}

func TestDryRunAndCopyLeaveTheReceipt(t *testing.T) {
	w := project(t)
	start := w.State(FileTimes)
	id := w.Keep("rm src/main.c; echo newer >src/main.c; rm -r src ~/Documents")
	after := w.State(FileTimes)
	Contains(t, w.Undo(id, "--dry-run").Stdout, "would restore src\n", "would restore ~/Documents\n")
	w.Undo(id, "--to", w.Env["TMPDIR"]+"/copy")
	w.Expect(after, FileTimes)
	Contains(t, w.Sh(`cd "$TMPDIR/copy"; cat src/main.c src/lib/util.c ".$HOME/Documents/thesis"`), "src/main.c\nsrc/lib/util.c\nthesis")
	Contains(t, w.Shim("--undo", id, "--to", w.Env["TMPDIR"]+"/copy").Notes, "already exists")
	w.Undo(id)
	w.Expect(start, FileTimes)
}

func TestUndoSaysWhenAKeptFileChanged(t *testing.T) {
	w := project(t)
	w.Sh("ln a.txt one; ln out/app two")
	id := w.Keep("rm -r a.txt out src")
	w.Sh("echo more | tee -a one two")
	out := w.Undo(id).Stdout
	Contains(t, out, "a.txt changed while it was kept", "out changed while")
	if strings.Contains(out, "src changed") {
		t.Error(out)
	}
}

func TestIDs(t *testing.T) {
	w := project(t)
	one, two := w.Keep("rm a.txt"), w.Keep("rm b.txt")
	w.Sh("cd ~/.safe-swap/trash; mv " + one + " abc1; mv " + two + " abc2")
	for word, complaint := range map[string]string{"abc": "is the start of 2 ids", "zzz": "no receipt zzz", "../x": "no receipt"} {
		r := w.Shim("--undo", word)
		Contains(t, r.Notes+r.Stderr, complaint, "abc1", "abc2")
		if r.Status != 1 {
			t.Errorf("%+v", r)
		}
	}
	three := w.Keep("rm .env")
	w.Undo(strings.ToUpper(three[:6]))
}

func TestWrongUsage(t *testing.T) {
	w := project(t)
	for _, args := range [][]string{
		{"--undo"}, {"--undo", ""}, {"--undo", "last", "--bogus"}, {"--list", "x"}, {"--purge"}, {"--purge", "--older", "7"}, {"--put"},
	} {
		if r := w.Shim(args...); r.Status != 2 || !strings.Contains(r.Stderr, "--help") {
			t.Errorf("%q: %+v", args, r)
		}
	}
	Contains(t, w.Shim("--undo", "--help").Stdout, "--undo ID|last")
	Contains(t, w.Shim("--version").Stdout, "safe-swap-sh 0.")
}

type listed struct {
	ID, State, Dir, Command, Tool string
	Files, Bytes                  int
}

func list(w *World, args ...string) []listed {
	w.T.Helper()
	r := w.Shim(append([]string{"--list", "--json"}, args...)...)
	if r.Status != 0 || r.Stderr+r.Notes != "" {
		w.T.Fatalf("%+v", r)
	}
	return JSONLines[listed](w.T, r.Stdout)
}

func TestListShowsTheLastTen(t *testing.T) {
	w := project(t)
	w.Sh(`for i in $(seq 12); do touch $i; "$SHIM" -c "rm $i"; done`)
	id := w.Keep("rm -r out")
	got := list(w)
	if want := (listed{id, "applied", w.Project, "rm -r out", "", 2, 20}); len(got) != 10 || got[0] != want || got[1].Command != "rm 12" {
		t.Errorf("%+v", got)
	}
	if n := len(list(w, "--all")); n != 13 {
		t.Errorf("%d receipts", n)
	}
	Contains(t, w.Shim("--list").Stdout, id, "~/project", "--list --all")
}

func TestADamagedDatabaseGoesUnmentioned(t *testing.T) {
	w := project(t)
	start := w.State(FileTimes)
	id := w.Keep("rm a.txt")
	list(w)
	w.Sh("cd ~/.safe-swap/db; for f in * 000099.sst; do head -c 5000 /dev/urandom >$f; done")
	if got := list(w); len(got) != 1 || got[0].ID != id {
		t.Fatalf("%+v", got)
	}
	w.Undo("last")
	w.Expect(start, FileTimes)
}

func TestPurge(t *testing.T) {
	w := project(t)
	w.Sh("ln -s ~/Documents out/link")
	old, recent := w.Keep("rm -r out"), w.Keep("rm a.txt")
	w.Sh(`cd ~/.safe-swap/trash/` + old + `; chmod 500 1/obj; ` + SedInPlace() + ` '2s/time=20../time=2001/' manifest`)
	outside := w.State(FileTimes)
	Contains(t, w.Shim("--purge", old).Notes, "would delete 1 receipt (3 files", "--yes")
	Contains(t, w.Shim("-c", `"$SHIM" --purge --yes `+old).Notes, "ask the user")
	if !fsx.Exists(w.Store + "/trash/" + old + "/1") {
		t.Fatal("deleted too early")
	}
	Contains(t, w.Shim("--purge", "--older", "2 weeks", "--yes").Stdout, "Purged 1 receipt")
	if names, _ := fsx.Names(w.Store + "/trash/" + old); len(names) != 1 {
		t.Errorf("left %q", names)
	}
	w.Expect(outside, FileTimes)
	Contains(t, w.Shim("--undo", old).Notes, "was purged")
	w.Undo(recent)
}

func TestPut(t *testing.T) {
	w := project(t)
	w.Guard()
	before := w.State(FileTimes)
	for _, bad := range []string{"absent", w.Home} {
		if r := w.Shim("--put", "a.txt", bad); r.Status != 1 {
			t.Errorf("%+v", r)
		}
	}
	w.Expect(before, FileTimes)
	id := w.ID(w.Shim("--put", "a.txt", "out"))
	if fsx.Exists(w.Project + "/out") {
		t.Error("out is still there")
	}
	w.Undo(id)
	w.Expect(before, FileTimes)
}

func TestRecoveryByHand(t *testing.T) {
	w := project(t)
	before := w.State(FileTimes)
	id := w.Keep("rm -r out")
	Contains(t, w.Sh("cd ~/.safe-swap/trash/"+id+"; cat manifest; mv 1 ~/project/out"), "step n=1 how=entry path="+w.Project+"/out ")
	w.Expect(before, FileTimes)
	if info, _ := fsx.Lstat(w.Store + "/trash/" + id); info.Perm() != 0o700 {
		t.Errorf("mode %o", info.Perm())
	}
}
