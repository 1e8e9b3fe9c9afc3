package quarantine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"safeswap/internal/sys/fsx"
)

// Extract copies what a receipt holds into dir, and leaves the receipt and the
// original places as they are. Paths under the run's directory stay relative
// to it; others appear under their whole path. It replaces nothing, and returns
// the paths that it made.
func (h *History) Extract(id, dir string, dryRun bool) ([]string, error) {
	return h.ExtractSome(id, Selection{}, dir, dryRun)
}

// ExtractSome is Extract for a selection.
func (h *History) ExtractSome(id string, selection Selection, dir string, dryRun bool) ([]string, error) {
	r, err := h.openUnclaimed(id, nil, besideWriters)
	if err != nil {
		return nil, err
	}
	defer r.close()
	sum := r.summary()
	if _, err := r.narrow(selection, true); err != nil {
		return nil, err
	}
	items := slices.DeleteFunc(r.pending(), func(i *item) bool { return !i.kind().needsEntry })
	if len(items) == 0 {
		if len(selection.Paths) > 0 || selection.Step != 0 {
			return nil, ErrNothingSelected
		}
		return nil, fmt.Errorf("receipt %s holds no files: it is %s", id, sum.State)
	}
	base := sum.Dir
	if slices.ContainsFunc(items, func(i *item) bool { return fsx.Within(base, i.target()) }) {
		base = ""
	}
	place := func(i *item) string { return filepath.Join(dir, relativeTo(base, i.target())) }
	var made []string
	for _, i := range items {
		if fsx.Exists(place(i)) {
			return nil, fmt.Errorf("%q already exists", place(i))
		}
		made = append(made, place(i))
	}
	made = sortedSet(made)
	if dryRun {
		return made, nil
	}
	r.unpackForCopying()
	defer r.repack() //nolint:errcheck // a leftover only takes up space
	var copier fsx.Copier
	for _, i := range items {
		if i.unusable != nil {
			return nil, fmt.Errorf("%q: %w", i.target(), i.unusable)
		}
		if err := os.MkdirAll(filepath.Dir(place(i)), 0o777); err != nil {
			return made, err
		}
		switch {
		case !i.isChunked():
			err = copyMissing(&copier, i.source(), place(i))
		case fsx.Gone(place(i)):
			err = i.unpackTo(place(i))
		}
		if err != nil {
			return made, err
		}
	}
	return made, nil
}

// copyMissing lets the oldest version of each file win, as an undo does.
func copyMissing(copier *fsx.Copier, from, to string) error {
	there, err := fsx.Lstat(to)
	if fsx.Absent(err) {
		return copier.Tree(from, to)
	}
	if err != nil {
		return err
	}
	info, err := fsx.Lstat(from)
	if err != nil || !info.IsDir() || !there.IsDir() {
		return err
	}
	names, err := fsx.Names(from)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := copyMissing(copier, filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return fsx.CopyAttributes(from, to, info)
}
