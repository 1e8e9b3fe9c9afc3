package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"safeswap/internal/fsx"
	"safeswap/internal/git"
	"safeswap/internal/note"
	"safeswap/quarantine"
)

// undoJSON is the line of --undo --json.
type undoJSON struct {
	ID        string         `json:"id"`
	IDs       []string       `json:"ids"`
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
	to, inJSON, all := flags.String("to", "", ""), flags.Bool("json", false, ""), flags.Bool("all", false, "")
	step := flags.Int64("step", 0, "")
	flags.String("since", "", "")
	return func(args []string) error {
		since, err := c.when(flags, "since")
		switch rewinds := flags.Changed("since"); {
		case err != nil:
			return err
		case flags.Changed("to") && (*to == "" || options.Force || options.SkipConflicts || rewinds):
			return c.usage("--to takes a directory, and goes with none of --force, --skip-conflicts and --since")
		case flags.Changed("step") && (*to == "" || *step < 1):
			return c.usage("--step takes a number from --show, and goes with --to")
		case *all && !rewinds:
			return c.usage("--all goes with --since")
		}
		var request undoRequest
		if since.IsZero() {
			request, err = c.requestOne(args)
		} else {
			request, err = c.requestSince(since, args, *all)
		}
		if err != nil {
			return err
		}
		c.progress.set("restoring")
		request.Step = *step
		var result quarantine.UndoResult
		if *to == "" {
			result, err = c.history().Rewind(request.ids, request.Selection, options)
		} else if *to, err = c.locate(*to); err == nil {
			result.Restored, err = c.history().ExtractSome(request.ids[0], request.Selection, *to, options.DryRun)
		}
		if *inJSON {
			sayJSON(c, undoAsJSON(request.ids, result))
		} else {
			c.describeUndo(result, options.DryRun)
		}
		if err == nil {
			c.tellOfRest(request, *inJSON)
		}
		return c.explainUndo(request, result, err)
	}
}

// undoRequest is what the user has asked to be brought back.
type undoRequest struct {
	ids []string // newest first
	quarantine.Selection
	words  string   // that ask for it again
	purged []string // the receipts of a rewind's time that hold nothing any more
}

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
	if err == nil {
		err = c.checkUndoable(r)
	}
	request.ids, request.words = []string{r.ID}, r.ID
	for _, path := range request.Paths {
		if contents, failed := c.history().Read(r.ID, path); err == nil && failed == nil && len(contents.Items) == 0 {
			err = fail("receipt "+r.ID+" does not hold "+c.path(path), "What it holds: "+c.program+" --show "+r.ID,
				"From several receipts: "+c.program+" --undo --since WHEN PATH...")
		}
		request.words += " " + c.path(path)
	}
	return request, err
}

func (c *call) requestSince(since time.Time, args []string, everywhere bool) (request undoRequest, err error) {
	request.Local, request.words = true, "--since "+since.Format("2006-01-02T15:04:05")
	if request.Paths, err = c.locateAll(args); err != nil {
		return request, err
	}
	var elsewhere int64
	for _, r := range c.search(query{since: since, tools: true, only: destructive}) {
		if !restorable(r) && r.State != quarantine.Purged {
			continue
		}
		here, _ := c.reach(r)
		switch here = everywhere || len(args) > 0 || here || c.ofThisProject(r); {
		case here && r.State == quarantine.Purged:
			request.purged = append(request.purged, r.ID)
		case here:
			request.ids = append(request.ids, r.ID)
		case r.State != quarantine.Purged:
			elsewhere++
		}
	}
	if c.progress.stop(); elsewhere > 0 {
		note.Print(os.Stderr, "left alone: "+note.Count(elsewhere, "receipt")+" from other directories; --all includes them")
	}
	if everywhere {
		request.words += " --all"
	}
	for _, path := range request.Paths {
		request.words += " " + c.path(path)
	}
	if len(request.ids) == 0 {
		err = fail("there is nothing to undo here since " + since.Format(time.DateTime))
	}
	return request, err
}

// tellOfRest names what an undo that has succeeded did not bring back.
func (c *call) tellOfRest(request undoRequest, inJSON bool) {
	var gone []string
	for _, id := range slices.Concat(request.ids, request.purged) {
		contents, _ := c.history().Read(id) // the undo has just read it
		if request.Local && !inJSON && slices.ContainsFunc(contents.Items, func(i quarantine.Item) bool { return i.Fact.Distant && i.State == quarantine.Applied }) {
			c.say("A remote was left alone. To undo that push: " + c.program + " --undo " + id)
		}
		for _, item := range contents.Items {
			if item.State == quarantine.Purged && (len(request.Paths) == 0 || slices.ContainsFunc(request.Paths, func(path string) bool {
				return fsx.Within(item.Path, path) || fsx.Within(path, item.Path)
			})) {
				gone = append(gone, c.path(item.Path))
			}
		}
	}
	if c.progress.stop(); len(gone) > 0 {
		note.Print(os.Stderr, "purged, and so not brought back: "+note.Some(slices.Compact(slices.Sorted(slices.Values(gone)))))
	}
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
		return fail("receipt " + r.ID + " was purged, so its files are gone")
	case quarantine.NotCovered:
		return fail("receipt " + r.ID + " only records a command; nothing of it was kept")
	}
	return nil
}

func undoAsJSON(ids []string, result quarantine.UndoResult) undoJSON {
	orEmpty := func(paths []string) []string { return append([]string{}, paths...) }
	line := undoJSON{
		ID: ids[0], IDs: ids, Redo: result.Receipt, Restored: orEmpty(result.Restored), Displaced: orEmpty(result.Displaced),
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

func (c *call) explainUndo(request undoRequest, result quarantine.UndoResult, err error) error {
	var conflicts []string
	for _, conflict := range result.Conflicts {
		conflicts = append(conflicts, "  "+cmp.Or(conflict.Fact, c.path(conflict.Path))+": "+conflict.Reason)
	}
	count, again, id := note.Count(int64(len(conflicts)), "conflict"), "  "+c.program+" --undo "+request.words, request.ids[0]
	subject := "receipt " + id
	if request.Local {
		subject = "the rewind"
	}
	switch conflicts = firstFew(conflicts); {
	case errors.Is(err, quarantine.ErrNothingSelected):
		return fail(subject + " has no files to bring back there")
	case errors.Is(err, quarantine.ErrConflict):
		conflicts = append(conflicts, "Choose one:", again+" --skip-conflicts  restores the rest")
		if !request.Local {
			conflicts = append(conflicts, again+" --to DIR          copies the old files there")
		}
		if !slices.ContainsFunc(result.Conflicts, func(c quarantine.Conflict) bool { return !c.Forceable }) {
			conflicts = append(conflicts, again+" --force           sets the new ones aside")
		}
		return fail(fmt.Sprintf("nothing was touched: %s has %s", subject, count), conflicts...)
	case err != nil:
		return fail("cannot undo "+note.Some(request.ids)+": "+err.Error(), "Nothing is lost. What was not restored stays in the receipt.")
	case len(conflicts) > 0:
		holders := slices.DeleteFunc(slices.Clone(request.ids), func(id string) bool {
			return !slices.ContainsFunc(c.history().Find(id), quarantine.Receipt.Undoable)
		})
		return &failure{statusOK, fmt.Sprintf("skipped %s, still in receipt %s:", count, note.Some(holders)), conflicts}
	}
	return nil
}
