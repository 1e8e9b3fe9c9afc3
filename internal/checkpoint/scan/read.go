package scan

import (
	"cmp"
	"errors"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"safeswap/internal/checkpoint/content"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/git"
	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
)

// These say why a file has to wait.
var (
	ErrNoTime = errors.New("checkpoint.max_time has passed")
	ErrNoRoom = errors.New("checkpoint.budget is used up")

	errChanging = errors.New("it is being written")
)

// holdFiles gives the new nodes of files their content, each in the cheapest way that there is.
func (s *scanner) holdFiles() {
	if len(s.files) == 0 {
		return
	}
	guesses := map[*entry]string{}
	if s.Objects != nil {
		s.recognizeMoved()
		for repo, entries := range byRepository(s.files) {
			s.vouch(repo, entries, guesses)
		}
		s.leaveOutCompiled()
		s.readAll(guesses)
	}
	slices.SortFunc(s.files, func(a, b *entry) int { return cmp.Compare(b.Size, a.Size) })
	for _, e := range s.files {
		if e.Hold != tree.Pending {
			continue
		}
		if e.last.IsHeld() && e.last.Stat == e.Stat { // only a doubt could not be cleared
			e.Hold, e.Content, e.Flags = e.last.Hold, e.last.Content, e.last.Flags
		} else if !e.Has(tree.Torn) {
			s.result.Pending = append(s.result.Pending, e.path)
		}
	}
}

// dropSettled takes the files that have their hold out of those to be read.
func (s *scanner) dropSettled() {
	s.files = slices.DeleteFunc(s.files, func(e *entry) bool { return e.Hold != tree.Pending })
}

// recognizeMoved settles the files that have come from another place with their directory.
func (s *scanner) recognizeMoved() {
	known := map[tree.Stat]*tree.Node{}
	for _, gone := range s.gone {
		gone.Each(func(n *tree.Node) {
			if n.IsRegular() && n.IsHeld() && !n.Has(tree.Racy|tree.Torn) {
				known[n.Stat] = n
			}
		})
	}
	for _, e := range s.files {
		if moved := known[e.Stat]; moved != nil {
			e.Hold, e.Content, e.Flags = moved.Hold, moved.Content, e.Flags|moved.Flags&tree.Database
		}
	}
	s.dropSettled()
}

// leaveOutCompiled settles the compiled files that git ignores.
func (s *scanner) leaveOutCompiled() {
	s.dropSettled()
	var doubtful []*entry
	for _, entries := range byRepository(s.files) {
		for _, e := range entries {
			switch {
			case e.Has(tree.Tracked) || !regen.IsCompiled(e.path, e.Mode):
			case e.last != nil && e.last.Hold == tree.Disposable && !s.Rejudges:
				e.Hold = tree.Disposable
			default:
				doubtful = append(doubtful, e)
			}
		}
	}
	for e, isIgnored := range s.ignoredAmong(doubtful) {
		if isIgnored {
			e.Hold = tree.Disposable
		}
	}
	s.dropSettled()
}

// open waits neither for a FIFO that has taken the file's place, nor for a lease.
func (e *entry) open() (*os.File, error) {
	return os.OpenFile(e.path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

// readAll takes the smallest files first, and among those of like size the newest.
func (s *scanner) readAll(guesses map[*entry]string) {
	slices.SortFunc(s.files, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(bits.Len64(uint64(a.Size>>14)), bits.Len64(uint64(b.Size>>14))), cmp.Compare(b.Changed, a.Changed))
	})
	if least := time.Now().Add(s.LeastReading); least.After(s.Deadline) {
		s.Deadline = least
	}
	r := reader{scanner: s, addedBefore: s.Objects.Added.Load()}
	s.result.Top.Each(func(n *tree.Node) {
		if content.NameOf(n) != "" {
			r.held.Add(n.Size)
		}
	})
	var next atomic.Int64
	var reading sync.WaitGroup
	for range min(workers(), len(s.files)) {
		reading.Go(func() {
			for at := next.Add(1) - 1; at < int64(len(s.files)); at = next.Add(1) - 1 {
				r.read(s.files[at], guesses[s.files[at]])
			}
		})
	}
	reading.Wait()
}

// reader holds a scan's reading to its limits.
type reader struct {
	*scanner
	addedBefore int64
	held        atomic.Int64 // the size of the files that the tree has in objects
}

// read stores one file, unless it is the blob that guess names. If it cannot, the node says why.
func (r *reader) read(e *entry, guess string) {
	err := r.readOnce(e, guess)
	if errors.Is(err, errChanging) {
		err = r.readAgain(e)
	}
	switch {
	case err == nil:
	case errors.Is(err, errChanging):
		e.Flags |= tree.Torn
	case errors.Is(err, errGone):
		e.Hold, e.Flags = tree.Disposable, e.Flags|tree.Racy
	case errors.Is(err, errUnreadable):
		r.leaveUnreadable(e.Node, e.path)
	default:
		r.locked(func() { r.result.Cause = err })
	}
}

