package note

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Readable is Clean for a page, which obeys nothing. Tabs stay, and so do the spaces, joiners and direction marks that ordinary
// writing needs. What could make a line look like another, such as an override of its direction, is still an escape.
func Readable(text string) string {
	const ofWriting = "\t\u00ad\u061c\u200b\u200c\u200d\u200e\u200f\u2060"
	return escapeAllBut(text, func(c rune) bool {
		return strconv.IsPrint(c) || unicode.Is(unicode.Zs, c) || strings.ContainsRune(ofWriting, c)
	})
}

// escapeAllBut also escapes each byte that is no UTF-8.
func escapeAllBut(text string, stays func(rune) bool) string {
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		invalid := c == utf8.RuneError && size == 1
		if stays(c) && !invalid {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// PlainLines returns a program's output as a terminal would leave it: without colour codes, and of a line that was written
// over, as by a progress bar, only the last.
func PlainLines(output string) (lines []string) {
	codes := regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])`)
	for line := range strings.Lines(codes.ReplaceAllString(output, "")) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return lines
}
