package keep

import (
	"slices"
	"strings"
	"time"

	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/quarantine"
	"safeswap/rules"
)

// openedFile is a file that the run has opened for writing. Writes themselves are not seen. So what changes while
// the run has the file open counts as its work, and what changes after it has let go as another process's.
type openedFile struct {
	// openStep has no Step if the file is kept by something else, or not at all.
	openStep
	was     fsx.Info
	isWhole bool // more than its length is kept
	// isDeferred says that the checkpoint before the run has its content.
	isDeferred bool
	// isShared says that another process had it open for writing first.
	isShared bool
	// isAlwaysHeld is for the files of a database, which are of use only together.
	isAlwaysHeld bool
	isQuiet      bool

	// opens report, for each thread, whether its call is over.
	opens map[int]func() bool
	// left describes it when the run last let go of it, at leftAt. isChanged says whether it differed then from what is kept.
	left      fsx.Info
	leftAt    time.Time
	isChanged bool
}

func (f *openedFile) covers(inode uint64, effect rules.Effect) bool {
	if f == nil || f.was.Inode != inode {
		return false
	}
	return effect == rules.Appends || (effect == rules.Writes && f.isWhole)
}

// Reopens reports whether the call is about a file that the run still has open, and has kept all that it could lose.
// It touches no disk.
func (w *Watcher) Reopens(call Syscall, inode uint64) bool {
	f := w.files.get(call.Path)
	if !f.covers(inode, call.Effect) || !w.inUse[f] {
		return false
	}
	f.opens[call.Thread] = call.IsOver
	return true
}

// Note records that a twin has kept the file's content, or its length.
func (w *Watcher) Note(path string, isWhole bool) {
	w.catchUp()
	info, _ := fsx.Lstat(path) // a file that is still to be made has the inode 0
	if isWhole || !w.files.get(path).covers(info.Inode, rules.Appends) {
		w.closeAt(path)
		w.track(path, info, isWhole)
	}
}

func (w *Watcher) track(path string, info fsx.Info, isWhole bool) *openedFile {
	f := &openedFile{openStep: openStep{path: path}, was: info, isWhole: isWhole, opens: map[int]func() bool{}}
	w.files.set(path, f)
	w.inUse[f] = true
	return f
}

func (w *Watcher) keepWrite(call Syscall, info fsx.Info, exists bool) {
	f := w.files.get(call.Path)
	// An undo may have taken its copy out of the store meanwhile.
	isAsLeft := f != nil && (w.inUse[f] || info.Changed.Equal(f.left.Changed))
	if !f.covers(info.Inode, call.Effect) || !isAsLeft {
		w.closeAt(call.Path)
		f = w.track(call.Path, info, call.Effect != rules.Appends)
		if exists {
			w.keepOpened(f, call)
		} else {
			w.keepNewLog(f)
		}
	}
	f.opens[call.Thread], w.inUse[f] = call.IsOver, true
}

func (w *Watcher) keepOpened(f *openedFile, call Syscall) {
	k := w.keeper
	hasOtherNames := f.was.Links != 1 // of which one may be the project's
	output := w.outputKindOf(call, f.was)
	isDisposable := output == ownOutput || output == compiledOutput || k.isTemporary(f.path)
	if isDisposable && !hasOtherNames && !call.IsProtected {
		f.isWhole = true
		return
	}
	f.isShared, f.isQuiet = w.isOpenedByOthers(f.path, f.was), output != noOutput
	mustBeSure := call.IsProtected || k.run.Strict // and a checkpoint can still fail after the write
	switch {
	case !f.isWhole && f.isShared: // an append destroys nothing, and cutting it off would take the other's lines too
	case !f.isWhole:
		w.begin(f, k.journal.KeepLength)
	case !f.isShared && !hasOtherNames && !mustBeSure && !hasCompanions(f.path) && k.run.WillKeep(f.path, f.was):
		f.isDeferred = true
	default:
		w.begin(f, k.journal.KeepContent)
	}
}

// hasCompanions reports whether path is one of several files of a database.
func hasCompanions(path string) bool {
	return slices.ContainsFunc(sqlite.MembersOf(sqlite.UnitOf(path))[1:], fsx.Exists)
}

// keepNewLog is for a write-ahead log, which would spoil the database that comes back if it were left behind.
func (w *Watcher) keepNewLog(f *openedFile) {
	if database, isLog := strings.CutSuffix(f.path, sqlite.Log); isLog && w.files.get(database) != nil {
		f.isIncidental = true
		w.begin(f, w.keeper.journal.KeepAbsence)
	}
}

func (w *Watcher) begin(f *openedFile, keep func(string) (*quarantine.Step, error)) {
	step, err := keep(f.path)
	if run.IsOverLimit(err) && w.refundUnchanged() {
		step, err = keep(f.path)
	}
	if w.hasKept(f.path, step, err) {
		f.Step, w.unsettled[f] = step, true
	}
}

// refundUnchanged drops the copies of the files that the run has let go of unchanged. It reports whether there were any.
func (w *Watcher) refundUnchanged() (hasRefunded bool) {
	w.lookAtFilesInUse()
	for f := range w.unsettled {
		if !w.inUse[f] && !f.cost.IsZero() && !w.refunded[f.path] {
			w.closeFile(f.path)
			w.refunded[f.path], hasRefunded = true, true
		}
	}
	return hasRefunded
}

func (w *Watcher) writersOf(file fsx.Info) Writers {
	if w.writers == nil {
		w.writers = w.processes.Writers()
	}
	return w.writers(file)
}

// isOpenedByOthers also holds for a writer that cannot be seen, as from inside a sandbox.
func (w *Watcher) isOpenedByOthers(path string, file fsx.Info) bool {
	if isOpen, _ := fsx.OpenForWriting(path); !isOpen { // where that is not known, it counts as the run's alone
		return false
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
	case f.isChanged || isAsLastSeen || f.isIncidental:
	case f.Step == nil:
		f.isChanged = !now.Same(f.was) || !now.Changed.Equal(f.was.Changed)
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
	isOnlyDatedBack := f.isChanged && f.Step != nil && now.Modified.Before(f.leftAt.Add(-fsx.ClockLag))
	return now.Size != f.left.Size || (hasNewTime && !isOnlyDatedBack)
}

// closeFile ends the step of the file at path, if there is one, and forgets the file.
func (w *Watcher) closeFile(path string) {
	f := w.files.get(path)
	if f == nil {
		return
	}
	w.lookAt(f)
	switch isOthers := w.isChangedByOthers(f); {
	case f.Step == nil && isOthers && f.isDeferred && !f.isChanged:
		w.keeper.run.Disown(path)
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
	if f.isShared || (w.inUse[f] && w.writersOf(f.was).AreOthers) {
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
	return err == nil && now.Size > 0 && !now.Changed.Equal(log.was.Changed)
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

// keepDeferred copies the files that the run still has open. What it writes from now on, no checkpoint will put into its receipt.
func (w *Watcher) keepDeferred() {
	k := w.keeper
	w.lookAtFilesInUse()
	for f := range w.inUse {
		if f.isDeferred {
			f.isDeferred = false
			w.begin(f, k.journal.KeepContent)
		}
	}
	if err := k.journal.Pause(); err != nil {
		k.trouble = whyUnsynced(err)
	}
}
