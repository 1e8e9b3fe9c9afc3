package quarantine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// The keys that a step's line has if it was found by comparing, after its run.
const (
	keyBackdated = "backdated" // it comes before all other steps
	keyPacked    = "packed"    // "file" lines and pieces stand for its entry
	keyByTiming  = "timing"    // nothing but the time of the change ties it to the run
)

// File is a regular file, a directory or a link as it was at some moment. The zero File is an empty place.
type File struct {
	// Sub is its path below that of its Change, or "".
	Sub string
	// Mode is its type and permissions, as in st_mode.
	Mode           uint32
	UID, GID       int
	Size           int64
	Inode          uint64
	Modified, Born time.Time
	// Target is that of a link.
	Target string
	// Pieces are files that never change, and make up its content. One whose name is a SHA-256 is checked against that.
	Pieces []string
	// IsTorn says that it was being written while it was read.
	IsTorn bool

	xattrs []fsx.Xattr
}

func (f File) info() fsx.Info {
	return fsx.Info{Mode: f.Mode, UID: f.UID, GID: f.GID, Size: f.Size, Inode: f.Inode, Modified: f.Modified, Born: f.Born}
}

// Change is what a run has done at one path, as found afterwards.
type Change struct {
	Path string
	// Was lists what was there, each directory before its content. It is empty if nothing was.
	Was []File
	// Left is what the run left there.
	Left File
	// From, if set, is the path from which the run has renamed that. Was is empty then.
	From string
	// IsOnlyMode says that nothing but the mode or owner has changed, so Was needs no content.
	IsOnlyMode bool
	// IsOnlySpelling says that the entry has got another spelling of its name, which the disk takes for the same. Was is empty then.
	IsOnlySpelling bool
	// IsByTiming says that nothing but the time of the change ties it to the run.
	IsByTiming bool
}

// KeepChange adds a finished step for a change. The journal's Run has to be Backdated.
func (j *Journal) KeepChange(c Change) error {
	if !j.run.Backdated {
		return errors.ErrUnsupported
	}
	in := c.intent()
	act := func(s *step) error { return s.finishChange(c) }
	// Pieces need no rename, so the home store will do on any mount.
	err := errors.New("no writable place for a store")
	if j.home != "" {
		if _, err = j.begin(store{dir: j.home}, in, act); err == nil {
			return nil
		}
	}
	for s := range j.placesFor(fsx.FirstAbsent(c.Path)) {
		if _, failed := j.begin(s, in, act); failed == nil {
			return nil
		}
	}
	return err
}

func (c Change) intent() intent {
	if c.IsOnlySpelling {
		return spellingIntent(c.Path)
	}
	in := intent{how: howAbsent, path: c.Path, fields: record.Record{}.WithBool(keyByTiming, c.IsByTiming)}
	if c.From != "" {
		in.how, in.from, in.fields = howRename, c.From, in.fields.WithInt("inode", int64(c.Left.Inode)).WithTime("born", c.Left.Born)
	}
	if len(c.Was) == 0 {
		return in
	}
	was := c.Was[0].info()
	switch {
	case c.IsOnlyMode:
		in.how, in.fields = howModes, in.fields.With("name", howModes)
		return in
	case was.IsRegular() && c.Left.Inode == was.Inode && c.Left.Born.Equal(was.Born):
		in.how, in.fields = howWrite, in.fields.WithInt("inode", int64(was.Inode)).WithTime("born", was.Born)
	default:
		in.how = howEntry
	}
	in.fields = in.fields.WithBool(keyPacked, true)
	return in
}

// finishChange fills and closes the step, under the manifest's lock.
func (s *step) finishChange(c Change) error {
	var lines []record.Record
	var amount Amount
	if s.how == howModes {
		if err := os.WriteFile(s.entry(), record.Lines(modeLine(".", c.Was[0].info())), 0o600); err != nil {
			return err
		}
	}
	for _, file := range c.Was {
		if !s.isPacked() {
			break
		}
		if err := s.manifest.part.takePieces(file.Pieces); err != nil {
			return err
		}
		lines = append(lines, fileLine(s.n, file))
		amount.addFile(file)
	}
	lines = append(lines, withAmount(record.New("done").WithInt("n", s.n), amount))
	if !c.IsOnlyMode && !c.IsOnlySpelling {
		lines = append(lines, s.manifest.leftLineOf(c.Path, c.Left))
	}
	return s.manifest.part.write(lines...)
}

// leftLineOf records what a run left at path, although other work may have come there since.
func (m *manifest) leftLineOf(path string, left File) record.Record {
	now := fingerprintOf(path)
	then := now
	switch {
	case left.Mode == 0:
		then = ""
	case left.info().IsRegular():
		then = fileFingerprint(left.info())
	}
	if then == now {
		return m.leftLine(subject{path: path}, now)
	}
	return record.New("left").With("path", m.stored(path)).With("print", then).WithTime("time", time.Now())
}

func (a *Amount) addFile(file File) {
	if file.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		a.add(Amount{Files: 1, Bytes: file.Size})
	}
}

func fileLine(n int64, f File) record.Record {
	line := record.New("file").WithInt("n", n).With("path", f.Sub).With("mode", strconv.FormatUint(uint64(f.Mode), 8)).
		WithInt("uid", int64(f.UID)).WithInt("gid", int64(f.GID)).WithInt("size", f.Size).WithTime("modified", f.Modified).
		WithTime("born", f.Born).With("target", f.Target).WithBool("torn", f.IsTorn)
	for _, piece := range f.Pieces {
		line.Fields = append(line.Fields, record.Field{Key: "piece", Value: filepath.Base(piece)})
	}
	return line
}

// addFile takes a "file" line.
func (s *step) addFile(line record.Record) error {
	file := File{
		Sub: line.Get("path"), Mode: modeOf(line), UID: int(line.Int("uid")), GID: int(line.Int("gid")), Size: line.Int("size"),
		Modified: line.Time("modified"), Born: line.Time("born"), Target: line.Get("target"), IsTorn: line.Bool("torn"),
		Pieces: line.All("piece"),
	}
	isPlainName := func(name string) bool { return filepath.IsLocal(name) && filepath.Base(name) == name }
	staysInside := file.Sub == "" || filepath.IsLocal(file.Sub)
	if !staysInside || slices.ContainsFunc(file.Pieces, func(name string) bool { return !isPlainName(name) }) {
		return fmt.Errorf("the file %q leaves its entry", file.Sub)
	}
	s.files = append(s.files, file)
	return nil
}

func (s *step) isBackdated() bool { return s.line.Bool(keyBackdated) }

// expires reports whether all that the receipt holds or held is backdated.
func (r *receipt) expires() bool {
	items := r.items()
	return len(items) > 0 && !slices.ContainsFunc(items, func(i *item) bool { return !i.isBackdated() })
}

// Expire purges a receipt whose steps are all backdated, and marks it as expired. It leaves any other as it is,
// and it is no error if there is no such receipt.
func (h *History) Expire(id string) error {
	if len(h.Find(id)) == 0 {
		return nil
	}
	return h.whileUnpinned(id, func(r *receipt) error {
		if !r.expires() || r.state() == Undone {
			return nil
		}
		return r.purge(record.New("purge").WithTime("time", time.Now()).WithBool("expired", true))
	})
}
