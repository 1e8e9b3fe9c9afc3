package quarantine

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"safeswap/internal/sys/fsx"
)

// History is every receipt that a user can reach from one directory.
type History struct {
	home     string
	dir      string
	stores   []store
	problems []error
	// unreached says why stores could not be looked at just now, which may hold any receipt.
	unreached []error
}

// Open finds the stores: the home store, those it knows of, and those from dir
// upward. It drains side stores into the home store where a rename works.
func Open(home, dir string) *History {
	h := &History{dir: dir}
	if home != "" {
		h.home = fsx.Real(home)
		h.stores = []store{{dir: h.home}}
	}
	dirs, err := registered(h.home)
	if err != nil {
		h.passOverStore("the list of side stores", err)
	}
	if dir != "" {
		dirs = append(dirs, storesAbove(dir)...)
	}
	for _, s := range existingSideStores(dirs) {
		if s.dir == h.home {
			continue
		}
		if err := s.trust(true); err != nil {
			h.passOverStore(strconv.Quote(s.dir), err)
			continue
		}
		if h.home != "" {
			s.drain(h.stores[0])
		}
		if !fsx.Gone(s.trash()) && !h.knows(s) {
			register(h.home, s)
			h.stores = append(h.stores, s)
		}
	}
	return h
}

// knows also recognises a store that a bind mount shows under two paths.
func (h *History) knows(s store) bool {
	info, err := fsx.Stat(s.dir)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(h.stores, func(other store) bool {
		known, err := fsx.Stat(other.dir)
		return err == nil && known.Same(info)
	})
}

// Problems returns the stores and receipts that have been passed over so far, with the causes.
func (h *History) Problems() []error { return h.problems }

// passOver records a problem, once.
func (h *History) passOver(what string, cause error) {
	problem := fmt.Errorf("passed over %s: %w", what, cause)
	if !slices.ContainsFunc(h.problems, func(known error) bool { return known.Error() == problem.Error() }) {
		h.problems = append(h.problems, problem)
	}
}

// passOverStore is passOver for stores. One that is not trusted, or not this user's, has no receipt to miss.
func (h *History) passOverStore(what string, cause error) {
	h.passOver(what, cause)
	if isTransient(cause) {
		h.unreached = append(h.unreached, fmt.Errorf("%s: %w", what, cause))
	}
}

// Receipts yields the receipts, newest first. The database is locked
// meanwhile, so the loop's body should be brief.
func (h *History) Receipts() iter.Seq[Receipt] { return h.Touching("") }

// Touching is Receipts for those with a step at or below path, or a kept tree with path in it.
func (h *History) Touching(path string) iter.Seq[Receipt] {
	return func(yield func(Receipt) bool) {
		// The index may fail halfway. The manifests then supply the receipts that it has not given.
		given := map[string]bool{}
		stopped := false
		offer := func(r row) bool {
			if !given[r.ID] && (path == "" || h.touches(r, path)) {
				given[r.ID] = true
				stopped = !yield(r.Receipt)
			}
			return !stopped
		}
		if err := h.fromIndex(offer); err == nil || stopped {
			return
		}
		for _, r := range h.fromManifests(h.ids()) {
			if !offer(r) {
				return
			}
		}
	}
}

// touches reads the manifests only of a row whose scope allows it.
func (h *History) touches(candidate row, path string) bool {
	if !slices.ContainsFunc(candidate.scope, func(top string) bool { return fsx.Means(top, path) || fsx.Means(path, top) }) {
		return false
	}
	r, err := openReceipt(h.stores, candidate.ID, reading)
	if err != nil {
		h.passOver("receipt "+candidate.ID, err)
	}
	if r == nil {
		return false
	}
	defer r.close()
	return slices.ContainsFunc(r.withOwnSpellings([]string{path}), r.touches)
}

func (h *History) ids() []string {
	var ids []string
	for _, s := range h.stores {
		inStore, err := s.ids()
		if err != nil {
			h.passOver(strconv.Quote(s.dir), err)
		}
		ids = append(ids, inStore...)
	}
	return sortedSet(ids)
}

func (h *History) fromManifests(ids []string) []row {
	var all []row
	for _, id := range ids {
		if row, err := h.load(id); err == nil && row.State != "" {
			all = append(all, row)
		}
	}
	slices.SortFunc(all, func(a, b row) int { return cmp.Or(b.Began.Compare(a.Began), cmp.Compare(b.ID, a.ID)) })
	return all
}

