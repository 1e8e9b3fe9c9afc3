package keep

import (
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/rules"
)

// liveDatabase is a SQLite database with a write-ahead log, which another process had open before the run opened it.
// SQLite opens its files for writing even to read them, and the other's commits change them all the time. So they
// are kept only when the run itself commits. It then has the database's lock, and the copies fit together.
type liveDatabase struct {
	isKept bool
	reader string // the program that has last opened it
}

// onlyReadsLiveDatabase reports whether the call is one that any reader of such a database makes. Before any other
// call about it, it keeps the database.
func (w *Watcher) onlyReadsLiveDatabase(call Syscall) bool {
	if call.From != "" {
		w.keepLiveDatabase(sqlite.UnitOf(call.From), call)
	}
	path := sqlite.UnitOf(call.Path)
	if call.IsLikeSQLite && call.MayOnlyRead && call.Path == path {
		w.connect(path, call.Program)
	}
	live := w.databases[path]
	switch {
	case live == nil || live.isKept:
		return false
	case call.IsLikeSQLite:
		return true
	case call.Effect == rules.Removes && call.Path != path && call.Program == live.reader && !w.isServed(path):
		w.takeOver(path, call)
		return true
	}
	w.keepLiveDatabase(path, call)
	return false
}

// connect decides anew for each connection, since the server may have come or gone.
func (w *Watcher) connect(path, program string) {
	live := w.databases[path]
	isLive := !w.inUse[w.files.get(path)] && sqlite.HasLog(path) && w.isServed(path) && !w.keeper.isTemporary(path)
	switch {
	case live != nil && live.isKept:
	case isLive && live == nil:
		w.closeFile(path)
		w.databases[path] = &liveDatabase{reader: program}
		w.processes.WatchCommits(path) // for good, because the connection may outlast the run
		w.processes.WatchLog(path)
	case isLive:
		live.reader = program
	case live != nil:
		delete(w.databases, path)
		w.keeper.run.Disown(path)
	}
}

// isServed reports whether another process is attached to the database's log. Nobody can then do without the log.
func (w *Watcher) isServed(path string) bool {
	index, err := fsx.Lstat(path + sqlite.SharedMemory)
	if !w.isWritersFresh {
		w.writers = nil // the run has the file open too, so only a new look can tell
	}
	return err == nil && w.isOpenedByOthers(path+sqlite.SharedMemory, index)
}

// takeOver is for the reader that has outlasted the server. It moves the log into the database and removes it, which
// loses nothing. The database is then kept like any other file.
func (w *Watcher) takeOver(path string, call Syscall) {
	if info, err := fsx.Lstat(path); err == nil {
		w.keeper.run.Disown(path)
		w.keepWrite(Syscall{Risk: rules.Risk{Effect: rules.Writes, Path: path}, Thread: call.Thread, IsOver: call.IsOver, MayOnlyRead: true}, info, true)
	}
}

// Commit is Keep for a call that begins a commit to a database whose commits are watched. Its path is the database's.
func (w *Watcher) Commit(call Syscall) bool {
	if f := w.files.get(call.Path); f != nil {
		f.countAsWritten()
		return true
	}
	// It may have been opened before this run began, by a job that an earlier one has left behind.
	if w.databases[call.Path] == nil {
		w.databases[call.Path] = &liveDatabase{}
	}
	return w.databases[call.Path].isKept || w.keep(call, func() { w.keepLiveDatabase(call.Path, call) })
}

func (w *Watcher) keepLiveDatabase(path string, call Syscall) {
	live := w.databases[path]
	if live == nil || live.isKept {
		return
	}
	live.isKept = true
	for _, member := range sqlite.MembersOf(path) {
		info, err := fsx.Lstat(member)
		if fsx.Absent(err) {
			continue
		}
		w.closeAt(member)
		f := w.track(member, info, true)
		f.isShared, f.isAlwaysHeld, f.isQuiet, f.opens[call.Thread] = true, true, member != path, call.IsOver
		w.begin(f, w.keeper.journal.KeepContent)
		if failure, isMissed := w.keeper.missed[member]; isMissed {
			w.keeper.miss(call.Path, failure.cause)
		}
	}
}

// disownLiveDatabases is for those that the run has only read.
func (w *Watcher) disownLiveDatabases() {
	for path, live := range w.databases {
		if !live.isKept {
			w.keeper.run.Disown(path)
		}
	}
}
