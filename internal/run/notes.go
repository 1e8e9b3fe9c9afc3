package run

import (
	"slices"
	"strings"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/session"
	"safeswap/internal/git"
	"safeswap/internal/space/retention"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// End seals the receipt and returns the notes that this process has to print.
// For a twin there are none while its run goes on.
func (r *Run) End() []string {
	markers := r.markers
	if !r.joined {
		r.Stop()
		markers = append(r.written(), markers...)
	}
	var events []note.Event
	var stores, passed []string
	clean, quiet := map[string]string{}, fsx.PathSet{}
	for _, problem := range r.Problems {
		events = append(events, note.Say(problem))
	}
	for _, marker := range markers {
		switch marker.Kind {
		case "event":
			events = append(events, note.FromRecord(marker))
		case "store":
			stores = append(stores, marker.Get("dir"))
		case "passed":
			passed = append(passed, marker.All("path")...)
		case "quiet":
			for _, path := range marker.All("path") {
				quiet[path] = true
			}
		case "clean":
			clean[marker.Get("path")] = marker.Get("common")
		}
	}
	var receipt quarantine.Sealed
	outcome := r.checkpoints.End(checkpoint.Ending{Passed: passed, CleanTrees: clean, Seal: func() bool {
		receipt = r.seal(stores)
		return receipt.Undoable()
	}})
	twins := receipt.Receipt
	if len(outcome.Stores) > 0 {
		receipt.Receipt = r.seal(append(stores, outcome.Stores...)).Receipt
	}
	entrusted := slices.DeleteFunc(receipt.Entrusted, func(step quarantine.Entrusted) bool { return quiet[step.Path] })
	events = slices.Concat(events, r.entrustedEvents(entrusted, outcome), outcome.Events, r.stillMissed(markers, outcome))
	r.recordRefusals(events)
	if receipt.Undoable() && !r.joined && len(quiet) == 0 && !slices.ContainsFunc(events, isKept) { // a twin was killed before it could report
		events = append(events, note.Event{Kind: note.Kept, What: note.Amount(receipt.Files, receipt.Bytes, receipt.More)})
	}
	notes := r.compose(events)
	if warning := r.account(twins, events); warning != "" { // what checkpoints add has a budget of its own
		notes = append(notes, warning)
	}
	return notes
}

func isKept(e note.Event) bool { return e.Kind == note.Moved || e.Kind == note.Kept }

// account adds a receipt to the stores' size, and returns a warning about that if one is due.
func (r *Run) account(receipt quarantine.Receipt, events []note.Event) (warning string) {
	switch {
	case receipt.Undoable() && r.Tool == looseTool:
		retention.AddedUnattended(r.Config, r.Store, receipt)
	case receipt.Undoable():
		removal := slices.ContainsFunc(events, func(e note.Event) bool { return e.Kind == note.Moved })
		warning = retention.Added(r.Config, r.Store, receipt, removal, Program())
	}
	if warning == "" && !r.joined && !r.watched {
		return retention.Owed(r.Config, r.Store, Program)
	}
	return warning
}

// recordRefusals lets the timeline show the first few. A loop may have thousands.
func (r *Run) recordRefusals(events []note.Event) {
	const most, longest = 5, 1000
	refusals := slices.DeleteFunc(slices.Clone(events), func(e note.Event) bool { return e.Kind != note.Refused })
	for _, e := range refusals[:min(len(refusals), most)] {
		// The note is what matters, and it is given either way.
		_ = checkpoint.RecordRefusal(r.Settings, session.Refusal{
			ID: r.ID, Began: r.Began, Dir: r.Dir, Origin: r.Origin, Command: note.Shorten(secret.Mask(r.Command), longest),
			What: secret.Mask(e.What), Why: e.Why,
		})
	}
}

// seal leaves the receipt to the shim while that goes on.
func (r *Run) seal(stores []string) (receipt quarantine.Sealed) {
	if len(stores) > 0 && !r.Going() {
		receipt, _ = quarantine.Seal(r.Store, r.ID, stores, &git.Curator{}) // unsealed, it can still be undone
	}
	return receipt
}

// entrustedEvents tells of the steps that were left to the seal.
func (r *Run) entrustedEvents(steps []quarantine.Entrusted, outcome checkpoint.Outcome) (events []note.Event) {
	for _, step := range steps {
		event := note.Event{Kind: note.Kept, What: r.Show(step.Path)}
		switch {
		case step.Spoiled != nil && outcome.Accounts(step.Path):
			continue
		case step.Spoiled != nil:
			event.Kind, event.Why = note.Unswapped, step.Spoiled.Error()
		case step.Beside != "":
			event.Asides = []string{"stored in " + r.Show(step.Beside)}
		}
		events = append(events, event)
	}
	return events
}

// Show shortens path for the reader of a note, who stands where the run began.
func (r *Run) Show(path string) string {
	if r.Dir != "/" && fsx.Below(path, r.Dir) {
		path = path[len(r.Dir)+1:]
	}
	return note.Shorten(note.Word(path), 120)
}

// compose leaves out the notes that the config has switched off.
func (r *Run) compose(events []note.Event) []string {
	shown := slices.DeleteFunc(slices.Clone(events), func(e note.Event) bool {
		if isKept(e) {
			return !r.NoteSwapped
		}
		return e.Kind == note.Unswapped && !r.NoteUnswapped
	})
	if len(shown) == 0 {
		return nil
	}
	return note.Compose(shown, Program()+" --undo "+r.ID)
}

// Program returns what the user has to type to reach this binary's verbs.
func Program() string {
	if self := route.Self(); !route.HasCommand() && strings.HasSuffix(self, "/"+route.ProgramName) {
		return note.Word(self)
	}
	return route.ProgramName
}
