package ghost

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
)

// ApplyCommand is what the history shows for an apply.
const ApplyCommand = "--ghost apply"

// ConflictError lists real files that have changed meanwhile. Nothing was applied.
type ConflictError []string

func (e ConflictError) Error() string {
	return "nothing was applied: the real " + note.Some(e) + " changed meanwhile"
}

// Under returns the changes at or below paths, which are relative to the project; with none, all.
func (r Review) Under(paths ...string) (chosen []Change) {
	for _, c := range r.Changes {
		if c.Kind != Attempt && (len(paths) == 0 || slices.ContainsFunc(paths, c.isUnder)) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func (c Change) isUnder(path string) bool {
	movedFromThere := c.From != "" && fsx.Within(c.From, path)
	return path == "." || fsx.Within(c.Path, path) || movedFromThere
}

// Apply brings changes of the review into the project, through the quarantine, and returns
// the receipt's id. If it fails on the way, that receipt still undoes what was done.
func (r Review) Apply(chosen []Change, force bool) (id string, err error) {
	idle, release, err := r.View.Hold()
	if err != nil {
		return "", err
	}
	defer release()
	if conflicts := r.conflictsAmong(chosen); len(conflicts) > 0 && !force {
		return "", conflicts
	}
	parts, err := r.partsOf(chosen)
	if err != nil {
		return "", err
	}
	if err := r.checkTables(parts); err != nil {
		return "", err
	}
	job := r.newJob(ApplyCommand)
	a := &applier{View: r.View, journal: job.Journal(), removed: fsx.PathSet{}, made: fsx.PathSet{}}
	err = a.applyAll(parts)
	a.journal.Close()
	job.End()
	if len(a.finishing) > 0 || len(a.removed) > 0 {
		id = job.ID
	}
	if err != nil {
		return id, err
	}
	return id, r.markApplied(parts, idle)
}

func (r Review) conflictsAmong(chosen []Change) (conflicts ConflictError) {
	for _, c := range chosen {
		hasJustChanged := slices.ContainsFunc(slices.Concat(c.parts, c.marks), func(d difference) bool {
			return !c.isRoutine(d) && !r.realIsAsReviewed(d)
		})
		if c.Conflict || hasJustChanged {
			conflicts = append(conflicts, note.Word(c.Path))
		}
	}
	return conflicts
}

// partsOf returns the differences to apply, a directory before its content.
func (r Review) partsOf(chosen []Change) ([]difference, error) {
	wanted := fsx.PathSet{}
	leadsToWanted := fsx.PathSet{}
	for _, c := range chosen {
		for _, d := range c.parts {
			wanted[d.sub] = true
			leadsToWanted.AddUpward(d.sub)
		}
	}
	staying := fsx.PathSet{} // real entries whose change is not chosen, and the directories that hold them
	for _, c := range r.Changes {
		for _, d := range c.parts {
			if !wanted[d.sub] && d.inReal() {
				staying.AddUpward(d.sub)
			}
		}
	}
	var parts []difference
	for _, d := range r.differences {
		removesReal := d.inReal() && !d.sameType()
		switch {
		case !leadsToWanted[d.sub]:
		case removesReal && staying[d.sub] && d.inView():
			return nil, fmt.Errorf("nothing was applied: %s is another type of file in the view, so choose it and all below it together",
				note.Word(d.sub))
		case removesReal && staying[d.sub]: // a deleted directory, from which only some files are chosen
		case wanted[d.sub] || !d.inReal() || removesReal:
			parts = append(parts, d)
		}
	}
	return parts, nil
}

// markApplied records that the parts are the same in both now. From an overlay that
// nobody is in it also takes them out, so that later changes to the real files show.
func (r Review) markApplied(parts []difference, idle bool) error {
	fingerprints := map[string]string{}
	for _, d := range parts {
		fingerprints[d.sub] = view.Fingerprint(d.viewed)
	}
	RememberProject(r.settings, r.View.Project)
	if err := r.View.RecordBases(fingerprints); err != nil {
		return err
	}
	if r.View.Copy || !idle {
		return nil
	}
	// Only a scan that has seen everything shows that the upper layer holds no other work.
	if rest, _, err := scan(r.View); err == nil && len(rest) == 0 {
		return cmp.Or(fsx.Erase(r.View.Files()), r.View.Begin(nil))
	}
	return r.View.RecordReturns(r.letRealShow(slices.Collect(maps.Keys(fingerprints))))
}

// letRealShow takes what is the same on both sides out of an overlay that nobody is in, and returns the paths at which it has.
func (r Review) letRealShow(subs []string) (shown []string) {
	for _, sub := range slices.Backward(slices.Sorted(slices.Values(subs))) {
		if r.realWouldShow(sub) && os.Remove(r.viewPath(sub)) == nil { // a directory stays if it holds more
			shown = append(shown, sub)
		}
	}
	return shown
}

// realWouldShow reports whether the real entry shows in the overlay once the upper layer has none at sub.
func (r Review) realWouldShow(sub string) bool {
	if parent := filepath.Dir(filepath.Join(r.View.Files(), sub)); fsx.Real(parent) != parent {
		return false
	}
	for dir := range fsx.Upward(sub) {
		if view.Opaque(filepath.Join(r.View.Files(), dir)) {
			return false
		}
	}
	return true
}
