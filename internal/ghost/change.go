// Package ghost reviews what commands have done in a view, and brings the chosen parts into the project.
package ghost

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/textdiff"
)

// Kind says what has happened.
type Kind string

// The kinds.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Deleted Kind = "deleted"
	Renamed Kind = "renamed"
	Mode    Kind = "mode"
	Link    Kind = "link"
	Commits Kind = "commits"
	Attempt Kind = "attempt" // its path is the command, and there is nothing to apply
)

// Change is one line of a review.
type Change struct {
	Path     string `json:"path"`
	From     string `json:"from,omitempty"`
	Kind     Kind   `json:"kind"`
	Risk     Risk   `json:"risk"`
	Reason   string `json:"reason"`
	Conflict bool   `json:"conflict,omitempty"`
	// ID differs once anything about the change does.
	ID string `json:"id"`
	// Paths are those of commits.
	Paths []CommitPath `json:"paths,omitempty"`

	parts   []difference
	content content

	// These are for commits.
	log   []string     // a line for each that comes or goes
	marks []difference // the real files that show whether real git has done work
	state string       // the real refs, the view's staged entries and the log, for the id
}

// before returns the real side of a change to one file. Of a rename it is the old name.
func (c Change) before() difference { return c.parts[len(c.parts)-1] }

// Lines returns how many it adds and removes, as far as it has been read.
func (c Change) Lines() (added, removed int) { return c.content.added, c.content.removed }

// after returns the view's side of a change to one file.
func (c Change) after() difference { return c.parts[0] }

// Review is the changes in a view at one moment, riskiest first.
type Review struct {
	View    *view.View
	Changes []Change

	settings    config.Settings
	ancestry    view.Ancestry
	differences []difference
	began       time.Time
	isWhole     bool // nothing has failed
}

// Pending counts the changes that could be applied.
func (r Review) Pending() int {
	return len(slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Kind == Attempt }))
}

// Look reviews the view.
func Look(settings config.Settings, v *view.View) (Review, error) {
	return Blank(settings).Again(v)
}

// Blank returns a review that has read nothing yet.
func Blank(settings config.Settings) Review { return Review{settings: settings} }

// Again is Look, but does not read the files that are as in this review.
func (r Review) Again(v *view.View) (Review, error) {
	earlier := r
	r = Review{View: v, settings: r.settings, began: time.Now()}
	var err error
	if r.differences, r.ancestry, err = scan(v); err != nil {
		return r, err
	}
	r.judgeConflicts()
	attempts, err := v.Attempts()
	if err != nil {
		return r, err
	}
	var repositories map[string][]difference
	r.Changes, repositories = divide(r.differences)
	r.pairRenames()
	r.rate(earlier)
	for dir, parts := range repositories {
		c, differs, err := r.commitsIn(dir, parts)
		if err != nil {
			return r, err
		}
		if differs {
			r.Changes = append(r.Changes, c)
		}
	}
	for _, a := range attempts {
		r.Changes = append(r.Changes, Change{Path: a.Command, Kind: Attempt, Risk: High, Reason: a.What})
	}
	for i := range r.Changes {
		r.Changes[i].conclude()
	}
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return cmp.Or(b.Risk.rank()-a.Risk.rank(), cmp.Compare(a.Path, b.Path)) })
	r.isWhole = true
	return r, nil
}

// isCurrent returns an error unless the view is still as the review has it.
func (r Review) isCurrent() error {
	again, _, err := scan(r.View)
	isSame := func(a, b difference) bool {
		return a.sub == b.sub && view.Fingerprint(a.viewed) == view.Fingerprint(b.viewed)
	}
	if err == nil && !slices.EqualFunc(again, r.differences, isSame) {
		return ErrChanged
	}
	return err
}

// divide makes a change of each ordinary file, and groups git's bookkeeping by git directory.
func divide(differences []difference) (files []Change, repositories map[string][]difference) {
	parents := fsx.PathSet{}
	for _, d := range differences {
		parents.AddUpward(filepath.Dir(d.sub))
	}
	repositories = map[string][]difference{}
	for _, d := range differences {
		if dir := d.gitDir(); dir != "" {
			repositories[dir] = append(repositories[dir], d)
			continue
		}
		kind := kindOf(d)
		isImplied := parents[d.sub] && (kind == Added || kind == Deleted) // by the changes to its files
		if isImplied || d.isOnlyUsers {
			continue
		}
		files = append(files, Change{Path: d.sub, Kind: kind, parts: []difference{d}})
	}
	return files, repositories
}

