package view

import (
	"errors"
	"os"
	"slices"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// Attempt is a command that was recognised as trying to get out of the view.
type Attempt struct{ Command, What string }

func (v *View) append(name string, lines ...record.Record) error {
	f, err := os.OpenFile(v.file(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(record.Lines(lines...))
	return errors.Join(err, f.Close())
}

// Record adds an attempt.
func (v *View) Record(a Attempt) error {
	return v.append(attemptsName, record.New("attempt").With("command", a.Command).With("what", a.What))
}

// Attempts returns each attempt once.
func (v *View) Attempts() (attempts []Attempt, err error) {
	text, err := v.readLog(attemptsName)
	for line := range record.Read(text) {
		attempt := Attempt{Command: line.Get("command"), What: line.Get("what")}
		if !slices.Contains(attempts, attempt) {
			attempts = append(attempts, attempt)
		}
	}
	return attempts, err
}

// readLog returns the text of one of the view's logs. A log that was never written is empty.
func (v *View) readLog(name string) ([]byte, error) {
	text, err := os.ReadFile(v.file(name))
	if fsx.Absent(err) {
		return nil, nil
	}
	return text, err
}
