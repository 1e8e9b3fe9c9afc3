package quarantine

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// narrow sets aside the items that a selection leaves out. With follow, a file
// is followed through its renames; it returns the paths that are then wanted.
func (r *receipt) narrow(selection Selection, follow bool) ([]string, error) {
	wanted := r.withOwnSpellings(selection.Paths)
	var tops fsx.Trees
	known := 0
	isWanted := func(path string) bool {
		for ; known < len(wanted); known++ {
			tops.Add(wanted[known])
		}
		return tops.Covers(path)
	}
	for _, whole := range r.pending() {
		var inside []string // most items have none, and then cost the same however many paths there are
		if !isWanted(whole.target()) && tops.AnyWithin(whole.target()) {
			inside = wanted
		}
		pieces, err := whole.splitFor(inside)
		if err != nil {
			return nil, err
		}
		for _, i := range pieces {
			switch {
			case selection.Step != 0 && i.n != selection.Step:
				i.excluded = true
			case i.how == howFact && i.fact().Distant:
				i.excluded = selection.Local || len(selection.Paths) > 0
			case len(selection.Paths) == 0:
			case i.how == howRename && slices.ContainsFunc(i.paths(), isWanted):
				if follow { // later steps have to bring it to where this one finds it
					wanted = append(wanted, i.paths()...)
				}
			default:
				i.excluded = !isWanted(i.target())
				if follow && i.how == howRename {
					wanted = append(wanted, i.movedTo(wanted)...)
				}
			}
		}
	}
	return wanted, nil
}

// withinAny reports whether path is at or below one of tops.
func withinAny(path string, tops []string) bool {
	return slices.ContainsFunc(tops, func(top string) bool { return fsx.Within(path, top) })
}

// movedTo returns where a rename has taken those of paths that lay inside what it moved.
func (i *item) movedTo(paths []string) (moved []string) {
	for _, path := range paths {
		if fsx.Below(path, i.from) {
			moved = append(moved, i.path+strings.TrimPrefix(path, i.from))
		}
	}
	return moved
}

// holds reports whether path lies inside the item's kept tree, by way of directories only.
func (i *item) holds(path string) (bool, error) {
	if i.how != howEntry || !fsx.Below(path, i.target()) {
		return false, nil
	}
	if i.isPacked() {
		return len(i.filesAt(relativeTo(i.path, path))) > 0, nil
	}
	at := i.source()
	for name := range strings.SplitSeq(relativeTo(i.target(), path), "/") {
		info, err := fsx.Lstat(at)
		if err != nil && !fsx.Absent(err) {
			return false, err
		}
		if !info.IsDir() {
			return false, nil
		}
		at = filepath.Join(at, name)
	}
	return fsx.Present(at)
}

// splitFor divides a tree, in memory, until each of the paths in it is an item of its own.
func (i *item) splitFor(paths []string) ([]*item, error) {
	pieces, err := i.piecesFor(paths)
	if err != nil || pieces[0] == i {
		return pieces, err
	}
	others := slices.DeleteFunc(slices.Clone(i.items), func(other *item) bool { return other == i })
	i.items = slices.Concat(others, pieces)
	slices.SortFunc(i.items, func(a, b *item) int { return strings.Compare(a.sub, b.sub) })
	i.split = true
	return pieces, nil
}

// piecesFor returns at least one piece: the item itself, if it need not be divided.
func (i *item) piecesFor(paths []string) ([]*item, error) {
	names, err := i.namesToSplitBy(paths)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return []*item{i}, nil
	}
	var pieces []*item
	for _, name := range names {
		child := &item{step: i.step, sub: filepath.Join(i.sub, name)}
		below, err := child.piecesFor(paths)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, below...)
	}
	return pieces, nil
}

// namesToSplitBy lists the item's directory, if only a part of it is among paths.
func (i *item) namesToSplitBy(paths []string) ([]string, error) {
	if withinAny(i.target(), paths) {
		return nil, nil
	}
	for _, path := range paths {
		held, err := i.holds(path)
		if err != nil {
			return nil, err
		}
		if held && i.isPacked() {
			return i.packedNames(), nil
		}
		if held {
			return fsx.Names(i.source())
		}
	}
	return nil, nil
}

// recordSplits closes each divided step anew, with its new items.
func (r *receipt) recordSplits() (err error) {
	for _, m := range r.parts {
		for _, s := range m.steps {
			if !s.split {
				continue
			}
			done := s.done
			done.Fields = slices.DeleteFunc(slices.Clone(done.Fields), func(f record.Field) bool { return f.Key == "only" })
			var gone []record.Record
			for _, i := range s.items {
				done.Fields = append(done.Fields, record.Field{Key: "only", Value: i.sub})
				if i.released {
					gone = append(gone, i.backLine().WithBool("purged", i.purged))
				}
			}
			err = errors.Join(err, m.part.append(append([]record.Record{done}, gone...)...))
		}
	}
	return err
}

// backLine says that the item has left the store.
func (i *item) backLine() record.Record {
	return record.New("back").WithInt("n", i.n).With("only", i.sub)
}

// ancestors returns the directories of the entry that lie above the item, innermost first, as paths inside the entry.
func (i *item) ancestors() []string {
	if i.sub == "" {
		return nil
	}
	return slices.Collect(fsx.Upward(filepath.Dir(i.sub)))
}

// unlocked runs do with the item's directories in the store open to their owner.
func (i *item) unlocked(do func() error) error {
	var dirs []string
	for _, sub := range slices.Backward(i.ancestors()) {
		dirs = append(dirs, filepath.Join(i.entry(), sub))
	}
	return fsx.Unlocked(do, dirs...)
}