var (
	errGone       = errors.New("it has just gone")
	errUnreadable = errors.New("it cannot be read")
)

func (r *reader) readOnce(e *entry, guess string) error {
	if e.Size == 0 {
		e.Hold = tree.Whole
		return nil
	}
	if r.isLate() && e.Size <= r.MaxFile {
		return ErrNoTime
	}
	file, err := e.open()
	switch {
	case fsx.Absent(err) || errors.Is(err, syscall.ELOOP):
		return errGone
	case errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.ENAMETOOLONG):
		return errUnreadable
	case err != nil:
		return err
	}
	defer file.Close()
	if hasDatabaseName(e.Name) || sqlite.IsOpenDatabase(file) {
		e.Flags |= tree.Database
	}
	ref, err := r.store(e, file, guess)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EISDIR) {
		return err
	}
	if e.Hold, e.Content = ref.Hold, ref.Content; err != nil {
		e.Hold = tree.Pending
	}
	now, statErr := fsx.Lstat(e.path)
	isAsItWas := now.Size == e.Size && now.Modified.UnixNano() == e.Modified && now.Inode == e.Inode
	if err == nil && (isAsItWas || statErr != nil || ref.Hold == tree.TooLarge) {
		return nil
	}
	return errChanging
}

// readAgain is for a file that has changed since the walk. If there is no better version to be had, the first stays.
func (r *reader) readAgain(e *entry) error {
	now, err := fsx.Lstat(e.path)
	if err != nil || !now.IsRegular() {
		return errGone
	}
	first := *e.Node
	e.Stat, e.Hold, e.Content, e.Flags = statOf(now), tree.Pending, "", e.Flags&^tree.Clean|tree.Racy
	if err = r.readOnce(e, ""); e.Hold == tree.Pending && first.IsHeld() {
		*e.Node, err = first, errChanging
	}
	return err
}

func hasDatabaseName(name string) bool {
	return slices.Contains(strings.Fields(".db .db3 .sqlite .sqlite3 .duckdb .mdb .rdb .ldb"), filepath.Ext(name))
}

func (r *reader) store(e *entry, file *os.File, guess string) (content.Ref, error) {
	if e.last.IsRegular() && e.last.Hold == tree.Vouched && e.last.Size == e.Size {
		guess = e.last.Content
	}
	if guess != "" && e.Size <= r.MaxFile {
		sum := git.NewBlobHash(len(guess), e.Size)
		if _, err := io.Copy(sum, io.NewSectionReader(file, 0, e.Size)); err == nil && string(sum.Sum(nil)) == guess {
			return content.Ref{Hold: tree.Vouched, Content: guess}, nil
		}
	}
	if e.Size > r.MaxFile {
		return r.clone(e, file), nil
	}
	if r.held.Add(e.Size) > r.MostHeld {
		r.held.Add(-e.Size)
		return content.Ref{}, ErrNoRoom
	}
	mayGoOn := func() error {
		if r.isLate() {
			return ErrNoTime
		}
		return r.checkRoom(e, 0)
	}
	// Another version of a large file is mostly there already, so only its new chunks count.
	if e.last == nil || e.last.Hold != tree.Chunked {
		if err := r.checkRoom(e, e.Size); err != nil {
			return content.Ref{}, err
		}
	}
	lead, offset := r.unchangedStart(e, file)
	return r.Objects.Put(lead, io.NewSectionReader(file, offset, e.Size-offset), e.Size, mayGoOn)
}

// checkRoom returns an error if that many more bytes for a file would not fit.
func (r *reader) checkRoom(e *entry, more int64) error {
	if r.Objects.Added.Load()-r.addedBefore+more <= r.Room {
		return nil
	}
	r.held.Add(-e.Size)
	r.locked(func() { r.result.Wanted += e.Size })
	return ErrNoRoom
}

// clone is for a file that is too large to be read.
func (r *reader) clone(e *entry, file *os.File) content.Ref {
	if e.last.IsHeld() && e.last.Stat == e.Stat {
		return content.Ref{Hold: e.last.Hold, Content: e.last.Content}
	}
	if r.held.Add(e.Size) <= r.MostHeld && r.Objects.Added.Load()-r.addedBefore+e.Size <= r.Room {
		if ref, err := r.Objects.Clone(file, e.Size); err == nil {
			return ref
		}
	}
	r.held.Add(-e.Size)
	return content.Ref{Hold: tree.TooLarge}
}

// unchangedStart returns the chunks of a live log that need not be read again, and their size.
func (r *reader) unchangedStart(e *entry, file *os.File) (lead []content.Piece, size int64) {
	hasGrown := e.IsSameFile(e.last) && e.last.Hold == tree.Chunked && e.Size > e.last.Size
	if !hasGrown || r.IsLiveLog == nil || !r.IsLiveLog(e.path) {
		return nil, 0
	}
	pieces, err := r.Objects.Pieces(e.last)
	if err != nil || !content.IsStartOf(pieces, file) {
		return nil, 0
	}
	return pieces[:len(pieces)-1], e.last.Size - pieces[len(pieces)-1].Size
}
