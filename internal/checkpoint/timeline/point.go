package timeline

import (
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/session"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/config"
	"safeswap/internal/sys/fsx"
)

// Point is a moment in the timeline.
type Point struct {
	Time time.Time
	// Word is what the user can type for it, now and later.
	Word string
	// Prompt is set if the point is just before one.
	Prompt *session.Prompt

	// after is the id of the last log before it.
	after int64
	// isBetween says that no checkpoint was taken at it, so that the next may have changes from before it.
	isBetween bool
	// isEntry says that it is just before something that the timeline has, so that it needs no earlier checkpoint.
	isEntry bool
	named   *tree.Node
}

// The errors of a point.
var (
	ErrUnknownPoint = errors.New("no name, id or time is spelled so")
	ErrFuture       = errors.New("it is in the future")
	ErrSeveralIDs   = errors.New("it is the start of several ids")
)

// TooEarlyError says that a point lies before all that the project's checkpoints know.
type TooEarlyError struct{ Earliest time.Time }

func (e TooEarlyError) Error() string {
	return "this project's checkpoints only go back to " + e.Earliest.Format(time.DateTime)
}

// Before returns the point just before a prompt.
func Before(p session.Prompt) Point {
	return Point{Time: p.Began, Word: p.ID(), Prompt: &p, after: p.Began.UnixNano(), isBetween: true}
}

func pointAt(when time.Time, word string) Point {
	return Point{Time: when, Word: word, after: when.UnixNano(), isBetween: true}
}

// idLength is that of a whole id.
const idLength = 8

// idOfOutside returns the id of the entry for a log's changes from outside.
func idOfOutside(log *checkpoint.Log) string {
	sum := sha256.Sum256(fmt.Append(nil, log.ID))
	return base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").EncodeToString(sum[:])[:idLength]
}

// timeOfOutside returns when the last of a log's changes from outside was made, if their files tell, and else when they were found.
func timeOfOutside(log *checkpoint.Log) time.Time {
	var last int64
	for _, c := range log.Changes {
		if c.Owner == "" && c.Now != nil {
			last = max(last, c.Now.Changed)
		}
	}
	if last == 0 || last < log.Previous-int64(fsx.ClockLag) || last > log.ID {
		return log.Time()
	}
	return time.Unix(0, max(last, log.Previous))
}

// Resolve returns the point that a checkpoint's name, an id or a time stands for.
func (t *Timeline) Resolve(word string) (Point, error) {
	here, err := t.reader.Project(t.Root, false)
	if err != nil {
		return Point{}, err
	}
	if t.Root == "" {
		here = nil
	} else if top, taken, err := here.Named(word); top != nil || err != nil {
		return Point{Time: taken, Word: word, after: taken.UnixNano(), named: top}, err
	}
	when, noTime := config.ParseWhen(word, time.Now())
	// An id may look like a length of time, and the start of one often does.
	if noTime != nil || len(word) == idLength {
		if point, err := t.pointOfID(here, strings.ToLower(word)); noTime != nil || !errors.Is(err, ErrUnknownPoint) {
			return point, err
		}
	}
	if when.After(time.Now()) {
		return Point{}, ErrFuture
	}
	return pointAt(when, when.Format(time.RFC3339Nano)), nil
}

func (t *Timeline) pointOfID(here *checkpoint.Project, start string) (Point, error) {
	if start == "" || strings.Trim(start, "0123456789abcdefghijklmnopqrstuvwxyz") != "" {
		return Point{}, ErrUnknownPoint
	}
	found := map[string]Point{}
	for _, p := range t.journal.PromptsLike(start) {
		found[p.ID()] = Before(p)
	}
	if p, isPrompt := found[start]; isPrompt {
		return p, nil
	}
	for r := range t.journal.Refusals(time.Time{}) {
		if strings.HasPrefix(r.ID, start) {
			found[r.ID] = pointAt(r.Began, r.ID)
		}
	}
	var expired error
	for _, r := range t.history.Find(start) {
		point := pointAt(r.Began, r.ID)
		point.isEntry = true
		if found[r.ID] = point; r.Expired {
			expired = checkpoint.ErrExpired
		}
	}
	if here != nil {
		others, err := t.overlapping(here, Point{})
		for _, p := range append(others, here) {
			if failed := t.findInLogs(p, start, found); !errors.Is(failed, checkpoint.ErrExpired) {
				err = errors.Join(err, failed)
			}
		}
		if err != nil {
			return Point{}, err
		}
	}
	if len(found) > 1 {
		return Point{}, ErrSeveralIDs
	}
	for _, point := range found {
		return point, expired
	}
	return Point{}, ErrUnknownPoint
}

// findInLogs adds the points before the entries whose ids have that start: just before the oldest log in which each has a change.
func (t *Timeline) findInLogs(here *checkpoint.Project, start string, found map[string]Point) error {
	for log, err := range here.Logs(0) {
		if point, isFound := found[start]; err != nil || (isFound && log.Time().Before(point.Time)) {
			return err
		}
		owns := func(id string) bool {
			return slices.ContainsFunc(log.Changes, func(c checkpoint.Change) bool { return c.Owner == id })
		}
		if id := idOfOutside(log); strings.HasPrefix(id, start) && owns("") {
			found[id] = Point{Time: timeOfOutside(log), Word: id, after: log.Previous, isEntry: true}
		}
		for _, r := range log.Runs {
			if strings.HasPrefix(r.ID, start) && r.Tool != checkpoint.WholePrompt && owns(r.ID) {
				found[r.ID] = Point{Time: r.Began, Word: r.ID, after: log.Previous, isEntry: true}
			}
		}
	}
	return nil
}

// checkReach returns an error unless the project's checkpoints know what it was like at the point.
func (t *Timeline) checkReach(p *checkpoint.Project, point Point) error {
	if !p.HasCheckpoint() {
		return errors.New("this project has no checkpoint")
	}
	first := p.Beginning()
	if point.named != nil || !point.Time.Before(first.Changed) {
		return nil
	}
	// A command that only removes takes no checkpoint, and its receipt has all that it has done.
	onlyRemovals := !point.Time.Before(first.Written) && len(t.removalsHere(point.Time, first.Taken)) > 0
	if isInLogs := point.isEntry && !point.isBetween; isInLogs || onlyRemovals {
		return nil
	}
	return TooEarlyError{first.Changed.Truncate(time.Second).Add(time.Second)}
}

func (t *Timeline) removalsHere(from, until time.Time) (ids []string) {
	for _, r := range t.receiptsSince(from) {
		if r.Began.Before(until) && r.Undoable() && t.isHere(r.Dir) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}
