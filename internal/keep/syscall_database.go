package keep

import (
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/rules"
)

// liveDatabase is a SQLite database with a write-ahead log, which another process had open before the run opened it.
// SQLite opens its files for writing even to read them, and the other's commits change them all the time. So they
// are kept only when the run itself commits. It then has the database's lock, and the copies fit together.
type liveDatabase struct{ isKept bool }

// onlyReadsLiveDatabase reports whether the call is one that any reader of such a database makes. Before any other
// call about it, it keeps the database.
func (w *Watcher) onlyReadsLiveDatabase(call Syscall) bool {
	if call.From != "" {
		w.keepLiveDatabase(sqlite.UnitOf(call.From), call)
	}
	path := sqlite.UnitOf(call.Path)
	if w.databases[path] == nil && call.MayOnlyRead && call.Path == path && w.isLive(path) {
		w.databases[path] = &liveDatabase{}
		w.processes.WatchCommits(path)
	}
	isReaders := call.MayOnlyRead || (call.Effect == rules.Writes && call.Path == path+sqlite.SharedMemory)
	if live := w.databases[path]; live != nil && !live.isKept && isReaders {
		return true
	}
	w.keepLiveDatabase(path, call)
	return false
}

func (w *Watcher) isLive(path string) bool {
	info, err := fsx.Lstat(path)
	if f := w.files.get(path); err != nil || w.inUse[f] || !sqlite.HasLog(path) {
		return false
	}
	return !w.keeper.isTemporary(path) && w.isOpenedByOthers(path, info)
}

// Commit is Keep for a call that writes to the log of a database whose commits are watched. Its path is the database's.
func (w *Watcher) Commit(call Syscall) bool {
	// It may have been opened before this run began, by a job that an earlier one has left behind.
	if w.databases[call.Path] == nil && w.files.get(call.Path) == nil {
		w.databases[call.Path] = &liveDatabase{}
	}
	if live := w.databases[call.Path]; live == nil || live.isKept {
		return true
	}
	return w.keep(call, func() { w.keepLiveDatabase(call.Path, call) })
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
