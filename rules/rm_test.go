package rules

import (
	"strings"
	"testing"
)

func TestARenameStandsInOnlyWhenRmIsKnownToBeSilent(t *testing.T) {
	for _, c := range []struct {
		flavor Flavor
		line   string
		silent bool
	}{
		{GNU, "rm -rf x", true}, {GNU, "rm x --rec -f", true}, {POSIX, "rm -Rf -- x", true},
		{GNU, "rm -v x", false}, {GNU, "rm -fi x", false}, {GNU, "rm --force=yes x", false}, {GNU, "rm --ver x", false},
		{POSIX, "rm x -f", false}, {POSIX, "rm --force x", false}, {Foreign, "rm x", false},
	} {
		plan := For(Command{Name: "rm", Args: strings.Fields(c.line), Flavor: c.flavor})
		if plan.Removal.Silent != c.silent {
			t.Errorf("%+v", c)
		}
	}
}

func TestOutsideGNUAnOptionAfterAnOperandMayBeAFile(t *testing.T) {
	if plan := For(Command{Name: "rm", Args: []string{"rm", "x", "-f"}, Flavor: POSIX}); len(plan.Removal.Operands) != 2 {
		t.Fatalf("%+v", plan.Removal)
	}
}
