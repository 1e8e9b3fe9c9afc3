// Package timeline joins a project's checkpoints, its receipts and the agents' prompts into one history. It says what
// happened and what a file was, and it rewinds.
//
// A rewind is an undo with a receipt of its own. If it is interrupted, what it has displaced is in that receipt, whose
// undo leads back to where the rewind began.
package timeline

import (
	"fmt"
	"slices"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/session"
	"safeswap/internal/config"
	"safeswap/internal/project"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// Timeline is the history as it is seen from one directory.
type Timeline struct {
	// Root is that of the directory's project, or "" if it has none.
	Root string
	// Viewer is the session that asks, if any.
	Viewer quarantine.Origin
	// Run is the id of the run in which it asks, if any.
	Run string

	settings config.Settings
	use      Use
	dir      string
	reader   *checkpoint.Reader
	history  *quarantine.History
	journal  session.Journal
	projects *project.Finder

	// recent are the receipts that began after recentSince, newest first.
	recent      []quarantine.Receipt
	recentSince time.Time
	receipts    map[string]quarantine.Receipt
	reversals   *Reversals
	indexSums   map[string]string // by the content of an index
	scratches   []string
}

// Use says what a timeline is opened for.
type Use int

// The uses.
const (
	Looking   Use = iota
	Watching      // it looks again and again, so it takes no checkpoint while a command is at work
	Rewinding     // other checkpoints of its projects wait until it is closed
)

// Open returns the timeline of the project at dir. The caller closes it.
func Open(settings config.Settings, dir string, history *quarantine.History, use Use) (*Timeline, error) {
	stores := checkpoint.StoresFor(settings, dir)
	reader, err := stores.Open(use == Rewinding)
	if err != nil {
		return nil, err
	}
	t := &Timeline{
		Root: stores.Root, settings: settings, use: use, dir: dir, reader: reader, history: history,
		projects: project.NewFinder(settings.Home, config.PasswdHome()), receipts: map[string]quarantine.Receipt{}, indexSums: map[string]string{},
	}
	if t.journal, err = reader.Book().Read(); err != nil {
		reader.Close()
		return nil, err
	}
	t.reversals = newReversals(t.journal, history)
	return t, nil
}

// Close may be called more than once.
func (t *Timeline) Close() {
	for _, dir := range t.scratches {
		_ = fsx.Erase(dir) // otherwise it expires
	}
	t.scratches = nil
	t.reader.Close()
}

// IsReadOnly reports whether a sandbox keeps it from taking a checkpoint, and from rewinding.
func (t *Timeline) IsReadOnly() bool { return t.reader.IsReadOnly }

// Problems returns the stores and receipts that it has had to pass over.
func (t *Timeline) Problems() []error { return t.history.Problems() }

// here returns the directory's project, and takes its first checkpoint if need be.
func (t *Timeline) here() (*checkpoint.Project, error) {
	if t.Root == "" {
		return nil, checkpoint.ErrNoProject
	}
	return t.reader.Project(t.Root, true)
}

// watched returns the directory's project, which may have no checkpoint.
func (t *Timeline) watched() (*checkpoint.Project, error) {
	p, err := t.reader.Recorded(t.Root)
	if err != nil || (t.use == Watching && len(p.Running()) > 0) {
		return p, err
	}
	return t.reader.Project(t.Root, false)
}

// Stamp differs once a checkpoint has found something, a receipt has begun, or the journal has grown. It reads no receipt.
func (t *Timeline) Stamp() (string, error) {
	stamp := fmt.Sprint(len(t.journal))
	for _, store := range t.history.Stores() {
		info, _ := fsx.Lstat(quarantine.ReceiptsArea.In(store)) // a store without receipts has no time
		stamp += fmt.Sprint(" ", info.Modified.UnixNano())
	}
	if t.Root == "" {
		return stamp, nil
	}
	p, err := t.watched()
	if err != nil {
		return "", err
	}
	return fmt.Sprint(stamp, " ", p.NewestLog()), nil
}

// isHere reports whether work that began in dir counts as this project's. That in a work tree inside it does once that has gone.
func (t *Timeline) isHere(dir string) bool {
	if t.Root == "" {
		return dir == t.dir
	}
	return fsx.Within(dir, t.Root) && t.projects.Holds(t.projects.Of(t.Root), dir)
}

// Actor is whoever has made a change: a command, a tool's call, or an undo. The zero Actor is someone outside.
type Actor struct {
	ID    string
	Began time.Time
	Dir   string
	quarantine.Origin
	Command, Tool string
	// IsReversal says that it is an undo, a redo or a rewind.
	IsReversal bool

	hasOnlyReceipt bool
}

func actorOfReceipt(r quarantine.Receipt) Actor {
	return Actor{ID: r.ID, Began: r.Began, Dir: r.Dir, Origin: r.Origin, Command: r.Command, Tool: r.Tool, IsReversal: r.Undoes != "", hasOnlyReceipt: true}
}

// actorOf returns the owner of one of the log's changes.
func (t *Timeline) actorOf(log *checkpoint.Log, owner string) Actor {
	if owner == "" {
		return Actor{}
	}
	for _, r := range log.Runs {
		if r.ID == owner {
			return Actor{ID: r.ID, Began: r.Began, Dir: r.Dir, Origin: r.Origin, Command: r.Command, Tool: r.Tool}
		}
	}
	return actorOfReceipt(t.receipt(owner))
}

// receipt returns one with nothing but its id if it has been forgotten.
func (t *Timeline) receipt(id string) quarantine.Receipt {
	r, isKnown := t.receipts[id]
	if !isKnown {
		r = quarantine.Receipt{ID: id}
		if found := t.history.Find(id); len(found) == 1 {
			r = found[0]
		}
		t.receipts[id] = r
	}
	return r
}

// receiptsSince returns the receipts of all projects that began at or after a moment, newest first.
func (t *Timeline) receiptsSince(moment time.Time) []quarantine.Receipt {
	if t.recentSince.IsZero() || moment.Before(t.recentSince) {
		t.recent, t.recentSince = nil, moment
		for r := range t.history.Receipts() {
			if r.Began.Before(moment) {
				break
			}
			t.recent, t.receipts[r.ID] = append(t.recent, r), r
		}
	}
	if end := slices.IndexFunc(t.recent, func(r quarantine.Receipt) bool { return r.Began.Before(moment) }); end >= 0 {
		return t.recent[:end]
	}
	return t.recent
}
