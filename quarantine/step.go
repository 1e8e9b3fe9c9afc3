package quarantine

import (
	"errors"
	"path/filepath"
	"syscall"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// Amount is a count of files, which are all entries but directories.
type Amount struct {
	Files, Bytes int64
	More         bool // counting stopped at a limit
}

func (a *Amount) add(b Amount) {
	a.Files += b.Files
	a.Bytes += b.Bytes
	a.More = a.More || b.More
}

// Step is something that has been kept and is not settled yet.
type Step struct {
	step   *step
	moved  bool // the whole path was renamed into the store
	amount *Amount
	copied bool
	missed map[string]error
}

// Outcome says what a settled step holds.
type Outcome struct {
	Amount
	Held   bool   // false if nothing was lost, and the step was dropped
	Copied bool   // keeping meant a copy across mounts
	Beside string // the side store that holds it, if it is not the home store
}

// Moved reports whether the whole path is already gone from its place.
func (s *Step) Moved() bool { return s.moved }

// Missed returns the paths below the step's own that could not be kept, each
// with the cause.
func (s *Step) Missed() map[string]error { return s.missed }

// Settle drops what turned out to be unchanged, and closes the step. The
// outcome is valid in spite of an error: the next reader settles the step again.
func (s *Step) Settle() (Outcome, error) {
	subs := []string{""}
	if !s.moved {
		subs = s.step.lost()
		s.amount = nil // the caller's count was of the whole tree
	}
	if s.step.uncompared != nil {
		return Outcome{Held: true}, s.step.uncompared
	}
	err := s.step.close(subs, s.amount, false)
	if len(subs) > 0 && !s.moved {
		s.step.recordLeft()
	}
	beside := s.step.manifest.part.store.sideDir()
	return Outcome{Amount: amountOf(s.step.done), Held: len(subs) > 0, Copied: s.copied, Beside: beside}, err
}

// Waive marks a settled step that makes an undo exact, but is no loss by itself.
// The seal drops it if the run has lost nothing else.
func (s *Step) Waive() error {
	return s.step.manifest.part.append(s.step.done.WithBool("waived", true))
}

// Cancel puts back whatever keeping has moved, for a program that will not run after all.
func (s *Step) Cancel() error {
	var err error
	if s.step.how != howEntry {
		return s.Drop()
	}
	for _, sub := range s.step.lost() {
		i := item{step: s.step, sub: sub}
		err = errors.Join(err, fsx.Move(i.source(), i.target()))
	}
	s.moved = false
	_, settling := s.Settle()
	return errors.Join(err, settling)
}

// Drop closes the step and deletes what it kept, because that is of no value.
// It is not for a step that has moved anything.
func (s *Step) Drop() error { return s.step.drop() }

func (s *step) drop() error {
	return errors.Join(s.close(nil, nil, false), fsx.Erase(s.entry()))
}

// Entrust closes the step of a write that comes after this process has gone,
// as a shell's redirection does. The seal drops it if nothing has changed by
// then, unless the write may come later still.
func (s *Step) Entrust(late bool) error {
	info, _ := fsx.Lstat(s.step.entry()) // only for the size; an append has no entry
	line := withAmount(record.New("done").WithInt("n", s.step.n), Amount{Files: 1, Bytes: info.Size})
	return s.step.manifest.part.append(line.WithBool("entrusted", true).WithBool("late", late))
}

// MarkShared says that another program may have written to the step's file during the run. An undo then takes that
// for a conflict. It may be called after the step and the journal have been closed.
func (s *Step) MarkShared() error {
	p, err := openPart(s.step.manifest.part.store, s.step.manifest.part.name())
	if err != nil {
		return err
	}
	defer p.close()
	return p.append(record.New("shared").WithInt("n", s.step.n))
}

// Changed reports whether settling now would hold anything.
// A copy by KeepContent stays whatever the answer, so its file may still be written afterwards.
func (s *Step) Changed() bool {
	if s.step.how == howWrite {
		return s.step.hasLeftItsPath() || !fsx.Equal(s.step.entry(), s.step.path)
	}
	return s.moved || len(s.step.lost()) > 0
}

func amountOf(r record.Record) Amount {
	return Amount{Files: r.Int("files"), Bytes: r.Int("bytes"), More: r.Bool("more")}
}

func withAmount(r record.Record, a Amount) record.Record {
	return r.WithInt("files", a.Files).WithInt("bytes", a.Bytes).WithBool("more", a.More)
}

// lost compares the step with its path. It returns the subtrees that only the store has now, and deletes the rest of the entry.
func (s *step) lost() []string {
	if s.kind().lost == nil || s.isChunked() {
		return wholeIf(true)
	}
	if s.isBackdated() && s.how != howFact { // it is written with its closing line, so this is half of one
		return nil
	}
	s.uncompared = nil
	_ = fsx.Erase(s.entry() + tempSuffix) // a leftover only takes up space
	return s.kind().lost(s)
}

func (s *step) lostEntry() []string {
	if inode := s.line.Int("replaced"); inode != 0 && fsx.Exists(s.entry()) {
		if now, err := fsx.Lstat(s.path); err != nil || int64(now.Inode) != inode {
			return wholeIf(true)
		}
	}
	return s.prune(s.entry(), s.path, "")
}

// prune deletes from a kept tree all that is still the same at live, and returns the subtrees that remain.
// sub is where entry lies in the step's whole entry. What cannot be compared counts as lost, and so stays.
func (s *step) prune(entry, live, sub string) (lost []string) {
	kept, err := fsx.Lstat(entry)
	if fsx.Absent(err) {
		return nil
	}
	if err != nil {
		return []string{sub}
	}
	if !kept.IsDir() {
		if !fsx.Equal(entry, live) {
			return []string{sub}
		}
		_ = syscall.Unlink(entry) // a leftover only takes up space
		return nil
	}
	if now, err := fsx.Lstat(live); err != nil || !now.IsDir() {
		return []string{sub}
	}
	// The directory itself survives, so the copy of its mode is of no more use.
	_ = syscall.Chmod(entry, 0o700) // the listing reports whether this mattered
	names, err := fsx.SortedNames(entry)
	if err != nil {
		// This needs no descriptor, and works only on an empty directory. Held, that would take the place of the whole live tree.
		if syscall.Rmdir(entry) == nil {
			return nil
		}
		_ = syscall.Chmod(entry, kept.Perm()) // fails only if the mode was not changed above
		if isAnyOf(err, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM) {
			s.uncompared = err
		}
		return []string{sub}
	}
	for _, name := range names {
		lost = append(lost, s.prune(filepath.Join(entry, name), filepath.Join(live, name), filepath.Join(sub, name))...)
	}
	_ = syscall.Rmdir(entry) // stays if anything in it was lost
	return lost
}

// close writes the step's last line. amount is counted here if it is nil.
func (s *step) close(subs []string, amount *Amount, interrupted bool) error {
	line := record.New("drop").WithInt("n", s.n)
	if len(subs) > 0 {
		if amount == nil && !s.kind().needsEntry {
			amount = &Amount{}
		} else if amount == nil {
			seen := fsx.SurveyTree(s.entry(), fsx.SurveyOptions{})
			amount = &Amount{Files: seen.Files, Bytes: seen.Bytes, More: seen.More}
		}
		line = withAmount(record.New("done").WithInt("n", s.n), *amount).WithBool("interrupted", interrupted)
		// Another name or an open descriptor can still write to a kept file.
		if info, err := fsx.Lstat(s.entry()); err == nil && info.IsRegular() && s.how == howEntry {
			line = line.With("print", fileFingerprint(info))
		}
		for _, sub := range subs {
			if sub != "" {
				line.Fields = append(line.Fields, record.Field{Key: "only", Value: sub})
			}
		}
	}
	return errors.Join(s.apply(line), s.manifest.part.append(line))
}

// recordLeft records what the step left at its paths. If the run is never sealed, an undo would
// otherwise take the run's own result for later work.
func (s *step) recordLeft() {
	var lines []record.Record
	for _, i := range s.items {
		for _, of := range i.paths() {
			if now := fingerprintOf(of); now != "" {
				lines = append(lines, s.manifest.leftLine(subject{path: of}, now))
			}
		}
	}
	if len(lines) > 0 {
		_ = s.manifest.part.append(lines...) // the seal tries again
	}
}

func (s *step) at() time.Time { return s.line.Time("time") }
