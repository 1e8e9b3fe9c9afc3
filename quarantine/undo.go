package quarantine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"safeswap/internal/fsx"
	"safeswap/internal/record"
)

// ErrConflict says that an undo touched nothing. Its result lists the conflicts.
var ErrConflict = errors.New("conflicts")

// UndoOptions vary an undo.
type UndoOptions struct {
	Force         bool    // displace what has changed since
	SkipConflicts bool    // bring back the rest; what is skipped stays in the receipt
	DryRun        bool    // report, and touch nothing
	Curator       Curator // for the receipt's facts
}

// UndoResult says what an undo did, or would do.
type UndoResult struct {
	// Receipt is the id of the undo's own receipt. Undoing that is redo.
	Receipt   string
	Restored  []string
	Facts     []string // restored, as the curator names them
	Displaced []string // new files and later work, now in the undo's own receipt
	Conflicts []Conflict
	// Altered are the paths that changed while they were kept: through another
	// hard link, an open descriptor, or a program that went into the store.
	Altered []string
}

// Undo goes through the steps of a receipt in reverse. If it fails or is
// killed on the way, nothing is lost and another Undo carries on.
func (h *History) Undo(id string, options UndoOptions) (UndoResult, error) {
	r, err := h.own(id)
	if err != nil {
		return UndoResult{}, err
	}
	u := &undoer{receipt: r, curator: options.Curator, restored: fsx.PathSet{}, times: map[string]time.Time{}}
	items, err := u.choose(options)
	if err == nil && options.DryRun {
		for _, i := range slices.Backward(items) {
			switch i.how {
			case howFact:
				u.reportFact(i)
			case howRename, howModes:
				u.noteRestored(cmp.Or(i.from, i.path))
			default:
				u.report(i, fsx.Exists(i.target()))
			}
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
	if own, _ := Seal(h.home, u.result.Receipt, u.journal.stores, u.curator); !own.Undoable() {
		u.result.Receipt = ""
	}
	return u.finished(), err
}

type undoer struct {
	receipt  *receipt
	journal  *Journal
	curator  Curator
	copier   fsx.Copier
	result   UndoResult
	restored fsx.PathSet
	coming   fsx.PathSet          // all the paths that it restores
	times    map[string]time.Time // directories to give their old times
}

// choose returns the items to bring back, oldest first.
func (u *undoer) choose(options UndoOptions) ([]*item, error) {
	items := u.receipt.pending()
	if len(items) == 0 {
		sum := u.receipt.summary()
		return nil, fmt.Errorf("receipt %s holds nothing to bring back: it is %s", sum.ID, sum.State)
	}
	conflicts, skipped := u.receipt.conflicts(u.curator), fsx.PathSet{}
	maps.DeleteFunc(conflicts, func(_ subject, c Conflict) bool { return c.Forceable && options.Force })
	for _, i := range items {
		if _, conflicting := conflicts[i.subject()]; conflicting {
			for _, path := range i.paths() {
				skipped[path] = true
			}
		}
	}
	// What was renamed over a file stays, so the file cannot come back, and so on down the chain.
	for _, i := range slices.Backward(items) {
		if i.how == howRename && slices.ContainsFunc(i.paths(), skipped.Covers) {
			skipped[i.path], skipped[i.from] = true, true
		}
	}
	u.result.Conflicts = slices.SortedFunc(maps.Values(conflicts), func(a, b Conflict) int {
		return cmp.Or(cmp.Compare(b.Fact, a.Fact), cmp.Compare(a.Path, b.Path))
	})
	items = slices.DeleteFunc(items, func(i *item) bool {
		_, conflicting := conflicts[i.subject()]
		return conflicting || skipped.Covers(i.target())
	})
	if len(conflicts) > 0 && (!options.SkipConflicts || len(items) == 0) {
		return nil, ErrConflict
	}
	return items, nil
}

func (u *undoer) run(items []*item) error {
	for _, m := range u.receipt.parts {
		// On a full disk the renames still work, and matter more than the lines.
		_ = m.part.append(record.New("undo").With("by", u.result.Receipt).WithTime("time", time.Now()))
	}
	u.coming = fsx.PathSet{}
	for _, i := range items {
		for _, path := range i.paths() {
			u.coming[path] = true
		}
	}
	defer u.resetTimes()
	if u.curator != nil {
		defer u.curator.Finish()
	}
	for _, i := range slices.Backward(items) {
		if before := u.result; !i.consumed() {
			if err := i.kind().restore(u, i); err != nil {
				u.result.Restored, u.result.Facts = before.Restored, before.Facts
				return fmt.Errorf("%q: %w", i.target(), err)
			}
		}
		if i.manifest.part.append(record.New("back").WithInt("n", i.n).With("only", i.sub)) == nil {
			_ = fsx.Erase(i.source()) // what was copied back only takes up space
		}
	}
	return nil
}

func (u *undoer) report(i *item, displaced bool) {
	path := i.target()
	if displaced && !u.restored.Covers(path) && (i.how == howAbsent || i.manifest.changedSince(path)) {
		u.result.Displaced = append(u.result.Displaced, path)
	}
	if i.how == howAbsent {
		return
	}
	if u.noteRestored(path); i.altered() {
		u.result.Altered = append(u.result.Altered, path)
	}
}

func (u *undoer) noteRestored(path string) {
	if !u.restored.Covers(path) {
		u.result.Restored = append(u.result.Restored, path)
	}
	u.restored[path] = true
}

// altered goes by the print of a file, and by the counts of a tree that was small enough to count.
func (i *item) altered() bool {
	if was := i.done.Get("print"); was != "" {
		return was != printOf(i.source())
	}
	was := amountOf(i.done)
	if i.how != howEntry || i.sub != "" || was.More {
		return false
	}
	now := fsx.SurveyTree(i.source(), fsx.SurveyOptions{})
	return now.Files != was.Files || now.Bytes != was.Bytes
}

func (u *undoer) resetTimes() {
	for dir, was := range u.times {
		_ = fsx.SetModified(dir, was) // only the owner may
	}
}

func (u *undoer) finished() UndoResult {
	slices.Sort(u.result.Restored)
	u.result.Restored = slices.Compact(u.result.Restored)
	slices.Sort(u.result.Displaced)
	slices.Sort(u.result.Facts)
	u.result.Facts = slices.Compact(u.result.Facts)
	return u.result
}
