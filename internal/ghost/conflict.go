package ghost

import (
	"path/filepath"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/gitindex"
	"safeswap/internal/text/textdiff"
	"safeswap/quarantine"
)

// File times say where the real project may have changed under the view's work. The project's
// checkpoints then say whether it has, and how. Without them, the times have the last word.

// RememberProject takes a checkpoint of the real project, for the view is about to build on it.
// If that fails, sizes and times alone decide a later conflict.
func RememberProject(settings config.Settings, project string) {
	stores := checkpoint.StoresFor(settings, project)
	if !settings.Checkpoint.Enabled || stores.Root == "" {
		return
	}
	if reader, err := stores.Open(false); err == nil {
		defer reader.Close()
		_, _ = reader.Project(stores.Root, true)
	}
}

// judgeConflicts has the checkpoints correct what the scan has made of the times.
func (r *Review) judgeConflicts() {
	suspects := map[time.Time][]*difference{}
	for n := range r.differences {
		if d := &r.differences[n]; (d.conflict || d.isInDoubt) && (d.gitDir() == "" || d.isIndex()) {
			suspects[d.since] = append(suspects[d.since], d)
		}
	}
	if len(suspects) == 0 || !r.settings.Checkpoint.Enabled || !checkpoint.StoresFor(r.settings, r.View.Project).HasCheckpoint() {
		return
	}
	t, err := timeline.Open(r.settings, r.View.Project, quarantine.Open(r.settings.Store, r.View.Project), timeline.Looking)
	if err != nil {
		return
	}
	defer t.Close()
	for since, differences := range suspects {
		var paths []string
		for _, d := range differences {
			paths = append(paths, r.realPath(d.sub))
		}
		past, _ := t.PastOf(paths, since) // what they cannot tell is not in it
		for n, d := range differences {
			if then, isKnown := past[paths[n]]; isKnown {
				r.judge(d, then)
			}
		}
	}
}

func (r *Review) judge(d *difference, then timeline.Past) {
	if then.IsSame { // of an empty place they may only not have known
		d.conflict = d.conflict && !d.inReal()
		return
	}
	d.conflict = true
	if d.isIndex() { // which "git status" rewrites, and leaves its entries as they are
		entries := gitindex.Digest(then.Was.Data)
		d.conflict = entries == "" || entries != gitindex.Digest(textdiff.Read(r.realPath(d.sub)).Data)
		return
	}
	d.base = &then.Was
	if d.viewed.IsDir() && !d.inReal() { // it only comes back for the sake of what is in it
		d.conflict = false
	}
	d.isOnlyUsers = d.viewed.IsDir() && d.real.IsDir() && d.viewed.Mode == then.Was.Mode
	if merged, isClean := r.merge(*d); isClean {
		viewed := textdiff.Read(r.viewPath(d.sub))
		hasUsersEdit := merged.Text == viewed.Text && merged.Mode == viewed.Mode
		d.conflict, d.canMerge = !hasUsersEdit, !hasUsersEdit
	}
}

// merge returns the file with the edits of both sides, if they do not overlap.
func (r Review) merge(d difference) (merged textdiff.Version, isClean bool) {
	if d.base == nil {
		return merged, false
	}
	base, mine, merged := *d.base, textdiff.Read(r.realPath(d.sub)), textdiff.Read(r.viewPath(d.sub))
	for _, version := range []textdiff.Version{base, mine, merged} {
		if !version.IsRegular() || version.Binary {
			return merged, false
		}
	}
	if merged.Mode == base.Mode {
		merged.Mode = mine.Mode
	}
	merged.Text, isClean = textdiff.Merge(base.Text, mine.Text, merged.Text)
	return merged, isClean
}

func (r Review) realPath(sub string) string { return filepath.Join(r.View.Project, sub) }

func (r Review) viewPath(sub string) string { return filepath.Join(r.View.Files(), sub) }

// Sides are the versions of a file that is in conflict.
type Sides struct {
	Mine, Agents textdiff.Version
	// Base is what both began with, if the checkpoints know. Merged has the edits of both, if they do not overlap.
	Base, Merged *textdiff.Version
}

// conflicting returns the part of a change to files that is in conflict.
func (c Change) conflicting() difference {
	if c.after().conflict {
		return c.after()
	}
	return c.before()
}

// Sides is for a change to files that is a conflict.
func (r Review) Sides(c Change) Sides {
	d := c.conflicting()
	sides := Sides{Base: d.base}
	sides.Mine, sides.Agents = r.versionsAt(d, d)
	if c.CanMerge() {
		if merged, isClean := r.merge(d); isClean {
			sides.Merged = &merged
		}
	}
	return sides
}

// CanMerge reports whether it is a conflict of edits that do not overlap.
func (c Change) CanMerge() bool { return c.Conflict && len(c.parts) == 1 && c.parts[0].canMerge }

// WhatHappenedToMine says what makes it a conflict.
func (c Change) WhatHappenedToMine() string {
	if c.Kind == Commits {
		return "The real repository has changed since the agent began to work in it."
	}
	switch d := c.conflicting(); {
	case !d.inReal():
		return "The real file was deleted after the agent began to work on it."
	case d.base != nil && !d.base.Exists && d.inView():
		return "A real file of this name was made meanwhile."
	case d.base != nil && !d.base.Exists:
		return "The real file was made after the agent deleted its directory."
	}
	return "The real file was changed after the agent began to work on it."
}

// realIsAsReviewed reports whether the real side of a difference is still what the review has found.
func (r Review) realIsAsReviewed(d difference) bool {
	now, err := fsx.Lstat(r.realPath(d.sub))
	return (err == nil || fsx.Absent(err)) && view.Fingerprint(now) == view.Fingerprint(d.real) && now.Inode == d.real.Inode
}

// viewIsAsReviewed is the same for the view's side.
func (r Review) viewIsAsReviewed(d difference) bool {
	now, err := view.Lstat(r.viewPath(d.sub))
	return d.hasNoPlace || ((err == nil || fsx.Absent(err)) && view.Fingerprint(now) == view.Fingerprint(d.viewed))
}
