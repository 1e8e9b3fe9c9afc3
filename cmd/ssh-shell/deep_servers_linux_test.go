//go:build !portable

package main

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	. "safeswap/internal/testenv"
)

// startDatabase starts a server that is outside any run, with a database in WAL mode. ask returns its answer to SQL.
func startDatabase(w *World, path string) (ask func(sql string) string, stop func()) {
	server := w.Command(Need(w.T, "sqlite3"), "-cmd", ".timeout 20000", path)
	in, err := server.StdinPipe()
	Must(w.T, err)
	out, err := server.StdoutPipe()
	Must(w.T, err)
	Must(w.T, server.Start())
	answers := bufio.NewReader(out)
	ask = func(sql string) string {
		_, err := io.WriteString(in, sql+"\n")
		Must(w.T, err)
		line, err := answers.ReadString('\n')
		Must(w.T, err)
		return strings.TrimSpace(line)
	}
	ask("pragma journal_mode=wal;")
	ask("create table t(x);" + addsRow)
	Settle()
	return ask, func() {
		Must(w.T, in.Close())
		Must(w.T, server.Wait())
	}
}

const addsRow = "insert into t values(1); select count(*) from t;"

// inEachSetting runs a test in deep mode, for a file in the project and outside it, with and without checkpoints.
func inEachSetting(t *testing.T, test func(t *testing.T, w *World, dir string)) {
	t.Parallel()
	for _, name := range []string{"project", "outside", "no checkpoints"} {
		t.Run(name, func(t *testing.T) {
			w := deepProject(t).WithCheckpoints(name != "no checkpoints")
			test(t, w, map[bool]string{true: w.Home, false: w.Project}[name == "outside"])
		})
	}
}

func TestReadingALiveDatabaseDoesNotMakeItTheRuns(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *World, dir string) {
		w.Configure(`max_copy = "1 B"`)
		ask, stop := startDatabase(w, dir+"/app.db")
		// The reader stays connected while the server writes.
		finish := startPaused(w, `rm a.txt; sqlite3 `+dir+`/app.db 'select * from t' '.system `+pauses+`' 'select * from t'`)
		ask(addsRow)
		notes := finish()
		ask(addsRow)
		stop()
		if w.Undo(w.ID(Result{Notes: notes})); strings.Contains(notes, "kept") {
			t.Error(notes)
		}
		Contains(t, w.Sh("cat a.txt; sqlite3 "+dir+"/app.db 'pragma integrity_check; select count(*) from t'"), "a.txt\nok\n3\n")
	})
}

func TestACommitToALiveDatabaseIsKeptAndComesBackOnlyByForce(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *World, dir string) {
		ask, stop := startDatabase(w, dir+"/app.db")
		id := w.Keep("sqlite3 " + dir + "/app.db 'delete from t'")
		Contains(t, w.Shim("--undo", id).Stderr, "app.db: a running program has it open for writing")
		Contains(t, w.Shim("--undo", id, "--skip-conflicts").Notes, "nothing was touched")
		Contains(t, ask("select count(*) from t;"), "0")
		stop()
		Contains(t, w.Shim("--undo", id).Notes, "nothing was touched")
		w.Undo(id, "--force")
		Contains(t, w.Sh("sqlite3 "+dir+"/app.db 'pragma integrity_check; select count(*) from t'"), "ok\n1\n")
	})
}

func TestADatabaseIsKeptHoweverTheRunWritesToIt(t *testing.T) {
	t.Parallel()
	const withoutLog = `'pragma journal_mode=off' 'delete from t'`
	for name, command := range map[string]string{
		"raw":                 python(`open("app.db", "r+b").write(b"0" * 8192)`) + "; " + pauses,
		"another connection":  "sqlite3 app.db 'select * from t'; " + pauses + "; sqlite3 app.db " + withoutLog,
		"the same connection": "sqlite3 app.db 'select * from t' '.system " + pauses + "' " + withoutLog,
	} {
		t.Run(name, func(t *testing.T) {
			w := deepProject(t).WithCheckpoints(true)
			_, stop := startDatabase(w, "app.db")
			finish := startPaused(w, command)
			stop()
			w.Undo(w.ID(Result{Notes: finish()}), "--force")
			Contains(t, w.Sh("sqlite3 app.db 'pragma integrity_check; select count(*) from t'"), "ok\n1\n")
		})
	}
}

