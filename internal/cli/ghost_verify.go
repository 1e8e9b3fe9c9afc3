package cli

import (
	"context"
	"strings"

	"golang.org/x/term"

	"safeswap/internal/ghost"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

func (g *ghostCall) verify(args []string) error {
	given := first(args) // a single word is a script
	if len(args) > 1 {
		given = strings.Join(route.QuoteAll(args), " ")
	}
	test, err := ghost.FindTest(g.Settings, g.view, given)
	if err != nil {
		return err
	}
	if err := g.getApproval(test); err != nil {
		return err
	}
	g.progress.set("testing")
	result, err := test.Run(context.Background(), g.Settings, g.view, &ghost.Tail{})
	if err != nil {
		return err
	}
	if g.inJSON {
		sayJSON(g.call, result)
	} else {
		g.sayResult(result)
	}
	if !result.Passed {
		return fail("a failed test does not block " + g.program + " --ghost apply")
	}
	return nil
}

// getApproval returns nil once the test may run.
func (g *ghostCall) getApproval(test ghost.Test) error {
	if test.Approved() || g.approve {
		return test.Approve()
	}
	lines := strings.Split(test.Text, "\n")
	if !term.IsTerminal(0) {
		return fail("the project's "+test.Source+" suggests this command, which needs your approval once; add --approve to give it", lines...)
	}
	g.say("The project's " + test.Source + " suggests:")
	g.sayHunks(lines)
	if !g.confirm("Run it, now and whenever it is exactly this?") {
		return fail("nothing ran")
	}
	return test.Approve()
}

func (g *ghostCall) sayResult(result ghost.Result) {
	for _, line := range note.PlainLines(result.Log) {
		g.say(strings.ReplaceAll(line, "\t", "    "))
	}
	tint := red
	if result.Passed {
		tint = green
	}
	g.sayPainted(paint(tint, "The test "+result.Summary+"."))
}
