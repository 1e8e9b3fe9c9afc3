package checkpoint

import (
	"errors"
	"syscall"

	"safeswap/internal/sys/fsx"
)

// BytesByProject divides what the home store's checkpoints take up among the roots of their projects. Content that several
// have counts for the first. Under "" is the rest: the files outside projects, the journal, and what is about to expire.
func (all Stores) BytesByProject() (map[string]int64, error) {
	s := newStore(all.settings, all.settings.Store)
	if all.settings.Store == "" || fsx.Gone(s.dir) {
		return nil, nil
	}
	if err := s.acquire(syscall.LOCK_SH, patience); err != nil {
		return nil, err
	}
	defer s.release()
	sizes, sizesErr := s.objectSizes()
	histories, err := s.histories()
	if err := errors.Join(sizesErr, err); err != nil {
		return nil, err
	}
	bytes, counted, rest := map[string]int64{}, map[string]bool{}, all.Bytes()
	for _, h := range histories {
		c := &projectContent{history: h, chunks: map[string][]string{}}
		if err := errors.Join(h.refresh(), c.readHoldings(0, false)); err != nil {
			return nil, err
		}
		for _, held := range c.holdings {
			weight := held.weight(sizes, counted)
			bytes[c.root], rest = bytes[c.root]+weight, rest-weight
		}
	}
	bytes[""] += max(rest, 0)
	return bytes, nil
}