func TestAReaderThatOutlastsTheServerHasWrittenNothing(t *testing.T) {
	w := deepProject(t).WithCheckpoints(true)
	ask, stop := startDatabase(w, "app.db")
	finish := startPaused(w, `rm a.txt; sqlite3 app.db 'select * from t' '.system `+pauses+`'`)
	ask(addsRow)
	stop()
	w.Undo(w.ID(Result{Notes: finish()}))
	Contains(t, w.Sh("cat a.txt; sqlite3 app.db 'select count(*) from t'"), "a.txt\n2\n")
}

func TestCommitsOfAServerThatConnectsForEachAreAConflict(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"wal", "delete"} {
		t.Run(mode, func(t *testing.T) {
			w := deepProject(t).WithCheckpoints(true)
			w.Sh("sqlite3 app.db 'pragma journal_mode=" + mode + "' 'create table t(x)'; sleep 0.02")
			w.Undo(w.Keep("sqlite3 app.db 'insert into t values(1)'")) // its own commit is none
			Settle()
			finish := startPaused(w, `rm a.txt; sqlite3 app.db 'select * from t' '.system `+pauses+`'`)
			w.Sh("sqlite3 app.db 'insert into t values(1)'")
			id := w.ID(Result{Notes: finish()})
			Contains(t, w.Shim("--undo", id).Stderr, "app.db: another program may have written to it too")
			w.Undo(id, "--skip-conflicts")
			Contains(t, w.Sh("cat a.txt; sqlite3 app.db 'select count(*) from t'"), "a.txt\n1\n")
		})
	}
}

// awaitReceipt waits until the running command's removal of b.txt can be found. What it did before has then been looked at too.
func awaitReceipt(w *World) {
	Eventually(w.T, "the receipt", func() bool { return w.Shim("--undo", "last", "b.txt", "--dry-run").Status == 0 })
}

func TestWhatOthersWriteAfterTheRunHasLetGoIsNotItsWork(t *testing.T) {
	inEachSetting(t, func(t *testing.T, w *World, dir string) {
		w.Env["F"] = dir + "/shared"
		w.Sh(`echo old >"$F"; sleep 0.02`)
		finish := startPaused(w, python(`open(os.environ["F"], "r+").close(); os.unlink("b.txt")`)+"; "+pauses)
		awaitReceipt(w)
		w.Sh(`echo theirs >>"$F"`)
		w.Undo(w.ID(Result{Notes: finish()}))
		Contains(t, w.Sh(`cat b.txt "$F"`), "b.txt\nold\ntheirs\n")
	})
}

func TestAFileThatOthersWriteToAsWellIsAConflict(t *testing.T) {
	w := deepProject(t)
	finish := startPaused(w, python(`open("a.txt", "w").close(); os.unlink("b.txt")`)+"; "+pauses)
	awaitReceipt(w)
	w.Sh("echo theirs >>a.txt")
	id := w.ID(Result{Notes: finish()})
	Contains(t, w.Shim("--undo", id).Stderr, "a.txt: another program may have written to it too")
	w.Undo(id, "--force")
	Contains(t, w.Sh("cat a.txt b.txt"), "a.txt\nb.txt\n")
}

func TestAnAppendToAnothersOpenLogIsNotCutOff(t *testing.T) {
	w := deepProject(t)
	log := w.Sh(`exec 3>>a.txt; "$SHIM" -c 'perl -e "open F, q(>>a.txt); print F qq(ours\n); unlink q(b.txt)"; until [ -e go ]; do touch ready; sleep 0.02; done' 3>&- &
		until [ -e ready ]; do sleep 0.02; done; echo theirs >&3; touch go; wait; exec 3>&-; "$SHIM" --undo last; cat a.txt b.txt`)
	Contains(t, log, "a.txt\nours\ntheirs\nb.txt\n")
}

