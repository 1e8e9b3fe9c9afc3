package timeline

import (
	"strings"

	"safeswap/internal/text/note"
)

// Sentences says what is left and why, but for what is lacking, pushed or not kept. show shortens a path.
func (left Leftovers) Sentences(show func(path string) string) (sentences []string) {
	tell := func(lead string, things []string, show func(string) string, rest string) {
		var shown []string
		for _, thing := range things {
			shown = append(shown, show(thing))
		}
		if len(shown) > 0 {
			sentences = append(sentences, lead+note.Some(shown)+"."+rest)
		}
	}
	briefly := func(command string) string {
		return note.Clean(note.Shorten(strings.Join(strings.Fields(command), " "), 40))
	}
	tell("Left, since a running program writes there: ", left.Live, show, "")
	tell("Checkpoints had only partly covered ", left.Partial, show, " More may have changed there.")
	tell("Left as it is: ", left.Git, note.Clean, "")
	tell("Made and deleted since then, and so not brought back: ", left.Deleted, show, "")
	tell("Older than that, and so perhaps moved in from elsewhere: ", left.MovedIn, show, " The rewind's receipt keeps it.")
	tell("Still running: ", left.Running, briefly, "")
	tell("Files outside the project are left alone, and are still in receipt ", left.Elsewhere, note.Clean, "")
	tell("Left, since it is not known to be the agent's work: ", left.Outside, show, "")
	tell("Left in git, since it is not known to be the agent's work: ", left.OutsideGit, note.Clean, "")
	return sentences
}

// Warnings says which of the files that an undo or a rewind has brought back need a second look. show shortens a path.
func Warnings(altered, inUse []string, show func(path string) string) (warnings []string) {
	for _, path := range altered {
		warnings = append(warnings, show(path)+" changed while it was kept, so it is not as it was")
	}
	for _, path := range inUse {
		warnings = append(warnings, show(path)+" was in use: until it is restarted, its program goes on with the file that was set aside")
	}
	return warnings
}
