package keep

import (
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
)

// closeFile ends the step of the file at path, if there is one, and forgets the file.
func (w *Watcher) closeFile(path string) {
	f := w.files.get(path)
	if f == nil {
		return
	}
	w.lookAt(f)
	switch isOthers := w.isChangedByOthers(f); {
	case f.Step == nil:
	case !w.unsettled[f] && isOthers:
		_ = f.MarkShared() // what an undo then takes away is in its own receipt
	case !w.unsettled[f]:
	case isOthers && !f.isIncidental:
		_ = f.Drop() // left open, the next reader settles it
		w.keeper.journal.Refund(f.cost)
		w.keeper.run.Disown(path)
	default:
		w.settleFile(f)
	}
	f.countAsWritten()
	w.files.remove(path)
	delete(w.inUse, f)
	delete(w.unsettled, f)
}

// settleFile leaves to the seal what cannot be judged yet. Whoever has the file open can still write to it, under any
// name or none, and only the seal can tell whether a length is still of use.
func (w *Watcher) settleFile(f *openedFile) {
	k := w.keeper
	delete(w.unsettled, f)
	if f.isIncidental {
		w.settleNewLog(f)
		return
	}
	if f.isQuiet {
		w.quiet = append(w.quiet, f.path)
	}
	// Without a commit of the run's, either another process has changed the database, or it is written without a journal.
	isUnexplained := f.stopWatching != nil && !w.inUse[f]
	if f.isShared || isUnexplained || (w.inUse[f] && w.writersOf(f.was).AreOthers) {
		_ = f.MarkShared() // what an undo then takes away is in its own receipt
	}
	isLate := w.inUse[f] || f.isAlwaysHeld || w.hasChangedLog(f)
	if isLate || (!f.isWhole && f.Changed()) {
		_ = f.Entrust(isLate) // left open, the next reader settles it
		return
	}
	outcome, _ := f.Settle() // the outcome stands, and the next reader settles the step again
	switch {
	case !outcome.Held:
		k.journal.Refund(f.cost)
		f.Step, f.isWhole, f.was = nil, false, fsx.Info{} // so the next opening keeps it again
	case !f.isQuiet:
		k.tally(&w.kept, outcome)
		w.changed = append(w.changed, k.run.Show(f.path))
	}
}

// hasChangedLog reports whether f is a database whose log holds changes of the run's, which the file will show later.
func (w *Watcher) hasChangedLog(f *openedFile) bool {
	log := w.files.get(f.path + sqlite.Log)
	if log == nil || log.Step == nil {
		return false
	}
	now, err := fsx.Lstat(log.path)
	return err == nil && now.Size > 0 && !log.isUntouched()
}

func (w *Watcher) settleNewLog(f *openedFile) {
	outcome, _ := f.Settle() // the outcome stands, and the next reader settles the step again
	now, err := fsx.Lstat(f.path)
	switch {
	case !outcome.Held:
	case err == nil && now.Size > 0:
		w.changed = append(w.changed, w.keeper.run.Show(sqlite.UnitOf(f.path)))
	default:
		_ = f.Waive() // or else the receipt only takes an empty log away
	}
}
