package testenv

import (
	"cmp"
	"time"
)

// Files is a small project with a document beside it.
const Files = `mkdir -p src/lib out/obj out/empty ~/Documents "$OTHER/data"
for f in a.txt b.txt 'c d.txt' .env src/main.c src/lib/util.c out/app out/obj/x.o; do echo "$f" >"$f"; done
echo thesis >~/Documents/thesis; echo sample >"$OTHER/data/sample"
chmod 755 out/app; chmod 600 .env; ln -s src link
`

// Expectation is what a Case wants besides equality with the real shell.
type Expectation int

// The expectations.
const (
	Undoes Expectation = iota // one receipt, whose undo brings everything back
	Quiet                     // no note
	Told                      // a NOT swapped note
)

// Case is a command to run through the real shell and through the shim.
type Case struct {
	Name   string
	Setup  string // for bash, after Files
	Run    string
	Args   []string // instead of -c and Run
	Stdin  string
	Shell  string // bash if empty
	Expect Expectation
	Exact  bool // undo also leaves no new path
}

// Compare runs the case both ways on equal fixtures, and returns the shim's result.
func (w *World) Compare(c Case) Result {
	w.T.Helper()
	shell, args := Need(w.T, cmp.Or(c.Shell, "bash")), c.Args
	if args == nil {
		args = []string{"-c", c.Run}
	}
	prepare := func() {
		w.Reset()
		w.Stdin = ""
		w.Sh(Files + c.Setup)
		w.Stdin, w.Env["SAFE_SWAP_SHELL"] = c.Stdin, shell
		time.Sleep(15 * time.Millisecond) // file clocks are coarse, and the fixture must predate the run
	}
	prepare()
	direct := w.Command(append([]string{shell}, args...)...)
	if c.Shell == "busybox" {
		direct.Args[0] = "sh"
	}
	want := w.Finish(direct)
	wantState := w.State(Content)

	prepare()
	before := w.State(FileTimes)
	got := w.Shim(args...)
	if got.Status != want.Status || got.Stdout != want.Stdout || got.Stderr != want.Stderr {
		w.T.Fatalf("%q\nwant %#v\n got %#v", args, want, got)
	}
	w.noDifferences("after the command", wantState.Differences(w.State(Content), true))
	switch c.Expect {
	case Quiet:
		if got.Notes != "" {
			w.T.Fatalf("want no note, got %s", got.Notes)
		}
	case Told:
		Contains(w.T, got.Notes, "NOT swapped")
	case Undoes:
		w.Undo(w.ID(Result{Notes: got.Notes}))
		w.noDifferences("after undo", before.Differences(w.State(FileTimes), c.Exact))
	}
	return got
}
