package note

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Clean makes text safe to print: one line, with everything that a terminal
// would obey or hide written as an escape.
func Clean(text string) string {
	// Whoever looks for the prefix must find only the one that starts a note.
	return strings.ReplaceAll(escapeAllBut(text, strconv.IsPrint), "[safe-swap]", `\[safe-swap\]`)
}

// Word shows one argument or path, quoted if it is more than a plain word.
func Word(word string) string {
	switch {
	case word != "" && !strings.ContainsFunc(word, needsQuotes):
		return word
	case Clean(word) == word && !strings.Contains(word, "'"):
		return "'" + word + "'"
	default:
		return "$'" + strings.ReplaceAll(Clean(strings.ReplaceAll(word, `\`, `\\`)), "'", `\'`) + "'"
	}
}

func needsQuotes(c rune) bool {
	if c > '~' {
		return c == utf8.RuneError || !strconv.IsPrint(c)
	}
	return c <= ' ' || strings.ContainsRune("\"'`\\$&|;<>()[]*?!#", c)
}

// Command shows an argv in a bounded space.
func Command(args []string) string {
	const room = 72
	var line string
	for i, arg := range args {
		word := Shorten(Word(arg), 2*room)
		if i > 1 && i < len(args)-1 && len(line)+len(word) > room {
			return fmt.Sprintf("%s and %d more", line, len(args)-i)
		}
		if i > 0 {
			line += " "
		}
		line += word
	}
	return line
}

// Shorten cuts text to at most width characters.
func Shorten(text string, width int) string {
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	return string([]rune(text)[:max(width-1, 0)]) + "…"
}

// Count shows a number with its noun: "1 file", "2,000 files".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// Bytes shows a size: "14 MB".
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// Amount shows files and bytes. With more set, counting stopped early.
func Amount(files, bytes int64, more bool) string {
	if more {
		return "at least " + Count(files, "file") + ", " + Bytes(bytes)
	}
	return Count(files, "file") + ", " + Bytes(bytes)
}

// Cause is an error without the operation and path that Go puts before it.
func Cause(err error) string {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err.Error()
	}
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		return link.Err.Error()
	}
	return err.Error()
}

// Age shows a length of time in its largest unit: "40s", "3h".
func Age(span time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case span < time.Minute:
		return fmt.Sprintf("%ds", max(span, 0)/time.Second)
	case span < time.Hour:
		return fmt.Sprintf("%dm", span/time.Minute)
	case span < 2*day:
		return fmt.Sprintf("%dh", span/time.Hour)
	}
	return fmt.Sprintf("%dd", span/day)
}

// Some names the first few things, and counts the rest.
func Some(things []string) string {
	const most = 3
	if len(things) <= most {
		return strings.Join(things, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(things[:most], ", "), len(things)-most)
}
