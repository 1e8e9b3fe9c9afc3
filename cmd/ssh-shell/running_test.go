package main

import (
	"bytes"
	"strings"
	"testing"

	"safeswap/internal/sys/fsx"
	. "safeswap/internal/testenv"
)

// pauses is for a command to wait, until its test has finished with it.
const pauses = `touch "$OTHER/paused"; until [ -e "$OTHER/go-on" ]; do sleep 0.02; done`

// startPaused returns once the command has come to its pause. finish lets it end, and returns its notes.
func startPaused(w *World, command string) (finish func() string) {
	cmd := w.Command(Binary, "-c", command)
	var notes bytes.Buffer
	cmd.Stderr = &notes
	Must(w.T, cmd.Start())
	Eventually(w.T, "the pause", func() bool { return fsx.Exists(w.Root + "/other/paused") })
	return func() string {
		w.Sh(`touch "$OTHER/go-on"`)
		Must(w.T, cmd.Wait())
		w.Sh(`rm "$OTHER/go-on" "$OTHER/paused"`)
		return notes.String()
	}
}

func TestWhatARunningCommandHasRemovedCanBeUndone(t *testing.T) {
	w := project(t)
	before := w.State(Content)
	finish := startPaused(w, `rm -r a.txt out; { until [ ! -s b.txt ]; do sleep 0.02; done; `+pauses+`; } | tee b.txt`)
	Contains(t, w.Shim("--undo", "last", "b.txt").Notes, "has nothing finished at b.txt")
	Contains(t, w.Shim("--purge", "last", "--yes").Notes, "in use by a running command")
	Contains(t, w.Undo("last", "a.txt").Stdout, "restored a.txt")
	r := w.Undo("last")
	Contains(t, r.Stdout+r.Notes, "restored out", "is still running")
	w.Undo(w.ID(Result{Notes: finish()}))
	w.Expect(before, Content)
}

func TestARunningCommandKeepsAgainWhatHasLeftItsReceipt(t *testing.T) {
	t.Parallel()
	for verb, want := range map[string]string{"--undo": "a.txt\n", "--purge": "one\n"} {
		t.Run(verb, func(t *testing.T) {
			w := project(t).WithCheckpoints(false)
			finish := startPaused(w, "echo one >a.txt; "+pauses+"; echo two >a.txt")
			succeeds(w, verb, "last", map[string]string{"--undo": "--force", "--purge": "--yes"}[verb])
			if w.Undo(w.ID(Result{Notes: finish()})); w.Sh("cat a.txt") != want {
				t.Errorf("a.txt has %q", w.Sh("cat a.txt"))
			}
		})
	}
}

func TestAnUndoLeavesTheOlderStepsOfAFileThatIsStillBeingWritten(t *testing.T) {
	w := project(t).WithCheckpoints(false)
	// The second twin has kept a.txt, and its program waits for the pipe before it opens that.
	finish := startPaused(w, `cp b.txt a.txt; rm .env; mkfifo pipe; cp pipe a.txt &
		until grep -q 'step n=3' ~/.safe-swap/trash/*/manifest; do sleep 0.02; done; `+pauses+`; echo new >>pipe; wait`)
	if restored := w.Undo("last").Stdout; !strings.HasPrefix(restored, "restored .env\nTo") {
		t.Error(restored)
	}
	w.Undo(w.ID(Result{Notes: finish()}))
	Contains(t, w.Sh("cat a.txt"), "a.txt\n")
}
