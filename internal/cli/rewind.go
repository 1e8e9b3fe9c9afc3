package cli

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/layers"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// rewindCall is one use of --rewind.
type rewindCall struct {
	*timelineCall
	request             timeline.Request
	dryRun, inJSON, yes bool
	// words are the arguments that ask for the same again.
	words string
	// wasPicked says that the user has chosen the point from a list, and has yet to see what goes.
	wasPicked bool
}

func rewindVerb(c *call, flags *pflag.FlagSet) func([]string) error {
	r := &rewindCall{}
	flags.BoolVar(&r.request.Force, "force", false, aboutForce)
	flags.BoolVar(&r.request.SkipConflicts, "skip-conflicts", false, aboutSkip)
	flags.BoolVar(&r.dryRun, "dry-run", false, aboutDryRun)
	flags.BoolVar(&r.inJSON, "json", false, aboutJSON)
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask before taking back others' work")
	session := flags.String("session", "", "take back only the work of the session with this `ID`")
	return func(args []string) (err error) {
		isInView, _, _ := layers.All().Ghost.Views(c.Store) // in a view that cannot be told, the store is read-only
		switch {
		case len(args) == 0 && (!canAsk() || !term.IsTerminal(1) || r.inJSON):
			return c.usage("--rewind takes a point: prompt, a checkpoint's name, an id from --log, or a time")
		case flags.Changed("session") && *session == "":
			return c.usage("--session takes the start of a session's id")
		case !c.Checkpoint.Enabled:
			return fail("checkpoints are switched off: checkpoint.enabled is false in "+c.wholePath(c.ConfigFile),
				"Receipts can still be undone: "+c.program+" --undo --since WHEN")
		case isInView:
			return fail("--rewind does not run inside ghost mode's view, where the real files are safe")
		}
		if len(args) > 1 {
			if r.request.Paths, err = c.locateAll(args[1:]); err != nil {
				return err
			}
		}
		return c.withTimeline(timeline.Rewinding, *session, func(c *timelineCall) error {
			r.timelineCall = c
			return r.run(args)
		})
	}
}

func (r *rewindCall) run(args []string) error {
	if r.t.IsReadOnly() {
		return fail("nothing was touched: "+timeline.ErrReadOnly.Error(), "Ask the user to run it in a terminal of their own.")
	}
	plan, err := r.plan(args)
	if err != nil {
		return err
	}
	needsConsent := r.wasPicked || (plan.TakesOthersWork(r.t.Viewer) && !r.yes)
	if r.dryRun || needsConsent {
		if err := r.t.Rehearse(plan); err != nil {
			return fail("nothing was touched: " + oneLine(err.Error()))
		}
	}
	isStopped := len(plan.Conflicts) > 0 && !plan.SkipConflicts
	switch {
	case r.dryRun && !isStopped:
		return r.report(plan, timeline.Result{}, nil)
	case isStopped && (r.dryRun || needsConsent):
		return r.report(plan, timeline.Result{}, quarantine.ErrConflict)
	case needsConsent && !plan.IsEmpty():
		if plan, err = r.getConsent(plan); err != nil {
			return err
		}
	}
	r.progress.set("rewinding")
	result, err := r.t.Apply(plan, "--rewind "+r.words)
	return r.report(plan, result, err)
}

