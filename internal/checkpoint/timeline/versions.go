package timeline

import (
	"errors"
	"io"
	"slices"
	"syscall"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
)

// Diff calls each for the paths of the project that differ from what they were at a point, as far as they are at or below paths,
// if any. It returns what has changed of git's state.
func (t *Timeline) Diff(point Point, paths []string, each func(Difference)) (gitChanges []string, err error) {
	p, err := t.here()
	if err != nil {
		return nil, err
	}
	way, _, err := t.waySince(p, point)
	if err != nil {
		return nil, err
	}
	changes := slices.DeleteFunc(net(way), func(c tree.Change) bool { return !isChosen(paths, c.Path) })
	for i, c := range changes {
		changes[i].Now = p.Now(c.Path)
	}
	comparisons := comparisonsAmong(p, changes)
	for i, c := range comparisons {
		comparisons[i].now = source{path: c.Path}
	}
	for _, d := range t.Compare(comparisons) {
		each(d)
	}
	return t.gitAmong(p, changes), nil
}

// spelledAtStart returns the spelling that a path had before the events, on a disk that takes several for the same.
func spelledAtStart(way []event, path string) string {
	seen := fsx.PathSet{}
	for _, e := range way {
		if !seen[e.Path] && e.Was != nil && fsx.Means(path, e.Path) && fsx.Fold(path) == fsx.Fold(e.Path) {
			return e.Path
		}
		seen[e.Path] = true
	}
	return path
}

// isChosen reports whether path is at or below one of paths, or there are none.
func isChosen(paths []string, path string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(top string) bool { return fsx.Means(top, path) })
}

// The errors of Cat.
var (
	ErrAbsent     = errors.New("it did not exist then")
	ErrNotCovered = errors.New("no checkpoint covers it")
	ErrNoFile     = errors.New("it was no regular file then")
)

// Cat writes a file as it was at a point. The file may be in any project, or among those that are watched outside.
func (t *Timeline) Cat(path string, point Point, out io.Writer) error {
	p, n, err := t.versionAt(path, point)
	switch {
	case err != nil:
		return err
	case n == nil:
		return ErrAbsent
	case n.Mode&syscall.S_IFMT == syscall.S_IFLNK:
		return errors.New("it was a link to " + n.Content + " then")
	case !n.IsRegular():
		return ErrNoFile
	case !n.IsHeld():
		return errors.Join(ErrNotCovered, errors.New(p.WhyNotHeld(n)))
	}
	return p.Read([]*tree.Node{n}, func(_ *tree.Node, data io.Reader) error {
		_, err := io.Copy(out, data)
		return err
	})
}

func (t *Timeline) versionAt(path string, point Point) (*checkpoint.Project, *tree.Node, error) {
	root := t.Root
	if !t.isHere(path) || root == "" {
		root, point.named = t.projects.WorkTree(path).Root, nil
	}
	p, err := t.reader.Project(root, root != "" && root == t.Root)
	if err != nil {
		return nil, nil, err
	}
	var way []event
	if root == "" { // such a file is watched only now and then, so only a change says what it was
		way, err = t.eventsSince(p, point)
	} else {
		way, _, err = t.waySince(p, point)
	}
	if err != nil {
		return nil, nil, err
	}
	path = spelledAtStart(way, path)
	top := p.Top()
	if point.named != nil {
		top = point.named
	} else if at := slices.IndexFunc(way, func(e event) bool { return e.Path == path }); at >= 0 {
		return p, way[at].Was, nil
	}
	wasInUnlisted := slices.ContainsFunc(way, func(e event) bool { return e.Was.IsDir() && !e.Was.IsListed() && fsx.Below(path, e.Path) })
	if root == "" || top.Unlisted(path) != nil || wasInUnlisted {
		return nil, nil, ErrNotCovered
	}
	return p, top.FindExisting(path), nil
}
