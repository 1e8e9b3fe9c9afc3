package textdiff

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// Merge joins what two sides have made of one text. It reports false if they have changed the same line differently, or if one
// has inserted lines next to an edit of the other's, since the order of those is anybody's guess.
func Merge(base, ours, theirs string) (merged string, isClean bool) {
	edits := slices.Concat(udiff.Lines(base, ours), udiff.Lines(base, theirs))
	udiff.SortEdits(edits)
	edits = slices.Compact(edits)
	for n := 1; n < len(edits); n++ {
		before, after := edits[n-1], edits[n]
		oneInserts := before.Start == before.End || after.Start == after.End
		if before.End > after.Start || (before.End == after.Start && oneInserts) {
			return "", false
		}
	}
	merged, err := udiff.Apply(base, edits)
	return merged, err == nil
}
