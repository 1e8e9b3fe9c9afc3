package timeline

import (
	"slices"
	"strings"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/secret"
	"safeswap/internal/text/textdiff"
	"safeswap/quarantine"
)

// Found is the answer to a search.
type Found struct {
	Log
	// ReadBackTo, if set, is the moment before which there was no time to look into the changed lines.
	ReadBackTo time.Time
}

// Search returns the newest entries that have some text, in any case, in their prompt, their command, a path or a changed
// line. An entry that is found by its files has only those. The query says whose entries, and how many.
func (t *Timeline) Search(text string, q Query, deadline time.Time) (found Found, err error) {
	all, err := t.Log(Query{IsAll: true, Session: q.Session, Path: q.Path})
	if err != nil {
		return found, err
	}
	found.HasExpired, text = all.HasExpired, strings.ToLower(text)
	has := func(within string) bool { return strings.Contains(strings.ToLower(within), text) }
	count := 0
	for _, group := range slices.Backward(all.Groups) {
		if count >= q.Most {
			found.HasMore = true
			break
		}
		if group.Prompt == nil || !has(group.Prompt.Text) {
			group.Entries = t.entriesWith(group.Entries, has, deadline, &found.ReadBackTo)
			if len(group.Entries) == 0 {
				continue
			}
		}
		found.Groups, count = append(found.Groups, group), count+max(len(group.Entries), 1)
	}
	slices.Reverse(found.Groups)
	return found, nil
}

func (t *Timeline) entriesWith(entries []Entry, has func(string) bool, deadline time.Time, readBackTo *time.Time) (found []Entry) {
	isInRemark := func(u quarantine.Unkept) bool { return has(u.Why) }
	for _, e := range slices.Backward(entries) {
		if has(secret.Mask(e.Command)) || slices.ContainsFunc(e.Git, has) || slices.ContainsFunc(slices.Concat(e.Unkept, e.Refused), isInRemark) {
			found = append(found, e)
			continue
		}
		hasLine := fsx.PathSet{}
		if readBackTo.IsZero() {
			for _, d := range t.Compare(e.Comparisons) {
				if hasLine[d.Path] = hasChangedLine(d, has); time.Now().After(deadline) {
					*readBackTo = e.Began
					break
				}
			}
		}
		e.setFiles(slices.DeleteFunc(slices.Clone(e.Comparisons), func(c Comparison) bool {
			return !hasLine[c.Path] && !has(strings.TrimPrefix(c.Path, t.Root+"/"))
		}))
		if len(e.Files) > 0 {
			found = append(found, e)
		}
	}
	slices.Reverse(found)
	return found
}

func hasChangedLine(d Difference, has func(string) bool) bool {
	if !has(d.Old.Text) && !has(d.Now.Text) { // which spares most files the diff
		return false
	}
	return slices.ContainsFunc(d.Lines(), func(line string) bool { return textdiff.IsChange(line) && has(line[1:]) })
}
