package ghost

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
)

// scanner compares a view with its project.
type scanner struct {
	*view.View
	view.Ancestry
	movedInView, movedInReal     fsx.PathSet // directories that may have been renamed
	goneFromView, replacedInView fsx.PathSet // real directories that the view has removed, and those of them that are files or links there
	realDirTimes                 map[string]time.Time
	found                        []difference
	err                          error // about the first thing that could not be read
}

// scan returns the differences, a directory before its content. In an overlay
// it reads only what commands have written, and what that hides.
func scan(v *view.View) ([]difference, view.Ancestry, error) {
	ancestry, err := v.Ancestry()
	if err != nil {
		return nil, ancestry, err
	}
	s := &scanner{
		View: v, Ancestry: ancestry, movedInView: fsx.PathSet{}, movedInReal: fsx.PathSet{},
		goneFromView: fsx.PathSet{}, replacedInView: fsx.PathSet{}, realDirTimes: map[string]time.Time{},
	}
	if s.lstat(v.Files(), ".").Mode != 0 {
		s.directory(".", true, true, !v.Copy)
	}
	return s.found, ancestry, s.err
}

func (s *scanner) names(dir string) []string {
	names, err := fsx.Names(dir)
	s.err = cmp.Or(s.err, err)
	return names
}

// lstat has no mode where nothing is. Any other failure makes the scan fail.
func (s *scanner) lstat(top, sub string) fsx.Info {
	info, err := view.Lstat(filepath.Join(top, sub))
	if !fsx.Absent(err) {
		s.err = cmp.Or(s.err, err)
	}
	return info
}

