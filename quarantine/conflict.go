package quarantine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"safeswap/internal/fsx"
)

// Conflict is a reason not to bring something back.
type Conflict struct {
	Path   string
	Fact   string // if it is not about the file at Path
	Reason string
	// Forceable says that forcing helps: what is in the way goes into the new receipt.
	Forceable bool
}

// conflicts looks at the pending items before anything is touched.
func (r *receipt) conflicts(curator Curator) map[subject]Conflict {
	// What an earlier, unfinished undo put back is no sign of later work.
	restored, coming := fsx.PathSet{}, fsx.PathSet{}
	for _, i := range r.items() {
		if i.how != howFact {
			coming[i.target()] = true
			restored[i.target()] = restored[i.target()] || i.back || i.consumed()
		}
	}
	found, seen := map[subject]Conflict{}, map[subject]bool{}
	for _, i := range slices.Backward(r.pending()) {
		path := i.target()
		conflict, is := Conflict{Path: path}, true
		switch {
		case i.consumed():
			continue
		case i.kind().restore == nil:
			conflict.Reason = fmt.Sprintf("a step of the kind %q needs a newer safe-swap-sh", i.how)
		case i.kind().needsEntry && !fsx.Exists(i.source()):
			conflict.Reason = "its entry is missing from the store"
		case seen[i.subject()]:
			continue
		case i.how == howFact:
			conflict, is = factConflict(i, curator, coming.Covers(path))
		default:
			conflict, is = i.manifest.pathConflict(path, coming, restored)
		}
		if seen[i.subject()] = true; is {
			found[i.subject()] = conflict
		}
	}
	return found
}

func (m *manifest) pathConflict(path string, coming, restored fsx.PathSet) (Conflict, bool) {
	if !coming.Covers(filepath.Dir(path)) {
		if err := checkWay(path); err != nil {
			return Conflict{Path: path, Reason: err.Error()}, true
		}
	}
	reason := "changed since"
	if m.left[subject{path: path}] == "" {
		reason = "something new is there"
	}
	return Conflict{Path: path, Reason: reason, Forceable: true}, !restored.Covers(path) && m.changedSince(path)
}

// consumed reports whether an undo moved the entry back and died before it said so.
func (i *item) consumed() bool {
	return i.tried && i.how == howEntry && !fsx.Exists(i.source()) && fsx.Exists(i.target())
}

// checkWay returns why nothing can be put at path. Writing through a link
// would put the data somewhere that it never was.
func checkWay(path string) error {
	deepest := "/"
	for _, dir := range slices.Backward(slices.Collect(fsx.Upward(filepath.Dir(path)))) {
		info, err := fsx.Lstat(dir)
		switch {
		case fsx.Absent(err):
			return checkChangeable(deepest)
		case err != nil:
			return fmt.Errorf("%q cannot be reached: %w", dir, errors.Unwrap(err))
		case info.IsLink():
			return fmt.Errorf("%q has become a link", dir)
		case !info.IsDir():
			return fmt.Errorf("%q is no longer a directory", dir)
		}
		deepest = dir
	}
	return checkChangeable(deepest)
}

// checkChangeable passes a read-only directory of the user's own, which an undo opens for a moment.
func checkChangeable(dir string) error {
	info, _ := fsx.Lstat(dir)
	if err := fsx.Changeable(dir); err != nil && (info.UID != os.Geteuid() || !errors.Is(err, os.ErrPermission)) {
		return fmt.Errorf("%q cannot be written: %w", dir, err)
	}
	return nil
}
