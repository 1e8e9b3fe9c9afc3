package quarantine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/internal/text/record"
)

// ErrConflict says that an undo touched nothing. Its result lists the conflicts.
var ErrConflict = errors.New("conflicts")

// UndoOptions vary an undo.
type UndoOptions struct {
	Force         bool    // displace what has changed since
	SkipConflicts bool    // bring back the rest; what is skipped stays in the receipt
	DryRun        bool    // report, and touch nothing
	Curator       Curator // for the receipt's facts
	// As, if set, describes the undo's own run. What it leaves empty is filled in. Several undos with one ID share a receipt.
	As *Run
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
	// LeftDeleted are the paths that were made and deleted within the selection's span. They stay in their receipts.
	LeftDeleted []string
	// InUse are the paths whose files a running program used. Each has a new file now. The program
	// goes on with the former one, which is in the undo's own receipt.
	InUse []string
	// ByTiming are those of the restored and displaced paths that only the time of their change ties to a run.
	ByTiming []string
}

// Undo goes through the steps of a receipt in reverse. If it fails or is
// killed on the way, nothing is lost and another Undo carries on.
func (h *History) Undo(id string, options UndoOptions) (UndoResult, error) {
	return h.Rewind([]string{id}, Selection{}, options)
}

// reportOnly fills in the result of a dry run.
func (u *undoer) reportOnly(items []*item) {
	for _, i := range slices.Backward(items) {
		switch i.how {
		case howFact:
			u.reportFact(i)
		case howRename, howModes, howSpelling:
			u.noteRestored(cmp.Or(i.from, i.path))
		default:
			u.report(i, fsx.Exists(i.target()))
		}
	}
}

// undoer is the state of one call of Rewind.
type undoer struct {
	receipt  *receipt // the one that is being undone
	journal  *Journal // of the undo's own receipt
	curator  Curator
	forces   func(path string) bool // that of the span, if any
	copier   fsx.Copier
	result   UndoResult
	restored fsx.PathSet
	coming   fsx.PathSet          // all the paths that it restores
	times    map[string]time.Time // directories to give their old times
}

// choose returns the items of r that have no conflict, and adds the others' to the result.
func (u *undoer) choose(r *receipt, ahead *forecast, options UndoOptions) []*item {
	items := r.pending()
	conflicts := r.conflicts(u.curator, ahead)
	isForced := func(path string) bool { return options.Force || (u.forces != nil && u.forces(path)) }
	skipped := fsx.PathSet{}
	maps.DeleteFunc(conflicts, func(_ subject, c Conflict) bool { return c.Forceable && isForced(c.Path) })
	for _, i := range items {
		if _, conflicting := conflicts[i.subject()]; conflicting {
			for _, path := range i.paths() {
				skipped[path] = true
			}
		}
	}
	for _, c := range conflicts {
		if c.Fact == "" && isPartOfDatabase(c.Path) { // whose files are of use only together
			for _, member := range sqlite.MembersOf(sqlite.UnitOf(c.Path)) {
				skipped[member] = true
			}
		}
	}
	// What was renamed over a file stays, so the file cannot come back, and so on down the chain.
	for _, i := range slices.Backward(items) {
		if i.how == howRename && slices.ContainsFunc(i.paths(), skipped.Covers) {
			skipped[i.path], skipped[i.from] = true, true
		}
	}
	u.result.Conflicts = slices.AppendSeq(u.result.Conflicts, maps.Values(conflicts))
	return slices.DeleteFunc(items, func(i *item) bool {
		_, conflicting := conflicts[i.subject()]
		return conflicting || skipped.Covers(i.target())
	})
}

// run undoes the items of r, which are given oldest first.
func (u *undoer) run(r *receipt, items []*item) error {
	u.receipt = r
	if err := u.receipt.recordSplits(); err != nil {
		return err
	}
	r.wipeMemory()
	for _, m := range u.receipt.parts {
		// On a full disk the renames still work, and matter more than the lines.
		_ = m.part.append(record.New("undo").With("by", u.result.Receipt).WithTime("time", time.Now()))
	}
	// Each receipt starts afresh: what a newer one has just brought back may be work that was done between the two.
	u.coming, u.restored = fsx.PathSet{}, fsx.PathSet{}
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
		u.journal.reversing = i.step
		if err := u.restore(i); err != nil {
			return fmt.Errorf("%q: %w", i.target(), err)
		}
		// Without the line, the entry has to stay for the next undo.
		if i.manifest.part.append(i.backLine()) == nil {
			i.released = true
			_ = fsx.Erase(i.source()) // what was copied back only takes up space
		}
	}
	return nil
}

// restore brings one item back. After an error the result does not claim it.
func (u *undoer) restore(i *item) error {
	if i.recreated {
		if kept, err := fsx.Lstat(i.source()); err == nil {
			_ = fsx.CopyAttributes(i.source(), i.target(), kept) // only the owner may
			return nil
		}
	}
	if i.isMoot || i.isBackAlready() {
		return nil
	}
	before := u.result
	err := i.kind().restore(u, i)
	if err != nil {
		u.result.Restored = before.Restored
		u.result.Facts = before.Facts
	}
	return err
}

// report adds an item to the result. occupied says that something is at its path.
func (u *undoer) report(i *item, occupied bool) {
	path := i.target()
	if i.line.Bool(keyByTiming) && (occupied || i.how != howAbsent) {
		u.result.ByTiming = append(u.result.ByTiming, path)
	}
	if occupied && !u.restored.Covers(path) {
		if i.how == howAbsent || i.manifest.changedSince(path) {
			u.result.Displaced = append(u.result.Displaced, path)
		}
	}
	if i.how == howAbsent {
		return
	}
	u.noteRestored(path)
	if i.altered() {
		u.result.Altered = append(u.result.Altered, path)
	}
}

func (u *undoer) noteRestored(path string) {
	if !u.restored.Covers(path) {
		u.result.Restored = append(u.result.Restored, path)
	}
	u.restored[path] = true
}

// altered reports whether the entry has changed in the store. It goes by the fingerprint of a file,
// and by the counts of a tree that was small enough to count.
func (i *item) altered() bool {
	if i.isPacked() {
		return slices.ContainsFunc(i.filesAt(i.sub), func(f File) bool { return f.IsTorn })
	}
	if was := i.done.Get("print"); was != "" {
		return was != fingerprintOf(i.source())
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
	u.result.Restored = sortedSet(u.result.Restored)
	u.result.Displaced = sortedSet(u.result.Displaced)
	u.result.ByTiming = sortedSet(u.result.ByTiming)
	u.result.Facts = sortedSet(u.result.Facts)
	return u.result
}

// sortedSet sorts list in place, and returns it without duplicates.
func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
