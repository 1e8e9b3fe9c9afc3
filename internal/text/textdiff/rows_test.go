package textdiff

import (
	"fmt"
	"strings"
	"testing"

	"safeswap/internal/sys/fsx"
)

func text(content string) Version {
	return Describe(fsx.Info{Mode: 0o100644}, "").WithContent([]byte(content))
}

// outline has a line for each row but the remarks, with the changed words in brackets.
func outline(rows []Row) string {
	var lines []string
	for _, row := range rows {
		line := fmt.Sprintf("%d,%d ", row.Old, row.New)
		for _, part := range row.Parts {
			if part.IsChanged {
				part.Text = "[" + part.Text + "]"
			}
			line += part.Text
		}
		if row.Kind != Remark {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "|")
}

func TestRowsHaveNumbersAndMarkTheChangedWords(t *testing.T) {
	for _, c := range []struct{ old, now, want string }{
		{"a\nlet x = 1\n", "a\nlet y = 1\nnew\n", "1,1 a|2,0 let [x] = 1|0,2 let [y] = 1|0,3 new"},
		{"return net\n", "due = 1\nreturn due\n", "1,0 return [net]|0,1 due = 1|0,2 return [due]"},
		{"one thing\n", "another matter\n", "1,0 one thing|0,1 another matter"},
		{"a\r\nkeep b\r\n", "a\r\nkeep c\r\n", "1,1 a|2,0 keep [b]|0,2 keep [c]"},
		{"word\r\n", "word\n", "1,0 word[␍]|0,1 word"},
		{"ab\n", "ab\u200b\n", `1,0 ab|0,1 ab[\u200b]`},
		{"# caf\xe9\nx = 1", "# caf\xe9\nx = 2", `1,1 # caf\xe9|2,0 x = [1]|0,2 x = [2]`},
		{"今日は\u3000晴れ\n", "今日は\u3000雨\n", "1,0 今日は\u3000[晴れ]|0,1 今日は\u3000[雨]"},
		{"", "\ufefffirst\n", "0,1 first"},
	} {
		lines := Lines(text(c.old), text(c.now))
		if got := outline(Rows(lines, 0, len(lines))); got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.old, c.now, got, c.want)
		}
		came, went := Edited(text(c.old), text(c.now))
		if added, removed := Count(lines); added != strings.Count(came, "\n") || removed != strings.Count(went, "\n") {
			t.Errorf("%q to %q: the diff has +%d -%d, but edited are %q and %q", c.old, c.now, added, removed, came, went)
		}
	}
}

func TestAPageOfRowsIsAsInTheWhole(t *testing.T) {
	lines := Lines(text("a 1\nb 1\nc 1\n"), text("a 2\nb 2\nc 2\n"))
	if got, want := outline(Rows(lines, 5, 6)), "0,2 b [2]"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestMergeJoinsEditsThatDoNotOverlap(t *testing.T) {
	const base = "1\n2\n3\n4\n"
	for _, c := range []struct{ ours, theirs, want string }{
		{"one\n2\n3\n4\n", "1\n2\n3\nfour\n", "one\n2\n3\nfour\n"},
		{"one\n2\n3\n4\n", "1\ntwo\n3\n4\n", "one\ntwo\n3\n4\n"},
		{"one\n2\n3\n4\n", "one\n2\n3\n4\n5\n", "one\n2\n3\n4\n5\n"},
		{"caf\xe9\n2\n3\n4\n", "1\n2\n4\n", "caf\xe9\n2\n4\n"},
		{"one\n2\n3\n4\n", "uno\n2\n3\n4\n", ""},
		{base + "ours\n", base + "theirs\n", ""},
		{"1\n2\n3\nfour", base + "5\n", ""},
		{"1\n4\n", "1\n2\nthree\n4\n", ""},
	} {
		for range 2 {
			if got, isClean := Merge(base, c.ours, c.theirs); got != c.want || isClean != (c.want != "") {
				t.Errorf("%q with %q: got %q, %t", c.ours, c.theirs, got, isClean)
			}
			c.ours, c.theirs = c.theirs, c.ours
		}
	}
}
