package quarantine

import (
	"errors"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// keptAmount is what the step held when it was closed.
func (s *step) keptAmount() Amount {
	if s.counted != nil {
		return *s.counted
	}
	return amountOf(s.done)
}

// Count measures the trees of which a receipt states only a lower bound, and has it state their sizes from now on. It
// returns how many bytes that adds. It keeps nobody from undoing or purging the receipt meanwhile.
func (h *History) Count(id string) (added int64, err error) {
	if !validID(id) {
		return 0, orNoReceipt(id, nil)
	}
	r, err := openReceipt(h.stores, id, reading)
	if r == nil {
		return 0, orNoReceipt(id, err)
	}
	r.close()
	for _, i := range r.pending() {
		stated := i.keptAmount()
		if !stated.More || i.sub != "" {
			continue
		}
		held := fsx.Measure(i.entry(), nil)
		if held.Err != nil || held.Files < stated.Files {
			continue
		}
		counted, failed := i.recordCount(Amount{Files: held.Files, Bytes: held.Bytes})
		if err = errors.Join(err, failed); counted {
			added += held.Bytes - stated.Bytes
		}
	}
	return added, err
}

// recordCount reports false if anything has happened to the receipt since it was read, which may have falsified the count.
func (s *step) recordCount(amount Amount) (isRecorded bool, err error) {
	p, err := openPart(s.manifest.part.store, s.manifest.part.name())
	if err != nil {
		return false, err
	}
	defer p.close()
	err = p.locked(func() error {
		if (&manifest{part: p, steps: s.manifest.steps}).checkStillHeld(s.manifest.size) != nil {
			return nil
		}
		isRecorded = true
		return p.write(withAmount(record.New("count").WithInt("n", s.n), amount))
	})
	return isRecorded && err == nil, err
}