// conclude derives the id and the conflict from the parts. The id leaves out what merely looking changes:
// the times of directories and whiteouts, and git's objects and index, of which the state tells what matters.
func (c *Change) conclude() {
	text := fmt.Appendf(nil, "%q %s %q", c.Path, c.Kind, c.state)
	if c.Kind == Attempt || c.Kind == Commits {
		text = append(text, c.Reason...)
	}
	for _, d := range c.parts {
		c.Conflict = c.Conflict || d.conflict
		if !c.isRoutine(d) {
			text = append(text, d.stamp()...)
		}
	}
	if c.Kind == Added && c.Conflict { // the real one has been deleted meanwhile
		c.Kind = Changed
	}
	sum := sha256.Sum256(strconv.AppendBool(text, c.Conflict))
	c.ID = hex.EncodeToString(sum[:8])
}

// isRoutine reports whether a part is one that git touches as it looks around.
func (c Change) isRoutine(d difference) bool {
	return c.Kind == Commits && (d.isObject() || d.viewed.IsDir() || d.isIndex())
}

func kindOf(d difference) Kind {
	switch {
	case !d.inView():
		return Deleted
	case d.viewed.IsLink() || d.real.IsLink():
		return Link
	case !d.inReal():
		return Added
	case d.real.IsDir() && d.viewed.IsDir():
		return Mode
	}
	return Changed
}

// pairRenames joins a deleted and an added file of the same content.
func (r *Review) pairRenames() {
	deleted, added := map[int64][]*Change{}, map[int64][]*Change{} // by size, so that most files are never read
	for i := range r.Changes {
		c := &r.Changes[i]
		switch d := c.parts[0]; {
		case c.Kind == Deleted && d.real.IsRegular():
			deleted[d.real.Size] = append(deleted[d.real.Size], c)
		case c.Kind == Added && d.viewed.IsRegular():
			added[d.viewed.Size] = append(added[d.viewed.Size], c)
		}
	}
	for size := range added {
		if size > 0 && len(deleted[size]) > 0 {
			r.pairByContent(deleted[size], added[size])
		}
	}
	r.Changes = slices.DeleteFunc(r.Changes, func(c Change) bool { return c.Kind == "" })
}

// pairByContent turns additions into renames, and leaves the deletions that it has used without a kind.
func (r *Review) pairByContent(deleted, added []*Change) {
	bySum := map[string][]*Change{}
	for _, c := range deleted {
		sum := contentSum(filepath.Join(r.View.Project, c.Path))
		bySum[sum] = append(bySum[sum], c)
	}
	for _, c := range added {
		sum := contentSum(filepath.Join(r.View.Files(), c.Path))
		if len(bySum[sum]) == 0 {
			continue
		}
		old := bySum[sum][0]
		bySum[sum] = bySum[sum][1:]
		c.Kind = Renamed
		c.From = old.Path
		c.parts = slices.Concat(c.parts, old.parts)
		old.Kind = ""
	}
}

// contentSum is the path itself for a file that cannot be read, which then equals no other.
func contentSum(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return path
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return path
	}
	return string(sum.Sum(nil))
}

// IsStillAsReviewed reports whether a diff of the change would show what the review has rated.
func (r Review) IsStillAsReviewed(c Change) bool {
	return c.Kind == Commits || !slices.ContainsFunc(c.parts, func(d difference) bool { return !r.viewIsAsReviewed(d) || !r.realIsAsReviewed(d) })
}

// Log returns a line for each commit that comes or goes.
func (c Change) Log() []string { return c.log }

// Diff returns the lines that show a change.
func (r Review) Diff(c Change) []string {
	if c.Kind != Commits && c.Kind != Attempt {
		return textdiff.Lines(r.Versions(c))
	}
	lines := slices.Clone(c.log)
	for _, p := range c.Paths {
		lines = append(lines, fmt.Sprintf("%s %s (%s: %s)", p.Kind, note.Word(p.Path), p.Risk, p.Reason))
	}
	return lines
}

// Versions returns the real side and the view's side of a change to one file.
func (r Review) Versions(c Change) (old, now textdiff.Version) {
	if c.Kind == Mode || c.Kind == Renamed { // the content is the same, so only the modes are compared
		return textdiff.Version{Info: c.before().real, Exists: true}, textdiff.Version{Info: c.after().viewed, Exists: true}
	}
	return r.versionsAt(c.before(), c.after())
}

func (r Review) versionsAt(before, after difference) (old, now textdiff.Version) {
	if before.inReal() {
		old = textdiff.Read(r.realPath(before.sub))
	}
	if after.inView() {
		now = textdiff.Read(r.viewPath(after.sub))
	}
	return old, now
}
