package keep

import (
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
	// stopWatching is set for a database to which the run has not been seen to commit.
	stopWatching func()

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

// isUntouched reports whether nothing has happened to the file since it was first opened.
func (f *openedFile) isUntouched() bool {
	now, err := fsx.Lstat(f.path)
	return err == nil && now.Same(f.was) && now.Changed.Equal(f.was.Changed)
}

// countAsWritten ends the doubt whether the run writes to a database.
func (f *openedFile) countAsWritten() {
	if f != nil && f.stopWatching != nil {
		f.stopWatching()
		f.stopWatching = nil
	}
}

// Reopens reports whether the call is about a file that the run still has open, and has kept all that it could lose.
// It touches no disk.
func (w *Watcher) Reopens(call Syscall, inode uint64) bool {
	f := w.files.get(call.Path)
	if !f.covers(inode, call.Effect) || !w.inUse[f] || (f.stopWatching != nil && !call.IsLikeSQLite) {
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
		f.opens[call.Thread] = call.IsOver // or a search for refunds would take the file for let go
		if exists {
			w.keepOpened(f, call)
		} else {
			w.keepNewLog(f)
		}
	}
	if !call.IsLikeSQLite {
		f.countAsWritten()
	}
	f.opens[call.Thread], w.inUse[f] = call.IsOver, true
}

func (w *Watcher) keepOpened(f *openedFile, call Syscall) {
	k := w.keeper
	hasOtherNames := f.was.Links != 1 // of which one may be the project's
	output := w.outputKindOf(call, f.was)
	isDisposable := output == ownOutput || k.isTemporary(f.path)
	if isDisposable && !hasOtherNames && !call.IsProtected {
		f.isWhole = true
		return
	}
	f.isShared, f.isQuiet = w.isOpenedByOthers(f.path, f.was), output != noOutput
	isRunsAlone := !f.isShared && !hasOtherNames
	mustBeSure := call.IsProtected || k.run.Strict // and a checkpoint can still fail after the write
	switch {
	case !f.isWhole && f.isShared: // an append destroys nothing, and cutting it off would take the other's lines too
	case !f.isWhole:
		w.begin(f, k.journal.KeepLength)
	case isRunsAlone && !call.MayOnlyRead && !mustBeSure && k.run.WillKeep(f.path, f.was):
		f.isDeferred = true
	default:
		w.begin(f, k.journal.KeepContent)
	}
	if f.Step != nil && call.IsLikeSQLite && sqlite.IsDatabase(f.path) {
		f.stopWatching = w.processes.WatchCommits(f.path)
	}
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

// keepDeferred copies those of the deferred files that the run still has open, and that isWanted chooses.
func (w *Watcher) keepDeferred(isWanted func(*openedFile) bool) {
	k := w.keeper
	w.lookAtFilesInUse()
	for f := range w.inUse {
		if f.isDeferred && isWanted(f) {
			f.isDeferred = false
			w.begin(f, k.journal.KeepContent)
			f.cost = k.journal.TakeCost()
		}
	}
	if err := k.journal.Pause(); err != nil {
		k.trouble = whyUnsynced(err)
	}
}
