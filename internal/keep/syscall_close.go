package keep

import (
	"maps"
	"slices"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/rules"
)

// refilling is how long a program may take between removing a file and having made its successor.
const refilling = time.Second

// closeAt closes the steps at path, against what is about to happen there.
func (w *Watcher) closeAt(path string) {
	if s := w.entries.get(path); s != nil {
		w.closeEntry(s)
	}
	w.closeFile(path)
}

func (w *Watcher) closeTree(path string) {
	for _, s := range w.entries.within(path) {
		w.closeEntry(s)
	}
	for _, f := range w.files.within(path) {
		w.closeFile(f.path)
	}
}

// catchUp looks after the removals and renames that are over, and after the calls that could not be seen.
func (w *Watcher) catchUp() {
	w.isWritersFresh = false
	w.inFlight = slices.DeleteFunc(w.inFlight, w.closeIfLanded)
	w.doubts = slices.DeleteFunc(w.doubts, func(d doubt) bool {
		isOver := d.IsOver()
		if isOver {
			w.resolve(d)
		}
		return isOver
	})
}

func (w *Watcher) resolve(d doubt) {
	if !d.wasHarmless() {
		w.describe(d.Syscall)
		w.keeper.tell(d.why)
	}
}

// isPending reports whether the call may still be about to happen.
func (s *entryStep) isPending() bool {
	isUnchanged := func() bool {
		now, _ := fsx.Lstat(s.Path) // what is not there has an inode that no file has
		return now.Same(s.was) && now.Born.Equal(s.was.Born)
	}
	return s.Step != nil && isUnchanged() && !s.IsOver()
}

// closeIfLanded reports whether nothing more is to be waited for.
func (w *Watcher) closeIfLanded(s *entryStep) bool {
	if s.isPending() {
		return false
	}
	now, err := fsx.Lstat(s.Path)
	// What has taken a removed file's place may still turn out equal, and then nothing was lost.
	if isRefilled := err == nil && !now.Same(s.was) && s.From == ""; isRefilled {
		w.refilled = append(w.refilled, s)
	} else {
		w.closeEntry(s)
	}
	return true
}

func (w *Watcher) closeEntry(s *entryStep) {
	if s.Step == nil {
		return
	}
	if w.entries.get(s.Path) == s {
		w.entries.remove(s.Path)
	}
	if s.output != noOutput {
		w.quiet = append(w.quiet, s.Path)
	}
	losesNothing := s.isIncidental && s.was.Mode == 0 // a rename to a free place
	if s.isPending() && !losesNothing {
		_ = s.Entrust(true) // left open, the next reader settles it
	} else {
		w.settleEntry(s)
	}
	s.Step = nil
}

func (w *Watcher) settleEntry(s *entryStep) {
	k := w.keeper
	outcome, _ := s.Settle() // the outcome stands, and the next reader settles the step again
	switch {
	case !outcome.Held:
	case s.isIncidental:
		_ = s.Waive() // or else the receipt only moves a file back
	case s.output != noOutput:
	case s.Effect == rules.Removes && !fsx.Exists(s.Path):
		if w.removals[s.Program] == nil {
			w.removals[s.Program] = &note.Event{Kind: note.Moved, What: s.Program}
		}
		k.tally(w.removals[s.Program], outcome)
	default:
		k.tally(&w.kept, outcome)
		w.changed = append(w.changed, k.run.Show(s.Path))
	}
}

// Tend closes the steps that it can, so that they can be found and undone while the run goes on. It reports whether
// it has to be called again, even if no further call comes.
func (w *Watcher) Tend() bool {
	w.catchUp()
	// Once another command has begun, a checkpoint could no longer tell whose a write is.
	w.keepDeferred(func(f *openedFile) bool { return len(f.opens) == 0 && f.isUntouched() })
	for ; len(w.refilled) > 0 && time.Since(w.refilled[0].at) > refilling; w.refilled = w.refilled[1:] {
		// A successor that may be equal looks like scratch. Without the step, what is done to it next would not be kept.
		s := w.refilled[0]
		if now, err := fsx.Lstat(s.Path); err != nil || (now.IsRegular() && now.Size != s.was.Size) {
			w.closeEntry(s)
		}
	}
	if len(w.inFlight)+len(w.unsettled)+len(w.entries.values) == 0 {
		w.keeper.journal.Close() // which lets a rewind or a purge have the receipt; the next step opens it again
	}
	return len(w.inFlight)+len(w.refilled)+len(w.inUse)+len(w.doubts) > 0
}

// Flush closes every step and reports. The watcher can go on afterwards.
func (w *Watcher) Flush() {
	k := w.keeper
	w.awaitCalls()
	w.keepDeferred(func(*openedFile) bool { return true })
	for _, s := range w.inFlight {
		w.closeEntry(s)
	}
	w.closeTree("/")
	w.disownLiveDatabases()
	for _, d := range w.doubts {
		w.resolve(d)
	}
	for _, program := range slices.Sorted(maps.Keys(w.removals)) {
		k.run.Report(*w.removals[program])
	}
	slices.Sort(w.changed)
	k.reportNames(w.kept, slices.Compact(w.changed))
	k.run.KeepQuietAbout(w.quiet)
	k.source.Shown = "a program's own writing or removing"
	k.reportUnkept()
	k.Close()
	w.reset()
}

// awaitCalls gives the calls that were let go a moment. The step of one that is not over by then is held, whatever comes of it.
func (w *Watcher) awaitCalls() {
	const moment, pause = 200 * time.Millisecond, 2 * time.Millisecond
	for deadline := time.Now().Add(moment); ; time.Sleep(pause) {
		w.catchUp()
		isOpening := slices.ContainsFunc(slices.Collect(maps.Keys(w.inUse)), (*openedFile).isOpening)
		isWaiting := isOpening || len(w.doubts) > 0 || slices.ContainsFunc(w.inFlight, (*entryStep).isPending)
		if !isWaiting || time.Now().After(deadline) {
			return
		}
	}
}
