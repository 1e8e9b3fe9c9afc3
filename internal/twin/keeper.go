package twin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"safeswap/internal/fsx"
	"safeswap/internal/note"
	"safeswap/quarantine"
)

// keeper holds a twin's open steps, and what it failed to keep.
type keeper struct {
	*twin
	steps  []*quarantine.Step
	missed map[string]error
}

func (t *twin) newKeeper() *keeper { return &keeper{twin: t, missed: map[string]error{}} }

// add takes the result of keeping path.
func (k *keeper) add(path string, step *quarantine.Step, err error) {
	if err != nil {
		if !fsx.Absent(err) || fsx.Exists(path) {
			k.missed[path] = err
		}
		return
	}
	k.steps = append(k.steps, step)
	maps.Copy(k.missed, step.Missed())
}

// checkReach notices a file that a relative path leads to and no absolute one
// does, as below a directory that the user cannot search.
func (k *keeper) checkReach(word string) {
	path, err := fsx.Locate(k.dir, word)
	if err == nil {
		_, err = fsx.Lstat(path)
	}
	if err != nil && fsx.Exists(word) {
		k.missed[word] = err
	}
}

// whyMissed explains the paths that were not kept, or returns "".
func (k *keeper) whyMissed() string {
	if len(k.missed) == 0 {
		return ""
	}
	first := slices.Min(slices.Collect(maps.Keys(k.missed)))
	what := note.Word(k.relative(first))
	if len(k.missed) > 1 {
		what += fmt.Sprintf(" and %d more", len(k.missed)-1)
	}
	return fmt.Sprintf("cannot keep %s: %s", what, note.Cause(k.missed[first]))
}

// cancel puts back what keeping has moved.
func (k *keeper) cancel() {
	for _, step := range slices.Backward(k.steps) {
		_ = step.Cancel() // what would not go back stays in the receipt, and the note names it
	}
}

// settle closes the steps and adds what they hold to event. It reports whether they hold anything.
func (k *keeper) settle(event *note.Event) (held bool) {
	for _, step := range k.steps {
		outcome, _ := step.Settle() // the outcome stands, and the next reader settles it again
		held = k.tally(event, outcome) || held
	}
	return held
}

// tally adds an outcome to event, and reports whether it holds anything.
func (t *twin) tally(event *note.Event, outcome quarantine.Outcome) bool {
	if !outcome.Held {
		return false
	}
	event.Files, event.Bytes, event.More = event.Files+outcome.Files, event.Bytes+outcome.Bytes, event.More || outcome.More
	aside := func(applies bool, text string) {
		if applies && !slices.Contains(event.Asides, text) {
			event.Asides = append(event.Asides, text)
		}
	}
	aside(outcome.Copied, "copied across mounts")
	aside(outcome.Beside != "", "stored in "+note.Word(t.relative(outcome.Beside)))
	return true
}

// relative shortens path for the reader of a note, who stands where the run began.
func (t *twin) relative(path string) string {
	if dir := cmp.Or(t.run.Dir, t.dir); dir != "/" && fsx.Below(path, dir) {
		return path[len(dir)+1:]
	}
	return path
}