// load reads one receipt from its manifests. Its state is empty if it has nothing to tell yet.
// Any error but that there is no such receipt is also recorded as a problem.
func (h *History) load(id string) (row, error) {
	r, err := openReceipt(h.stores, id, reading)
	if err != nil {
		h.passOver("receipt "+id, err)
	}
	if r == nil {
		return row{}, orNoReceipt(id, err)
	}
	defer r.close()
	found := row{Receipt: r.summary(), sizes: map[string]int64{}, scope: r.scope(), current: true}
	for _, m := range r.parts {
		found.sizes[m.part.file.Name()] = m.size
	}
	return found, nil
}

// Find returns the receipts whose ids start with prefix, newest first. A whole
// id finds just its own. Only manifests are read.
func (h *History) Find(prefix string) []Receipt {
	if !validID(prefix) {
		return nil
	}
	rows := h.fromManifests([]string{prefix})
	if len(rows) == 0 {
		longer := slices.DeleteFunc(h.ids(), func(id string) bool { return id == prefix || !strings.HasPrefix(id, prefix) })
		rows = h.fromManifests(longer)
	}
	var found []Receipt
	for _, r := range rows {
		found = append(found, r.Receipt)
	}
	return found
}

// UnreadableAfter returns why each receipt that may have begun after a moment cannot be read. Receipts leaves those out,
// so whoever is about to act on "the newest receipt" asks this first.
func (h *History) UnreadableAfter(moment time.Time) (problems []error) {
	var ids []string
	for _, s := range h.stores {
		names, err := s.partsSince(moment)
		if err != nil && !fsx.Absent(err) {
			problems = append(problems, err)
		}
		for _, name := range names {
			id, _, _ := strings.Cut(name, ".")
			dir := filepath.Join(s.trash(), name)
			if !validID(id) || isOlder(dir, moment) {
				continue
			}
			ids = append(ids, id)
			if fsx.Gone(filepath.Join(dir, manifestName)) && !holdsNothing(dir) {
				problems = append(problems, fmt.Errorf("receipt %s: its manifest is missing from %q", id, dir))
			}
		}
	}
	for _, id := range sortedSet(ids) {
		r, err := openReceipt(h.stores, id, reading)
		if err != nil {
			problems = append(problems, fmt.Errorf("receipt %s: %w", id, err))
		} else if r != nil {
			r.close()
		}
	}
	return slices.Concat(h.unreached, problems)
}

// partsSince returns names of parts, among which are all that were made after a moment. In a large store, the end of its list of
// additions serves if that reaches back far enough.
func (s store) partsSince(moment time.Time) ([]string, error) {
	const window = 4096
	list := filepath.Join(s.dir, addedName)
	info, _ := fsx.Lstat(list) // without it, the store is listed
	if info.Size <= window {
		return fsx.Names(s.trash())
	}
	ids := strings.Fields(string(readFrom(list, info.Size-window)))
	isOld := func(id string) bool {
		dir := filepath.Join(s.trash(), id)
		return fsx.Exists(dir) && isOlder(dir, moment)
	}
	// The first may be the end of an id.
	if len(ids) < 2 || !isOld(ids[1]) {
		return fsx.Names(s.trash())
	}
	return ids[1:], nil
}

// isOlder reports whether the directory of a part was certainly made before a moment.
func isOlder(dir string, moment time.Time) bool {
	info, err := fsx.Lstat(dir)
	if err != nil {
		return fsx.Absent(err)
	}
	// The clock of the file system lags behind ours by up to one tick of the kernel's.
	const tick = 10 * time.Millisecond
	return cmp.Or(info.Born, info.Modified).Add(tick).Before(moment)
}

// openExclusive opens a receipt, and keeps every other process out until it is closed.
func (h *History) openExclusive(id string) (*receipt, error) { return h.openUnclaimed(id, nil, alone) }

// openUnclaimed is openExclusive for the holder of a claim, which may be nil. It waits a little for any other claim to end.
func (h *History) openUnclaimed(id string, own *claim, how access) (*receipt, error) {
	if !validID(id) {
		return nil, fmt.Errorf("%q is not an id", id)
	}
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		r, err := openReceipt(h.stores, id, how)
		if r == nil {
			return nil, orNoReceipt(id, err)
		}
		for _, m := range r.parts {
			if err == nil && !own.has(m.part.store) {
				err = m.part.store.checkUnclaimed()
			}
		}
		if err == nil {
			return r, nil
		}
		r.close() // the claim may need it next
		if !errors.Is(err, errClaimed) || time.Now().After(deadline) {
			return nil, err
		}
	}
}
