package quarantine

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"safeswap/internal/project/worktree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// errCrossMount says that the kernel will not rename or link into this store.
var errCrossMount = errors.New("the store is on another mount")

// errGone says that someone else has taken away what was to be kept.
var errGone = fmt.Errorf("it has just gone: %w", fs.ErrNotExist)

// asCrossMount turns EXDEV into errCrossMount, and leaves other errors as they are.
func asCrossMount(err error) error {
	if errors.Is(err, syscall.EXDEV) {
		return errCrossMount
	}
	return err
}

// Run says whose receipt a Journal writes. Any number of processes may write
// to the receipt of one run.
type Run struct {
	ID      string
	Began   time.Time
	Dir     string
	Command string
	Origin
	// Undoes is the id of what the run takes back, if it is an undo.
	Undoes string
	// Tool names an agent's own tool, if the run is one call of that and no
	// command. Its steps are closed by [Step.Entrust], and it may never be sealed.
	Tool string

	// Outermost says that any tree may go without warning, so a side store
	// belongs as far out as possible, and not in a repository further in.
	Outermost bool

	// Backdated says that the journal's steps are found after the run, and stand for the moment before it. They
	// come before all its other steps. A receipt that has no others may expire.
	Backdated bool

	// Memory, if set, is a directory in which the run remembers what it need not keep again. It has to lie in a side store,
	// and its name to end in a hyphen and the ID. An undo or a purge while the run goes on leaves it empty.
	Memory string

	// Spend, if set, is asked before that many bytes are copied. An error
	// stops the copy.
	Spend func(bytes int64) error
	// Using, if set, is told each store before anything is kept there. [Seal]
	// needs them.
	Using func(store string)
}

// Journal adds steps to one receipt. It touches no store until it has to.
type Journal struct {
	home string
	run  Run
	// isRedo says that the run undoes an undo.
	isRedo bool
	// reversing is the step that an undo is taking back just now.
	reversing *step
	// staysHome says that it uses no side store.
	staysHome bool

	parts      map[string]*manifest // the open ones, by the directory of their store
	failed     map[string]error     // why a store could not be used, by its directory
	holding    map[string]bool      // the directories of the stores in which a step has been begun
	stores     []string             // those that have been used
	endangered fsx.PathSet          // trees that are about to go, in which no store may be used
	copier     fsx.Copier

	unsynced    map[*part]bool // the parts with copies that have not been flushed
	syncFailure error
}

// Begin returns a journal for run. home is the home store's directory, or
// empty if the user has none.
func Begin(home string, run Run) *Journal {
	j := &Journal{
		run:        run,
		parts:      map[string]*manifest{},
		failed:     map[string]error{},
		holding:    map[string]bool{},
		endangered: fsx.PathSet{},
		copier:     fsx.Copier{Spend: run.Spend},
		unsynced:   map[*part]bool{},
	}
	if home != "" {
		j.home = fsx.Real(home)
	}
	return j
}

// Flush makes the copies so far durable. Call it before their sources are destroyed. After an error the
// copies may not outlast a crash. Every later Flush then fails too, because the kernel reports lost writes only once.
func (j *Journal) Flush() error {
	for p := range j.unsynced {
		j.flushPart(p)
	}
	return j.syncFailure
}

func (j *Journal) flushPart(p *part) {
	if !j.unsynced[p] {
		return
	}
	delete(j.unsynced, p)
	if err := p.sync(); err != nil && j.syncFailure == nil {
		j.syncFailure = err
	}
}

// Sync is Flush without its error.
//
// Deprecated: Use [Journal.Flush], which can report a failure before the sources are destroyed.
func (j *Journal) Sync() { _ = j.Flush() }

// Close ends the journal. A step that is not settled by now counts as interrupted.
func (j *Journal) Close() {
	for _, m := range j.parts {
		m.part.close()
	}
	clear(j.parts)
}

// release closes the run's part in s, so that it can be moved. A later Flush would not find it, so it is synced now.
func (j *Journal) release(s store) {
	if m := j.parts[s.dir]; m != nil {
		j.flushPart(m.part)
		m.part.close()
		delete(j.parts, s.dir)
	}
}

// abandon takes back a side store in which a step could not be begun, unless it holds an earlier one. That cannot
// wait for the seal, because the command would meet the store: rmdir, for one, would fail on it.
func (j *Journal) abandon(s store, failedStep int64) {
	if s.serves == "" || j.holding[s.dir] {
		return
	}
	if m := j.parts[s.dir]; m != nil {
		delete(j.unsynced, m.part) // it has no copy to make durable
	}
	j.release(s)
	s.discardUnused(j.run.ID, failedStep)
}

// using makes it known that the receipt has a part in s.
func (j *Journal) using(s store) {
	if slices.Contains(j.stores, s.dir) {
		return
	}
	register(j.home, s)
	j.stores = append(j.stores, s.dir)
	if j.run.Using != nil {
		j.run.Using(s.dir)
	}
}

// head returns the first lines of a manifest in s.
func (j *Journal) head(s store) []record.Record {
	run := record.New("run").With("id", j.run.ID).WithTime("time", j.run.Began).
		With("dir", relativeTo(s.serves, j.run.Dir)).With("command", j.run.Command).With("tool", j.run.Tool)
	// A work tree that is removed later would leave nothing to tell its receipts from those of the project around it.
	if top := fsx.ProjectOf(j.run.Dir); filepath.IsAbs(top) && worktree.IsLinked(top) {
		run = run.With("worktree", relativeTo(s.serves, top))
	}
	run = j.run.addTo(run).With("undoes", j.run.Undoes).WithBool("redo", j.isRedo).With("memory", j.run.Memory)
	return []record.Record{record.New("safe-swap").WithInt("version", formatVersion), run}
}

// open returns this run's part in s.
func (j *Journal) open(s store) (*manifest, error) {
	if err := j.failed[s.dir]; err != nil {
		return nil, err
	}
	if m := j.parts[s.dir]; m != nil {
		return m, nil
	}
	isNewStore := !fsx.Exists(s.trash())
	p, err := joinPart(s, j.run.ID, j.head)
	if err != nil {
		j.failed[s.dir] = err
		s.discardUnused(j.run.ID, 0)
		return nil, err
	}
	p.newIn = []string{s.trash()}
	if isNewStore {
		p.newIn = append(p.newIn, s.dir, filepath.Dir(s.dir))
	}
	j.parts[s.dir] = &manifest{part: p, base: s.serves}
	j.using(s)
	return j.parts[s.dir], nil
}

// Skip leaves a line in the history for destruction that was not kept. It is
// not worth a store beside the data, nor an error.
func (j *Journal) Skip(what, why string) {
	if j.home == "" {
		return
	}
	if m, err := j.open(store{dir: j.home}); err == nil {
		_ = m.part.append(record.New("skip").With("what", what).With("why", why))
	}
}