func TestWhatAProgramHasDestroyedCanBeUndoneWhileItRuns(t *testing.T) {
	w := deepProject(t)
	before := w.State(Content)
	const overwrite = `open("a.txt", "w").write("12345\n"); `
	finish := startPaused(w, python(`log = open(".env", "r+"); `+overwrite+`shutil.rmtree("src"); os.unlink("b.txt"); os.system('`+pauses+`'); `+overwrite))
	awaitReceipt(w)
	Contains(t, w.Undo("last").Stdout, "restored a.txt", "restored b.txt", "restored src")
	Contains(t, w.Sh("cat a.txt src/main.c"), "a.txt\nsrc/main.c\n")
	w.Undo(w.ID(Result{Notes: finish()}))
	w.Expect(before, Content)
}

func TestDeepModeLeavesOverwritesToTheCheckpointsOnlyWhereTheyHoldThem(t *testing.T) {
	w := deepProject(t).WithCheckpoints(true)
	w.Configure("[checkpoint]\nmax_file = '1 kB'")
	w.Sh("mkdir node_modules; echo patched >node_modules/f; seq 1000 >large; sleep 0.05")
	before := w.State(Content)
	id := w.Keep(`perl -e 'open F, ">$_" for qw(a.txt src/main.c node_modules/f large); unlink "b.txt"'`)
	own := w.Sh(`grep '^step' ~/.safe-swap/trash/` + id + `/manifest | grep -v backdated | grep -o 'path=[^ ]*' | sed 's|.*project/||' | sort | xargs`)
	if want := "b.txt large node_modules/f\n"; own != want && !Clones(t) {
		t.Errorf("deep mode has kept %q itself, and not %q", own, want)
	}
	w.Undo(id)
	w.Expect(before, Content)
}

func TestAFileThatIsStillOpenWhenTheShellEndsIsKept(t *testing.T) {
	w := deepProject(t).WithCheckpoints(true)
	time.Sleep(2 * fsx.ClockLag)
	id := w.Keep(`perl -e 'open F, "+<a.txt"; open G, ">../opened"; select undef, undef, undef, 0.01 until -e "../go"; print F "late"; close F; mkdir "../done"' >/dev/null 2>&1 &
		until [ -e ../opened ]; do sleep 0.01; done`)
	w.Sh("touch ~/go")
	Eventually(t, "the write", func() bool { return fsx.Exists(w.Home + "/done") })
	w.Undo(id, "--force")
	Contains(t, w.Sh("cat a.txt"), "a.txt\n")
}

func TestReadingDatabasesDoesNotUseUpMaxCopy(t *testing.T) {
	w := deepProject(t)
	w.Configure(`max_copy = "250 kB"`)
	w.Sh(`for db in a b c d; do sqlite3 $db 'create table t(x); insert into t values(zeroblob(100000))'; done; sleep 0.02`)
	before := w.State(Content)
	w.Undo(w.Keep(`for db in a b c; do sqlite3 $db 'select count(*) from t'; done; sqlite3 d 'delete from t'`))
	w.Expect(before, Content)
}

func TestAJobThatFillsTheStoreIsToldOfByTheNextCommand(t *testing.T) {
	w := deepProject(t)
	w.Configure("[retention]\nbudget = '100 kB'")
	w.Sh("head -c 200000 /dev/zero >data; sleep 0.02")
	w.Shim("-c", `perl -e 'select undef, undef, undef, 0.01 until -e "go"; open F, ">data"' >/dev/null 2>&1 &`)
	w.Sh("touch go")
	Eventually(t, "the note", func() bool {
		return strings.Contains(w.Shim("-c", "touch new").Notes, "kept in the background, and the quarantine holds 200 kB, over its budget")
	})
	if r := w.Shim("-c", "touch new"); r.Notes != "" {
		t.Errorf("it is told again: %s", r.Notes)
	}
}

func TestInstallingAgainStoresLittleMore(t *testing.T) {
	w := deepProject(t)
	w.Sh(`mkdir -p ~/packages/p; for n in $(seq 40); do head -c 50000 /dev/urandom >~/packages/p/$n; done; cp -R ~/packages node_modules; sleep 0.02`)
	before := w.State(Content)
	var ids []string
	for range 3 {
		Settle()
		ids = append(ids, w.Keep(python(`shutil.rmtree("node_modules"); shutil.copytree("../packages", "node_modules")`)))
	}
	if bytes := storeBytes(w); bytes > 2.5e6 {
		t.Errorf("three times 2 MB take %d bytes", bytes)
	}
	w.Undo(ids[0], "--force")
	w.Expect(before, Content)
}

