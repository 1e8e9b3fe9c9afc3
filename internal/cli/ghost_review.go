package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"safeswap/internal/ghost"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/web"
)

func (g *ghostCall) status(review ghost.Review) {
	if g.inJSON {
		for _, change := range review.Changes {
			sayJSON(g.call, change)
		}
		return
	}
	g.say("Ghost mode is on in " + g.wholePath(g.view.Project) + ", with " + note.Count(int64(review.Pending()), "pending change") + ".")
	if err := g.view.Try(); err != nil {
		g.sayFolded("", "Commands are refused, because the view cannot be entered: "+note.Cause(err), 0)
	} else if g.view.Copy {
		g.sayEnforcement()
	}
	for _, change := range review.Changes {
		g.sayChange(change)
	}
	g.sayAdvice(review)
}

func (g *ghostCall) sayChange(change ghost.Change) {
	name := note.Word(change.Path)
	if change.Kind == ghost.Attempt {
		name = note.Shorten(change.Path, 60)
	} else if change.From != "" {
		name = note.Word(change.From) + " -> " + name
	}
	if change.Conflict {
		change.Reason += "; CONFLICT: the real one has changed meanwhile"
	}
	risk := fmt.Sprintf("%-7s", change.Risk)
	kind := fmt.Sprintf("%-8s ", change.Kind)
	reason := "(" + change.Reason + ")"
	gap := "  "
	if len(risk+kind+name+gap+reason) > width() { // the reason goes below the name
		gap = "\n" + strings.Repeat(" ", len(risk+kind))
	}
	g.sayPainted(paint(riskColour(change.Risk), risk) + paint(plain, kind+name) + gap + paint(dim, reason))
}

func riskColour(risk ghost.Risk) colour {
	switch risk {
	case ghost.High:
		return red
	case ghost.Medium:
		return yellow
	}
	return green
}

func (g *ghostCall) sayAdvice(review ghost.Review) {
	g.progress.set("asking the advisor")
	for line := range strings.Lines(review.Advice(g.GhostAdvisor)) {
		g.say("advice: " + strings.TrimRight(line, "\r\n"))
	}
}

// chosen returns the changes at the user's paths. Each has to have one.
func (g *ghostCall) chosen(review ghost.Review, words []string) ([]ghost.Change, error) {
	var subs []string
	for _, word := range words {
		// Links are not followed inside the project: in the real tree a directory on the way may be a link, or missing.
		path := filepath.Clean(word)
		if !filepath.IsAbs(path) {
			path = filepath.Join(g.dir, word)
		} else if !fsx.Within(path, g.view.Project) {
			path = fsx.Real(path)
		}
		sub, err := filepath.Rel(g.view.Project, path)
		if err != nil || word == "" || len(review.Under(sub)) == 0 {
			return nil, fail("the view has no change at " + note.Word(word))
		}
		subs = append(subs, sub)
	}
	return review.Under(subs...), nil
}

func (g *ghostCall) diff(review ghost.Review, args []string) (err error) {
	if len(args) > 0 {
		if review.Changes, err = g.chosen(review, args); err != nil {
			return err
		}
	}
	if g.html {
		g.sayPainted(web.Static(review, review.Advice(g.GhostAdvisor)))
		return nil
	}
	for _, change := range review.Changes {
		g.sayChange(change)
		g.sayHunks(review.Diff(change))
	}
	g.sayAdvice(review)
	return nil
}

// appliedJSON is the line of --ghost apply --json.
type appliedJSON struct {
	ID      string   `json:"id"`
	Applied []string `json:"applied"`
}

func (g *ghostCall) apply(review ghost.Review, args []string) error {
	chosen, err := g.chosen(review, args)
	if err != nil {
		return err
	}
	g.progress.set("applying")
	id, err := review.Apply(chosen, g.force)
	if _, conflict := errors.AsType[ghost.ConflictError](err); conflict {
		return fail(err.Error(), "Compare: "+g.program+" --ghost diff",
			"Name only other paths, or add --force: the real files are then kept in the receipt.", "To merge: "+g.program+" --ghost ui")
	}
	if err != nil && id != "" {
		return fail("cannot apply "+err.Error(), "To reverse what was applied before that: "+g.program+" --undo "+id)
	}
	if err != nil {
		return err
	}
	line := appliedJSON{ID: id, Applied: []string{}}
	for _, change := range chosen {
		line.Applied = append(line.Applied, change.Path)
	}
	if g.inJSON {
		sayJSON(g.call, line)
	} else {
		g.sayDone(fmt.Sprintf("Applied %s; %d left in the view.", note.Count(int64(len(chosen)), "change"), review.Pending()-len(chosen)), id)
	}
	return nil
}

func (g *ghostCall) sayDone(what, id string) {
	g.say(what)
	if id != "" {
		g.say("To reverse this: " + g.program + " --undo " + id)
	}
}

// discard also works on a view that cannot be read, because it moves the view into a receipt whole.
func (g *ghostCall) discard() error {
	review, unreadable := g.look()
	id, err := review.Discard()
	if errors.Is(err, ghost.ErrChanged) { // it has waited for a job, which has written more
		review, unreadable = g.look()
		id, err = review.Discard()
	}
	switch {
	case err != nil && id != "":
		return fail("cannot finish the discard: "+err.Error(), "To bring back what was taken from the view: "+g.program+" --undo "+id)
	case err != nil:
		return err
	case id == "":
		g.say("There was nothing to discard. Ghost mode stays on.")
	case unreadable != nil:
		g.sayDone("Discarded the view, whose changes could not be read ("+note.Cause(unreadable)+"). Ghost mode stays on.", id)
	default:
		g.sayDone("Discarded "+note.Count(int64(review.Pending()), "change")+". Ghost mode stays on.", id)
	}
	return nil
}

func (g *ghostCall) serveReview() error {
	server, err := web.Review(g.Settings, g.view.Project)
	if err != nil {
		return err
	}
	return g.serve(server, "review", g.open)
}
