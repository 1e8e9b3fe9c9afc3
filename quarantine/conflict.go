package quarantine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"safeswap/internal/fsx"
)

// Conflict is a reason not to bring something back.
type Conflict struct {
	Path   string
	Reason string
	// Forceable says that forcing helps: what is in the way goes into the new receipt.
	Forceable bool
}

// conflicts looks at every pending item before anything is touched.
func (r *receipt) conflicts() []Conflict {
	// What an earlier, unfinished undo put back is no sign of later work.
	restored, coming := fsx.PathSet{}, fsx.PathSet{}
	for _, i := range r.items() {
		coming[i.target()] = true
		if i.back || i.consumed() {
			restored[i.target()] = true
		}
	}
	var found []Conflict
	seen := fsx.PathSet{}
	for _, i := range r.pending() {
		path := i.target()
		if seen[path] || i.consumed() {
			continue
		}
		seen[path] = true
		var blocked error
		if !coming.Covers(filepath.Dir(path)) {
			blocked = checkWay(path)
		}
		switch {
		case i.how != howEntry && i.how != howAbsent:
			found = append(found, Conflict{Path: path, Reason: fmt.Sprintf("a step of the kind %q needs a newer safe-swap-sh", i.how)})
		case i.how == howEntry && !fsx.Exists(i.source()):
			found = append(found, Conflict{Path: path, Reason: "its entry is missing from the store"})
		case blocked != nil:
			found = append(found, Conflict{Path: path, Reason: blocked.Error()})
		case !restored.Covers(path) && i.manifest.changedSince(path):
			found = append(found, Conflict{Path: path, Reason: i.manifest.whatChanged(path), Forceable: true})
		}
	}
	return found
}

func (m *manifest) whatChanged(path string) string {
	if m.left[path] == "" {
		return "something new is there"
	}
	return "changed since"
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

func checkChangeable(dir string) error {
	if err := fsx.Changeable(dir); err != nil {
		return fmt.Errorf("%q cannot be written: %w", dir, err)
	}
	return nil
}
