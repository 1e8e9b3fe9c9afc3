package timeline_test

import (
	"regexp"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

func TestUndosOfOnePathInARowAreNotChangesFromOutside(t *testing.T) {
	w := project(t, "")
	before := state(w)
	a := agentIn(w, "s")
	a.prompt("first")
	a.run("echo new >a.txt")
	a.run("echo other >src/main.c")
	a.prompt("second")
	a.run("mv a.txt b.txt")
	a.stop()
	for range 3 {
		succeeds(w, "--undo", "last")
	}
	expect(w, before)
	lacks(t, succeeds(w, "--log").Stdout, "from outside")
}

func TestASkipThatTakesNothingBackSaysHowToForceThatPrompt(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.prompt("good")
	a.run("echo good >b.txt")
	a.stop()
	between := state(w)
	a.prompt("bad")
	a.run("echo bad >a.txt")
	a.stop()
	w.Sh("echo mine >>a.txt")
	told := succeeds(w, "--rewind", "prompt", "--skip-conflicts").Stderr
	Contains(t, told, "means the one before this")
	succeeds(w, strings.Fields(regexp.MustCompile(`--rewind .* --force`).FindString(told))...)
	expect(w, between)
}
