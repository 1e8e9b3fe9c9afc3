package textdiff

import (
	"strings"
	"testing"

	"safeswap/internal/testenv"
)

func TestEachKindOfDifferenceIsShown(t *testing.T) {
	for _, c := range []struct{ setup, want string }{
		{"echo a >old; echo a >now", ""},
		{"echo a >old; echo b >now", "@@ -1 +1 @@|-a|+b"},
		{"echo a >now", "@@ -0,0 +1 @@|+a"},
		{"touch old", "an empty file"},
		{"touch old now; chmod 644 old; chmod 755 now", "mode 100644 -> 100755"},
		{"ln -s a old; ln -s b now", "@@ -1 +1 @@|-link to a|+link to b"},
		{`printf 'a\0' >old`, "binary: 2 bytes -> absent"},
		{`echo a >old; printf 'caf\351\n' >now`, "@@ -1 +1 @@|-a|+caf\xe9"},
		{"mkfifo now", "binary: absent -> 0 bytes"},
		{"yes | head -c 4194305 >now", "binary: absent -> 4,194,305 bytes"},
	} {
		w := testenv.New(t)
		w.Sh(c.setup)
		if got := strings.Join(Lines(Read(w.Project+"/old"), Read(w.Project+"/now")), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.setup, got, c.want)
		}
	}
}
