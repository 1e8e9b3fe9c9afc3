package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"safeswap/internal/git"
	"safeswap/internal/note"
	"safeswap/quarantine"
)

// undoJSON is the line of --undo --json.
type undoJSON struct {
	ID        string         `json:"id"`
	Redo      string         `json:"redo,omitempty"`
	Restored  []string       `json:"restored"`
	Git       []string       `json:"git"`
	Displaced []string       `json:"displaced"`
	Altered   []string       `json:"altered"`
	Conflicts []conflictJSON `json:"conflicts"`
}

type conflictJSON struct {
	Path   string `json:"path"`
	Git    string `json:"git,omitempty"`
	Reason string `json:"reason"`
}

func undo(c *call, flags *pflag.FlagSet) func([]string) error {
	options := quarantine.UndoOptions{Curator: &git.Curator{}}
	flags.BoolVar(&options.Force, "force", false, "")
	flags.BoolVar(&options.SkipConflicts, "skip-conflicts", false, "")
	flags.BoolVar(&options.DryRun, "dry-run", false, "")
	to, asJSON := flags.String("to", "", ""), flags.Bool("json", false, "")
	return func(args []string) error {
		switch {
		case len(args) != 1:
			return c.usage("--undo takes one id, or last")
		case flags.Changed("to") && (*to == "" || options.Force || options.SkipConflicts):
			return c.usage("--to takes a directory, and goes with neither --force nor --skip-conflicts")
		}
		r, err := c.find(args[0])
		if err == nil {
			err = c.checkUndoable(r)
		}
		if err != nil {
			return err
		}
		var result quarantine.UndoResult
		if *to == "" {
			result, err = c.history().Undo(r.ID, options)
		} else if *to, err = filepath.Abs(*to); err == nil {
			result.Restored, err = c.history().Extract(r.ID, *to, options.DryRun)
		}
		if *asJSON {
			err = errors.Join(err, sayJSON(c, undoAsJSON(r.ID, result)))
		} else {
			c.describeUndo(result, options.DryRun)
		}
		return c.explainUndo(r, result, err)
	}
}

func (c *call) checkUndoable(r quarantine.Receipt) error {
	switch r.State {
	case quarantine.Undone:
		if by := c.history().Find(r.UndoneBy); len(by) == 1 && by[0].Undoable() {
			return fail("receipt "+r.ID+" is already undone", "Redo: "+c.program+" --undo "+r.UndoneBy)
		}
		return fail("receipt " + r.ID + " is already undone")
	case quarantine.Purged:
		return fail("receipt " + r.ID + " was purged, so its files are gone")
	case quarantine.NotCovered:
		return fail("receipt " + r.ID + " only records a command; nothing of it was kept")
	}
	return nil
}

func undoAsJSON(id string, result quarantine.UndoResult) undoJSON {
	orEmpty := func(paths []string) []string { return append([]string{}, paths...) }
	line := undoJSON{
		ID: id, Redo: result.Receipt, Restored: orEmpty(result.Restored), Displaced: orEmpty(result.Displaced),
		Git: orEmpty(result.Facts), Altered: orEmpty(result.Altered), Conflicts: []conflictJSON{},
	}
	for _, conflict := range result.Conflicts {
		line.Conflicts = append(line.Conflicts, conflictJSON{conflict.Path, conflict.Fact, conflict.Reason})
	}
	return line
}

func (c *call) describeUndo(result quarantine.UndoResult, dryRun bool) {
	section := func(done, planned string, things []string, show func(string) string) {
		if dryRun {
			done = planned
		}
		var lines []string
		for _, thing := range things {
			lines = append(lines, done+" "+show(thing))
		}
		if !dryRun {
			lines = firstFew(lines)
		}
		for _, line := range lines {
			c.say(line)
		}
	}
	section("set aside", "would set aside", result.Displaced, c.path)
	section("restored", "would restore", result.Restored, c.path)
	section("restored", "would restore", result.Facts, note.Clean)
	section("warning:", "warning:", result.Altered, func(path string) string {
		return c.path(path) + " changed while it was kept, so it is not as it was"
	})
	if result.Receipt != "" {
		c.say("To reverse this: " + c.program + " --undo " + result.Receipt)
	}
}

func (c *call) explainUndo(r quarantine.Receipt, result quarantine.UndoResult, err error) error {
	var conflicts []string
	for _, conflict := range result.Conflicts {
		conflicts = append(conflicts, "  "+cmp.Or(conflict.Fact, c.path(conflict.Path))+": "+conflict.Reason)
	}
	count, again := note.Count(int64(len(conflicts)), "conflict"), "  "+c.program+" --undo "+r.ID
	switch conflicts = firstFew(conflicts); {
	case errors.Is(err, quarantine.ErrConflict):
		conflicts = append(conflicts, "Choose one:",
			again+" --skip-conflicts  restores the rest", again+" --to DIR          copies the old files there")
		if !slices.ContainsFunc(result.Conflicts, func(c quarantine.Conflict) bool { return !c.Forceable }) {
			conflicts = append(conflicts, again+" --force           sets the new ones aside")
		}
		return fail(fmt.Sprintf("nothing was touched: receipt %s has %s", r.ID, count), conflicts...)
	case err != nil:
		return fail("cannot undo "+r.ID+": "+err.Error(), "Nothing is lost. What was not restored stays in the receipt.")
	case len(conflicts) > 0:
		return &failure{statusOK, fmt.Sprintf("skipped %s, still in receipt %s:", count, r.ID), conflicts}
	}
	return nil
}
