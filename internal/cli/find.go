package cli

import (
	"fmt"
	"regexp"
	"strings"

	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// find returns the receipt that the user means by word: an id, the start of one,
// or "last". With a path, that is the last which has it.
func (c *call) find(word string, paths ...string) (quarantine.Receipt, error) {
	if word == "" {
		return quarantine.Receipt{}, c.usage("the id is empty")
	}
	if strings.EqualFold(word, "last") {
		return c.last(first(paths))
	}
	found := c.history().Find(strings.ToLower(word))
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return quarantine.Receipt{}, fail(fmt.Sprintf("%s is the start of %d ids:", word, len(found)), firstFew(c.table(found))...)
	}
	if path, err := c.locate(word); err == nil {
		if found = c.search(query{path: path, tools: true, most: 5, only: restorable}); len(found) > 0 {
			return quarantine.Receipt{}, fail("there is no receipt "+note.Word(word)+", but these have a file of that name:",
				append(c.table(found), "To bring it back: "+c.program+" --undo "+found[0].ID+" "+note.Word(word))...)
		}
	}
	recent := c.withRecent("there is no receipt " + note.Word(word))
	if isIDLike := regexp.MustCompile(`^[0-9a-z]{8}$`).MatchString(word); isIDLike {
		recent.details = append(recent.details, "For an id from --log that has none, such as a prompt's: "+c.program+" --rewind "+word+" --dry-run")
	}
	return quarantine.Receipt{}, recent
}

// withRecent returns a failure that lists the latest receipts.
func (c *call) withRecent(message string) *failure {
	recent := c.search(query{tools: true, most: 5})
	if len(recent) == 0 {
		return &failure{statusFailure, message + "; nothing has been kept yet", nil}
	}
	return &failure{statusFailure, message + "; the latest are:", c.table(recent)}
}

// destructive is false for an undo, whose own undoing would destroy again.
func destructive(r quarantine.Receipt) bool { return r.Undoes == "" || r.Redo }

func restorable(r quarantine.Receipt) bool {
	return (r.Undoable() || r.State == quarantine.Running) && destructive(r)
}
