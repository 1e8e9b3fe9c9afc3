package quarantine

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/fsx"
	"safeswap/internal/record"
)

// Seal ends the receipt of a run, given the stores that its journals used. It
// records what the run left at each kept path, so that an undo can tell that
// from later work, and removes parts that hold nothing. Without a seal the
// receipt is still whole, but all that is at its paths counts as a conflict.
func Seal(home, id string, used []string, curator Curator) (Receipt, error) {
	stores := existingSideStores(used)
	if home != "" {
		stores = append(stores, store{dir: home})
	}
	r, err := openReceipt(stores, id, false)
	if r == nil {
		return Receipt{}, err
	}
	for _, m := range r.parts {
		err = errors.Join(err, m.seal(curator))
	}
	sum := r.summary()
	r.close()
	if home != "" && sum.Dir != "" {
		drainAbove(home, sum.Dir)
	}
	return sum, err
}

func (m *manifest) seal(curator Curator) error {
	var lines []record.Record
	seen := map[subject]bool{}
	for _, s := range slices.Backward(m.steps) {
		for _, i := range s.items {
			of := i.subject()
			if i.back || seen[of] {
				continue
			}
			seen[of] = true
			now := m.left[of]
			if i.how != howFact {
				now = printOf(of.path)
			} else if fact := i.fact(); curator != nil && !fact.Distant {
				now, _ = curator.Look(fact) // what cannot be looked at is gone
			}
			if now != m.left[of] || strings.HasPrefix(now, bigTree) {
				lines = append(lines, m.leftLine(of, now))
			}
		}
	}
	if len(lines) > 0 {
		return m.part.append(lines...)
	}
	m.removeIfEmpty()
	return nil
}

func (m *manifest) empty() bool {
	for _, s := range m.steps {
		if !s.settled || len(s.items) > 0 {
			return false
		}
	}
	return len(m.skipped) == 0
}

// removeIfEmpty is best effort: readers pass over an empty part.
func (m *manifest) removeIfEmpty() {
	p := m.part
	if !m.empty() || p.own(0) != nil {
		return
	}
	if again, err := p.read(); err == nil && again.empty() && holdsNothing(p.dir) && fsx.Erase(p.dir) == nil {
		p.store.vanishIfEmpty()
	}
}

// drainAbove empties into home what a sandboxed run left beside the data.
func drainAbove(home, dir string) {
	there, err := fsx.Stat(filepath.Join(home, trashName))
	if err != nil {
		return
	}
	for dir := range fsx.Upward(dir) {
		for _, s := range existingSideStores(likelyStoresAt(dir)) {
			if here, err := fsx.Lstat(s.dir); err == nil && here.SameMount(there) && s.trust(true) == nil {
				s.drain(store{dir: home})
			}
		}
	}
}
