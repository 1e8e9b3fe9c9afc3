package web

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"safeswap/internal/config"
	"safeswap/internal/ghost"
	"safeswap/internal/ghost/view"
	"safeswap/internal/text/note"
	"safeswap/internal/text/textdiff"
)

var errUnconfirmed = errors.New("that needs a confirmation")

// reviewing is the ghost review of one project.
type reviewing struct {
	site
	// latest is the newest review, and shown the one that the page has last got.
	latest, shown ghost.Review
	// prepared is what was read when the server started, until the page has asked once.
	prepared   changesAnswer
	preparedAt time.Time
	// isOutput has an answer for each id that has been asked about.
	isOutput    map[string]bool
	test        *testRun        // the last one, if any
	madeByTests map[string]bool // by path
}

// Review returns the server of a project's ghost review. It begins to read the view at once, while a browser starts.
func Review(settings config.Settings, project string) (*Server, error) {
	r := &reviewing{site: site{settings: settings, root: project}, latest: ghost.Blank(settings), madeByTests: map[string]bool{}}
	s := &r.site
	s.mu.Lock()
	go func() {
		defer s.mu.Unlock()
		if a, err := r.changes(changesRequest{}); err == nil { // otherwise the page gets the error when it asks
			r.prepared, r.preparedAt = a, time.Now()
		}
	}()
	return listen("ghost.html", map[string]action{
		"/changes": locked(s, r.changes), "/diff": locked(s, r.diff), "/advice": actionOf(r.advice),
		"/apply": whileNoTestRuns(r, r.apply), "/discard": whileNoTestRuns(r, r.discard), "/resolve": whileNoTestRuns(r, r.resolve),
		"/verify": whileNoTestRuns(r, r.verify), "/test": locked(s, r.testNow), "/cancel": locked(s, r.cancel),
		"/undo/preview": whileNoTestRuns(r, s.previewUndo), "/undo": whileNoTestRuns(r, s.undo),
	})
}

func (r *reviewing) look() (ghost.Review, error) {
	v, err := view.Find(r.settings.Store, r.root, "")
	if v == nil {
		return ghost.Review{}, cmp.Or(err, errors.New("ghost mode is off"))
	}
	review, err := r.latest.Again(v)
	if err == nil {
		r.latest = review
	}
	return review, err
}

// changeRow is a ghost.Change that is fit to be shown.
type changeRow struct {
	ID       string     `json:"id"`
	Path     string     `json:"path"`
	From     string     `json:"from,omitempty"`
	Kind     ghost.Kind `json:"kind"`
	Risk     ghost.Risk `json:"risk"`
	Reason   string     `json:"reason"`
	Added    int        `json:"added,omitempty"`
	Removed  int        `json:"removed,omitempty"`
	IsOutput bool       `json:"isOutput,omitempty"`
	// Conflict says what makes it one.
	Conflict string             `json:"conflict,omitempty"`
	Ways     []ghost.Way        `json:"ways,omitempty"`
	Paths    []ghost.CommitPath `json:"paths,omitempty"`
}

func rowOf(c ghost.Change) changeRow {
	row := changeRow{ID: c.ID, Path: note.Readable(c.Path), From: note.Readable(c.From), Kind: c.Kind, Risk: c.Risk, Reason: note.Readable(c.Reason), Ways: c.Ways()}
	if row.Added, row.Removed = c.Lines(); c.Conflict {
		row.Conflict = c.WhatHappenedToMine()
	}
	for _, p := range c.Paths {
		p.Path = note.Readable(p.Path)
		row.Paths = append(row.Paths, p)
	}
	return row
}

type changesAnswer struct {
	Project    string      `json:"project"`
	Changes    []changeRow `json:"changes,omitempty"`
	HasAdvisor bool        `json:"hasAdvisor"`
	Test       *testAnswer `json:"test,omitempty"`
	Done       []outcome   `json:"done,omitempty"`
}

type changesRequest struct {
	// IsFirst says that the page has just been opened, so that what was read a moment ago will do.
	IsFirst bool `json:"isFirst"`
}

func (r *reviewing) changes(q changesRequest) (a changesAnswer, err error) {
	isFresh := time.Since(r.preparedAt) < time.Second
	if r.preparedAt = (time.Time{}); q.IsFirst && isFresh {
		return r.prepared, nil
	}
	review, err := r.look()
	if err != nil {
		return a, err
	}
	r.shown = review
	if slices.ContainsFunc(review.Changes, func(c ghost.Change) bool { _, isKnown := r.isOutput[c.ID]; return !isKnown }) {
		r.isOutput = review.Output()
	}
	a = changesAnswer{Project: r.wholeNameOf(r.root), HasAdvisor: r.settings.GhostAdvisor != "", Test: r.testAnswer(), Done: slices.Clone(r.done)}
	for _, c := range review.Changes {
		row := rowOf(c)
		row.IsOutput = r.isOutput[c.ID]
		a.Changes = append(a.Changes, row)
	}
	return a, nil
}

