package web

import (
	"context"
	"errors"
	"maps"
	"time"

	"safeswap/internal/ghost"
	"safeswap/internal/text/note"
)

// testRun is a test that runs in the view, or has. It outlives the request, so that a reload does not lose it.
type testRun struct {
	command string
	log     ghost.Tail
	stop    context.CancelFunc

	// These are set when it ends. tested has the ids of the changes that the view then had.
	ended  time.Time
	result ghost.Result
	tested map[string]bool
	// wasDisturbed says that work has changed while it ran.
	wasDisturbed bool
}

func (t *testRun) isRunning() bool { return t != nil && t.ended.IsZero() }

// forget is for changes that have been applied. The view is still what was tested.
func (t *testRun) forget(ids []string) {
	for _, id := range ids {
		if t != nil {
			delete(t.tested, id)
		}
	}
}

func idsOf(review ghost.Review) map[string]bool {
	ids := map[string]bool{}
	for _, c := range review.Under() {
		ids[c.ID] = true
	}
	return ids
}

func whileNoTestRuns[Request, Answer any](r *reviewing, do func(Request) (Answer, error)) action {
	return locked(&r.site, func(request Request) (answer Answer, err error) {
		if r.test.isRunning() {
			return answer, errors.New("the test is still running; wait for it, or cancel it")
		}
		return do(request)
	})
}

type testAnswer struct {
	Command   string    `json:"command"`
	Log       []string  `json:"log,omitempty"`
	IsRunning bool      `json:"isRunning"`
	Ended     time.Time `json:"ended,omitzero"`
	HasPassed bool      `json:"hasPassed"`
	Summary   string    `json:"summary"`
	// IsStale says that the view has changed since it began.
	IsStale bool `json:"isStale"`
}

func (r *reviewing) testAnswer() *testAnswer {
	t := r.test
	if t == nil {
		return nil
	}
	return &testAnswer{
		Command: note.Readable(t.command), Log: readableAll(note.PlainLines(t.log.String())), IsRunning: t.isRunning(), Ended: t.ended,
		HasPassed: t.result.Passed, Summary: note.Readable(t.result.Summary), IsStale: t.wasDisturbed || (!t.isRunning() && !maps.Equal(t.tested, idsOf(r.latest))),
	}
}

func (r *reviewing) testNow(nothing) (*testAnswer, error) { return r.testAnswer(), nil }

func (r *reviewing) cancel(nothing) (nothing, error) {
	if r.test != nil {
		r.test.stop()
	}
	return nothing{}, nil
}

type verifyRequest struct {
	// Approved is the text of the test that a person has agreed to.
	Approved string `json:"approved"`
}

// verifyAnswer has a test that needs approval, or else none, and the test has begun.
type verifyAnswer struct {
	ToApprove *ghost.Test `json:"toApprove,omitempty"`
}

func (r *reviewing) verify(q verifyRequest) (a verifyAnswer, err error) {
	before, err := r.look()
	if err != nil {
		return a, err
	}
	v := before.View
	test, err := ghost.FindTest(r.settings, v, "")
	if err == nil && q.Approved == test.Text {
		err = test.Approve()
	}
	if err != nil || !test.Approved() {
		return verifyAnswer{ToApprove: &test}, err
	}
	ctx, stop := context.WithCancel(context.Background())
	t := &testRun{command: test.Text, stop: stop}
	r.test = t
	go func() {
		defer stop()
		result, err := test.Run(ctx, r.settings, v, &t.log)
		if err != nil {
			result = ghost.Result{Summary: "could not run: " + err.Error()}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		review, _ := r.look() // without it, the result counts as stale
		t.ended, t.result, t.tested = time.Now(), result, idsOf(review)
		t.wasDisturbed = err == nil && r.hasWorkChanged(before, review)
	}()
	return a, nil
}

// hasWorkChanged compares the reviews from before and after a test. A file that has come meanwhile
// passes for the test's own output from then on, and so does what git ignores.
func (r *reviewing) hasWorkChanged(before, after ghost.Review) bool {
	ids, paths := idsOf(before), map[string]bool{}
	for _, c := range before.Under() {
		paths[c.Path] = true
	}
	isOutput, hasChanged := after.Output(), false
	for _, c := range after.Under() {
		r.madeByTests[c.Path] = r.madeByTests[c.Path] || (c.Kind == ghost.Added && !paths[c.Path])
		hasChanged = hasChanged || (!ids[c.ID] && !isOutput[c.ID] && !r.madeByTests[c.Path])
		delete(paths, c.Path)
	}
	for _, c := range before.Under() { // those that have gone
		hasChanged = hasChanged || (paths[c.Path] && !r.isOutput[c.ID] && !r.madeByTests[c.Path])
	}
	return hasChanged
}
