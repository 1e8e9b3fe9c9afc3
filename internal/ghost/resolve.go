package ghost

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"safeswap/internal/ghost/view"
	"safeswap/internal/run"
	"safeswap/quarantine"
)

// Way is a way out of a conflict. None touches the real project: what is left is an ordinary change, or none.
type Way string

// The ways.
const (
	Merge      Way = "merge"  // the view gets the edits of both
	KeepMine   Way = "mine"   // the view gets the real version
	TakeAgents Way = "agents" // the view's version may replace the real one
)

// ErrChanged says that nothing was done, because a file is no longer as the review has it.
var ErrChanged = errors.New("nothing was touched, because the view or the project has just changed")

// Ways returns those that a change has.
func (c Change) Ways() []Way {
	switch {
	case !c.Conflict:
		return nil
	case c.Kind == Commits || c.before().hasNoPlace: // in a copy, the real refs alone would lack their objects
		return []Way{TakeAgents}
	case c.CanMerge():
		return []Way{Merge, KeepMine, TakeAgents}
	}
	return []Way{KeepMine, TakeAgents}
}

// Resolve settles a conflict. It returns the id of a receipt that holds the view's version, and whose undo brings the conflict back.
func (r Review) Resolve(c Change, way Way) (id string, err error) {
	if !slices.Contains(c.Ways(), way) {
		return "", errors.New("this conflict cannot be settled that way")
	}
	visit, err := r.View.Enter(r.View.Project)
	if err != nil {
		return "", err
	}
	defer visit.Close()
	job := r.newJob(fmt.Sprintf("--ghost ui: conflict at %s settled by %q", c.Path, way))
	s := &settling{Review: r, visit: visit, journal: job.Journal()}
	defer job.End()
	defer s.journal.Close()
	switch way {
	case Merge:
		err = s.takeMerged(c.parts[0])
	case KeepMine:
		for _, d := range c.parts {
			if err = s.take(d, r.realPath(d.sub)); err != nil {
				break
			}
		}
	}
	if err == nil {
		err = s.record(c, job.ID)
	}
	if visit.Close(); err == nil && way == KeepMine && !r.View.Copy {
		// While the overlay is in use, it has to go on with its own copy of the real file.
		_ = whileIdle(r.View, func() error { r.letRealShow(c.places()); return nil })
	}
	for _, step := range s.steps {
		_, _ = step.Settle() // the next reader settles it again
		id = job.ID
	}
	return id, err
}

// newJob returns a run for work that the user has asked for, which no limit on copies may leave unkept.
func (r Review) newJob(command string) *run.Run {
	job := run.New(r.settings, command)
	job.Dir, job.MaxCopy, job.MaxCopyTime = r.View.Project, math.MaxInt64, math.MaxInt64
	return job
}

// settling is the state of one call of Resolve.
type settling struct {
	Review
	visit   *view.Visit
	journal *run.Journal
	steps   []*quarantine.Step
}

func (s *settling) begin(step *quarantine.Step, err error) error {
	if err != nil {
		return err
	}
	s.steps = append(s.steps, step)
	return cmp.Or(firstMissed(step), s.journal.Flush())
}

// take gives the view what is at source, and keeps what it had.
func (s *settling) take(d difference, source string) error {
	if !s.viewIsAsReviewed(d) || !s.realIsAsReviewed(d) {
		return ErrChanged
	}
	if isOnlyMode := d.viewed.IsDir() && d.real.IsDir(); d.inView() && !isOnlyMode {
		if err := s.begin(s.journal.KeepRemoval(quarantine.Removal{Path: s.viewPath(d.sub), Replaced: true, Copy: true})); err != nil {
			return err
		}
	}
	return s.visit.Take(d.sub, source)
}

func (s *settling) takeMerged(d difference) error {
	merged, isClean := s.merge(d)
	if !isClean {
		return ErrChanged
	}
	file, err := os.CreateTemp(s.View.Dir, "merged")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // it goes with the view at the latest
	_, err = file.WriteString(merged.Text)
	_ = file.Chown(d.viewed.UID, d.viewed.GID) // only root may give it away
	if err := errors.Join(err, file.Chmod(os.FileMode(merged.Perm())), file.Close()); err != nil {
		return err
	}
	return s.take(d, file.Name())
}

// record makes the real versions that the user has seen the view's bases.
func (s *settling) record(c Change, name string) error {
	fingerprints := map[string]string{}
	for _, d := range slices.Concat(c.parts, c.marks) {
		if !d.isObject() {
			fingerprints[d.sub] = view.Fingerprint(d.real)
		}
	}
	settlement, err := s.View.Settlement(name)
	if err == nil {
		err = s.begin(s.journal.KeepAbsence(settlement))
	}
	if err != nil {
		return err
	}
	RememberProject(s.settings, s.View.Project)
	return view.RecordSettlement(settlement, fingerprints)
}

func firstMissed(step *quarantine.Step) error {
	for _, cause := range step.Missed() {
		return cause
	}
	return nil
}
