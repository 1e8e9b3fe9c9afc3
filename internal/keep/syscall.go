package keep

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
	"safeswap/rules"
)

// Syscall is a system call that is about to happen. A rename has no From if what moves is the run's own product.
type Syscall struct {
	rules.Risk
	Thread  int
	Program string
	// IsOver reports whether the call has certainly been made, or never will be. On a busy machine that can take any time.
	IsOver func() bool
	// IsProtected says that it is in a protected directory, where nothing is passed over or lost.
	IsProtected bool
	// MayOnlyRead says that it opens a file for both reading and writing, and leaves it as it is. IsLikeSQLite says
	// that it also follows no link, which is how SQLite opens all its files, or that it truncates a file that is open already.
	MayOnlyRead, IsLikeSQLite bool
}

// Processes is what a Watcher has to know about the processes on the machine.
type Processes interface {
	// Writers looks at who has files open for writing now.
	Writers() func(file fsx.Info) Writers
	// IsBuilding reports whether the thread is a build tool's, or has been started by one.
	IsBuilding(thread int) bool
	// WatchCommits has Watcher.Commit called for the database at path, until the function that it returns is called.
	WatchCommits(path string) (stop func())
	// WatchLog has the log of the database at path count as another process's from now on, however young it is.
	WatchLog(path string)
}

// Writers says whose processes have been seen to have a file open for writing.
type Writers struct{ AreOurs, AreOthers bool }

// Watcher is a keeper for system calls: it keeps for one run, one call at a time.
// Nobody tells it how a call went, so a step stays open until that is certain.
type Watcher struct {
	keeper    *Keeper
	processes Processes
	// writers is the last look at the processes, which is fresh if it was taken during the present call of a method.
	writers        func(file fsx.Info) Writers
	isWritersFresh bool

	entries   pathMap[*entryStep] // the open removals and replacements
	inFlight  []*entryStep        // those, and renames, that may not have happened yet
	refilled  []*entryStep        // those whose places something else has taken, oldest first
	files     pathMap[*openedFile]
	inUse     map[*openedFile]bool // the files that the run may still have open
	unsettled map[*openedFile]bool // those whose steps are open
	// refunded are those whose copies have had to make room. They do so only once, or two could take turns for ever.
	refunded  fsx.PathSet
	databases map[string]*liveDatabase
	doubts    []doubt

	// What the closed steps hold, for the note.
	removals map[string]*note.Event // by program
	changed  []string
	kept     note.Event
	quiet    []string
}

// entryStep is the step of a call that removes, replaces or renames an entry. Its Step is nil once it is closed.
type entryStep struct {
	openStep
	Syscall
	was    fsx.Info
	output output
	at     time.Time
}

// doubt is a call whose target is not known, and which may yet turn out to have been harmless.
type doubt struct {
	Syscall
	why         string
	wasHarmless func() bool
}

// Watch returns a watcher for the run.
func Watch(r *run.Run, agents Agents, processes Processes) *Watcher {
	w := &Watcher{keeper: New(r, Layers{Agents: agents}, Source{Dir: r.Dir}), processes: processes}
	w.reset()
	return w
}

func (w *Watcher) reset() {
	*w = Watcher{
		keeper: w.keeper, processes: w.processes, inUse: map[*openedFile]bool{}, unsettled: map[*openedFile]bool{}, refunded: fsx.PathSet{},
		databases: map[string]*liveDatabase{}, removals: map[string]*note.Event{}, kept: note.Event{Kind: note.Kept},
	}
	clear(w.keeper.missed)
}

// Yield closes the steps at and below path, which a twin is about to change.
func (w *Watcher) Yield(path string) {
	w.catchUp()
	w.closeTree(path)
	maps.DeleteFunc(w.databases, func(database string, _ *liveDatabase) bool { return fsx.Within(database, path) })
}

// Unseen decides about a call whose target cannot be reached. It reports whether that may go on. wasHarmless, if
// set, is asked once the call is over.
func (w *Watcher) Unseen(call Syscall, why string, wasHarmless func() bool) bool {
	w.catchUp()
	decision := w.keeper.decideUnkept(why)
	if decision.Action == Tell && wasHarmless != nil {
		w.doubts = append(w.doubts, doubt{call, why, wasHarmless})
		return true
	}
	w.describe(call)
	w.keeper.announce(decision)
	return decision.Action != Refuse
}