type changeDiffRequest struct {
	ID string `json:"id"`
	// Side is the way whose outcome is asked for, if the change is a conflict.
	Side ghost.Way `json:"side"`
	From int       `json:"from"`
}

func (r *reviewing) diff(q changeDiffRequest) (diffPage, error) {
	at := slices.IndexFunc(r.shown.Changes, func(c ghost.Change) bool { return c.ID == q.ID })
	if at < 0 || !r.shown.IsStillAsReviewed(r.shown.Changes[at]) {
		return diffPage{}, errors.New("this has changed since the page was loaded. Press Refresh")
	}
	c := r.shown.Changes[at]
	if c.Kind == ghost.Commits || c.Kind == ghost.Attempt {
		return pageOf(c.Log(), q.From), nil
	}
	if !c.Conflict {
		old, now := r.shown.Versions(c)
		return pageOf(textdiff.Lines(old, now), q.From).withImages(c.Path, old, now), nil
	}
	sides, remark := r.shown.Sides(c), ""
	old, now := sides.Mine, sides.Agents
	switch {
	case q.Side == ghost.Merge && sides.Merged != nil:
		now = *sides.Merged
	case sides.Base == nil:
		old, now, remark = textdiff.Version{}, sides.Agents, "No checkpoint has what both began with, so this is the whole file."
	default:
		old = *sides.Base
	}
	if q.Side == ghost.KeepMine {
		now = sides.Mine
	}
	page := pageOf(textdiff.Lines(old.UnlessDir(), now.UnlessDir()), q.From).withImages(c.Path, old, now)
	if page.Remark = remark; !now.Exists {
		page.Remark = "Here the file is deleted."
	}
	return page, nil
}

// advice does not hold up the other actions, since an advisor may take minutes.
func (r *reviewing) advice(nothing) ([]string, error) {
	r.mu.Lock()
	review := r.shown
	r.mu.Unlock()
	return readableAll(note.PlainLines(review.Advice(r.settings.GhostAdvisor))), nil
}

// choice is the changes that a person has chosen.
type choice struct {
	IDs []string `json:"ids"`
	// IsConfirmed says that they have agreed to high risks, or to discarding.
	IsConfirmed bool      `json:"isConfirmed"`
	Way         ghost.Way `json:"way"`
}

// choose reviews the view anew, and returns the chosen changes. Each has to be exactly as the page has shown it.
func (r *reviewing) choose(q choice) (review ghost.Review, chosen []ghost.Change, err error) {
	if review, err = r.look(); err != nil {
		return review, nil, err
	}
	slices.Sort(q.IDs)
	chosen = slices.DeleteFunc(review.Under(), func(c ghost.Change) bool { _, isChosen := slices.BinarySearch(q.IDs, c.ID); return !isChosen })
	if len(chosen) != len(q.IDs) {
		return review, nil, errStale
	}
	return review, chosen, nil
}

func (r *reviewing) apply(q choice) (outcome, error) {
	review, chosen, err := r.choose(q)
	switch {
	case err != nil:
		return outcome{}, err
	case len(chosen) == 0:
		return outcome{}, errors.New("nothing is selected")
	case !q.IsConfirmed && slices.ContainsFunc(chosen, func(c ghost.Change) bool { return c.Risk == ghost.High }):
		return outcome{}, errUnconfirmed
	}
	id, err := review.Apply(chosen, false)
	if err == nil {
		r.test.forget(q.IDs)
	}
	return r.conclude(outcome{Message: "Applied " + note.Count(int64(len(chosen)), "change") + ".", Receipt: id}, err)
}

func (r *reviewing) discard(q choice) (outcome, error) {
	review, chosen, err := r.choose(q)
	switch {
	case err != nil:
		return outcome{}, err
	case len(chosen) != review.Pending(): // it would take changes that nobody has seen
		return outcome{}, errStale
	case !q.IsConfirmed:
		return outcome{}, errUnconfirmed
	}
	id, err := review.Discard()
	if id == "" && err == nil {
		return r.conclude(outcome{Message: "There was no change to discard."}, nil)
	}
	return r.conclude(outcome{Message: "Discarded " + note.Count(int64(len(chosen)), "change") + ".", Receipt: id}, err)
}

func (r *reviewing) resolve(q choice) (outcome, error) {
	review, chosen, err := r.choose(q)
	if err != nil {
		return outcome{}, err
	}
	if len(chosen) != 1 {
		return outcome{}, errors.New("conflicts are settled one at a time")
	}
	name := note.Readable(chosen[0].Path)
	messages := map[ghost.Way]string{
		ghost.Merge:      "Merged " + name + " in the view. Tick it to apply it.",
		ghost.KeepMine:   "Kept your " + name + ". The view has it now too.",
		ghost.TakeAgents: "Took the agent's " + name + ". Tick it to apply it over yours.",
	}
	id, err := review.Resolve(chosen[0], q.Way)
	return r.conclude(outcome{Message: messages[q.Way], Receipt: id}, err)
}
