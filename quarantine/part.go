package quarantine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

var errBusy = errors.New("the receipt is in use by a running command")

// part is an open directory of one receipt in one store.
//
// It has two locks. The directory's is shared among writers for as long as a
// step of theirs may be open, and whoever settles, moves, undoes or purges owns
// it alone. The manifest's is held to append, and while a step is kept. An undo
// that cannot wait for the writers shares the first with them, and holds the second throughout.
type part struct {
	store   store
	dir     string
	dirFile *os.File // the directory
	file    *os.File // the manifest

	size     int64 // of the manifest after our last append
	lastStep int64 // valid at that size
	torn     bool  // at that size, it ends in the middle of a line

	isBesideWriters bool // it is locked for such an undo

	// newIn are the directories above the part that may have gained an entry for it, until they are synced.
	newIn []string
}

func openPart(s store, name string) (*part, error) {
	return openPartWith(s, name, 0)
}

func openPartWith(s store, name string, flags int) (*part, error) {
	p := &part{store: s, dir: filepath.Join(s.trash(), name), size: -1}
	var err error
	if p.dirFile, err = os.OpenFile(p.dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0); err != nil {
		return nil, err
	}
	path := filepath.Join(p.dir, manifestName)
	p.file, err = os.OpenFile(path, flags|os.O_RDWR|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil && flags == 0 && !fsx.Absent(err) { // a read-only store can still be read
		p.file, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	}
	if err != nil {
		return nil, errors.Join(err, p.dirFile.Close())
	}
	return p, nil
}

// joinPart opens the run's part in s for writing, and makes it if need be.
func joinPart(s store, id string, head func(store) []record.Record) (p *part, err error) {
	// A part can be removed as empty, or drained, between any two of these calls.
	for range 5 {
		err = s.create()
		if err == nil {
			err = s.mkdir(filepath.Join(s.trash(), id))
		}
		if err == nil {
			p, err = openPartWith(s, id, os.O_CREATE)
		}
		if err == nil {
			err = p.share(id, head(s))
			if err == nil {
				return p, nil
			}
			p.close()
		}
		if !fsx.Absent(err) {
			break
		}
	}
	return nil, err
}

// share takes the directory's lock as one of its writers, and writes the head of a new manifest.
func (p *part) share(id string, head []record.Record) error {
	if err := errors.Join(fsx.Flock(p.dirFile, syscall.LOCK_SH), p.stillThere()); err != nil {
		return err
	}
	return p.locked(func() error {
		if info, err := p.file.Stat(); err != nil || info.Size() > 0 {
			return err
		}
		p.store.giveToOwner(p.file.Name())
		p.store.announce(id)
		if err := p.write(head...); err != nil {
			// The next writer would take half a head for a whole one, and nobody could read its steps.
			return errors.Join(err, p.file.Truncate(0))
		}
		return nil
	})
}

// isUnused reports whether the part certainly holds nothing, apart from the line of a step that could not be begun.
func (p *part) isUnused(failedStep int64) bool {
	if !holdsNothing(p.dir) {
		return false
	}
	m, err := p.read()
	if err != nil {
		return errors.Is(err, errNoHead)
	}
	m.steps = slices.DeleteFunc(m.steps, func(s *step) bool { return s.n == failedStep })
	return m.empty()
}

// access is what a receipt is opened for.
type access int

const (
	reading       access = iota
	alone                // every other process is kept out until it is closed
	aloneAtOnce          // the same, without waiting for that
	besideWriters        // the same, or else its writers' open steps are left to them
)

func (p *part) lock(how access) error {
	const patience, shortTwin = 2 * time.Second, 500 * time.Millisecond
	switch how {
	case reading:
		return nil
	case alone:
		return p.lockExclusive(patience)
	case aloneAtOnce:
		return p.lockExclusive(0)
	}
	if err := p.lockExclusive(shortTwin); !errors.Is(err, errBusy) {
		return err
	}
	if !lockWithin(p.dirFile, syscall.LOCK_SH, patience) || !lockWithin(p.file, syscall.LOCK_EX, patience) {
		return errBusy
	}
	p.isBesideWriters = true
	return p.stillThere()
}

// lockExclusive takes the directory's lock for this process alone.
func (p *part) lockExclusive(patience time.Duration) error {
	if !lockWithin(p.dirFile, syscall.LOCK_EX, patience) {
		return errBusy
	}
	return p.stillThere()
}

func (p *part) name() string { return filepath.Base(p.dir) }

// stillThere returns an error if the part has been removed or drained since it was opened.
func (p *part) stillThere() error {
	open, err := p.file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Lstat(p.file.Name())
	if err == nil && !os.SameFile(open, named) {
		return os.ErrNotExist
	}
	return err
}

// locked runs do under the manifest's lock.
func (p *part) locked(do func() error) error {
	if p.isBesideWriters {
		return do()
	}
	if err := fsx.Flock(p.file, syscall.LOCK_EX); err != nil {
		return err
	}
	defer fsx.Flock(p.file, syscall.LOCK_UN) //nolint:errcheck // closing the file unlocks it too
	return do()
}

func (p *part) append(records ...record.Record) error {
	return p.locked(func() error { return p.write(records...) })
}

// write appends under the caller's lock.
func (p *part) write(records ...record.Record) error {
	text := record.Lines(records...)
	if err := p.catchUp(); err != nil {
		return err
	}
	if p.torn {
		text = append([]byte("\n"), text...)
	}
	if _, err := p.file.Write(text); err != nil {
		p.size = -1
		return err
	}
	p.size += int64(len(text))
	p.torn = false
	return nil
}

// catchUp learns the number of the last step, which another writer may have appended. It reads backwards
// in growing windows, because a manifest can be long.
func (p *part) catchUp() error {
	size, err := p.file.Seek(0, io.SeekEnd)
	if err != nil || size == p.size {
		return err
	}
	for window := int64(4096); ; window *= 8 {
		tail := make([]byte, min(window, size))
		if _, err := p.file.ReadAt(tail, size-int64(len(tail))); err != nil {
			return err
		}
		found := false
		// The window's first line may be the rest of one that began before it.
		_, lines, _ := bytes.Cut(tail, []byte("\n"))
		for r := range record.Read(lines) {
			if r.Kind == "step" {
				p.lastStep = max(p.lastStep, r.Int("n"))
				found = true
			}
		}
		if found || window >= size {
			p.size = size
			p.torn = size > 0 && tail[len(tail)-1] != '\n'
			return nil
		}
	}
}

func (p *part) read() (*manifest, error) {
	text, err := io.ReadAll(io.NewSectionReader(p.file, 0, 1<<62))
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(p, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.file.Name(), err)
	}
	return m, nil
}

// readAfterHead is read for a part that may be brand new. Its writer announces it before it writes the head, and a
// database that passed over it in between would never list it.
func (p *part) readAfterHead() (*manifest, error) {
	m, err := p.read()
	if !errors.Is(err, errNoHead) || p.isBesideWriters {
		return m, err
	}
	if lockWithin(p.file, syscall.LOCK_SH, 2*time.Second) {
		defer fsx.Flock(p.file, syscall.LOCK_UN) //nolint:errcheck // closing the file unlocks it too
	}
	return p.read()
}

// sync makes the manifest and the names of the entries durable, and the directories that lead to them.
func (p *part) sync() error {
	err := errors.Join(fsx.SyncDir(p.dir), p.file.Sync())
	for _, dir := range p.newIn {
		err = errors.Join(err, fsx.SyncDir(dir))
	}
	p.newIn = nil
	return err
}

func (p *part) close() {
	_ = p.file.Close() // appends are not buffered
	_ = p.dirFile.Close()
}