// describe sets what notes show for the call.
func (w *Watcher) describe(call Syscall) {
	verb := " writing "
	switch call.Effect {
	case rules.Removes:
		verb = " removing "
	case rules.Renames:
		verb = " replacing "
	}
	w.keeper.source.Shown = call.Program
	if call.Path != "" {
		w.keeper.source.Shown += verb + w.keeper.run.Show(call.Path)
	}
}

// Keep keeps what the call would lose, and reports whether it may go on.
func (w *Watcher) Keep(call Syscall) bool {
	return w.keep(call, func() {
		if w.onlyReadsLiveDatabase(call) {
			return
		}
		info, err := fsx.Lstat(call.Path)
		switch call.Effect {
		case rules.Renames:
			w.keepRename(call, info, !fsx.Absent(err))
		case rules.Removes:
			w.keepEntry(call, info)
		default:
			w.keepWrite(call, info, !fsx.Absent(err))
		}
	})
}

// keep calls do if the settings want the call kept, and reports whether that may go on.
func (w *Watcher) keep(call Syscall, do func()) bool {
	k := w.keeper
	w.catchUp()
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(call.Thread) + "/cwd") // the thread may have been killed
	k.source.Dir = cmp.Or(dir, k.run.Dir)
	w.describe(call)
	if decision := k.decideSyscall(call); decision.Action != Keep {
		k.announce(decision)
		return decision.Action != Refuse
	}
	do()
	if err := k.journal.Pause(); err != nil {
		k.miss(call.Path, err)
	}
	f := w.files.get(call.Path)
	if cost := k.journal.TakeCost(); f != nil {
		f.cost = f.cost.Plus(cost)
	}
	failure, isMissed := k.missed[call.Path]
	if isMissed && (k.run.Strict || call.IsProtected) {
		delete(k.missed, call.Path)
		delete(w.databases, call.Path)
		w.closeFile(call.Path)
		k.refuse("it cannot be kept: "+note.Cause(failure.cause), putFirst())
		return false
	}
	return true
}

// keepEntry is for a file that is removed, or that another is renamed over.
func (w *Watcher) keepEntry(call Syscall, info fsx.Info) {
	k := w.keeper
	if s := w.entries.get(call.Path); s != nil && s.was.Same(info) && slices.Contains(w.inFlight, s) {
		first := s.IsOver // another thread is at it
		s.IsOver = func() bool { return first() && call.IsOver() }
		return
	}
	k.forgetSeen(call.Path)
	w.closeAt(call.Path)
	output := w.outputKindOf(call, info)
	if output == ownOutput {
		return
	}
	step, err := k.journal.KeepRemoval(quarantine.Removal{Path: call.Path, Shallow: call.Effect == rules.Removes, Replaced: call.From != ""})
	if w.hasKept(call.Path, step, err) {
		s := &entryStep{openStep{Step: step, path: call.Path}, call, info, output, time.Now()}
		w.entries.set(call.Path, s)
		w.inFlight = append(w.inFlight, s)
	}
}

// hasKept takes the result of keeping path.
func (w *Watcher) hasKept(path string, step *quarantine.Step, err error) bool {
	if err != nil {
		w.keeper.miss(path, err)
		return false
	}
	for inner, cause := range step.Missed() {
		w.keeper.miss(inner, cause)
	}
	return true
}

func (w *Watcher) keepRename(call Syscall, target fsx.Info, replaces bool) {
	k := w.keeper
	if call.From != "" {
		w.closeTree(call.From)
		k.forgetSeen(call.From)
	}
	if replaces && (call.IsProtected || !k.isTemporary(call.Path)) {
		w.keepEntry(call, target)
	}
	if call.From == "" {
		return
	}
	staysTemporary := !replaces && k.isTemporary(call.From) && k.isTemporary(call.Path)
	k.forgetArrival(call.From, call.Path)
	if staysTemporary {
		return
	}
	if fsx.IsTemporary(call.Path) {
		k.run.Shelter(call.Path)
	}
	// It is no loss, but a file that is moved aside and then removed has to come back to where it was.
	if step, err := k.journal.KeepRename(call.From, call.Path); err == nil {
		w.inFlight = append(w.inFlight, &entryStep{openStep: openStep{Step: step, isIncidental: true}, Syscall: call, was: target})
	}
}
