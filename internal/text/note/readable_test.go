package note

import (
	"slices"
	"testing"
)

func TestReadableKeepsWritingAndEscapesTricks(t *testing.T) {
	for _, text := range []string{"a\tb", "10\u00a0km", "全角\u3000空白", "می\u200cخواهم", "👩\u200d💻"} {
		if got := Readable(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for text, want := range map[string]string{"a\u202eb": `a\u202eb`, "a\u2066b": `a\u2066b`, "caf\xe9": `caf\xe9`, "a\nb\x1b": `a\nb\x1b`} {
		if got := Readable(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestPlainLinesAreWhatATerminalLeaves(t *testing.T) {
	got := PlainLines("\x1b[1;31mFAIL\x1b(B\x1b[m a\r\n10%\r100%\n\x1b]8;;http://x\x1b\\link\x1b]8;;\a\n")
	if want := []string{"FAIL a", "100%", "link"}; !slices.Equal(got, want) {
		t.Fatalf("%q", got)
	}
}