func TestABuildGivesNoNoteOfItsOwnOutput(t *testing.T) {
	w := deepProject(t).WithCheckpoints(true)
	Need(t, "make")
	Need(t, "cc")
	w.Sh(`git init -q; printf '*.o\napp\ndist\n' >.gitignore; echo 'int main(void) { return N; }' >main.c; mkdir dist
		printf 'all:\n\tcc -DN=$(N) -c main.c\n\tcc -o app main.o\n\tperl -e "unlink <dist/*.js>; open F, q(>dist/$(N).js); open F, q(>dist/index); print F $(N)"\n' >Makefile
		make N=1; sleep 0.02`)
	if r := w.Shim("-c", "make N=2"); r.Status != 0 || r.Notes != "" {
		t.Fatalf("%+v", r)
	}
	w.Undo("last") // it may have been more than output
	Contains(t, w.Sh("cat dist/index; ls dist; ./app || echo status $?"), "1", "1.js", "status 1")
	Settle()
	Contains(t, w.Shim("-c", `perl -e 'open F, ">dist/index"; open F, ">app"'`).Notes, "kept app, dist/index")
}

func TestAProgramThatHidesItsPathsIsToldOfUnlessItRemovesItsSocket(t *testing.T) {
	w := deepProject(t)
	Need(t, "ssh-agent")
	if r := w.Shim("-c", `eval $(ssh-agent -s); socket=$SSH_AUTH_SOCK; ssh-agent -k; while [ -e $socket ]; do sleep 0.01; done`); r.Notes != "" {
		t.Errorf("%+v", r)
	}
	hidden := python(`import ctypes; ctypes.CDLL(None).prctl(4, 0); os.unlink("a.txt")`)
	Contains(t, w.Shim("-c", hidden).Notes, "NOT swapped (it does not let deep mode see its paths)")
}

func TestTheHelperIsNotFoundByAJobsName(t *testing.T) {
	w := deepProject(t)
	w.Env["TAG"] = "server-" + strings.ReplaceAll(w.Root, "/", "")
	w.Shim("-c", `perl -e 'mkdir "up"; sleep 600' `+w.Env["TAG"]+` >/dev/null 2>&1 &
		perl -e 'select undef, undef, undef, 0.01 until -e "go"; open F, ">written"' >/dev/null 2>&1 &`)
	w.Sh(`until [ -e up ]; do sleep 0.01; done; pkill -9 -f "$TAG"; touch go`)
	Eventually(t, "the other job's file", func() bool { return fsx.Exists(w.Project + "/written") })
}

// The pause lets the helper close steps in the middle of a run.
func TestRandomProgramsInDeepMode(t *testing.T) {
	t.Parallel()
	s := scripter{
		commands: []string{
			`open my $f, ">", q(A); print $f "W"`, `open my $f, ">>", q(A); print $f "W"`, `open my $f, "+<", q(A); print $f "W"`, `open my $f, "+<", q(A)`,
			`open held, "+<", q(A)`, `syswrite held, "W"`, "close held", "unlink q(A)", "rename q(A), q(B)", "link q(A), q(B)", "truncate q(A), 2",
			"select undef, undef, undef, 0.06", "select undef, undef, undef, 0.06", `system "cp", q(A), q(B)`, `system "rm", "-f", q(A)`,
		},
		constructs: []string{"{ X } { Y }"}, paths: []string{"a.txt", "b.txt", "src/main.c", "new"},
	}
	w := New(t)
	w.Env["SAFE_SWAP_DEEP"] = "on"
	Property(t, 40, func(t *rapid.T) {
		c := Case{Run: "perl -e " + route.Quote(s.draw(t, 3)), Expect: UndoesIfKept, Rewrites: true}
		w.WithCheckpoints(rapid.Bool().Draw(t, "checkpoints"))
		t.Log(c.Run)
		w.Under(t).Compare(c)
	})
}
