package ghost

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
	"safeswap/quarantine"
)

const discardCommand = "--ghost discard"

// Discard makes the view the same as the project again. What was pending goes into a receipt, whose id it returns.
// If nothing was, there is no receipt. It takes only what the review has, unless that has failed.
func (r Review) Discard() (id string, err error) {
	err = whileIdle(r.View, func() error {
		if r.isWhole {
			if err := r.isCurrent(); err != nil {
				return err
			}
		}
		if r.isWhole && r.Pending() == 0 {
			if err := fsx.Erase(r.View.Files()); err != nil {
				return err
			}
			return begin(r.settings, r.View)
		}
		// Without the list, an undo can only replace the whole view.
		err := fsx.Erase(r.View.Discarded())
		if err == nil && r.isWhole {
			err = os.WriteFile(r.View.Discarded(), r.listOfWork(), 0o600)
		}
		if err != nil {
			return err
		}
		job := r.newJob(discardCommand)
		journal := job.Journal()
		defer job.End()
		defer journal.Close()
		// The state is kept too, so that the work comes back with its conflicts, and also after ghost mode is off.
		work, state := r.View.Contents()
		step, err := journal.KeepContent(state)
		if err != nil {
			return err
		}
		defer step.Settle() //nolint:errcheck // the next reader settles it again
		id = job.ID
		for _, path := range work {
			if _, err := journal.Put(path); err != nil && !fsx.Absent(err) {
				return err
			}
		}
		return begin(r.settings, r.View)
	})
	return id, err
}

// listOfWork has a line for each path of a pending change.
func (r Review) listOfWork() []byte {
	var lines []record.Record
	for _, c := range r.Under() {
		for _, path := range c.places() {
			lines = append(lines, record.New("change").With("path", path))
		}
	}
	return record.Lines(lines...)
}

// places returns the paths at and below which a change does all its work.
func (c Change) places() []string {
	if c.From != "" {
		return []string{c.Path, c.From}
	}
	return []string{c.Path}
}

// Undo has undo reverse a receipt. If that is a discard's, what has been done in the view since then stays, on top of
// the work that comes back, and only a path that both have changed is a conflict.
func Undo(settings config.Settings, history *quarantine.History, id string, options quarantine.UndoOptions, undo UndoFunc) (quarantine.UndoResult, error) {
	undo = passingOverMounts(settings.Store, undo)
	contents, _ := history.Read(id) // the undo reports that
	v := view.At(settings.Store, contents.Dir)
	list := entryOf(contents, v.Discarded())
	if contents.Command != discardCommand || contents.State != quarantine.Applied || list == "" {
		return undo(options)
	}
	u := &undiscarding{settings: settings, history: history, discard: contents, keptFiles: entryOf(contents, v.Files())}
	text, err := os.ReadFile(list)
	if err != nil {
		return quarantine.UndoResult{}, err
	}
	for line := range record.Read(text) {
		u.comingBack = append(u.comingBack, line.Get("path"))
	}
	result, err := u.run(options, undo)
	if err == nil {
		result.Restored, result.Displaced = pathsIn(v, u.comingBack), pathsIn(v, u.crossed)
	}
	return result, err
}

// UndoFunc reverses a receipt in the ordinary way.
type UndoFunc func(quarantine.UndoOptions) (quarantine.UndoResult, error)

// passingOverMounts does not let it count as later work that a view has been entered.
func passingOverMounts(store string, undo UndoFunc) UndoFunc {
	return func(options quarantine.UndoOptions) (quarantine.UndoResult, error) {
		result, err := undo(options)
		if errors.Is(err, quarantine.ErrConflict) && len(result.Conflicts) == 1 && view.IsLogOfMounts(store, result.Conflicts[0].Path) {
			options.Force = true
			return undo(options)
		}
		return result, err
	}
}

// entryOf returns where a receipt keeps what was at path, or "".
func entryOf(contents quarantine.Contents, path string) string {
	for _, item := range contents.Items {
		if item.Path == path && item.IsFiles() {
			return item.Entry
		}
	}
	return ""
}

func pathsIn(v *view.View, subs []string) (paths []string) {
	for _, sub := range subs {
		paths = append(paths, filepath.Join(v.Files(), sub))
	}
	return paths
}

// undiscarding is the state of the undo of one discard. It exchanges the views, and then does the newer work again.
// If it is interrupted in between, that work is in the undo's own receipt.
type undiscarding struct {
	settings  config.Settings
	history   *quarantine.History
	discard   quarantine.Contents
	keptFiles string

	comingBack []string // the paths of the discarded work
	crossed    []string // those of newer work that is in its way
}

