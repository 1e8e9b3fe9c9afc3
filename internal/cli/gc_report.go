package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"safeswap/internal/space/gc"
	"safeswap/internal/text/note"
)

// reportWidth is that of the report of --gc, also in a pipe.
func reportWidth() int { return min(width(), 80) }

func (c *call) sayParagraph(text string) {
	for _, line := range folded(text, reportWidth()) {
		c.say(line)
	}
}

// sayDecisions sums up the smaller of the receipts that stay for an ordinary reason. All else has a row of its own.
func (c *call) sayDecisions(decisions []gc.Decision) {
	const mostOrdinary = 8
	if len(decisions) == 0 {
		return
	}
	isOrdinary := func(d gc.Decision) bool {
		return d.ID != "" && d.Action == gc.Keep && (d.Rule == gc.Young || d.Rule == gc.WithinBudget)
	}
	ordinary := slices.DeleteFunc(slices.Clone(decisions), func(d gc.Decision) bool { return !isOrdinary(d) })
	slices.SortStableFunc(ordinary, func(a, b gc.Decision) int { return cmp.Compare(b.Bytes, a.Bytes) })
	c.sayPainted(paint(bold, decisionLead("ACTION", "SIZE", "RULE")+"WHAT"))
	for _, d := range ordinary[:min(len(ordinary), mostOrdinary)] {
		c.sayDecision(d)
	}
	if rest := ordinary[min(len(ordinary), mostOrdinary):]; len(rest) > 0 {
		lead := decisionLead(gc.Keep, note.Bytes(bytesOf(rest, gc.Young, gc.WithinBudget)), "the same")
		c.say(lead + note.Count(int64(len(rest)), "smaller receipt") + "; --json lists all")
	}
	for _, d := range decisions {
		if !isOrdinary(d) {
			c.sayDecision(d)
		}
	}
	c.say("")
}

func decisionLead(action gc.Action, size string, rule gc.Rule) string {
	return fmt.Sprintf("%-9s %7s  %-13s  ", action, size, rule)
}

func (c *call) sayDecision(d gc.Decision) {
	const indent = 19 // that of the rule, under which its evidence stands
	lead := decisionLead(d.Action, note.Bytes(d.Bytes), d.Rule)
	if d.ID != "" {
		lead += d.ID + " "
	}
	room := reportWidth() - columns(lead)
	what := head(note.Clean(strings.Join(strings.Fields(d.Command), " ")), room)
	if d.Path != "" {
		what = tail(note.Clean(c.wholePath(d.Path)), room)
	}
	c.say(lead + what)
	words := strings.Fields(note.Clean(d.Evidence))
	for n, word := range words {
		words[n] = tail(word, reportWidth()-indent) // of a long path, the end says most
	}
	for _, line := range joinedInLines(words, reportWidth()-indent) {
		c.sayPainted(strings.Repeat(" ", indent) + paint(dim, line))
	}
}

// bytesOf adds up the decisions that one of the rules has made.
func bytesOf(decisions []gc.Decision, rules ...gc.Rule) (bytes int64) {
	for _, d := range decisions {
		if slices.Contains(rules, d.Rule) {
			bytes += d.Bytes
		}
	}
	return bytes
}

func (c *call) sayOutcome(decisions []gc.Decision, sums map[gc.Action]int64, budget int64, really bool) {
	stays := sums[gc.Keep] + sums[gc.Failed]
	kept := fmt.Sprintf("%s stays; the budget is %s.", note.Bytes(stays), note.Bytes(budget))
	switch {
	case !slices.ContainsFunc(decisions, func(d gc.Decision) bool { return d.Action != gc.Keep }):
		c.sayParagraph("Nothing to collect. " + kept)
		c.sayWhatWouldCollect(decisions, stays > budget)
	case really:
		c.sayParagraph("Collected " + note.Bytes(sums[gc.Collected]) + ". " + kept)
	default:
		c.sayParagraph("Nothing was deleted. With --collect, " + note.Bytes(sums[gc.Collect]) + " goes for good and " + kept)
	}
	if slices.ContainsFunc(decisions, func(d gc.Decision) bool { return d.ID != "" && (d.Rule == gc.Unknown || d.Rule == gc.Reachable) }) {
		c.sayParagraph("A receipt that stays unknown or reachable goes only by " + c.program + " --purge ID.")
	}
}

func (c *call) sayWhatWouldCollect(decisions []gc.Decision, isOverBudget bool) {
	old, young := bytesOf(decisions, gc.WithinBudget), bytesOf(decisions, gc.Young)
	if young > 0 && isOverBudget {
		c.sayParagraph("With --older 0s, what is young would go too, until the rest fits the budget.")
	}
	if old > 0 {
		c.sayParagraph("With --budget 0, " + note.Bytes(old) + " would go.")
	}
	if young > 0 {
		c.sayParagraph("With --budget 0 --older 0s, " + note.Bytes(old+young) + " would go.")
	}
	if slices.ContainsFunc(decisions, func(d gc.Decision) bool { return d.Rule == gc.Protected }) {
		c.sayParagraph("What is protected stays whatever the options; a pin ends with --unpin ID.")
	}
}

// sayExpiry says what has become of the checkpoints, if there are any.
func (c *call) sayExpiry(expired int64, really bool) {
	held := c.checkpoints().Bytes()
	if held == 0 && expired == 0 {
		return
	}
	c.sayParagraph(fmt.Sprintf("Checkpoints hold %s of their own budget of %s, and expire after %s.",
		note.Bytes(held), note.Bytes(c.Checkpoint.Budget), note.Age(c.Checkpoint.Keep)))
	switch {
	case expired > 0 && really:
		c.sayParagraph("Another " + note.Bytes(expired) + " has just expired.")
	case expired > 0:
		c.sayParagraph("With --collect, " + note.Bytes(expired) + " of that goes now.")
	default:
		c.sayParagraph("For less, lower checkpoint.budget or checkpoint.keep in the config.")
	}
}