// plan reads what the arguments ask for. Without any, the user picks a prompt.
func (r *rewindCall) plan(args []string) (plan *timeline.Plan, err error) {
	word := first(args)
	r.request.Session, r.words = r.session, note.Word(word)
	if len(args) == 0 {
		r.request.Point, err = r.pickPrompt()
	} else {
		r.request.Point, plan, err = r.point(word)
	}
	if err != nil {
		return nil, err
	}
	switch p := r.request.Point.Prompt; {
	case len(args) == 0:
		r.request.Session, r.words, r.wasPicked = p.Session, p.ID(), true
	case strings.EqualFold(word, "prompt"):
		r.request.Prompt, r.request.Session = p.ID(), ""
		if plan == nil || r.session != "" {
			r.words += " --session " + note.Word(p.Session)
		}
	}
	if r.request.Session != "" {
		r.words += " --session " + note.Word(r.request.Session)
	}
	for _, path := range r.request.Paths {
		r.words += " " + r.path(path)
		if r.request.IsExact() && r.t.Root != "" && !r.here().holds(path) {
			return nil, fail(r.path(path) + " is not in this project, " + r.wholePath(r.t.Root))
		}
	}
	if plan != nil && !r.request.Force && len(r.request.Paths) == 0 {
		plan.SkipConflicts = r.request.SkipConflicts
		return plan, nil
	}
	plan, err = r.t.Plan(r.request)
	return plan, r.explainPoint(cmp.Or(word, r.request.Point.Word), err)
}

// pickPrompt offers the newest prompts that can be taken back.
func (r *rewindCall) pickPrompt() (timeline.Point, error) {
	const most = 10
	var points []timeline.Point
	rows := [][]cell{heading("#", "WHEN", "AGENT", "CHANGED", "PROMPT")}
	for plan, err := range r.t.Candidates(r.session) {
		if err != nil && len(points) == 0 {
			return timeline.Point{}, r.explainPoint("prompt", err)
		}
		if err != nil || len(points) == most { // the older ones have expired too
			break
		}
		p := plan.Point.Prompt
		points = append(points, plan.Point)
		who := p.Agent + " " + tail(p.Session, 5)
		rows = append(rows, []cell{{strconv.Itoa(len(points)), bold}, {text: shortClock(p.Began)}, {text: who}, {text: fileCount(plan)}, {text: promptText(*p)}})
	}
	if len(points) == 0 {
		return timeline.Point{}, r.explainPoint("prompt", timeline.ErrNoPrompt)
	}
	r.sayTable(rows)
	answer, err := r.askAway("Go back to before which? (a number; nothing cancels)")
	if point, isPicked := picked(answer, points); err == nil && isPicked {
		return point, nil
	}
	return timeline.Point{}, errors.Join(err, fail("nothing was touched"))
}

// getConsent shows a plan, and returns the same one anew if the user agrees.
func (r *rewindCall) getConsent(shown *timeline.Plan) (*timeline.Plan, error) {
	others := r.othersWork(shown)
	if !canAsk() || r.inJSON {
		if r.inJSON {
			sayJSON(r.call, rewindAsJSON(shown, timeline.Result{}, false))
		}
		return nil, fail("nothing was touched: this would also take back others' work", append(others, "To go ahead, add --yes.")...)
	}
	r.describePlan(shown, previewing)
	for _, line := range others {
		r.sayPainted(paint(yellow, line))
	}
	answer, err := r.askAway("Rewind? [y/N]")
	if err != nil || !isYes(answer) {
		return nil, errors.Join(err, fail("nothing was touched"))
	}
	plan, err := r.t.Plan(r.request)
	if err == nil {
		err = r.t.Rehearse(plan)
	}
	if err == nil && plan.Fingerprint() != shown.Fingerprint() {
		return nil, fail("nothing was touched: the project has changed since that was shown", "Run the same again.")
	}
	return plan, r.explainPoint(r.request.Point.Word, err)
}

// othersWork lists whose work an exact rewind takes back.
func (r *rewindCall) othersWork(plan *timeline.Plan) (lines []string) {
	if !plan.TakesOthersWork(r.t.Viewer) {
		return nil
	}
	for _, what := range plan.Outside {
		if strings.HasPrefix(what, "/") {
			what = r.path(what)
		}
		lines = append(lines, "  changed from outside: "+what)
	}
	lines = firstFew(lines)
	for _, origin := range plan.Sessions {
		lines = append(lines, "  the work of "+strings.Replace(sessionName(origin), "in no session", "commands in no session", 1))
	}
	return lines
}