func (u *undiscarding) run(options quarantine.UndoOptions, undo UndoFunc) (result quarantine.UndoResult, err error) {
	v, err := view.Find(u.settings.Store, u.discard.Dir, "")
	if err != nil {
		return result, err
	}
	if v == nil || v.Project != u.discard.Dir { // ghost mode is off, so nothing is in the way
		return undo(options)
	}
	newer, err := Look(u.settings, v)
	if err != nil {
		return undo(options)
	}
	staying := u.divide(newer)
	if len(u.crossed) > 0 && !options.Force {
		for _, path := range pathsIn(v, u.crossed) {
			result.Conflicts = append(result.Conflicts, quarantine.Conflict{Path: path, Reason: "it has been changed again since the discard", Forceable: true})
		}
		return result, quarantine.ErrConflict
	}
	parts, err := newer.partsOf(staying)
	if err != nil {
		return result, err
	}
	if options.Force = true; options.DryRun {
		return undo(options)
	}
	err = whileIdle(v, func() error {
		if err := newer.isCurrent(); err != nil {
			return err
		}
		result, err = undo(options)
		return err
	})
	if err != nil {
		return result, err
	}
	if err := u.doAgain(newer, parts, result.Receipt); err != nil {
		return result, fmt.Errorf("the work since the discard is only in receipt %s: %w", result.Receipt, err)
	}
	return result, nil
}

// divide returns the newer changes that can stay, and notes the others.
func (u *undiscarding) divide(newer Review) (staying []Change) {
	taken, aboveTaken := fsx.PathSet{}, fsx.PathSet{}
	for _, path := range u.comingBack {
		taken[path] = true
		aboveTaken.AddUpward(path)
	}
	for _, c := range newer.Under() {
		crosses := slices.ContainsFunc(c.places(), func(sub string) bool {
			isSame := c.after().viewed.IsRegular() && fsx.Equal(newer.viewPath(sub), filepath.Join(u.keptFiles, sub))
			isDeletedTwice := taken[sub] && c.Kind == Deleted && isAbsent(filepath.Join(u.keptFiles, sub))
			return (taken.Covers(sub) || aboveTaken[sub]) && !isSame && !isDeletedTwice
		})
		// An older copy lacks the objects of what has been committed for real since it was made.
		lacksObjects := c.Kind == Commits && newer.View.Copy && newer.realGitChangedAfter(c.Path, u.keptSince())
		if crosses || lacksObjects || u.removesHolderOfWork(newer, c, aboveTaken) {
			u.crossed = append(u.crossed, c.Path)
		} else {
			staying = append(staying, c)
		}
	}
	return staying
}

// removesHolderOfWork reports whether a change deletes a file together with a directory in which work comes back.
func (u *undiscarding) removesHolderOfWork(newer Review, c Change, aboveTaken fsx.PathSet) bool {
	if c.before().inView() {
		return false
	}
	for dir := range fsx.Upward(filepath.Dir(c.before().sub)) {
		if aboveTaken[dir] && isAbsent(newer.viewPath(dir)) && !isAbsent(filepath.Join(u.keptFiles, dir)) {
			return true
		}
	}
	return false
}

func isAbsent(path string) bool {
	info, err := view.Lstat(path)
	return info.Mode == 0 && (err == nil || fsx.Absent(err))
}

// keptSince returns when the discarded copy was made, or the zero time.
func (u *undiscarding) keptSince() time.Time {
	info, _ := fsx.Lstat(u.keptFiles) // without it, every real commit counts as later
	return info.Born
}

func (r Review) realGitChangedAfter(dir string, moment time.Time) bool {
	return slices.ContainsFunc(signsOfGitWork(dir), func(sub string) bool {
		info, err := fsx.Lstat(r.realPath(sub))
		return !fsx.Absent(err) && (err != nil || info.Changed.After(moment))
	})
}

// doAgain gives the view that has come back the newer work, which is in the undo's receipt now.
func (u *undiscarding) doAgain(newer Review, parts []difference, receipt string) error {
	attempts := slices.DeleteFunc(slices.Clone(newer.Changes), func(c Change) bool { return c.Kind != Attempt })
	if len(parts)+len(attempts) == 0 {
		return nil
	}
	contents, err := u.history.Read(receipt)
	if err != nil {
		return err
	}
	v, err := view.Find(u.settings.Store, u.discard.Dir, "")
	files := entryOf(contents, newer.View.Files())
	if err != nil || v == nil || files == "" {
		return cmp.Or(err, errors.New("the view cannot be found"))
	}
	visit, err := v.Enter(v.Project)
	if err != nil {
		return err
	}
	defer visit.Close()
	var subs []string
	for _, d := range parts {
		subs = append(subs, d.sub)
	}
	if err := v.Inherit(newer.ancestry, subs); err != nil {
		return err
	}
	for _, d := range parts {
		source := filepath.Join(files, d.sub)
		if !d.inView() { // a link may have taken the place of its directory
			source = ""
		}
		if err := visit.Take(d.sub, source); err != nil {
			return err
		}
	}
	for _, c := range attempts {
		err = cmp.Or(err, v.Record(view.Attempt{Command: c.Path, What: c.Reason}))
	}
	// Otherwise the undo of this undo would take what has just been written for later work.
	_, _ = quarantine.Seal(u.settings.Store, receipt, u.history.Stores(), nil)
	return err
}
