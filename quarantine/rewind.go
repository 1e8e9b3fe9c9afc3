package quarantine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"safeswap/internal/sys/fsx"
)

// Selection narrows an undo. The zero Selection takes everything.
type Selection struct {
	// Paths, if any, are all that is brought back. One may lie inside a kept tree.
	Paths []string
	// Step, if not 0, is the number of the only step that is taken.
	Step int64
	// Local leaves distant facts in their receipts.
	Local bool
	// Span, if set, leaves out what is not needed to go back to a moment.
	Span *Span
}

// ErrNothingSelected says that the receipts hold nothing that was asked for.
var ErrNothingSelected = errors.New("nothing there is selected")

// Rewind undoes any number of receipts, given newest first, as one: it checks them all before
// it touches anything, and leaves one receipt of its own.
func (h *History) Rewind(ids []string, selection Selection, options UndoOptions) (UndoResult, error) {
	u := &undoer{curator: options.Curator, restored: fsx.PathSet{}, times: map[string]time.Time{}}
	// Of one command that is still running, the finished steps can be had. Going back to a moment needs them all.
	how := alone
	if len(ids) == 1 && selection.Span == nil {
		how = besideWriters
	}
	claimed, err := h.claimAll(ids, how)
	defer claimed.release()
	if err != nil {
		return UndoResult{}, err
	}
	receipts := claimed.receipts
	repack := sync.OnceFunc(func() {
		for _, r := range receipts {
			_ = r.repack() // a leftover only takes up space
		}
	})
	defer repack()
	for _, r := range receipts {
		if r.busy && !r.leaveToWriters() {
			return UndoResult{}, errBusy
		}
		if len(r.pending()) == 0 {
			return UndoResult{}, fmt.Errorf("receipt %s holds nothing to bring back: it is %s", r.id, r.summary().State)
		}
	}
	inEffect := map[*receipt][]*item{}
	if selection.Span != nil {
		u.forces = selection.Span.Forces
		for _, r := range receipts {
			inEffect[r] = selection.Span.narrow(r)
		}
	}
	chosen, err := u.plan(receipts, selection, options)
	if err != nil || options.DryRun {
		for _, items := range chosen {
			u.reportOnly(items)
		}
		return u.finished(), err
	}

	u.journal = h.beginUndo(ids, receipts[0].summary(), selection, options)
	u.result.Receipt = u.journal.run.ID
	for n, r := range receipts {
		if len(chosen[n]) == 0 || err != nil {
			continue
		}
		err = claimed.whileOpen(r, func() error {
			return keepUndoable(inEffect[r], u.curator, func() error { return u.run(r, chosen[n]) })
		})
	}
	u.journal.Close()
	repack()
	claimed.release()
	// Without a seal, redo asks for force. That is no reason to call the undo failed.
	own, sealErr := Seal(h.home, u.result.Receipt, u.journal.stores, u.curator)
	// A receipt that was written and cannot be read just now may hold what the undo has displaced.
	unread := sealErr != nil && own.ID == "" && len(u.journal.stores) > 0
	if !own.Undoable() && !unread {
		u.result.Receipt = ""
	}
	return u.finished(), err
}

// beginUndo returns the journal of an undo's own receipt. newest is the first of the receipts that it undoes.
func (h *History) beginUndo(ids []string, newest Receipt, selection Selection, options UndoOptions) *Journal {
	var run Run
	if options.As != nil {
		run = *options.As
	}
	if selection.Span != nil {
		run.Dir = cmp.Or(run.Dir, h.dir) // the newest command may have come from another project
	}
	isRedo := run.Undoes == "" && len(ids) == 1 && newest.Undoes != "" && !newest.Redo
	run.ID, run.Began = cmp.Or(run.ID, NewID(h.home)), cmp.Or(run.Began, time.Now())
	run.Dir, run.Undoes = cmp.Or(run.Dir, newest.Dir), cmp.Or(run.Undoes, newest.ID)
	run.Command = cmp.Or(run.Command, "--undo "+strings.Join(ids[:min(len(ids), 100)], " "))
	journal := Begin(h.home, run)
	journal.isRedo = isRedo
	return journal
}

// plan returns the items to bring back from each receipt, oldest first.
func (u *undoer) plan(receipts []*receipt, selection Selection, options UndoOptions) (chosen [][]*item, err error) {
	// Oldest first, so that a selected file is followed through its renames.
	for _, r := range slices.Backward(receipts) {
		r.markOvertaken()
		selection.Paths, err = r.narrow(selection, true)
		if err != nil {
			return nil, err
		}
	}
	if selection.Span != nil {
		u.result.LeftDeleted = selection.Span.leaveDeleted(receipts)
	}
	for _, r := range receipts {
		// The pieces go once the files are in their places.
		if unpacked := r.unpack(); !options.DryRun {
			if err := fsx.SyncFiles(unpacked); err != nil {
				return nil, err
			}
		}
	}
	var ahead forecast
	var anySelected, anyChosen bool
	for _, r := range receipts {
		anySelected = anySelected || len(r.pending()) > 0
		items := u.choose(r, &ahead, options)
		anyChosen = anyChosen || len(items) > 0
		chosen = append(chosen, items)
		ahead.add(items)
	}
	slices.SortFunc(u.result.Conflicts, func(a, b Conflict) int {
		return cmp.Or(cmp.Compare(b.Fact, a.Fact), cmp.Compare(a.Path, b.Path))
	})
	u.result.Conflicts = slices.Compact(u.result.Conflicts)
	canSkip := options.SkipConflicts && anyChosen
	switch {
	case !anySelected && receipts[0].busy:
		return nil, errBusy
	case !anySelected:
		return nil, ErrNothingSelected
	case len(u.result.Conflicts) > 0 && !canSkip:
		return nil, ErrConflict
	}
	return chosen, nil
}
