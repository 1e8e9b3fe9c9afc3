package cli

import (
	"fmt"
	"os"
	"strings"

	"safeswap/internal/fsx"
	"safeswap/internal/note"
	"safeswap/quarantine"
)

// find returns the receipt that the user means by word: an id, the start of one, or "last".
func (c *call) find(word string) (quarantine.Receipt, error) {
	if word == "" {
		return quarantine.Receipt{}, c.usage("the id is empty")
	}
	if word = strings.ToLower(word); word == "last" {
		return c.last()
	}
	switch found := c.history().Find(word); len(found) {
	case 1:
		return found[0], nil
	case 0:
		return quarantine.Receipt{}, c.withRecent("there is no receipt " + note.Word(word))
	default:
		return quarantine.Receipt{}, fail(fmt.Sprintf("%s is the start of %d ids:", word, len(found)), firstFew(c.table(found))...)
	}
}

func (c *call) withRecent(message string) error {
	recent := c.recent(5)
	if len(recent) == 0 {
		return fail(message + "; nothing has been kept yet")
	}
	return fail(message+"; the latest are:", c.table(recent)...)
}

// last passes over undos, so that repeating it goes further back and never
// destroys again.
func (c *call) last() (quarantine.Receipt, error) {
	var newest quarantine.Receipt
	for r := range c.history().Receipts() {
		if (r.Undoable() || r.State == quarantine.Running) && (r.Undoes == "" || r.Redo) && r.Tool == "" {
			newest = r
			break
		}
	}
	if newest.ID == "" {
		return newest, c.withRecent("there is nothing to undo")
	}
	if !fsx.Within(c.dir, newest.Dir) && !fsx.Within(newest.Dir, c.dir) && newest.Dir != "" {
		note.Print(os.Stderr, "the last receipt is from another directory, "+c.wholePath(newest.Dir))
	}
	return newest, nil
}
