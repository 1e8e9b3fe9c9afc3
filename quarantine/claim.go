package quarantine

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// mostKeptOpen is how many receipts of a claim stay open. The newest do, because their commands may still be running.
const mostKeptOpen = 4

var (
	errClaimed = errors.New("an undo of many receipts is under way; try again when it has ended")
	errChanged = errors.New("another command has changed the receipt meanwhile")
)

// claim keeps other processes from undoing, purging or moving any number of receipts, with few descriptors.
//
// A part's own lock lasts only while the part is open. So before the claim closes a part, it locks the directory
// of receipts in the part's store. Whoever has locked a part in order to change it then tests that lock too.
type claim struct {
	receipts []*receipt
	stores   map[string]*os.File // the locked directories of receipts, by their paths
	// closedAt has the size of the manifest of each part that is closed for now.
	closedAt map[*part]int64
}

// claimAll reads the receipts. The caller releases the claim, also after an error.
func (h *History) claimAll(ids []string, how access) (*claim, error) {
	c := &claim{stores: map[string]*os.File{}, closedAt: map[*part]int64{}}
	for n, id := range ids {
		r, err := h.openUnclaimed(id, c, how)
		if err != nil {
			return c, err
		}
		c.receipts = append(c.receipts, r)
		if n < mostKeptOpen {
			continue
		}
		for _, m := range r.parts {
			if err := c.closeForNow(m.part); err != nil {
				return c, err
			}
		}
	}
	return c, nil
}

func (c *claim) closeForNow(p *part) error {
	if err := c.lock(p.store); err != nil {
		return err
	}
	info, err := p.file.Stat()
	if err != nil {
		return err
	}
	c.closedAt[p] = info.Size()
	p.close()
	return nil
}

func (c *claim) lock(s store) error {
	if c.has(s) {
		return nil
	}
	dir, err := os.Open(s.trash())
	if err != nil {
		return err
	}
	// Others hold this lock for an instant to test it.
	if !lockWithin(dir, syscall.LOCK_EX, 2*time.Second) {
		return errors.Join(errClaimed, dir.Close())
	}
	c.stores[s.trash()] = dir
	return nil
}

// has reports whether the claim, which may be nil, has locked the store.
func (c *claim) has(s store) bool { return c != nil && c.stores[s.trash()] != nil }

// whileOpen runs do with all the parts of r open and locked.
func (c *claim) whileOpen(r *receipt, do func() error) error {
	for _, m := range r.parts {
		size, isClosed := c.closedAt[m.part]
		if !isClosed || m.empty() { // the seal of its run may have removed an empty part
			continue
		}
		again, err := openPart(m.part.store, m.part.name())
		if err != nil {
			return err
		}
		*m.part = *again
		defer m.part.close()
		if err := m.part.lockExclusive(10 * time.Second); err != nil {
			return err
		}
		if err := m.checkStillHeld(size); err != nil {
			return err
		}
	}
	return do()
}

// checkStillHeld returns an error if a line after offset takes away something that was there before. The receipt's own
// run can write such a line, and so can a version of this program that knows no claims.
func (m *manifest) checkStillHeld(offset int64) error {
	added, err := io.ReadAll(io.NewSectionReader(m.part.file, offset, 1<<62))
	if err != nil {
		return err
	}
	for line := range record.Read(added) {
		dropsKnownStep := line.Kind == "drop" && line.Int("n") <= m.steps[len(m.steps)-1].n
		if dropsKnownStep || line.Kind == "undo" || line.Kind == "back" || line.Kind == "purge" {
			return errChanged
		}
	}
	return nil
}

// release may be called more than once.
func (c *claim) release() {
	for _, r := range c.receipts {
		r.close()
	}
	for _, dir := range c.stores {
		_ = dir.Close() // it was only locked
	}
	c.receipts = nil
	clear(c.stores)
}

// checkUnclaimed returns errClaimed if a claim has locked the store. The answer stays true of a part for as long as
// the caller has that part locked, because a claim has to lock each of its parts once.
func (s store) checkUnclaimed() error {
	dir, err := os.Open(s.trash())
	if err != nil {
		return err
	}
	defer dir.Close()
	if !lockWithin(dir, syscall.LOCK_SH, 0) {
		return errClaimed
	}
	return nil
}

// lockWithin takes a lock, and reports false if another process still has it when patience runs out.
// Where locks do not work at all, nobody else can hold one either.
func lockWithin(f *os.File, how int, patience time.Duration) bool {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := fsx.Flock(f, how|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return true
		}
		if !time.Now().Before(deadline) {
			return false
		}
	}
}
