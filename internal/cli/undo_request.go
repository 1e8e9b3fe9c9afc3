package cli

import (
	"slices"

	"golang.org/x/term"

	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// undoRequest is what the user has asked to be brought back.
type undoRequest struct {
	ids []string // newest first
	quarantine.Selection
	words  string       // the arguments of --undo that ask for the same again
	purged []string     // the receipts of a rewind's time that hold nothing any more
	unkept []unkeptJSON // the commands of a rewind's time that were NOT swapped, newest first
}

// overlaps reports whether the request asks for path, or for anything below it.
func (r undoRequest) overlaps(path string) bool {
	return len(r.Paths) == 0 || slices.ContainsFunc(r.Paths, func(asked string) bool {
		return fsx.Within(path, asked) || fsx.Within(asked, path)
	})
}

// requestOne reads a request for one receipt. Without arguments, a user at a terminal picks it.
func (c *call) requestOne(args []string) (request undoRequest, err error) {
	var r quarantine.Receipt
	switch {
	case len(args) > 0:
		if request.Paths, err = c.locateAll(args[1:]); err == nil {
			r, err = c.find(args[0], request.Paths...)
		}
	case term.IsTerminal(0) && term.IsTerminal(1) && !underAgent():
		r, err = c.pick()
	default:
		err = c.usage("--undo takes an id, or last")
	}
	if err != nil {
		return request, err
	}
	if err := c.checkUndoable(r); err != nil {
		return request, err
	}
	request.ids = []string{r.ID}
	request.words = r.ID
	for _, path := range request.Paths {
		isLacking := c.lacks(r.ID, path)
		if isLacking && r.State == quarantine.Running {
			return request, fail("receipt "+r.ID+" has nothing finished at "+c.path(path), "Its command is still running. Try again when that is done with the file.")
		}
		if isLacking {
			return request, fail("receipt "+r.ID+" does not hold "+c.path(path), "What it holds: "+c.program+" --show "+r.ID,
				"From several receipts: "+c.program+" --undo --since WHEN PATH...")
		}
		request.words += " " + c.path(path)
	}
	return request, nil
}

func (c *call) checkUndoable(r quarantine.Receipt) error {
	switch r.State {
	case quarantine.Undone:
		if by := c.history().Find(r.UndoneBy); len(by) == 1 && by[0].Undoable() {
			return fail("receipt "+r.ID+" is already undone", "Redo: "+c.program+" --undo "+r.UndoneBy,
				"Each version that the undo replaced is a step of "+c.program+" --show "+r.UndoneBy,
				"To copy one: "+c.program+" --undo "+r.UndoneBy+" --to DIR --step N")
		}
		return fail("receipt " + r.ID + " is already undone")
	case quarantine.Purged:
		if r.Expired {
			return fail("receipt "+r.ID+" has expired, so its files are gone",
				"Checkpoints go by checkpoint.keep and checkpoint.budget. To hold on to a receipt: "+c.program+" --pin ID")
		}
		return fail("receipt " + r.ID + " was purged, so its files are gone")
	case quarantine.NotCovered:
		return fail("receipt " + r.ID + " only records a command; nothing of it was kept")
	}
	return nil
}
