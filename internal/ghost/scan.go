package ghost

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"safeswap/internal/fsx"
	"safeswap/internal/view"
)

// difference is one path at which the view and the project differ.
type difference struct {
	sub        string
	real, seen fsx.Info // the mode is 0 where nothing is
	conflict   bool     // the real one has changed meanwhile
}

type scanner struct {
	*view.View
	bases                    map[string]view.Base
	movedInView, movedInReal fsx.PathSet
	found                    []difference
	err                      error
}

// scan returns the differences, a directory before its content. In an overlay
// it reads only what commands have written, and what that hides.
func scan(v *view.View) ([]difference, error) {
	s := &scanner{View: v, bases: v.Bases(), movedInView: fsx.PathSet{}, movedInReal: fsx.PathSet{}}
	if fsx.Exists(v.Files()) {
		s.directory(".", true, true, !v.Copy)
	}
	return s.found, s.err
}

func (s *scanner) names(dir string) []string {
	names, err := fsx.Names(dir)
	s.err = cmp.Or(s.err, err)
	return names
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
		d := difference{sub: filepath.Join(sub, name)}
		if inReal {
			d.real, _ = fsx.Lstat(filepath.Join(s.Project, d.sub))
		}
		if inView {
			if d.seen, _ = fsx.Lstat(filepath.Join(s.Files(), d.sub)); d.seen.Type() == syscall.S_IFCHR && d.seen.Rdev == 0 {
				d.seen = fsx.Info{} // a whiteout
			}
		}
		_, copied := s.bases[d.sub]
		if view.Passes(d.sub, d.real) || view.Passes(d.sub, d.seen) || s.Copy && inView && !copied && d.seen.Mode == 0 {
			continue // the last was ignored, or has come since, and its directory stays
		}
		// A rename shows only in the directory, and not in what it has brought along.
		if d.seen.IsDir() && wasRenamed(d.seen, s.bases[d.sub].At) {
			s.movedInView[d.sub] = true
		}
		if d.real.IsDir() && wasRenamed(d.real, cmp.Or(s.bases[d.sub].At, s.Began)) {
			s.movedInReal[d.sub] = true
		}
		if s.differs(&d) {
			s.found = append(s.found, d)
		}
		if d.real.IsDir() || d.seen.IsDir() {
			s.directory(d.sub, d.real.IsDir(), d.seen.IsDir(), merged && d.seen.IsDir() && !view.Opaque(filepath.Join(s.Files(), d.sub)))
		}
	}
}

// wasRenamed is also true after a chmod, which costs only a closer look or a needless conflict.
func wasRenamed(dir fsx.Info, since time.Time) bool {
	return dir.Changed.After(since) && !dir.Changed.Equal(dir.Modified)
}

func (s *scanner) differs(d *difference) bool {
	base, known := s.bases[d.sub]
	real, seen := filepath.Join(s.Project, d.sub), filepath.Join(s.Files(), d.sub)
	switch {
	case known && view.Print(d.seen) == base.Print && (d.seen.IsDir() || !d.seen.Changed.After(base.At) && (!s.Copy || !s.movedInView.Covers(d.sub))):
		return false // only the real one has changed, if any
	case d.real.Mode == d.seen.Mode && (d.real.Mode == 0 || d.real.IsDir() || fsx.Equal(real, seen)):
		return false
	case d.real.Mode == 0 && !known: // unless the view's file began as a real one, which has left its directory
		dir, _ := fsx.Lstat(filepath.Dir(fsx.FirstAbsent(real)))
		d.conflict = d.seen.IsRegular() && view.CopiedUp(seen) && dir.Modified.After(s.Began) && d.seen.Changed.Equal(d.seen.Modified) // else it is renamed
	default:
		d.conflict = changedMeanwhile(s.View, s.bases, d.sub) || !known && !d.real.IsDir() && s.movedInReal.Covers(d.sub)
	}
	return true
}

// changedMeanwhile reports whether the real entry is not what it was when the view last agreed with it.
func changedMeanwhile(v *view.View, bases map[string]view.Base, sub string) bool {
	now, _ := fsx.Lstat(filepath.Join(v.Project, sub))
	if base, known := bases[sub]; known {
		return view.Print(now) != base.Print
	}
	return !now.IsDir() && now.Changed.After(v.Began)
}

// gitDirOf returns the git directory whose bookkeeping sub is, or "". Hooks and the config are files like any other.
func gitDirOf(sub string, isDir bool) string {
	before, inside, found := strings.Cut("/"+sub+"/", "/.git/")
	if !found || inside == "" && !isDir || inside == "config/" || inside == "info/exclude/" || strings.HasPrefix(inside, "hooks/") && !strings.HasSuffix(inside, ".sample/") && !isDir {
		return ""
	}
	return filepath.Join(".", before, ".git")
}
