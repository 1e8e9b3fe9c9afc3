package keep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// announce leaves the notes of a decision, and its line in the history. A refusal ends the command.
func (k *Keeper) announce(d Decision) {
	if d.remark != "" {
		k.run.Report(note.Say(d.remark))
	}
	switch {
	case d.Action == Tell:
		k.tell(d.Why)
	case d.Action == Refuse:
		k.reportRefusal(d.Why, d.Hint)
		k.end(1)
	case d.Why == switchedOff && k.source.IsOwn:
		k.journal.Skip(k.source.Shown, d.Why)
	}
}

func (k *Keeper) refuse(why, hint string) { k.announce(Decision{Action: Refuse, Why: why, Hint: hint}) }

func (k *Keeper) reportRefusal(why, hint string) {
	k.run.Report(note.Event{Kind: note.Refused, Why: why, What: k.source.Shown, Hint: hint})
}

// tell says NOT swapped.
func (k *Keeper) tell(why string) {
	k.journal.Skip(k.source.Shown, why)
	k.run.Report(note.Event{Kind: note.Unswapped, Why: why, What: k.source.Shown})
}

// whyUnkept explains what has not been kept, or returns "".
func (k *Keeper) whyUnkept() string {
	if len(k.missed) == 0 {
		return k.trouble
	}
	first := slices.Min(slices.Collect(maps.Keys(k.missed)))
	what := k.run.Show(first)
	if len(k.missed) > 1 {
		what += fmt.Sprintf(" and %d more", len(k.missed)-1)
	}
	return cmp.Or(k.trouble, fmt.Sprintf("cannot keep %s: %s", what, note.Cause(k.missed[first].cause)))
}

// reportUnkept admits what was not kept, but for the files that the program has left alone.
func (k *Keeper) reportUnkept() {
	maps.DeleteFunc(k.missed, func(path string, m miss) bool {
		now, err := fsx.Lstat(path)
		if err != nil || now.IsDir() {
			return false
		}
		return now.Same(m.was) && now.Changed.Equal(m.was.Changed)
	})
	k.tellUnkept()
}

// tellUnkept says NOT swapped of what was missed, unless the run's checkpoints turn out to have it.
func (k *Keeper) tellUnkept() {
	why, missed := k.whyUnkept(), slices.Collect(maps.Keys(k.missed))
	switch {
	case why == "":
	case k.trouble == "" && !slices.ContainsFunc(missed, func(path string) bool { return !k.run.IsCheckpointed(path) }):
		k.run.ReportMissed(note.Event{Kind: note.Unswapped, Why: why, What: k.source.Shown}, missed)
	default:
		k.tell(why)
	}
}

// settle closes the steps and adds what they hold to event. It returns the paths that were lost.
func (k *Keeper) settle(event *note.Event) (lost []string) {
	for _, step := range k.steps {
		outcome, _ := step.Settle() // the outcome stands, and the next reader settles the step again
		k.tally(event, outcome)
		if !outcome.Held {
			k.journal.Refund(step.cost)
		} else if !step.isIncidental {
			lost = append(lost, step.path)
		}
	}
	return lost
}

// reportRemoval settles the steps of a command that only removes.
func (k *Keeper) reportRemoval() {
	event := note.Event{Kind: note.Moved, What: k.source.Shown}
	if len(k.settle(&event)) > 0 {
		k.run.Report(event)
	}
	k.reportUnkept()
}

// reportKept settles the steps of any other command. What else it has lost is named before or after the
// paths. It reports whether there was any loss; if not, all steps are dropped.
func (k *Keeper) reportKept(before, after []string) bool {
	defer k.reportUnkept()
	k.recordStandIns()
	isLoss := func(s openStep) bool { return !s.isIncidental && s.Changed() }
	if len(before)+len(after) == 0 && !slices.ContainsFunc(k.steps, isLoss) {
		for _, step := range k.steps {
			_ = step.Drop() // left open, the next reader settles it
			k.journal.Refund(step.cost)
		}
		return false
	}
	event := note.Event{Kind: note.Kept, Asides: k.asides}
	names := before
	for _, path := range k.settle(&event) {
		names = append(names, k.run.Show(path))
	}
	k.reportNames(event, append(names, after...))
	return true
}

// reportNames tells of the first few things that were kept. event holds the amounts of all.
func (k *Keeper) reportNames(event note.Event, names []string) {
	const most = 3
	event.Others = max(len(names)-most, 0)
	for _, name := range names[:min(len(names), most)] {
		event.What = name
		k.run.Report(event)
		event = note.Event{Kind: note.Kept}
	}
}

// tally adds what a step holds to event.
func (k *Keeper) tally(event *note.Event, outcome quarantine.Outcome) {
	if !outcome.Held {
		return
	}
	event.Files += outcome.Files
	event.Bytes += outcome.Bytes
	event.More = event.More || outcome.More
	addAside := func(text string) {
		if !slices.Contains(event.Asides, text) {
			event.Asides = append(event.Asides, text)
		}
	}
	if outcome.Copied {
		addAside("copied across mounts")
	}
	if outcome.Beside != "" {
		addAside("stored in " + k.run.Show(outcome.Beside))
	}
}
