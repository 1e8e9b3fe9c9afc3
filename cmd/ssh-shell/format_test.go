package main

import (
	"os"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

// The archive is never made anew. It holds a project as the first release left it after
//
//	rm -r out
//	echo new >a.txt; echo more >>log; mv -f b.txt c.txt
//	git reset --hard HEAD~; git branch -D topic
//
// with those three receipts in a store beside it, and a copy from before the commands.
func TestAStoreOfFormatVersionOneListsAndUndoes(t *testing.T) {
	t.Parallel()
	w := New(t)
	archive, err := os.ReadFile("testdata/store-v1.tar.gz")
	Must(t, err)
	w.Stdin = string(archive)
	w.Sh(`tar -xzpf - --no-same-owner -C "$HOME"`)
	w.Stdin = ""
	receipts := list(w)
	if len(receipts) != 3 || receipts[2].Command != "rm -r out" || receipts[2].Files != 2 || receipts[0].Dir != w.Project {
		t.Fatalf("%+v", receipts)
	}
	for _, r := range receipts {
		w.Undo(r.ID)
	}
	const describe = `git for-each-ref; git status --short; git fsck --no-dangling 2>&1; find . -path ./.git -prune -o -type f -exec cksum {} + -exec ls -l {} + | cut -c1-10 | sort`
	if got, want := w.Sh(describe), w.Sh("cd ../before; "+describe); got != want || !strings.Contains(got, "refs/heads/topic") {
		t.Fatalf("want\n%s\ngot\n%s", want, got)
	}
}
