package ghost

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"safeswap/internal/ghost/view"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// applier writes differences into the project, and keeps what each of them replaces.
type applier struct {
	*view.View
	journal   *run.Journal
	copier    fsx.Copier
	removed   fsx.PathSet    // what has been taken away whole
	made      fsx.PathSet    // new directories, whose one step covers their content
	finishing []func() error // run at the end, the last first
}

// applyAll stops at the first failure, and still finishes what it has begun.
func (a *applier) applyAll(parts []difference) (err error) {
	for _, d := range parts {
		parent := filepath.Dir(filepath.Join(a.Project, d.sub))
		if failed := fsx.Unlocked(func() error { return a.apply(d) }, parent); failed != nil {
			err = fmt.Errorf("%s: %s", note.Word(d.sub), note.Cause(failed))
			break
		}
	}
	for _, finish := range slices.Backward(a.finishing) {
		err = cmp.Or(err, finish())
	}
	return err
}

func (a *applier) apply(d difference) error {
	if !d.inView() && a.removed.Covers(d.sub) {
		return nil
	}
	path := filepath.Join(a.Project, d.sub)
	if dir := filepath.Dir(path); fsx.Real(dir) != dir {
		return errors.New("a directory above it has become a link")
	}
	now, err := fsx.Lstat(path)
	if err != nil && !fsx.Absent(err) {
		return err
	}
	exists := err == nil
	if exists && now.Type() != d.viewed.Type() {
		if _, err := a.journal.Put(path); err != nil {
			return err
		}
		a.removed[d.sub] = true
		exists = false
	}
	if !d.inView() {
		return nil
	}
	if exists && d.isTableList() {
		if err := a.keepTables(d); err != nil {
			return err
		}
	}
	if err := a.keep(d, path, exists); err != nil {
		return err
	}
	if err := a.journal.Flush(); err != nil {
		return err
	}
	if !d.viewed.IsDir() {
		return a.place(filepath.Join(a.Files(), d.sub), path, d.viewed)
	}
	// A directory gets its mode last, as that may be read-only.
	a.finishing = append(a.finishing, func() error {
		_ = os.Lchown(path, d.viewed.UID, d.viewed.GID) // only root may give it away
		return syscall.Chmod(path, d.viewed.Perm())
	})
	if exists {
		return syscall.Chmod(path, now.Perm()|0o700)
	}
	a.made[d.sub] = true
	return os.Mkdir(path, 0o700)
}

// keep journals what is at path, which is nothing or of the same type as in the view.
func (a *applier) keep(d difference, path string, exists bool) error {
	switch {
	case exists && d.viewed.IsDir():
		return a.settleLater(a.journal.KeepModes(path, false))
	case exists:
		return a.settleLater(a.journal.KeepRemoval(quarantine.Removal{Path: path, Replaced: true}))
	case d.isObject() || d.isTable(): // an undo leaves it, as a real ref may have come to need it
		return nil
	case a.made.Covers(d.sub):
		return nil
	}
	return a.settleLater(a.journal.KeepAbsence(path))
}

// settleLater takes a step that has just begun, and fails unless it has kept everything.
func (a *applier) settleLater(step *quarantine.Step, err error) error {
	if err != nil {
		return err
	}
	a.finishing = append(a.finishing, func() error {
		_, _ = step.Settle() // the next reader settles it again
		return nil
	})
	return firstMissed(step)
}

// place makes the file appear whole or not at all.
func (a *applier) place(source, path string, reviewed fsx.Info) error {
	unfinished := filepath.Join(filepath.Dir(path), ".safe-swap-apply.tmp")
	err := a.copyAsReviewed(source, unfinished, reviewed)
	if err == nil {
		err = os.Rename(unfinished, path)
	}
	if err != nil {
		return errors.Join(err, fsx.Erase(unfinished))
	}
	a.copier.Renamed(unfinished, path)
	return nil
}

func (a *applier) copyAsReviewed(source, to string, reviewed fsx.Info) error {
	if err := fsx.Erase(to); err != nil {
		return err
	}
	if err := a.copier.Entry(source, to, reviewed); err != nil {
		return err
	}
	if now, err := fsx.Lstat(source); err != nil || view.Fingerprint(now) != view.Fingerprint(reviewed) {
		return errors.New("it has just changed in the view")
	}
	return nil
}
