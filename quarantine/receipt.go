package quarantine

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"safeswap/internal/sys/fsx"
)

// State says where a receipt stands.
type State string

// The states of a receipt.
const (
	Applied     State = "applied"     // it can be undone
	Running     State = "running"     // a step is under way
	Interrupted State = "interrupted" // a step was cut short; what it kept can be undone
	Undone      State = "undone"
	Purged      State = "purged"
	NotCovered  State = "not covered" // destruction ran, and none of it was kept
)

// Receipt is the summary of one run.
type Receipt struct {
	ID      string
	Began   time.Time
	Dir     string
	Command string
	Tool    string // see Run
	Origin
	State  State
	Amount // what the store holds, or held

	Undoes   string // the receipt that this run undid, if it was an undo
	Redo     bool   // it undid an undo, so it destroyed like the first run
	UndoneBy string
	Pinned   bool // nothing deletes it
	Expires  bool // all its steps are backdated
	Expired  bool // it was purged by [History.Expire]
}

// Undoable reports whether the receipt holds anything to bring back.
func (r Receipt) Undoable() bool { return r.State == Applied || r.State == Interrupted }

// receipt is all the parts of one run, open.
type receipt struct {
	id    string
	parts []*manifest
	busy  bool // a writer has a step open
}

// openReceipt reads the receipt's parts in all the stores and settles
// interrupted steps. It returns nil if there is no such receipt.
func openReceipt(stores []store, id string, how access) (*receipt, error) {
	r := &receipt{id: id}
	for _, s := range stores {
		for n := 1; n <= maxParts; n++ {
			p, err := openPart(s, partName(id, n))
			if err == nil {
				err = r.add(p, how)
			}
			if err != nil && !fsx.Absent(err) {
				r.close()
				return nil, err
			}
		}
	}
	if len(r.parts) == 0 {
		return nil, nil
	}
	return r, nil
}

// add reads p into the receipt, which then owns it. A part that is not added is closed.
func (r *receipt) add(p *part, how access) error {
	m, err := r.readSettled(p, how)
	if err == nil {
		r.parts = append(r.parts, m)
		return nil
	}
	p.close()
	if errors.Is(err, errNoHead) && holdsNothing(p.dir) {
		return nil // its writer is about to begin, or died before it did
	}
	return err
}

// readSettled reads a part and settles its interrupted steps. If their writer is still at work, it
// leaves them open and marks the receipt as busy.
func (r *receipt) readSettled(p *part, how access) (*manifest, error) {
	if err := p.lock(how); err != nil {
		return nil, err
	}
	m, err := p.readAfterHead()
	if err != nil {
		return nil, err
	}
	isOpen := func(s *step) bool { return !s.settled }
	if p.isBesideWriters {
		r.busy = r.busy || slices.ContainsFunc(m.steps, isOpen)
		return m, nil
	}
	if how == reading && slices.ContainsFunc(m.steps, isOpen) {
		if p.lockExclusive(0) != nil {
			r.busy = true
			return m, nil
		}
		// The writer may have finished between the reading and the lock.
		if m, err = p.read(); err != nil {
			return nil, err
		}
	}
	for _, s := range m.steps {
		if !isOpen(s) {
			continue
		}
		lost := s.lost()
		if s.uncompared != nil {
			return nil, s.uncompared
		}
		_ = s.close(lost, nil, true) // on a full disk it is settled in memory, each time
	}
	return m, nil
}

// holdsNothing reports whether a part's directory certainly has no entry beside its manifest.
func holdsNothing(dir string) bool {
	names, err := fsx.FirstNames(dir, 2)
	if err != nil {
		return fsx.Absent(err)
	}
	return !slices.ContainsFunc(names, func(name string) bool { return name != manifestName })
}

func (r *receipt) close() {
	for _, m := range r.parts {
		m.part.close()
	}
}

// items returns everything that the receipt holds or held, oldest first. The
// clock orders steps across parts, and never those of one part.
func (r *receipt) items() []*item {
	queues := make([][]*step, len(r.parts))
	for i, m := range r.parts {
		queues[i] = m.steps
	}
	var backdated, items []*item
	for {
		first := -1
		for i, queue := range queues {
			if len(queue) > 0 && (first < 0 || queue[0].at().Before(queues[first][0].at())) {
				first = i
			}
		}
		if first < 0 {
			return append(backdated, items...)
		}
		if s := queues[first][0]; s.isBackdated() {
			backdated = append(backdated, s.items...)
		} else {
			items = append(items, s.items...)
		}
		queues[first] = queues[first][1:]
	}
}

// pending returns the items that an undo would bring back, oldest first.
func (r *receipt) pending() []*item {
	return slices.DeleteFunc(r.items(), func(i *item) bool { return !i.isPending() })
}

func (i *item) isPending() bool { return !i.released && !i.excluded && !i.isErased }

// runPath returns a directory that the run line names, or "". Unlike a step's path, it may lie outside the base.
func (m *manifest) runPath(key string) string {
	path := m.run.Get(key)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(m.base, path)
}

// summary has no state for a receipt with nothing to tell.
func (r *receipt) summary() Receipt {
	first := r.parts[0]
	sum := Receipt{
		ID: r.id, Began: first.run.Time("time"), Dir: first.runPath("dir"), Command: first.run.Get("command"),
		Undoes: first.run.Get("undoes"), Redo: first.run.Bool("redo"), Tool: first.run.Get("tool"), State: r.state(),
		Expires: r.expires(), Origin: originOf(first.run),
	}
	for _, m := range r.parts {
		sum.Pinned = sum.Pinned || m.pinned
		sum.Expired = sum.Expired || m.expired
		if len(m.undoers) > 0 {
			sum.UndoneBy = m.undoers[len(m.undoers)-1]
		}
		for _, s := range m.steps {
			if len(s.items) == 0 {
				continue
			}
			if s.isErased && !m.purged {
				continue
			}
			sum.add(s.keptAmount())
			// A step that has left the store altogether counts with what it once held.
			if slices.ContainsFunc(s.items, func(i *item) bool { return !i.released }) {
				sum.Files = max(sum.Files-s.gone.Files, 0)
				sum.Bytes = max(sum.Bytes-s.gone.Bytes, 0)
			}
		}
	}
	return sum
}

func (r *receipt) state() State {
	items := r.items()
	var pending, interrupted, restored, purged, skipped bool
	for _, m := range r.parts {
		purged = purged || m.purged
		skipped = skipped || len(m.skipped) > 0
	}
	for _, i := range items {
		pending = pending || i.isPending()
		interrupted = interrupted || i.done.Bool("interrupted")
		purged = purged || i.purged || i.isErased
		if i.released && !i.purged && !i.isErased {
			restored = true
		}
	}
	switch {
	case r.busy:
		return Running
	case pending && interrupted:
		return Interrupted
	case pending:
		return Applied
	case purged && !restored:
		return Purged
	case len(items) > 0:
		return Undone
	case skipped:
		return NotCovered
	}
	return ""
}
