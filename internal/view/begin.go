package view

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"safeswap/internal/config"
	"safeswap/internal/fsx"
)

// Begin makes the view the same as the project, and switches it on. Its files must have been taken away.
func (v *View) Begin(ignore []string) error {
	if err := os.MkdirAll(v.Dir, 0o700); err != nil {
		return err
	}
	err := errors.Join(fsx.Erase(v.file(basesName)), os.WriteFile(v.file(attemptsName), nil, 0o600))
	if v.Began = time.Now(); v.Copy && err == nil {
		err = v.copyProject(ignore)
	}
	if err != nil {
		return err
	}
	return v.Save()
}

// copyProject uses reflinks where it can, and never a hard link to a real file.
func (v *View) copyProject(ignore []string) error {
	copier, prints := fsx.Copier{Throwaway: true}, map[string]string{}
	var visit func(sub, to string) error
	visit = func(sub, to string) error {
		from := filepath.Join(v.Project, sub)
		info, err := fsx.Lstat(from)
		if fsx.Absent(err) || sub != "." && (config.Matches(ignore, "/"+sub) || Passes(sub, info)) {
			return nil
		}
		if prints[sub] = Print(info); err != nil || !info.IsDir() {
			return cmp.Or(err, copier.Entry(from, to, info))
		}
		names, err := fsx.Names(from)
		err = errors.Join(err, os.Mkdir(to, 0o700))
		for i := 0; i < len(names) && err == nil; i++ {
			err = visit(filepath.Join(sub, names[i]), filepath.Join(to, names[i]))
		}
		return cmp.Or(err, fsx.CopyAttributes(from, to, info))
	}
	// Half a copy would look like deletions.
	scratch := v.file(workName)
	if err := cmp.Or(fsx.Erase(scratch), visit(".", scratch)); err != nil {
		return errors.Join(err, fsx.Erase(scratch))
	}
	if err := v.Agree(prints); err != nil {
		return err
	}
	return fsx.Move(scratch, v.Files())
}

// Passes reports whether an entry is no part of the work: a socket, a device, or a store of ours.
func Passes(sub string, info fsx.Info) bool {
	name := filepath.Base(sub)
	return info.Mode != 0 && !info.IsDir() && !info.IsRegular() && !info.IsLink() ||
		strings.HasPrefix(name, ".safe-swap-") || name == "safe-swap" && filepath.Base(filepath.Dir(sub)) == ".git"
}
