package session

import (
	"iter"
	"time"

	"safeswap/internal/text/record"
	"safeswap/quarantine"
)

// Refusal is a command, or a part of one, that was not allowed to run. It destroys nothing, so it has no receipt.
type Refusal struct {
	// ID, Began, Dir and Command are those of its run. Secrets are masked.
	ID           string
	Began        time.Time
	Dir, Command string
	quarantine.Origin
	What, Why string
}

// Refuse adds a refusal to the journal.
func (b Book) Refuse(r Refusal) error {
	return b.append(record.New("refusal").With("id", r.ID).WithTime("time", time.Now()).WithTime("began", r.Began).With("dir", r.Dir).
		With("agent", r.Agent).With("session", r.Session).With("prompt", r.Prompt).With("command", r.Command).With("what", r.What).With("why", r.Why))
}

// Refusals yields those that were recorded after a moment, newest first.
func (j Journal) Refusals(since time.Time) iter.Seq[Refusal] {
	return func(yield func(Refusal) bool) {
		for line := range j.lines("refusal ") {
			r := Refusal{
				ID: line.Get("id"), Began: line.Time("began"), Dir: line.Get("dir"), Command: line.Get("command"), What: line.Get("what"), Why: line.Get("why"),
				Origin: quarantine.Origin{Agent: line.Get("agent"), Session: line.Get("session"), Prompt: line.Get("prompt")},
			}
			if !line.Time("time").After(since) || !yield(r) {
				return
			}
		}
	}
}
