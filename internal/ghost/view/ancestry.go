package view

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// An overlay shows the real file until a command writes it. So each of its paths departs from the project at a moment of its
// own, and a real change is only a conflict if it came later. A mount may go on showing a real file that has been replaced,
// so the moment that counts is when the mount began in which the path was first written.

// Base is what was at a path at a moment when the view and the project agreed on it.
type Base struct {
	Fingerprint string // empty if nothing was there
	At          time.Time
}

// Fingerprint describes an entry by what a change alters and an exact copy preserves.
func Fingerprint(info fsx.Info) string {
	switch {
	case info.Mode == 0:
		return ""
	case info.IsDir():
		return fmt.Sprintf("%o", info.Mode)
	}
	return fmt.Sprintf("%o:%d:%d", info.Mode, info.Size, info.Modified.UnixNano())
}

func baseLines(at time.Time, fingerprints map[string]string) []record.Record {
	lines := []record.Record{record.New("at").WithTime("time", at)}
	for path, fingerprint := range fingerprints {
		lines = append(lines, record.New("base").With("path", path).With("print", fingerprint))
	}
	return lines
}

// RecordBases records that the view and the project agree now on these paths, which have these fingerprints.
func (v *View) RecordBases(fingerprints map[string]string) error {
	return v.append(basesName, baseLines(time.Now(), fingerprints)...)
}

// Settlement returns the file for RecordSettlement. Whoever takes it away again brings the conflict back.
func (v *View) Settlement(name string) (path string, err error) {
	return filepath.Join(v.file(settledName), name), os.MkdirAll(v.file(settledName), 0o700)
}

// RecordSettlement records that what the view has at these paths builds on the real entries with these fingerprints.
func RecordSettlement(settlement string, fingerprints map[string]string) error {
	return os.WriteFile(settlement, record.Lines(baseLines(time.Now(), fingerprints)...), 0o600)
}

// Ancestry knows which real version each path of a view builds on.
type Ancestry struct {
	// Bases has the latest of each path that has one.
	Bases map[string]Base

	departures map[string]time.Time // each also holds for all below it
	mergedDirs map[string]time.Time // each holds only for the directory's own mode
	mounted    time.Time            // which is the departure of every other path
}

// Ancestry reads the view's logs.
func (v *View) Ancestry() (Ancestry, error) {
	a, err := v.readDepartures()
	a.Bases = map[string]Base{}
	settled, listErr := fsx.Names(v.file(settledName))
	if !fsx.Absent(listErr) {
		err = cmp.Or(err, listErr)
	}
	names := []string{basesName}
	for _, name := range settled {
		names = append(names, filepath.Join(settledName, name))
	}
	for _, name := range names {
		text, readErr := v.readLog(name)
		err = cmp.Or(err, readErr)
		var at time.Time
		for line := range record.Read(text) {
			if path := line.Get("path"); line.Kind == "at" {
				at = line.Time("time")
			} else if !at.Before(a.Bases[path].At) {
				a.Bases[path] = Base{Fingerprint: line.Get("print"), At: at}
			}
		}
	}
	return a, err
}

// readDepartures passes over lines about another upper layer, which the undo of a discard may have left.
func (v *View) readDepartures() (Ancestry, error) {
	a := Ancestry{departures: map[string]time.Time{}, mergedDirs: map[string]time.Time{}, mounted: v.Began}
	text, err := v.readLog(departuresName)
	isOurs := false
	for line := range record.Read(text) {
		switch {
		case line.Kind == "layer":
			isOurs = line.Time("began").Equal(v.Began)
		case !isOurs:
		case line.Kind == "departed":
			a.departures[line.Get("path")] = cmp.Or(line.Time("time"), a.mounted)
		case line.Kind == "merged":
			a.mergedDirs[line.Get("path")] = a.mounted
		case line.Kind == "returned":
			delete(a.mergedDirs, line.Get("path"))
			delete(a.departures, line.Get("path"))
		case line.Kind == "mounted":
			a.mounted = line.Time("time")
		}
	}
	return a, err
}

// Departure returns the moment since which the view may have had a version of its own at sub.
func (a Ancestry) Departure(sub string) time.Time {
	earliest := cmp.Or(a.mergedDirs[sub], a.mounted)
	for path := range fsx.Upward(sub) {
		if at, isRecorded := a.departures[path]; isRecorded && at.Before(earliest) {
			earliest = at
		}
	}
	return earliest
}

// BaseOf returns the real version that the view builds on at sub, given its departure. Without isExact, only the time is known.
func (a Ancestry) BaseOf(sub string, departure time.Time) (base Base, isExact bool) {
	if base, isKnown := a.Bases[sub]; isKnown && !base.At.Before(departure) {
		return base, true
	}
	return Base{At: departure}, false
}

func (v *View) appendDepartures(lines []record.Record) error {
	return v.append(departuresName, append([]record.Record{record.New("layer").WithTime("began", v.Began)}, lines...)...)
}

// RecordReturns records that these paths of an overlay show the real files again.
func (v *View) RecordReturns(paths []string) error {
	var lines []record.Record
	for _, path := range paths {
		lines = append(lines, record.New("returned").With("path", path))
	}
	return v.appendDepartures(lines)
}

// RecordMount lists what the last mount has written, and dates the next. If it fails, an earlier
// moment stands, which can only make more changes count as conflicts.
func (v *View) RecordMount() error {
	known, readErr := v.readDepartures()
	var lines []record.Record
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := os.ReadDir(filepath.Join(v.Files(), dir))
		for _, entry := range entries {
			sub := filepath.Join(dir, entry.Name())
			if _, isRecorded := known.departures[sub]; isRecorded {
				continue
			}
			if isMerged := entry.IsDir() && v.showsRealEntries(sub); !isMerged || walk(sub) != nil {
				lines = append(lines, record.New("departed").With("path", sub))
			} else if known.mergedDirs[sub].IsZero() {
				lines = append(lines, record.New("merged").With("path", sub))
			}
		}
		return err
	}
	if err := errors.Join(readErr, walk(".")); err != nil {
		return err
	}
	return v.appendDepartures(append(lines, record.New("mounted").WithTime("time", time.Now())))
}

func (v *View) showsRealEntries(dir string) bool {
	return fsx.Exists(filepath.Join(v.Project, dir)) && !Opaque(filepath.Join(v.Files(), dir))
}

// Inherit records what these paths have built on in another view of the project.
func (v *View) Inherit(other Ancestry, paths []string) error {
	var departures, bases []record.Record
	for _, path := range paths {
		base, isExact := other.BaseOf(path, other.Departure(path))
		if info, _ := fsx.Lstat(filepath.Join(v.Project, path)); !info.IsDir() { // a directory's departure would hold for all in it
			departures = append(departures, record.New("departed").With("path", path).WithTime("time", base.At))
		}
		if isExact {
			bases = append(bases, baseLines(base.At, map[string]string{path: base.Fingerprint})...)
		}
	}
	return errors.Join(v.appendDepartures(departures), v.append(basesName, bases...))
}