// directory compares the entries of sub. merged says that the real ones show through where the view has none.
func (s *scanner) directory(sub string, inReal, inView, merged bool) {
	var names []string
	if inView {
		names = s.names(filepath.Join(s.Files(), sub))
	}
	if inReal && !merged {
		names = append(names, s.names(filepath.Join(s.Project, sub))...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		d := difference{sub: filepath.Join(sub, name), hasNoPlace: !inView && s.replacedInView.Covers(sub)}
		if inReal {
			d.real = s.lstat(s.Project, d.sub)
		}
		if inView {
			d.viewed = s.lstat(s.Files(), d.sub)
		}
		if view.Excludes(d.sub, d.real) || view.Excludes(d.sub, d.viewed) {
			continue
		}
		if inView && s.wasNeverCopied(d) { // it would go only with its directory
			continue
		}
		s.entry(d, merged)
	}
}

// wasNeverCopied reports whether a copy lacks a real entry only because that was ignored, or has come since.
func (s *scanner) wasNeverCopied(d difference) bool {
	_, copied := s.Bases[d.sub]
	return s.Copy && !copied && !d.inView()
}

// entry compares one entry, and all below it.
func (s *scanner) entry(d difference, merged bool) {
	// A rename shows only in the times of the directory, and not in those of what it has brought along.
	agreed := s.Bases[d.sub].At
	if d.viewed.IsDir() && wasRenamed(d.viewed, agreed) {
		s.movedInView[d.sub] = true
	}
	if d.real.IsDir() && wasRenamed(d.real, cmp.Or(agreed, s.Began)) {
		s.movedInReal[d.sub] = true
	}
	goesWithItsDir := s.goneFromView[filepath.Dir(d.sub)]
	differs := (goesWithItsDir || !s.untouchedInView(d)) && !s.equal(d)
	if differs {
		s.suspect(&d)
	}
	if differs && d.real.IsDir() && !d.viewed.IsDir() {
		s.goneFromView[d.sub], s.replacedInView[d.sub] = true, d.inView()
	}
	at := len(s.found)
	if d.real.IsDir() || d.viewed.IsDir() {
		stillMerged := merged && d.viewed.IsDir() && !view.Opaque(filepath.Join(s.Files(), d.sub))
		s.directory(d.sub, d.real.IsDir(), d.viewed.IsDir(), stillMerged)
	}
	// New work may need a directory that only the real tree has lost.
	needed := d.viewed.IsDir() && !d.inReal() && len(s.found) > at
	if differs || needed {
		s.found = slices.Insert(s.found, at, d)
	}
}

// wasRenamed is also true after a chmod, which costs only a closer look or a needless conflict.
func wasRenamed(dir fsx.Info, since time.Time) bool {
	return dir.Changed.After(since) && !dir.Changed.Equal(dir.Modified)
}

// untouchedInView reports whether the view still has what it last agreed on, so that only the real entry can have changed.
func (s *scanner) untouchedInView(d difference) bool {
	base, known := s.Bases[d.sub]
	switch {
	case !known || view.Fingerprint(d.viewed) != base.Fingerprint:
		return false
	case !s.Copy && !d.real.Modified.After(base.At):
		// An overlay still holds what was applied while it was in use. The real entry is gone or older, so that apply was undone.
		return false
	case d.viewed.IsDir():
		return true
	case s.Copy && s.movedInView.Covers(d.sub):
		return false
	}
	return !d.viewed.Changed.After(base.At)
}

// equal reports whether both sides have the same. A file that cannot be read equals no other.
func (s *scanner) equal(d difference) bool {
	switch {
	case d.real.Mode != d.viewed.Mode:
		return false
	case !s.Copy && d.changesOwner(): // a copy could not keep the owners anyway
		return false
	case !d.inReal() || d.real.IsDir():
		return true
	}
	return fsx.Equal(filepath.Join(s.Project, d.sub), filepath.Join(s.Files(), d.sub))
}

// suspect notes what the times of the real side say about a conflict.
func (s *scanner) suspect(d *difference) {
	base, isExact := s.BaseOf(d.sub, s.Departure(d.sub))
	d.since = base.At
	isImpliedDeletion := d.real.IsDir() && !d.inView()
	mayBeLater := func(touched time.Time) bool { return touched.Add(fsx.ClockLag).After(d.since) }
	d.isInDoubt = !isImpliedDeletion && (mayBeLater(d.real.Changed) || mayBeLater(s.realDirTime(filepath.Dir(d.sub))))
	if !isExact && !d.inReal() {
		d.conflict = s.beganAsReal(*d) && s.lstat(filepath.Dir(fsx.FirstAbsent(filepath.Join(s.Project, d.sub))), ".").Changed.After(d.since)
		return
	}
	wasBroughtAlong := !isExact && !d.real.IsDir() && s.movedInReal.Covers(d.sub)
	dirWouldChange := !isExact && d.real.IsDir() && d.inView() && d.real.Changed.After(d.since)
	d.conflict = wasBroughtAlong || dirWouldChange || hasChanged(d.real, base, isExact)
}

// realDirTime returns when a real directory, or one above it, has last been touched.
func (s *scanner) realDirTime(dir string) time.Time {
	if _, isKnown := s.realDirTimes[dir]; !isKnown {
		s.realDirTimes[dir] = s.lstat(s.Project, dir).Changed
		if dir != "." && s.realDirTime(filepath.Dir(dir)).After(s.realDirTimes[dir]) {
			s.realDirTimes[dir] = s.realDirTime(filepath.Dir(dir))
		}
	}
	return s.realDirTimes[dir]
}

// beganAsReal reports whether the view has written a real file in place.
func (s *scanner) beganAsReal(d difference) bool {
	wasRenamedInView := !d.viewed.Changed.Equal(d.viewed.Modified)
	return d.viewed.IsRegular() && !wasRenamedInView && view.CopiedUp(filepath.Join(s.Files(), d.sub))
}

// hasChanged reports whether a real entry may not be its base any more.
func hasChanged(now fsx.Info, base view.Base, isExact bool) bool {
	if isExact {
		return view.Fingerprint(now) != base.Fingerprint
	}
	return !now.IsDir() && now.Changed.After(base.At)
}
