package quarantine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"safeswap/internal/fsx"
	"safeswap/internal/record"
)

// ErrConflict says that an undo touched nothing. Its result lists the conflicts.
var ErrConflict = errors.New("conflicts")

// UndoOptions vary an undo.
type UndoOptions struct {
	Force         bool // displace what has changed since
	SkipConflicts bool // bring back the rest; what is skipped stays in the receipt
	DryRun        bool // report, and touch nothing
}

// UndoResult says what an undo did, or would do.
type UndoResult struct {
	// Receipt is the id of the undo's own receipt. Undoing that is redo.
	Receipt   string
	Restored  []string
	Displaced []string // what was there is now in the undo's own receipt
	Conflicts []Conflict
	// Altered are the files that were written to while they were kept, through
	// another hard link or an open descriptor.
	Altered []string
}

// Undo goes through the steps of a receipt in reverse. If it fails or is
// killed on the way, nothing is lost and another Undo carries on.
func (h *History) Undo(id string, options UndoOptions) (UndoResult, error) {
	r, err := h.own(id)
	if err != nil {
		return UndoResult{}, err
	}
	u := &undoer{receipt: r, restored: fsx.PathSet{}, times: map[string]time.Time{}}
	items, err := u.choose(options)
	if err == nil && options.DryRun {
		for _, i := range slices.Backward(items) {
			u.report(i, fsx.Exists(i.target()))
		}
	}
	if err != nil || options.DryRun {
		r.close()
		return u.finished(), err
	}

	sum := r.summary()
	u.result.Receipt = NewID(h.home)
	u.journal = Begin(h.home, Run{ID: u.result.Receipt, Began: time.Now(), Dir: sum.Dir, Command: "--undo " + id})
	u.journal.extra = record.Record{}.With("undoes", id).WithBool("redo", sum.Undoes != "" && !sum.Redo).Fields
	err = u.run(items)
	u.journal.Close()
	r.close()
	// Without a seal, redo asks for force. That is no reason to call the undo failed.
	if own, _ := Seal(h.home, u.result.Receipt, u.journal.stores); !own.Undoable() {
		u.result.Receipt = ""
	}
	return u.finished(), err
}

type undoer struct {
	receipt  *receipt
	journal  *Journal
	copier   fsx.Copier
	result   UndoResult
	restored fsx.PathSet
	times    map[string]time.Time // directories to give their old times
}

// choose returns the items to bring back, oldest first.
func (u *undoer) choose(options UndoOptions) ([]*item, error) {
	items := u.receipt.pending()
	if len(items) == 0 {
		sum := u.receipt.summary()
		return nil, fmt.Errorf("receipt %s holds nothing to bring back: it is %s", sum.ID, sum.State)
	}
	u.result.Conflicts = slices.DeleteFunc(u.receipt.conflicts(), func(c Conflict) bool { return c.Forceable && options.Force })
	skipped := fsx.PathSet{}
	for _, c := range u.result.Conflicts {
		skipped[c.Path] = true
	}
	items = slices.DeleteFunc(items, func(i *item) bool { return skipped.Covers(i.target()) })
	if len(skipped) > 0 && (!options.SkipConflicts || len(items) == 0) {
		return nil, ErrConflict
	}
	return items, nil
}

func (u *undoer) run(items []*item) error {
	for _, m := range u.receipt.parts {
		// On a full disk the renames still work, and matter more than the lines.
		_ = m.part.append(record.New("undo").With("by", u.result.Receipt).WithTime("time", time.Now()))
	}
	defer u.resetTimes()
	for _, i := range slices.Backward(items) {
		if err := u.bringBack(i); err != nil {
			return fmt.Errorf("%q: %w", i.target(), err)
		}
		_ = i.manifest.part.append(record.New("back").WithInt("n", i.n).With("only", i.sub))
	}
	return nil
}

func (u *undoer) bringBack(i *item) error {
	if i.consumed() {
		return nil
	}
	path := i.target()
	if i.how == howAbsent && !fsx.Exists(path) {
		return nil
	}
	parent := filepath.Dir(path)
	var unlock []string
	// A directory that this undo has brought back may be read-only, and is ours to complete.
	if u.restored.Covers(parent) {
		unlock = []string{parent}
		if was := i.line.Time("parent"); i.sub == "" && !was.IsZero() {
			u.times[parent] = was
		}
	}
	return fsx.Unlocked(func() error {
		if err := checkWay(path); err != nil {
			return err
		}
		occupied := fsx.Exists(path)
		if occupied {
			if _, err := u.journal.Put(path); err != nil {
				return err
			}
		}
		u.report(i, occupied)
		if i.how == howAbsent {
			return nil
		}
		return u.fill(i, !occupied)
	}, unlock...)
}

// fill puts the item's entry at its empty place.
func (u *undoer) fill(i *item, wasEmpty bool) error {
	path := i.target()
	if wasEmpty {
		top := path
		for !fsx.Exists(filepath.Dir(top)) {
			top = filepath.Dir(top)
		}
		// Redo is worth less than undo, so a full disk does not stop this.
		if made, err := u.journal.keepAbsence(top); err == nil {
			defer made.Settle() //nolint:errcheck // the next reader settles it again
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
	}
	err := crossing(fsx.Move(i.source(), path))
	if errors.Is(err, errCrossing) {
		if err = u.copyTo(i.source(), path); err == nil {
			_ = fsx.Erase(i.source()) // a leftover only takes up space
		}
	}
	return err
}

// copyTo makes the copy appear whole or not at all.
func (u *undoer) copyTo(source, path string) error {
	scratch := filepath.Join(filepath.Dir(path), sidePrefix+u.receipt.id+unfinished)
	err := fsx.Erase(scratch)
	if err == nil {
		err = u.copier.Tree(source, scratch)
	}
	if err == nil {
		err = fsx.RenameNew(scratch, path)
	}
	if err != nil {
		return errors.Join(err, fsx.Erase(scratch))
	}
	u.copier.Renamed(scratch, path)
	fsx.SyncDir(filepath.Dir(path))
	return nil
}

func (u *undoer) report(i *item, displaced bool) {
	path := i.target()
	if displaced && !u.restored.Covers(path) {
		u.result.Displaced = append(u.result.Displaced, path)
	}
	if i.how == howAbsent {
		return
	}
	if !u.restored.Covers(path) {
		u.result.Restored = append(u.result.Restored, path)
	}
	u.restored[path] = true
	if was := i.done.Get("print"); was != "" && was != printOf(i.source()) {
		u.result.Altered = append(u.result.Altered, path)
	}
}

func (u *undoer) resetTimes() {
	for dir, was := range u.times {
		_ = fsx.SetModified(dir, was) // only the owner may
	}
}

func (u *undoer) finished() UndoResult {
	slices.Sort(u.result.Restored)
	slices.Sort(u.result.Displaced)
	return u.result
}

// keepAbsence records that nothing is at path, so that an undo takes away what comes there.
func (j *Journal) keepAbsence(path string) (*Step, error) {
	st, err := j.anywhere(howAbsent, path, parentTime(path), func(*step, bool) error { return nil })
	return &Step{step: st}, err
}
