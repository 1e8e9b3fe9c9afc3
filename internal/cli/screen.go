package cli

import (
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// width is that of the terminal, and generous for a pipe.
func width() int {
	columns, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || columns < 60 {
		return 200
	}
	return columns
}

// sayFolded prints text after lead, and breaks it between words into lines with a margin.
func (c *call) sayFolded(lead, text string, margin int) {
	line, empty, room := lead, true, width()
	for word := range strings.FieldsSeq(text) {
		if !empty && utf8.RuneCountInString(line+" "+word) > room {
			c.say(line)
			line, empty = strings.Repeat(" ", margin), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	c.say(line)
}
