package quarantine

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

var errTruncated = errors.New("it was appended to, and then rewritten by something that kept no copy")

func fileFields(info fsx.Info) record.Record {
	return record.Record{}.WithInt("inode", int64(info.Inode)).WithTime("born", info.Born).WithTime("changed", info.Changed).
		WithBool("linked", info.Links > 1)
}

// KeepContent copies the regular file at path, which is about to be written in place.
func (j *Journal) KeepContent(path string) (*Step, error) {
	info, err := fsx.Lstat(path)
	if err != nil {
		return nil, err
	}
	return j.beginSimple(intent{how: howWrite, path: path, fields: fileFields(info)}, func(temp string) error {
		// A copier of its own, because another name of the file may have been written since its copy.
		return (&fsx.Copier{Spend: j.run.Spend}).Entry(path, temp, info)
	})
}

// KeepLength records the length of the regular file at path, which is about to be appended to.
func (j *Journal) KeepLength(path string) (*Step, error) {
	info, err := fsx.Lstat(path)
	if err != nil {
		return nil, err
	}
	if info.Size == 0 { // then nothing is read, and a file that cannot be read must not pass for kept
		if err := (piece{file: path}).readAt(nil, 0); err != nil {
			return nil, err
		}
	}
	return j.keepUpTo(path, info, info.Size)
}

// keepUpTo copies only what the file has after length.
func (j *Journal) keepUpTo(path string, info fsx.Info, length int64) (*Step, error) {
	tail, err := content{{path, info.Size}}.tail(length)
	if err != nil {
		return nil, err
	}
	fields := fileFields(info).WithInt("length", length).With("tail", tail).WithTime("modified", info.Modified)
	var fill func(string) error
	if info.Size > length {
		fill = func(temp string) error {
			target, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			return errors.Join(copyRest(path, length, target), target.Sync(), target.Close())
		}
	}
	return j.beginSimple(intent{how: howAppend, path: path, fields: fields}, fill)
}

// copyRest writes what the file from has after offset to target.
func copyRest(from string, offset int64, target io.Writer) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = io.Copy(target, io.NewSectionReader(source, offset, 1<<62))
	return err
}

// checkIntact returns errTruncated if the file no longer begins with what was there before the append,
// and another error if that cannot be found out.
func (s *step) checkIntact() error { return s.checkIntactIn(nil) }

// checkIntactIn is checkIntact for the file system of a forecast.
func (s *step) checkIntactIn(f *forecast) error {
	now, err := f.version(s.path)
	if err != nil && !fsx.Absent(err) {
		return err
	}
	if !now.info.IsRegular() || now.info.Size < s.line.Int("length") {
		return errTruncated
	}
	tail, err := now.content.tail(s.line.Int("length"))
	if err == nil && tail != s.line.Get("tail") {
		return errTruncated
	}
	return err
}

func (s *step) lostLength() []string {
	now, err := fsx.Lstat(s.path)
	sameLength := err == nil && now.Size == s.line.Int("length")
	unchanged := sameLength && fsx.Gone(s.entry()) && s.checkIntact() == nil
	return wholeIf(!unchanged)
}

func (s *step) lostContent() []string {
	if s.hasLeftItsPath() {
		return wholeIf(true)
	}
	return s.lostEntry()
}

// hasLeftItsPath reports whether a copied file with other names has. An equal file in its place says nothing about
// what those names show.
func (s *step) hasLeftItsPath() bool {
	if !s.line.Bool("linked") || !fsx.Exists(s.entry()) {
		return false
	}
	now, err := fsx.Lstat(s.path)
	return err != nil || !s.isSameFile(now)
}

// untouched reports whether nothing at all has happened to the file since the step.
func (s *step) untouched() bool {
	now, err := fsx.Lstat(s.path)
	return err == nil && s.isSameFile(now) && now.Changed.Equal(s.line.Time("changed"))
}

// landedLate reports whether a background job had not written yet when its
// run was sealed, and did so right afterwards. That write is the run's own.
func (s *step) landedLate() bool {
	const moment = 2 * time.Second
	if !s.done.Bool("late") {
		return false
	}
	now, err := fsx.Lstat(s.path)
	if err != nil || !s.isSameFile(now) {
		return false
	}
	left := s.manifest.left[subject{path: s.path}]
	fields := strings.Split(left, ":") // of a fileFingerprint: mode, size and time
	if len(fields) != 3 {
		return false
	}
	unwrittenAtSeal := fields[1] == strconv.FormatInt(s.line.Int("length"), 10) || left == s.keptFingerprint()
	return unwrittenAtSeal && now.Modified.Before(s.manifest.leftAt.Add(moment))
}

// isSameFile reports whether info has the inode that the step recorded.
func (s *step) isSameFile(info fsx.Info) bool { return int64(info.Inode) == s.line.Int("inode") }

// isWrittenFile reports whether info is the file that the step is about. A new file may get the number of a
// deleted one, which matters if it has other names: they were never part of the run.
func (s *step) isWrittenFile(info fsx.Info) bool {
	born := s.line.Time("born")
	isAnother := info.Links > 1 && !born.IsZero() && !born.Equal(info.Born)
	return info.IsRegular() && s.isSameFile(info) && !isAnother
}

// keptFingerprint is that of the entry of a step that holds a file.
func (s *step) keptFingerprint() string {
	if s.isChunked() {
		return fileFingerprint(s.files[0].info())
	}
	return fingerprintOf(s.entry())
}
