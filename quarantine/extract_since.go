package quarantine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"safeswap/internal/sys/fsx"
)

// ExtractAsRewound copies into dir what [History.Rewind] would bring back, and leaves the receipts and the original places as they
// are. Paths under the history's directory stay relative to it; others appear under their whole path. It replaces nothing, and
// returns the paths that it made.
func (h *History) ExtractAsRewound(ids []string, selection Selection, dir string, dryRun bool) (made []string, err error) {
	claimed, err := h.claimAll(ids, alone)
	defer claimed.release()
	if err != nil {
		return nil, err
	}
	defer func() {
		for _, r := range claimed.receipts {
			_ = r.repack() // a leftover only takes up space
		}
	}()
	ahead, paths, err := foresee(claimed.receipts, selection)
	if err != nil {
		return nil, err
	}
	base := h.dir
	if slices.ContainsFunc(paths, func(path string) bool { return fsx.Within(base, path) }) {
		base = ""
	}
	for _, path := range paths {
		place := filepath.Join(dir, relativeTo(base, path))
		if made = append(made, place); fsx.Exists(place) {
			return nil, fmt.Errorf("%q already exists", place)
		}
	}
	for n := 0; n < len(paths) && !dryRun; n++ {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(made[n]), 0o777), ahead.copyOut(paths[n], made[n])); err != nil {
			return made[:n], err
		}
	}
	return made, nil
}

// foresee returns the forecast of undoing the receipts, which are given newest first, and the outermost paths that it brings back.
func foresee(receipts []*receipt, selection Selection) (ahead *forecast, paths []string, err error) {
	asked := selection.Paths
	for _, r := range slices.Backward(receipts) {
		if selection.Span != nil {
			selection.Span.narrow(r)
		}
		if selection.Paths, err = r.narrow(selection, true); err != nil {
			return nil, nil, err
		}
	}
	ahead = &forecast{}
	for _, r := range receipts {
		r.unpackForCopying()
		items := r.pending()
		older := earlierAmong(items)
		for _, i := range slices.Backward(items) {
			if err = i.checkEntry(); err == nil && i.how == howAppend && !older.keepsWhole(i) && !older.makesGood(i, i.path) {
				err = i.checkIntactIn(ahead)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("%q: %w", i.target(), err)
			}
			ahead.undo(i)
			paths = append(paths, i.paths()...)
		}
	}
	outermost := fsx.PathSet{}
	paths = slices.DeleteFunc(sortedSet(paths), func(path string) bool {
		isWanted := !outermost.Covers(path) && ahead.has(path) && (len(asked) == 0 || withinAny(path, asked))
		outermost[path] = isWanted
		return !isWanted
	})
	if len(paths) == 0 {
		return nil, nil, ErrNothingSelected
	}
	return ahead, paths, nil
}

// copyOut makes at the new path to what the forecast has at path.
func (f *forecast) copyOut(path, to string) error {
	v, err := f.version(path)
	if err != nil {
		return err
	}
	file := File{Mode: v.info.Mode, UID: v.info.UID, GID: v.info.GID, Modified: v.info.Modified}
	switch {
	case v.info.IsRegular():
		target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(target, io.NewSectionReader(v.content, 0, v.info.Size))
		return errors.Join(err, target.Close(), file.giveAttributes(to))
	case !v.info.IsDir():
		source, _ := f.source(path)
		return new(fsx.Copier).Tree(source, to)
	}
	const all = 1 << 30
	names, err := f.names(path, all)
	err = cmp.Or(err, os.Mkdir(to, 0o700))
	for _, name := range names {
		if err == nil {
			err = f.copyOut(filepath.Join(path, name), filepath.Join(to, name))
		}
	}
	return cmp.Or(err, file.giveAttributes(to))
}
