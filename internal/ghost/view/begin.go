package view

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"safeswap/internal/config"
	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// Begin makes the view the same as the project, and switches it on. Its files must have been taken away.
func (v *View) Begin(ignore []string) error {
	if err := os.MkdirAll(v.Dir, 0o700); err != nil {
		return err
	}
	err := os.WriteFile(v.file(attemptsName), nil, 0o600)
	for _, name := range []string{basesName, departuresName, settledName, discardedName} {
		err = errors.Join(err, fsx.Erase(v.file(name)))
	}
	if err != nil {
		return err
	}
	v.Began = time.Now()
	if v.Copy {
		err = v.copyProject(ignore)
	} else {
		err = v.renewUpper()
	}
	if err != nil {
		return err
	}
	return v.Save()
}

// renewUpper makes an empty upper layer. Its birth time records when the view was last the same as the project.
func (v *View) renewUpper() error {
	project, err := fsx.Lstat(v.Project)
	if err != nil {
		return err
	}
	if err := errors.Join(makeEmptyDir(v.Files()), fsx.Erase(v.file(departuresName))); err != nil {
		return err
	}
	if err := fsx.CopyAttributes(v.Project, v.Files(), project); err != nil {
		return err
	}
	upper, err := fsx.Lstat(v.Files())
	if upper.Born.After(v.Began) {
		v.Began = upper.Born
	}
	if err != nil || !upper.Born.IsZero() {
		return err
	}
	// This file system has no birth times, so the state has to record the moment.
	v.Began = time.Now()
	return v.Save()
}

func makeEmptyDir(path string) error {
	if err := fsx.Erase(path); err != nil {
		return err
	}
	return os.Mkdir(path, 0o700)
}

// ignores reports whether sub is left out of the copy. A tracked file never is, because git would commit its deletion.
func (v *View) ignores(ignore []string, sub string) bool {
	if !config.Matches(ignore, "/"+sub) {
		return false
	}
	tracked, _ := git.Inspection{Top: v.Project}.Tracks(sub) // the project need not be a checkout
	return !tracked
}

// copyProject uses reflinks where it can, and never a hard link to a real file.
func (v *View) copyProject(ignore []string) error {
	// Half a copy would look like deletions, so it gets its name only when it is whole.
	unfinished := v.file(workName)
	if err := fsx.Erase(unfinished); err != nil {
		return err
	}
	c := projectCopier{view: v, ignore: ignore, copier: fsx.Copier{Throwaway: true}, fingerprints: map[string]string{}}
	if err := c.copy(".", unfinished); err != nil {
		return errors.Join(err, fsx.Erase(unfinished))
	}
	if err := v.RecordBases(c.fingerprints); err != nil {
		return err
	}
	return fsx.Move(unfinished, v.Files())
}

// projectCopier copies a project, and remembers the fingerprint of each entry that it has copied.
type projectCopier struct {
	view         *View
	ignore       []string
	copier       fsx.Copier
	fingerprints map[string]string
}

func (c *projectCopier) copy(sub, to string) error {
	from := filepath.Join(c.view.Project, sub)
	info, err := fsx.Lstat(from)
	if fsx.Absent(err) { // it was removed after its directory was listed
		return nil
	}
	if sub != "." && (c.view.ignores(c.ignore, sub) || Excludes(sub, info)) {
		return nil
	}
	if err != nil {
		return err
	}
	c.fingerprints[sub] = Fingerprint(info)
	if !info.IsDir() {
		return c.copier.Entry(from, to, info)
	}
	names, err := fsx.Names(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		if err := c.copy(filepath.Join(sub, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return fsx.CopyAttributes(from, to, info)
}

// Excludes reports whether an entry is no part of the work in a view: a socket, a pipe, a device, or a store.
func Excludes(sub string, info fsx.Info) bool {
	ordinary := info.IsDir() || info.IsRegular() || info.IsLink()
	special := info.Mode != 0 && !ordinary
	return special || quarantine.HasReservedName(sub)
}
