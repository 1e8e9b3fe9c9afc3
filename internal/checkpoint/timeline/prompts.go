package timeline

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/session"
	"safeswap/quarantine"
)

// The errors of a search for a session or a prompt.
var (
	ErrNoPrompt        = errors.New("no prompt here has changes left to take back")
	ErrUnknownSession  = errors.New("no session has an id that starts so")
	ErrSeveralSessions = errors.New("it is the start of several sessions' ids")
)

// FindSession returns the whole id of the session that the user means by its start or its end.
func (t *Timeline) FindSession(word string) (string, error) {
	found := map[string]bool{}
	isExact := func(id string) bool {
		if id != "" && (strings.HasPrefix(id, word) || strings.HasSuffix(id, word)) {
			found[id] = true
		}
		return id == word
	}
	for p := range t.journal.Prompts() {
		if isExact(p.Session) {
			return word, nil
		}
	}
	if len(found) == 0 { // an agent without hooks has no prompts
		log, err := t.Log(Query{IsAll: true})
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(log.Groups, func(g Group) bool { return isExact(g.Session) }) {
			return word, nil
		}
	}
	if len(found) > 1 {
		return "", ErrSeveralSessions
	}
	for id := range found {
		return id, nil
	}
	return "", ErrUnknownSession
}

// Candidates yields the plans that would take back each prompt which has changed something and is not rewound, newest first.
// They are those of one session wherever it has worked, or else those of this project.
func (t *Timeline) Candidates(sessionID string) iter.Seq2[*Plan, error] {
	return func(yield func(*Plan, error) bool) {
		for p := range t.journal.Prompts() {
			if sessionID != "" && p.Session != sessionID {
				continue
			}
			plan, err := t.planIfCandidate(p, sessionID != "")
			if (plan != nil || err != nil) && !yield(plan, err) {
				return
			}
		}
	}
}

func (t *Timeline) planIfCandidate(p session.Prompt, isAnywhere bool) (*Plan, error) {
	if !isAnywhere && !t.isHere(p.Dir) {
		if hasWorkedHere, err := t.hasWorkedHere(p); !hasWorkedHere {
			return nil, err
		}
	}
	if t.reversals.IsRewound(p.ID()) {
		return nil, nil
	}
	plan, err := t.Plan(Request{Point: Before(p), Prompt: p.ID()})
	if err != nil || plan.IsEmpty() {
		return nil, err
	}
	return plan, nil
}

// hasWorkedHere is for a prompt that began elsewhere.
func (t *Timeline) hasWorkedHere(p session.Prompt) (bool, error) {
	if t.Root == "" {
		return false, nil
	}
	here, err := t.reader.Project(t.Root, false)
	if err != nil {
		return false, err
	}
	for log, err := range here.Logs(p.Began.UnixNano()) {
		if errors.Is(err, checkpoint.ErrExpired) {
			break
		}
		if err != nil || t.hasWorkOf(log, func(a Actor) bool { return a.Prompt == p.ID() }) {
			return err == nil, err
		}
	}
	return false, nil
}

func (t *Timeline) hasWorkOf(log *checkpoint.Log, is func(Actor) bool) bool {
	checked := map[string]bool{"": true}
	return slices.ContainsFunc(log.Changes, func(c checkpoint.Change) bool {
		if checked[c.Owner] {
			return false
		}
		checked[c.Owner] = true
		return is(t.actorOf(log, c.Owner))
	})
}

// Newest returns the plan for what "prompt" means in a session, or in the project if sessionID is empty. In that case it also returns
// the newest such prompt of each other session that was at work at the same time.
func (t *Timeline) Newest(sessionID string) (plan *Plan, rivals []*Plan, err error) {
	for plan, err = range t.Candidates(sessionID) {
		break
	}
	if plan == nil || sessionID != "" {
		if plan == nil && err == nil {
			err = ErrNoPrompt
		}
		return plan, nil, err
	}
	beside, err := t.promptsBeside(*plan.Point.Prompt)
	seen := map[string]bool{plan.Point.Prompt.Session: true}
	for _, p := range beside {
		if err != nil || seen[p.Session] {
			continue
		}
		var rival *Plan
		if rival, err = t.planIfCandidate(p, false); rival != nil {
			rivals, seen[p.Session] = append(rivals, rival), true
		}
	}
	return plan, rivals, err
}

// promptsBeside returns the prompts on which an agent may still have been working when p began, newest first.
func (t *Timeline) promptsBeside(p session.Prompt) (prompts []session.Prompt, err error) {
	// An agent that the user interrupts does not say that it has stopped.
	const longestSilence = time.Hour
	ids := t.journal.EndedAfter(p.Began)
	unfinished, err := t.reader.Book().Unfinished(p.Began.Add(-longestSilence))
	for _, other := range unfinished {
		ids = append(ids, other.ID())
	}
	for _, r := range t.receiptsSince(p.Began) {
		ids = append(ids, r.Prompt)
	}
	if t.Root != "" {
		here, hereErr := t.reader.Project(t.Root, false)
		if hereErr != nil {
			return nil, hereErr
		}
		logs, _ := here.LogsAfter(p.Began.UnixNano()) // the plan has read those that it needs
		for _, log := range logs {
			for _, r := range log.Runs {
				ids = append(ids, r.Prompt)
			}
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id == p.ID() {
			continue
		}
		if other, isKnown := t.promptOf(quarantine.Origin{Prompt: id}); isKnown && other.Began.Before(p.Began) {
			prompts = append(prompts, other)
		}
	}
	slices.SortFunc(prompts, func(a, b session.Prompt) int { return b.Began.Compare(a.Began) })
	return prompts, err
}
