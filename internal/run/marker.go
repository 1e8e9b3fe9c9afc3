package run

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"safeswap/internal/checkpoint"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/record"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// MarkerStart is what begins each marker line of the run in a pty stream.
func (r *Run) MarkerStart() string { return "\x1e" + r.Token + " " }

// Report adds an event to the run's notes.
func (r *Run) Report(event note.Event) { r.mark(event.Record(), r.pty) }

// KeepQuietAbout says that the receipt may hold these paths without a note.
func (r *Run) KeepQuietAbout(paths []string) {
	if len(paths) > 0 {
		r.mark(record.New("quiet").WithAll("path", paths), "")
	}
}

// SayOnce adds a note, unless the user has had it before.
func (r *Run) SayOnce(text string) {
	if checkpoint.IsFirstTime(r.Settings, text) {
		r.Report(note.Say(text))
	}
}

// ReportOrPrint is Report for a run that may be nil. Without one it prints the note at once.
func (r *Run) ReportOrPrint(event note.Event) {
	if r == nil {
		note.Print(os.Stderr, note.Compose([]note.Event{event}, "")...)
		return
	}
	r.Report(event)
}

// Take adds a marker line that was stripped from the pty stream.
func (r *Run) Take(line string) {
	if marker, ok := record.Parse(line); ok {
		r.markers = append(r.markers, marker)
	}
}

// mark writes first and looks at the lock afterwards, while the shim unlocks
// first and reads afterwards. So a marker may be told twice, but never lost.
func (r *Run) mark(marker record.Record, pty string) {
	sent := pty != "" && r.Going() && r.toTerminal(pty, marker)
	if r.joined && !sent {
		_, err := r.file.Write(record.Lines(marker))
		sent = err == nil
	}
	// The stores are needed again if the run ends before this twin does.
	if !sent || !r.going() || marker.Kind == "store" {
		r.markers = append(r.markers, marker)
	}
}

func (r *Run) toTerminal(pty string, marker record.Record) bool {
	terminal, err := syscall.Open(pty, syscall.O_WRONLY|syscall.O_NOCTTY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(terminal)
	line := append([]byte(r.MarkerStart()), record.Lines(marker)...)
	n, err := syscall.Write(terminal, line)
	return err == nil && n == len(line)
}

// linesFrom returns the whole lines that the run's file has from an offset on.
func (r *Run) linesFrom(offset int64) []byte {
	text := make([]byte, max(r.fileSize()-offset, 0))
	read, _ := r.file.ReadAt(text, offset) // the file is open and ours, or else there is none
	return text[:bytes.LastIndexByte(text[:read], '\n')+1]
}

// fileSize is 0 for a run that has no file.
func (r *Run) fileSize() int64 {
	size, _ := r.file.Seek(0, io.SeekEnd)
	return size
}

func (r *Run) written() []record.Record {
	_, markers, _ := bytes.Cut(r.linesFrom(0), []byte("\n"))
	return slices.Collect(record.Read(markers))
}

// Journal returns a writer for the run's receipt.
func (r *Run) Journal() *Journal {
	j := &Journal{budget: budget{run: r}}
	j.Journal = quarantine.Begin(r.Store, quarantine.Run{
		ID: r.ID, Began: r.Began, Dir: r.Dir, Command: secret.Mask(r.Command), Origin: r.Origin, Tool: r.Tool, Outermost: r.watched, Memory: r.seen,
		Spend: j.budget.spend,
		Using: func(store string) { r.mark(record.New("store").With("dir", store), "") },
	})
	return j
}

// Stores returns those that this process has used.
func (r *Run) Stores() (stores []string) {
	for _, marker := range r.markers {
		if marker.Kind == "store" {
			stores = append(stores, marker.Get("dir"))
		}
	}
	return stores
}

// Stop makes twins that start from now on act on their own.
func (r *Run) Stop() {
	if r.file != nil && !r.joined {
		_ = fsx.Flock(r.file, syscall.LOCK_UN) // our exit unlocks it too
		if !strings.HasPrefix(r.path, "/proc/") {
			_ = os.Remove(r.path) // unlocked, it misleads nobody
		}
		r.stopRemembering()
	}
}
