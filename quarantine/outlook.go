package quarantine

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"safeswap/internal/sys/fsx"
)

// Outlook is what an undo of a receipt would bring back. It tells which changes need no backdated step.
type Outlook struct {
	forecast  forecast
	backdated fsx.PathSet
	// newest has the last step at each path, of those that are not backdated.
	newest    map[string]*step
	isChanged map[string]bool // at those of the paths that have been asked about
	// Facts are those that the receipt holds in backdated steps.
	Facts []Fact
	// IsOfTool says that the run is no command, and IsUnconfirmed is as in Contents.
	IsOfTool, IsUnconfirmed bool
}

// OutlookOf returns the outlook of a receipt, which need not exist, in the stores of a run that began in dir.
func OutlookOf(home, dir, id string) (*Outlook, error) {
	o := &Outlook{backdated: fsx.PathSet{}, newest: map[string]*step{}, isChanged: map[string]bool{}}
	r, err := openReceipt(storesOfRun(home, dir), id, reading)
	if r == nil {
		return o, err
	}
	defer r.close()
	o.IsOfTool, o.IsUnconfirmed = r.parts[0].run.Get("tool") != "", r.parts[0].awaitsTool()
	for _, i := range slices.Backward(r.pending()) {
		switch {
		case !i.isBackdated():
			o.forecast.undo(i)
			for _, path := range i.paths() {
				o.newest[path] = cmp.Or(o.newest[path], i.step)
			}
		case i.how == howFact:
			o.Facts = append(o.Facts, i.fact().Fact)
		case len(i.paths()) > 0:
			o.backdated[i.target()] = true
		}
	}
	return o, nil
}

// storesOfRun is cheaper than Open, and moves nothing.
func storesOfRun(home, dir string) []store {
	dirs, _ := registered(home) // a receipt that is missed costs only a step too many
	for dir := range fsx.Upward(dir) {
		dirs = append(dirs, likelyStoresAt(dir)...)
	}
	stores := slices.DeleteFunc(existingSideStores(dirs), func(s store) bool { return s.trust(false) != nil })
	if home != "" {
		stores = append(stores, store{dir: fsx.Real(home)})
	}
	return stores
}

// BegunSince returns the ids of the last few hundred receipts, as far as they came after a moment.
func BegunSince(home, dir string, moment time.Time) (ids []string) {
	for _, s := range storesOfRun(home, dir) {
		for _, id := range slices.Backward(s.lastAdded()) {
			part := filepath.Join(s.trash(), id)
			if fsx.Gone(part) {
				continue
			}
			if isOlder(part, moment) {
				break
			}
			ids = append(ids, id)
		}
	}
	return sortedSet(ids)
}

// Alters reports whether a step that is not backdated would change anything at, above or below path.
func (o *Outlook) Alters(path string) bool { return o.forecast.at != nil && o.forecast.alters(path) }

// HasLaterWork reports whether what is at path, and was last changed at that time, is not what the run has left there. With the zero time,
// nothing is there. It is for a run that has ended.
func (o *Outlook) HasLaterWork(path string, changed time.Time) bool {
	for dir := range fsx.Upward(path) {
		s := o.newest[dir]
		if s == nil {
			continue
		}
		if changed.IsZero() {
			return dir == path && s.manifest.left[subject{path: path}] != ""
		}
		if _, isKnown := o.isChanged[dir]; !isKnown {
			o.isChanged[dir] = s.manifest.changedSince(dir) && !s.manifest.awaitsTool() && !s.landedLate()
		}
		return o.isChanged[dir] && (dir == path || changed.After(s.at().Add(-fsx.ClockLag)))
	}
	return changed.IsZero()
}

// HoldsAnything reports whether an undo would do anything.
func (o *Outlook) HoldsAnything() bool { return o.forecast.at != nil || len(o.backdated) > 0 }

// HasBackdated reports whether a backdated step holds path.
func (o *Outlook) HasBackdated(path string) bool { return o.backdated.Covers(path) }

// Restores reports whether the steps that are not backdated would leave was at path. What a directory holds is not
// compared. isContent judges a file that has the right size and time, but is not simply the old one put aside.
func (o *Outlook) Restores(path string, was File, isContent func(io.Reader) bool) bool {
	if was.Mode == 0 {
		return !o.forecast.has(path)
	}
	now, err := o.forecast.version(path)
	return err == nil && now.info.Mode == was.Mode && o.RestoresContent(path, was, isContent)
}

// RestoresContent is Restores for a path that existed, whatever its permissions would be.
func (o *Outlook) RestoresContent(path string, was File, isContent func(io.Reader) bool) bool {
	now, err := o.forecast.version(path)
	switch {
	case err != nil || now.info.Type() != was.info().Type():
		return false
	case now.info.IsLink():
		link, _ := o.forecast.source(path)
		target, err := os.Readlink(link)
		return err == nil && target == was.Target
	case !now.info.IsRegular():
		return true
	case now.info.Size != was.Size || !now.info.Modified.Equal(was.Modified):
		return false
	}
	_, isRewritten := o.forecast.rewrites[idOf(now.info)]
	isPutAside := now.info.Inode == was.Inode && !isRewritten
	return isPutAside || isContent(io.NewSectionReader(now.content, 0, was.Size))
}

// Type returns the S_IFMT bits of what the steps that are not backdated would leave at path, or 0.
func (o *Outlook) Type(path string) uint32 {
	if !o.forecast.has(path) {
		return 0
	}
	info, _ := o.forecast.lstat(path) // what cannot be looked at is of no known type
	return info.Type()
}
