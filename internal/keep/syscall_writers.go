package keep

import (
	"time"

	"safeswap/internal/sys/fsx"
)

// This file finds out who has a file open, and when the run has let go of it.

func (w *Watcher) writersOf(file fsx.Info) Writers {
	if !w.isWritersFresh {
		w.writers, w.isWritersFresh = w.processes.Writers(), true
	}
	return w.writers(file)
}

// isOpenedByOthers also holds for a writer that cannot be seen, as from inside a sandbox.
func (w *Watcher) isOpenedByOthers(path string, file fsx.Info) bool {
	if isOpen, _ := fsx.OpenForWriting(path); !isOpen { // where that is not known, it counts as the run's alone
		return false
	}
	if w.writers != nil && w.writers(file).AreOthers { // a server with many files then costs one look
		return true
	}
	writers := w.writersOf(file)
	return writers.AreOthers || !writers.AreOurs
}

// isOpening reports whether a call that was let go may still be about to open the file.
func (f *openedFile) isOpening() bool {
	for thread, isOver := range f.opens {
		if isOver() {
			delete(f.opens, thread)
		}
	}
	return len(f.opens) > 0
}

// mayStillWrite reports whether the run may have the file open, or have passed it to another process.
func (w *Watcher) mayStillWrite(f *openedFile) bool {
	if f.isOpening() {
		return true
	}
	isOpen, isKnown := fsx.OpenForWriting(f.path)
	if isKnown && (!isOpen || !f.isShared) {
		return isOpen
	}
	return w.writersOf(f.was).AreOurs
}

func (w *Watcher) lookAtFilesInUse() {
	for f := range w.inUse {
		w.lookAt(f)
	}
}

// lookAt notices if the run has let go of a file. The step of one that it has changed is then settled, and can be
// undone. Any other stays open, so that the next opening needs no copy.
func (w *Watcher) lookAt(f *openedFile) {
	if !w.inUse[f] || w.mayStillWrite(f) {
		return
	}
	delete(w.inUse, f)
	at := time.Now()
	now, err := fsx.Lstat(f.path)
	isAsLastSeen := err == nil && now.Same(f.left) && now.Changed.Equal(f.left.Changed) && now.Changed.Before(f.leftAt.Add(-fsx.ClockLag))
	f.left, f.leftAt = now, at
	switch {
	case f.Step == nil || f.isChanged || isAsLastSeen || f.isIncidental:
	case f.isAlwaysHeld || f.Changed():
		f.isChanged = true
		w.settleFile(f)
	}
}

// isChangedByOthers reports whether something has written into the file since the run let go of it. A program
// that copies a file sets its old time afterwards, and one with another name may have been written by that.
func (w *Watcher) isChangedByOthers(f *openedFile) bool {
	now, err := fsx.Lstat(f.path)
	if w.inUse[f] || err != nil || !now.Same(f.left) || now.Links != 1 {
		return false
	}
	hasNewTime := !now.Modified.Equal(f.left.Modified)
	isOnlyDatedBack := f.isChanged && now.Modified.Before(f.leftAt.Add(-fsx.ClockLag))
	return now.Size != f.left.Size || (hasNewTime && !isOnlyDatedBack)
}
