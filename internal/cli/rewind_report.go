package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// rewindJSON is the line of --rewind --json.
type rewindJSON struct {
	ID        string         `json:"id"`
	Done      bool           `json:"done"`
	Point     string         `json:"point"`
	Time      time.Time      `json:"time"`
	Restored  []string       `json:"restored"`
	Displaced []string       `json:"displaced"`
	Git       []string       `json:"git"`
	Conflicts []conflictJSON `json:"conflicts"`
	Lacking   []conflictJSON `json:"lacking"`

	ByTiming      []string     `json:"by_timing,omitempty"`
	Altered       []string     `json:"altered,omitempty"`
	Outside       []string     `json:"outside,omitempty"`
	Sessions      []string     `json:"sessions,omitempty"`
	MovedIn       []string     `json:"moved_in,omitempty"`
	LeftLive      []string     `json:"left_live,omitempty"`
	LeftOutside   []string     `json:"left_outside,omitempty"`
	LeftGit       []string     `json:"left_git,omitempty"`
	LeftDeleted   []string     `json:"left_deleted,omitempty"`
	LeftIn        []string     `json:"left_in_receipts,omitempty"`
	PartlyCovered []string     `json:"partly_covered,omitempty"`
	NotKept       []unkeptJSON `json:"not_kept,omitempty"`
}

func rewindAsJSON(plan *timeline.Plan, result timeline.Result, isDone bool) rewindJSON {
	left := plan.Left
	line := rewindJSON{
		ID: result.Receipt, Done: isDone, Point: plan.Point.Word, Time: plan.Point.Time,
		Restored: pathsOf(plan.Files, timeline.Changed, timeline.Deleted), Displaced: pathsOf(plan.Files, timeline.Added), Git: orEmpty(plan.Git),
		Conflicts: []conflictJSON{}, Lacking: []conflictJSON{}, Altered: result.Altered, Outside: plan.Outside, MovedIn: left.MovedIn,
		LeftLive: left.Live, LeftOutside: left.Outside, LeftGit: slices.Concat(left.Git, left.OutsideGit), LeftDeleted: left.Deleted,
		LeftIn: slices.Concat(left.Pushes, left.Elsewhere), NotKept: unkeptAsJSON(left.Unkept),
	}
	line.ByTiming, line.PartlyCovered = byTiming(plan), left.Partial
	for _, origin := range plan.Sessions {
		line.Sessions = append(line.Sessions, origin.Session)
	}
	for _, conflict := range plan.Conflicts {
		line.Conflicts = append(line.Conflicts, conflictJSON{conflict.Path, conflict.Fact, conflict.Reason})
	}
	for _, lack := range left.Lacking {
		line.Lacking = append(line.Lacking, conflictJSON{Path: lack.Path, Reason: lack.Why})
	}
	return line
}

// byTiming returns the paths and the parts of git's state that only the time of their change ties to the work.
func byTiming(plan *timeline.Plan) []string {
	all := slices.Concat(pathsOf(plan.Files, timeline.Added, timeline.Changed, timeline.Deleted), plan.Git)
	return slices.DeleteFunc(all, func(what string) bool { return !plan.ByTiming[what] })
}

// tense says whether a plan is told as done.
type tense int

const (
	done       tense = iota
	previewing       // before a question, so it has to fit a screen
	rehearsing       // for --dry-run, in full
)

// report tells of the outcome of a rewind, and turns it into what the user can do next.
func (r *rewindCall) report(plan *timeline.Plan, result timeline.Result, err error) error {
	switch {
	case r.inJSON:
		sayJSON(r.call, rewindAsJSON(plan, result, err == nil && !r.dryRun))
	case err == nil && r.dryRun:
		r.describePlan(plan, rehearsing)
		for _, line := range r.othersWork(plan) {
			r.say(line)
		}
	case err == nil:
		r.describePlan(plan, done)
		for _, warning := range timeline.Warnings(result.Altered, result.InUse, r.path) {
			r.sayFolded("warning: ", warning, 2)
		}
	}
	if result.Receipt != "" && !r.inJSON {
		r.say("To reverse this: " + r.program + " --undo " + result.Receipt)
	}
	return r.explain(plan, result, err)
}

