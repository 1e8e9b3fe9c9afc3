package twin

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"safeswap/internal/fsx"
	"safeswap/internal/note"
	"safeswap/internal/run"
	"safeswap/quarantine"
	"safeswap/rules"
)

// Deed is a system call that is about to happen.
type Deed struct {
	rules.Risk
	Thread  int
	Program string
	// Vital says that it is in a protected directory, where nothing is passed over or lost.
	Vital bool
}

// Watcher is a twin of system calls: it keeps for one run, one call at a time.
// Nobody tells it how a call went, so a step stays open until that is certain.
type Watcher struct {
	overwriter
	guard *rules.Guard

	open      map[string]*watched // by path
	inFlight  []*watched          // removals and renames that may not have happened yet
	lossless  []*quarantine.Step  // settled, and dropped again if the run loses nothing
	files     map[string]fileState
	removals  map[string]*note.Event // by program
	changed   []string
	kept      note.Event
	entrusted bool // the seal will tell of something
}

type watched struct {
	openStep
	Deed
	was fsx.Info
	at  time.Time
}

func (s *watched) writes() bool {
	return !s.incidental && (s.Effect == rules.Writes || s.Effect == rules.Appends)
}

// fileState says how much of a file the run has kept.
type fileState struct {
	inode uint64
	whole bool
}

// Watch returns a watcher for the run.
func Watch(r *run.Run) *Watcher {
	t := &twin{run: r, journal: r.Journal(), dir: r.Dir}
	w := &Watcher{overwriter: overwriter{keeper: t.newKeeper()}, guard: t.guard()}
	w.reset()
	return w
}

func (w *Watcher) reset() {
	w.open, w.files, w.removals = map[string]*watched{}, map[string]fileState{}, map[string]*note.Event{}
	w.inFlight, w.lossless, w.changed, w.kept = nil, nil, nil, note.Event{Kind: note.Kept}
	w.entrusted = false
	clear(w.missed)
}

// Yield closes the steps at and below path, which a twin is about to change.
func (w *Watcher) Yield(path string) {
	w.land(0)
	w.closeBelow(path, true)
}

// Has reports whether the run has kept all that a write to this file could lose.
func (w *Watcher) Has(path string, inode uint64, effect rules.Effect) bool {
	state, known := w.files[path]
	return known && state.inode == inode && (effect == rules.Appends || effect == rules.Writes && state.whole)
}

// Note records that a twin has kept the file's content, or its length.
func (w *Watcher) Note(path string, whole bool) {
	if s := w.open[path]; whole && s != nil {
		w.close(s)
	}
	info, _ := fsx.Lstat(path)
	w.files[path] = fileState{info.Inode, whole || w.files[path] == fileState{info.Inode, true}}
}

// Unseen tells of a deed whose target cannot be reached. It reports whether that may go on.
func (w *Watcher) Unseen(d Deed, why string) bool {
	if w.describe(d); w.run.Strict {
		w.refuseUnkept(why)
		return false
	}
	w.unswapped(why)
	return true
}

func (w *Watcher) describe(d Deed) {
	verb := map[rules.Effect]string{rules.Removes: " removing ", rules.Renames: " replacing "}[d.Effect]
	if w.shown = d.Program; verb == "" {
		verb = " writing "
	}
	if d.Path != "" {
		w.shown += verb + w.run.Show(d.Path)
	}
}

// Keep keeps what the deed would lose, and reports whether it may go on.
func (w *Watcher) Keep(d Deed) bool {
	w.land(d.Thread)
	w.describe(d)
	why := ""
	if w.ours(d.Path) || d.From != "" && w.ours(d.From) {
		why = "this is inside the quarantine"
	} else if d.Effect == rules.Removes {
		why = w.guard.Refuses(d.Path)
	}
	if why != "" {
		w.refuse(why, "the program got an error; name the files that you mean")
		return false
	}
	info, err := fsx.Lstat(d.Path)
	rule := map[bool]string{true: "rm", false: "overwrite"}[d.Effect == rules.Removes]
	if !d.Vital && (!w.run.Rules[rule] || w.run.Skips(d.Path)) {
		return true
	}
	switch {
	case d.Effect == rules.Renames:
		w.rename(d, info, err == nil)
	case d.Effect == rules.Removes:
		w.displace(d, info)
	case w.Has(d.Path, info.Inode, d.Effect):
	case err != nil:
		w.files[d.Path] = fileState{whole: true}
		if _, beside := w.files[strings.TrimSuffix(d.Path, "-wal")]; beside {
			w.begin(d, info, true, w.journal.KeepAbsence) // left behind, it would spoil the database that comes back
		}
	case !d.Vital && info.Links == 1 && w.passing(d.Path): // another name may be the project's
		w.files[d.Path] = fileState{info.Inode, true}
	case d.Effect == rules.Appends:
		w.begin(d, info, false, w.journal.KeepLength)
		w.files[d.Path] = fileState{info.Inode, false}
	default:
		w.begin(d, info, false, w.journal.KeepContent)
		w.files[d.Path] = fileState{info.Inode, true}
	}
	w.journal.Pause()
	if failure, missed := w.missed[d.Path]; missed && (w.run.Strict || d.Vital) {
		delete(w.missed, d.Path)
		delete(w.files, d.Path)
		w.refuse("it cannot be kept: "+note.Cause(failure.cause), "ask the user, or quarantine the files first: "+run.Program()+" --put PATH...")
		return false
	}
	return true
}

// ours also covers a store's bookkeeping, which an undo could not put back under our own feet.
func (w *Watcher) ours(path string) bool {
	return w.inStore(path) || fsx.Below(path, w.homeStore()) && !fsx.Within(w.run.Dir, w.homeStore())
}

