package quarantine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/sys/fsx"
)

// leaveToWriters sets aside the items that have to wait for a step that is still open. Its program may yet write to
// its path, and it has to be undone first. It reports whether any item is left.
func (r *receipt) leaveToWriters() bool {
	var taken fsx.Trees
	placesOf := func(i *item) []string { return append(i.paths(), i.target()) }
	take := func(i *item) {
		for _, path := range placesOf(i) {
			taken.Add(path)
		}
	}
	for _, i := range r.unfinished() {
		take(i)
	}
	for _, i := range slices.Backward(r.pending()) {
		if slices.ContainsFunc(placesOf(i), taken.Overlaps) {
			i.excluded = true
			take(i)
		}
	}
	return len(r.pending()) > 0
}

// unfinished returns an item for each step whose program is still at work.
func (r *receipt) unfinished() (items []*item) {
	for _, m := range r.parts {
		for _, s := range m.steps {
			if !s.settled {
				items = append(items, &item{step: s})
			}
		}
	}
	return items
}

// wipeMemory has a run that is still going forget what it has kept, which is about to leave the store. Otherwise it
// would write to those files again without keeping them. A run that has ended has no memory left.
func (r *receipt) wipeMemory() {
	for _, m := range r.parts {
		dir := m.run.Get("memory")
		info, err := fsx.Lstat(dir)
		if err != nil || !info.IsDir() || !strings.HasSuffix(dir, "-"+r.id) || !IsNamedLikeSideStore(filepath.Dir(dir)) {
			continue
		}
		old := dir + tempSuffix
		if fsx.Erase(old) != nil || os.Rename(dir, old) != nil {
			continue // it is another user's run
		}
		if os.Mkdir(dir, 0o700) == nil { // without it, the run keeps each file every time
			_ = os.Lchown(dir, info.UID, info.GID) // which is needed only by root
		}
		_ = fsx.Erase(old) // a leftover only takes up space
	}
}