func (r *rewindCall) explain(plan *timeline.Plan, result timeline.Result, err error) error {
	var conflicts, lacking []string
	for _, conflict := range plan.Conflicts {
		conflicts = append(conflicts, "  "+cmp.Or(conflict.Fact, r.path(conflict.Path))+": "+conflict.Reason)
	}
	for _, lack := range plan.Left.Lacking {
		lacking = append(lacking, "  "+r.path(lack.Path)+": "+lack.Why)
	}
	count := note.Count(int64(len(conflicts)), "conflict")
	conflicts = firstFew(conflicts)
	switch {
	case errors.Is(err, quarantine.ErrConflict) && result.Receipt == "":
		ways := []string{"Run it again with one of these:", "  --skip-conflicts  takes back the rest"}
		if !slices.ContainsFunc(plan.Conflicts, func(c quarantine.Conflict) bool { return !c.Forceable }) {
			ways = append(ways, "  --force           takes back all, and sets aside what is there now")
		}
		return fail("nothing was touched: the rewind has "+count, append(conflicts, ways...)...)
	case err != nil:
		return fail("the rewind was not finished: "+oneLine(err.Error()), append(conflicts, "Nothing is lost. Undo what it did (see --list), then rewind again.")...)
	case len(lacking) > 0:
		verb := "was"
		if r.dryRun {
			verb = "would be"
		}
		return fail("not everything "+verb+" brought back:", append(firstFew(lacking), conflicts...)...)
	case len(conflicts) > 0:
		hint := "For an old version: " + r.program + " --cat PATH --at " + note.Word(plan.Point.Word)
		return &failure{statusOK, "skipped " + count + ":", slices.Concat(conflicts, []string{hint}, r.passedOver(plan, result))}
	}
	return nil
}

// passedOver warns that a prompt of which all was skipped counts as rewound, so that --force would now take back the one before it.
func (r *rewindCall) passedOver(plan *timeline.Plan, result timeline.Result) []string {
	if plan.Prompt == "" || result.Receipt != "" || len(plan.Paths) > 0 || r.dryRun {
		return nil
	}
	return []string{
		"From now on, \"prompt\" means the one before this. To take this one back after all:",
		"  " + r.program + " --rewind " + plan.Prompt + " --session " + note.Word(plan.Point.Prompt.Session) + " --force",
	}
}

// destination says where a rewind goes.
func (r *rewindCall) destination(plan *timeline.Plan) string {
	p := plan.Point.Prompt
	if p == nil {
		return "to " + clock(plan.Point.Time) + "."
	}
	return fmt.Sprintf("to before %s's prompt of %s: %s", oneLine(p.Agent), clock(p.Began), promptText(*p))
}

func (r *rewindCall) describePlan(plan *timeline.Plan, when tense) {
	lead, restored, setAside, most := "Went back ", "restored ", "set aside ", 10
	if when != done {
		lead, restored, setAside, most = "Would go back ", "would restore ", "would set aside ", 15
	}
	if when == rehearsing {
		most = len(plan.Files)
	}
	if len(plan.Files) == 0 && len(plan.Git) == 0 {
		r.say("Nothing to take back since " + clock(plan.Point.Time) + ".")
	} else {
		r.sayPainted(paint(bold, head(lead+r.destination(plan), width())))
	}
	section := func(verb string, names []string) {
		for _, name := range names {
			if strings.HasPrefix(name, "and ") { // a name with a space is in quotes
				r.say("  " + name)
			} else {
				r.say(verb + name)
			}
		}
	}
	git := func(verb string, isNew, isByTiming bool) {
		labels := slices.DeleteFunc(slices.Clone(plan.Git), func(label string) bool { return plan.NewInGit[label] != isNew || plan.ByTiming[label] != isByTiming })
		if len(labels) > 0 {
			r.sayFolded(verb, strings.Join(labels, ", "), len(verb))
		}
	}
	files := func(isByTiming bool) {
		chosen := slices.DeleteFunc(slices.Clone(plan.Files), func(f timeline.File) bool { return plan.ByTiming[f.Path] != isByTiming })
		section(restored, r.namesOf(filesThatWere(chosen, timeline.Changed, timeline.Deleted), most))
		section(setAside, r.namesOf(filesThatWere(chosen, timeline.Added), most))
		git(restored, false, isByTiming)
		git(setAside, true, isByTiming)
	}
	files(false)
	if len(byTiming(plan)) > 0 {
		r.say("No command names these, but they changed while one ran:")
		files(true)
	}
	r.describeLeftovers(plan, when)
}

func (r *rewindCall) describeLeftovers(plan *timeline.Plan, when tense) {
	left := plan.Left
	for _, sentence := range left.Sentences(r.path) {
		r.sayFolded("", sentence, 2)
	}
	if len(left.Outside)+len(left.OutsideGit) > 0 && plan.Prompt != "" && when != previewing {
		r.say("  To take that back too: " + r.program + " --rewind " + plan.Prompt)
	}
	for _, id := range left.Pushes {
		r.say("A remote is left alone. To undo that push: " + r.program + " --undo " + id)
	}
	var lines []string
	for _, unkept := range left.Unkept {
		lines = append(lines, head("NOT swapped in that time: "+oneLine(secret.Mask(unkept.What)), width()))
	}
	for _, lack := range left.Lacking {
		if when == previewing {
			lines = append(lines, "cannot restore "+r.path(lack.Path)+": "+lack.Why)
		}
	}
	for _, line := range firstFew(slices.Compact(lines)) {
		r.say(line)
	}
}