func (w *Watcher) displace(d Deed, info fsx.Info) {
	if slices.ContainsFunc(w.inFlight, func(s *watched) bool { return s.Path == d.Path && s.was.Same(info) }) {
		return // another thread is at it
	}
	w.forgetSightings(d.Path)
	delete(w.files, d.Path)
	if s := w.begin(d, info, false, func(path string) (*quarantine.Step, error) {
		return w.journal.KeepRemoval(quarantine.Removal{Path: path, Shallow: d.Effect == rules.Removes, Replaced: d.From != ""})
	}); s != nil {
		w.inFlight = append(w.inFlight, s)
	}
}

// rename takes d.From for empty if what moves is the run's own product.
func (w *Watcher) rename(d Deed, target fsx.Info, replaces bool) {
	source, _ := fsx.Lstat(d.From)
	if d.From != "" {
		w.closeBelow(d.From, source.IsDir())
		w.forgetSightings(d.From)
	}
	if replaces && (d.Vital || !w.passing(d.Path)) {
		w.displace(d, target)
	}
	if d.From == "" || !replaces && w.passing(d.From) && w.passing(d.Path) {
		return
	}
	if inTemp(d.Path) {
		w.run.Shelter(d.Path)
	}
	// It is no loss, but a file that is moved aside and then removed has to come back to where it was.
	if step, err := w.journal.KeepRename(d.From, d.Path); err == nil {
		w.inFlight = append(w.inFlight, &watched{openStep{Step: step, incidental: true}, d, target, time.Now()})
	}
}

// begin opens a step. An earlier one on the path is closed first, against what this one is about to keep.
func (w *Watcher) begin(d Deed, was fsx.Info, incidental bool, keep func(string) (*quarantine.Step, error)) *watched {
	w.closeBelow(d.Path, false)
	step, err := keep(d.Path)
	if err != nil {
		w.miss(d.Path, err)
		return nil
	}
	for path, cause := range step.Missed() {
		w.miss(path, cause)
	}
	w.open[d.Path] = &watched{openStep{Step: step, path: d.Path, incidental: incidental}, d, was, time.Now()}
	return w.open[d.Path]
}

func (w *Watcher) closeBelow(path string, tree bool) {
	if s := w.open[path]; s != nil {
		w.close(s)
	}
	if info, _ := fsx.Lstat(path); !tree || !info.IsDir() {
		return
	}
	for inner, s := range w.open {
		if fsx.Below(inner, path) {
			w.close(s)
		}
	}
}

// land looks after the calls that are over: those whose path has changed, and
// those of a thread that has gone on to another.
func (w *Watcher) land(thread int) {
	w.inFlight = slices.DeleteFunc(w.inFlight, func(s *watched) bool {
		now, err := fsx.Lstat(s.Path)
		same := now.Same(s.was)
		if same && s.Thread != thread && fsx.Exists(threadDir(s.Thread)) {
			return false
		}
		// What has taken its place may still turn out equal, and then nothing was lost.
		if same || err != nil || s.From != "" {
			w.close(s)
		}
		return true
	})
}

func (w *Watcher) close(s *watched) {
	if s.Step == nil {
		return
	}
	if w.open[s.Path] == s {
		delete(w.open, s.Path)
	}
	// Whoever has the file open can still write to it, under any name or none.
	if s.writes() {
		if open, known := fsx.OpenForWriting(s.Path); open || !known && fsx.Exists(threadDir(s.Thread)) {
			_ = s.Entrust(true) // left open, the next reader settles it
			s.Step, w.entrusted = nil, true
			return
		}
	}
	outcome, _ := s.Settle() // the outcome stands, and the next reader settles it again
	switch {
	case !outcome.Held && s.path != "":
		delete(w.files, s.Path)
	case !outcome.Held:
	case s.incidental:
		w.lossless = append(w.lossless, s.Step)
	case s.Effect == rules.Removes && !fsx.Exists(s.Path):
		if w.removals[s.Program] == nil {
			w.removals[s.Program] = &note.Event{Kind: note.Moved, What: s.Program}
		}
		w.tally(w.removals[s.Program], outcome)
	case w.tally(&w.kept, outcome):
		w.changed = append(w.changed, w.run.Show(s.Path))
	}
	s.Step = nil
}

// Flush closes every step and reports. The watcher can go on afterwards.
func (w *Watcher) Flush() {
	const moment = 200 * time.Millisecond // in which a call that was let go has surely been made
	w.land(0)
	for _, s := range slices.Concat(w.inFlight, slices.Collect(maps.Values(w.open))) {
		now, _ := fsx.Lstat(s.Path)
		undecided := s.writes() && now.Changed.Equal(s.was.Changed) || slices.Contains(w.inFlight, s)
		if s.Step != nil && undecided && fsx.Exists(threadDir(s.Thread)) {
			time.Sleep(moment - time.Since(s.at))
		}
		w.close(s)
	}
	for _, program := range slices.Sorted(maps.Keys(w.removals)) {
		w.run.Report(*w.removals[program])
	}
	slices.Sort(w.changed)
	w.reportNames(w.kept, slices.Compact(w.changed))
	if len(w.removals)+len(w.changed) == 0 && !w.entrusted {
		for _, step := range w.lossless {
			_ = step.Drop() // it only moves a file back
		}
	}
	w.shown = "a program's own writing or removing"
	w.reportMissed()
	w.journal.Close()
	w.reset()
}

func threadDir(thread int) string { return filepath.Join("/proc", strconv.Itoa(thread)) }
