package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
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

	LeftDeleted []string     `json:"left_deleted,omitempty"`
	NotKept     []unkeptJSON `json:"not_kept,omitempty"`
	ByTiming    []string     `json:"by_timing,omitempty"`
}

type conflictJSON struct {
	Path   string `json:"path"`
	Git    string `json:"git,omitempty"`
	Reason string `json:"reason"`
}

// orEmpty returns a list that JSON shows as [] where it would show null.
func orEmpty(list []string) []string { return append([]string{}, list...) }

func undoAsJSON(request undoRequest, result quarantine.UndoResult) undoJSON {
	line := undoJSON{
		ID: request.ids[0], IDs: request.ids, Redo: result.Receipt,
		Restored: orEmpty(result.Restored), Displaced: orEmpty(result.Displaced),
		Git: orEmpty(result.Facts), Altered: orEmpty(result.Altered), Conflicts: []conflictJSON{},
		LeftDeleted: result.LeftDeleted, NotKept: request.unkept, ByTiming: result.ByTiming,
	}
	for _, conflict := range result.Conflicts {
		line.Conflicts = append(line.Conflicts, conflictJSON{conflict.Path, conflict.Fact, conflict.Reason})
	}
	return line
}

// place is path, but names what is in a ghost view as people know it.
func (c *call) place(path string) string {
	if name, isInView := view.NameOf(c.Store, path); isInView {
		return name
	}
	return c.path(path)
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
		if lines = slices.Compact(lines); !dryRun {
			lines = firstFew(lines)
		}
		for _, line := range lines {
			c.say(line)
		}
	}
	byTiming := fsx.PathSet{}
	for _, path := range result.ByTiming {
		byTiming[path] = true
	}
	only := func(paths []string, isByTiming bool) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return byTiming[path] != isByTiming })
	}
	section("set aside", "would set aside", only(result.Displaced, false), c.place)
	section("restored", "would restore", only(result.Restored, false), c.place)
	section("restored", "would restore", result.Facts, note.Clean)
	if len(result.ByTiming) > 0 {
		c.say("The command does not name these, but they changed while it ran:")
	}
	section("set aside", "would set aside", only(result.Displaced, true), c.path)
	section("restored", "would restore", only(result.Restored, true), c.path)
	section("warning:", "warning:", timeline.Warnings(result.Altered, result.InUse, c.place), func(warning string) string { return warning })
	if result.Receipt != "" {
		c.say("To reverse this: " + c.program + " --undo " + result.Receipt)
	}
}

// explainUndo turns the outcome of an undo into what the user can do next.
func (c *call) explainUndo(request undoRequest, result quarantine.UndoResult, err error) error {
	var conflicts []string
	for _, conflict := range result.Conflicts {
		conflicts = append(conflicts, "  "+cmp.Or(conflict.Fact, c.place(conflict.Path))+": "+conflict.Reason)
	}
	count := note.Count(int64(len(conflicts)), "conflict")
	conflicts = firstFew(conflicts)
	subject := "receipt " + request.ids[0]
	if request.Local {
		subject = "the undo"
	}
	switch {
	case errors.Is(err, quarantine.ErrNothingSelected) && request.Span != nil && len(request.Paths) == 0:
		return nothingSince(request.Span.Since)
	case errors.Is(err, quarantine.ErrNothingSelected):
		return fail(subject + " has no files to bring back there")
	case errors.Is(err, quarantine.ErrConflict):
		return fail(fmt.Sprintf("nothing was touched: %s has %s", subject, count), append(conflicts, c.waysPast(request, result.Conflicts)...)...)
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

// waysPast returns the commands that get past the conflicts.
func (c *call) waysPast(request undoRequest, conflicts []quarantine.Conflict) []string {
	again := "  " + c.program + " --undo " + request.words
	lines := []string{"Choose one:", again + " --skip-conflicts  restores the rest", again + " --to DIR          copies the old files there"}
	if !slices.ContainsFunc(conflicts, func(c quarantine.Conflict) bool { return !c.Forceable }) {
		lines = append(lines, again+" --force           sets the new ones aside")
	}
	return lines
}

// tellOfRest names what an undo that has succeeded did not bring back.
func (c *call) tellOfRest(request undoRequest, inJSON bool) {
	c.progress.stop()
	var gone []string
	for _, id := range slices.Concat(request.ids, request.purged) {
		contents, err := c.history().Read(id)
		if err != nil {
			note.Print(os.Stderr, "cannot tell whether all of receipt "+id+" is back: "+err.Error())
			continue
		}
		if contents.State == quarantine.Running && len(request.Paths) == 0 {
			note.Print(os.Stderr, "the command of receipt "+id+" is still running: what it is at work on stays in the receipt, to be undone when it has ended")
		}
		if request.Local && !inJSON && slices.ContainsFunc(contents.Items, isStandingPush) {
			c.say("A remote was left alone. To undo that push: " + c.program + " --undo " + id)
		}
		for _, item := range contents.Items {
			if item.State == quarantine.Purged && request.overlaps(item.Path) {
				gone = append(gone, c.path(item.Path))
			}
		}
	}
	if len(gone) > 0 {
		slices.Sort(gone)
		note.Print(os.Stderr, "purged, and so not brought back: "+note.Some(slices.Compact(gone)))
	}
}

// isStandingPush reports whether the item is a change to a remote that has not been undone.
func isStandingPush(item quarantine.Item) bool {
	return item.Fact.Distant && item.State == quarantine.Applied
}
