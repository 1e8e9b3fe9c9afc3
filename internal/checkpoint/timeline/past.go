package timeline

import (
	"time"

	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/textdiff"
)

// Past is what a path was at some moment.
type Past struct {
	// IsSame says that it is the same now. Otherwise Was is the version of then, which counts as binary if its content cannot be had.
	IsSame bool
	Was    textdiff.Version
}

// PastOf returns what paths of the project were at the last checkpoint before a moment.
// It leaves out those of which the checkpoints have no proof.
func (t *Timeline) PastOf(paths []string, moment time.Time) (map[string]Past, error) {
	p, err := t.reader.Project(t.Root, false)
	if err != nil {
		return nil, err
	}
	if !p.HasCheckpoint() || p.Beginning().Taken.After(moment) {
		return nil, nil
	}
	// The times of files are not asked, since one that is moved into place brings its old ones along.
	way, err := t.eventsSince(p, Point{Time: moment, after: moment.UnixNano()})
	if err != nil {
		return nil, err
	}
	changes, wasUnlisted := tree.Net{}, fsx.PathSet{}
	for _, e := range way {
		changes.Add(e.Change.Change)
		wasUnlisted[e.Path] = wasUnlisted[e.Path] || (e.Was.IsDir() && !e.Was.IsListed())
	}
	past := map[string]Past{}
	var changed []Comparison
	for _, path := range paths {
		c, hasChanged := changes[path]
		switch {
		case p.Top().Unlisted(path) != nil || wasUnlisted.Covers(path):
		case !hasChanged || p.IsSame(c.Was, c.Now):
			if now := p.Now(path); now == nil || now.IsHeld() {
				past[path] = Past{IsSame: true}
			}
		default:
			changed = append(changed, Comparison{File: File{Path: path}, root: p.Root, old: source{node: c.Was}})
		}
	}
	for _, d := range t.Compare(changed) {
		past[d.Path] = Past{Was: d.Old}
	}
	return past, nil
}
