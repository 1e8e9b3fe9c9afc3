package quarantine

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"safeswap/internal/fsx"
)

// History is every receipt that a user can reach from one directory.
type History struct {
	home     string
	dir      string
	stores   []store
	problems []error
}

// Open finds the stores: the home store, those it knows of, and those from dir
// upward. It drains side stores into the home store where a rename works.
func Open(home, dir string) *History {
	h := &History{dir: dir}
	if home != "" {
		h.home = fsx.Real(home)
		h.stores = []store{{dir: h.home}}
	}
	dirs := registered(h.home)
	if dir != "" {
		dirs = append(dirs, storesAbove(dir)...)
	}
	for _, s := range existingSideStores(dirs) {
		if s.dir == h.home {
			continue
		}
		if err := s.trust(true); err != nil {
			h.problems = append(h.problems, fmt.Errorf("passed over %q: %w", s.dir, err))
			continue
		}
		if h.home != "" {
			s.drain(h.stores[0])
		}
		if fsx.Exists(s.trash()) && !h.knows(s) {
			register(h.home, s)
			h.stores = append(h.stores, s)
		}
	}
	return h
}

// knows also recognises a store that a bind mount shows under two paths.
func (h *History) knows(s store) bool {
	info, _ := fsx.Stat(s.dir)
	return slices.ContainsFunc(h.stores, func(other store) bool {
		known, err := fsx.Stat(other.dir)
		return err == nil && known.Same(info)
	})
}

// Problems returns the stores and receipts that have been passed over so far, with the causes.
func (h *History) Problems() []error { return h.problems }

// Receipts yields the receipts, newest first. The database is locked
// meanwhile, so the loop's body should be brief.
func (h *History) Receipts() iter.Seq[Receipt] {
	return func(yield func(Receipt) bool) {
		given, stopped := map[string]bool{}, false
		err := h.fromIndex(func(r Receipt) bool {
			given[r.ID], stopped = true, !yield(r)
			return !stopped
		})
		if err == nil || stopped {
			return
		}
		for _, r := range h.fromManifests(h.ids()) {
			if !given[r.ID] && !yield(r) {
				return
			}
		}
	}
}

func (h *History) ids() []string {
	var ids []string
	for _, s := range h.stores {
		ids = append(ids, s.ids()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (h *History) fromManifests(ids []string) []Receipt {
	var all []Receipt
	for _, id := range ids {
		if row, ok := h.load(id); ok && row.State != "" {
			all = append(all, row.Receipt)
		}
	}
	slices.SortFunc(all, func(a, b Receipt) int { return cmp.Or(b.Began.Compare(a.Began), cmp.Compare(b.ID, a.ID)) })
	return all
}

// load reads one receipt from its manifests. Its state is empty if it has nothing to tell yet.
func (h *History) load(id string) (row, bool) {
	r, err := openReceipt(h.stores, id, false)
	if err != nil {
		h.problems = append(h.problems, fmt.Errorf("passed over receipt %s: %w", id, err))
	}
	if r == nil {
		return row{}, false
	}
	defer r.close()
	sum := r.summary()
	found := row{Receipt: sum, sizes: map[string]int64{}}
	for _, m := range r.parts {
		found.sizes[m.part.file.Name()] = m.size
	}
	return found, true
}

// Find returns the receipts whose ids start with prefix, newest first. A whole
// id finds just its own. Only manifests are read.
func (h *History) Find(prefix string) []Receipt {
	if !validID(prefix) {
		return nil
	}
	if exact := h.fromManifests([]string{prefix}); len(exact) > 0 {
		return exact
	}
	return h.fromManifests(slices.DeleteFunc(h.ids(), func(id string) bool {
		return id == prefix || !strings.HasPrefix(id, prefix)
	}))
}

func (h *History) own(id string) (*receipt, error) {
	if !validID(id) {
		return nil, fmt.Errorf("%q is not an id", id)
	}
	r, err := openReceipt(h.stores, id, true)
	if r == nil && err == nil {
		err = fmt.Errorf("there is no receipt %s", id)
	}
	return r, err
}
