package view

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
)

// Lstat is fsx.Lstat, but for a whiteout, by which an overlay marks a deletion. That has only a time, and no mode.
func Lstat(path string) (fsx.Info, error) {
	info, err := fsx.Lstat(path)
	if info.Type() == syscall.S_IFCHR && info.Rdev == 0 {
		return fsx.Info{Changed: info.Changed}, nil
	}
	return info, err
}

// Take makes sub in the view what is at source: nothing, a file, a link, or a directory without its content.
// It writes through the mount, so commands that are running see it at once.
func (visit *Visit) Take(sub, source string) error {
	info, err := Lstat(source)
	if err != nil && !fsx.Absent(err) {
		return err
	}
	path := filepath.Join(visit.root, sub)
	isReachable, err := visit.reach(filepath.Dir(sub), info.Mode != 0)
	if err != nil || !isReachable {
		return err
	}
	return fsx.Unlocked(func() error { return replace(path, source, info) }, filepath.Dir(path))
}

// reach reports whether dir is a directory of the view with no link on the way, which might lead to the real files.
func (visit *Visit) reach(dir string, makes bool) (bool, error) {
	for _, sub := range slices.Backward(slices.Collect(fsx.Upward(dir))) {
		path := filepath.Join(visit.root, sub)
		info, err := fsx.Lstat(path)
		switch {
		case info.IsDir():
		case err != nil && !fsx.Absent(err):
			return false, err
		case !makes:
			return false, nil
		case err == nil:
			return false, fmt.Errorf("%s is no directory in the view", note.Word(sub))
		default:
			perm := os.FileMode(0o777)
			if model, _ := fsx.Lstat(filepath.Join(visit.Project, sub)); model.IsDir() { // without one, it is a new directory
				perm = os.FileMode(model.Perm())
				defer syscall.Chmod(path, model.Perm()) //nolint:errcheck // at worst, the review shows another mode
			}
			if err := os.Mkdir(path, perm|0o700); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func replace(path, source string, info fsx.Info) error {
	now, _ := fsx.Lstat(path) // what is in the way of looking is in the way of writing too
	if now.Type() != info.Type() {
		if err := fsx.Erase(path); err != nil || info.Mode == 0 {
			return err
		}
	}
	switch {
	case info.Mode == 0:
		return nil
	case info.IsDir() && now.IsDir():
		return syscall.Chmod(path, info.Perm())
	case info.IsDir():
		return cmp.Or(os.Mkdir(path, 0o700), syscall.Chmod(path, info.Perm()))
	}
	unfinished := filepath.Join(filepath.Dir(path), ".safe-swap-take.tmp")
	var copier fsx.Copier
	err := errors.Join(fsx.Erase(unfinished), copier.Entry(source, unfinished, info))
	if err == nil {
		err = os.Rename(unfinished, path)
	}
	if err != nil {
		return errors.Join(err, fsx.Erase(unfinished))
	}
	return nil
}
