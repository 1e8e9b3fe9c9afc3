package textdiff

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"safeswap/internal/text/note"
)

// RowKind says what a row of a diff is.
type RowKind string

// The kinds.
const (
	Same    RowKind = "same"
	Added   RowKind = "added"
	Removed RowKind = "removed"
	Remark  RowKind = "remark" // the head of a hunk, or a word about the file
)

// Row is a line of a diff as a page shows it.
type Row struct {
	Kind RowKind `json:"kind"`
	// Old and New are its numbers in the two versions, or 0.
	Old   int    `json:"old,omitempty"`
	New   int    `json:"new,omitempty"`
	Parts []Part `json:"parts"`
}

// Part is a piece of a row, which is readable as it is.
type Part struct {
	Text      string `json:"text"`
	IsChanged bool   `json:"changed,omitempty"`
}

// Count returns how many of a diff's lines are added, and how many removed.
func Count(lines []string) (added, removed int) {
	for _, line := range lines {
		switch kindOf(line) {
		case Added:
			added++
		case Removed:
			removed++
		}
	}
	return added, removed
}

// IsChange reports whether a line of a diff is added or removed.
func IsChange(line string) bool { return kindOf(line) == Added || kindOf(line) == Removed }

func kindOf(line string) RowKind {
	switch line[:min(len(line), 1)] {
	case "+":
		return Added
	case "-":
		return Removed
	case " ":
		return Same
	}
	return Remark
}

// Rows returns the rows for lines[from:to] of a diff, with the changed words marked.
func Rows(lines []string, from, to int) []Row {
	rows := make([]Row, 0, to-from)
	partners := partnersIn(lines)
	var old, now int // the numbers of the next lines, or 0 before the first hunk
	take := func(next *int) int {
		if *next == 0 {
			return 0
		}
		*next++
		return *next - 1
	}
	for n, line := range lines[:to] {
		row := Row{Kind: kindOf(line)}
		if before, after, isHunk := strings.Cut(line, " +"); isHunk && strings.HasPrefix(line, "@@") {
			_, _ = fmt.Sscanf(before, "@@ -%d", &old) // it is our own format
			_, _ = fmt.Sscanf(after, "%d", &now)
		}
		if row.Kind == Same || row.Kind == Removed {
			row.Old = take(&old)
		}
		if row.Kind == Same || row.Kind == Added {
			row.New = take(&now)
		}
		if n < from {
			continue
		}
		switch partner, isPaired := partners[n]; {
		case isPaired:
			row.Parts = markedParts(lines[min(n, partner)][1:], lines[max(n, partner)][1:], row.Kind)
		case row.Kind == Remark:
			row.Parts = []Part{{Text: note.Readable(line)}}
		default:
			row.Parts = plainParts(line[1:])
		}
		rows = append(rows, row)
	}
	return rows
}

// partnersIn pairs each removed line with the added one that has most likely taken its place, in both directions.
func partnersIn(lines []string) map[int]int {
	const mostSkipped = 4
	partners := map[int]int{}
	var removed, added []int
	pair := func() {
		for n, old := range removed {
			// Lines are passed over only as far as enough are left for the others.
			spare := min(max(len(added)-(len(removed)-n), 0), mostSkipped)
			if len(added) == 0 {
				break
			}
			best := slices.MaxFunc(added[:spare+1], func(a, b int) int { return likeness(lines[old], lines[a]) - likeness(lines[old], lines[b]) })
			partners[old], partners[best], added = best, old, added[slices.Index(added, best)+1:]
		}
		removed, added = nil, nil
	}
	for n, line := range lines {
		switch kind := kindOf(line); {
		case kind == Removed:
			removed = append(removed, n)
		case kind == Added:
			added = append(added, n)
		case !strings.HasPrefix(line, `\`): // which says that a line break is missing
			pair()
		}
	}
	pair()
	return partners
}

// likeness counts the bytes with which two lines of a diff both begin, and both end.
func likeness(a, b string) (same int) {
	shorter := min(len(a), len(b))
	for n := 1; n < shorter && a[n] == b[n]; n++ {
		same++
	}
	for n := 1; n < shorter && a[len(a)-n] == b[len(b)-n]; n++ {
		same++
	}
	return same
}

// plainParts leaves out what an editor would not show either: a byte order mark, and the first half of a CRLF.
func plainParts(line string) []Part {
	return []Part{{Text: note.Readable(strings.TrimSuffix(strings.TrimPrefix(line, "\ufeff"), "\r"))}}
}

// markedParts returns the parts of one side of a line that was rewritten. If little is left of it, nothing is marked.
func markedParts(old, now string, side RowKind) (parts []Part) {
	const longest = 4000
	line := old
	if side == Added {
		line = now
	}
	if len(old) > longest || len(now) > longest {
		return plainParts(line)
	}
	oldWords, newWords := wordsOf(old), wordsOf(now)
	words, done, kept := oldWords, 0, 0
	if side == Added {
		words = newWords
	}
	keep := func(until int) {
		if text := strings.Join(words[done:until], ""); text != "" {
			parts, kept = append(parts, plainParts(text)...), kept+len(strings.TrimSpace(text))
		}
	}
	for _, d := range lcs.DiffLines(oldWords, newWords) {
		start, end := d.Start, d.End
		if side == Added {
			start, end = d.ReplStart, d.ReplEnd
		}
		if keep(start); start < end {
			parts = append(parts, Part{Text: visibly(strings.Join(words[start:end], "")), IsChanged: true})
		}
		done = end
	}
	keep(len(words))
	if shorter := min(len(strings.TrimSpace(old)), len(strings.TrimSpace(now))); kept*3 < shorter || len(parts) == 0 {
		return plainParts(line)
	}
	return parts
}

// visibly shows changed text. If it has no width, nothing else would show what has changed.
func visibly(text string) string {
	if text == "\r" {
		return "␍"
	}
	if !strings.ContainsFunc(text, func(c rune) bool { return !unicode.Is(unicode.Cf, c) }) {
		return note.Clean(text)
	}
	return note.Readable(strings.TrimSuffix(text, "\r"))
}

// wordsOf splits a line into words and single other characters. A script that is written without spaces has no words.
func wordsOf(line string) (words []string) {
	isInWord := func(c rune) bool {
		return (c == '_' || unicode.In(c, unicode.Letter, unicode.Digit, unicode.Mark)) && !unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana)
	}
	for line != "" {
		_, size := utf8.DecodeRuneInString(line)
		size = max(size, len(line)-len(strings.TrimLeftFunc(line, isInWord)))
		words, line = append(words, line[:size]), line[size:]
	}
	return words
}
