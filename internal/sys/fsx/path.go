// Package fsx asks and does to file systems what the standard library does
// not: mounts, birth times, bounded walks and exact copies.
//
// [RenameNew] and [WriteWhole] happen whole or not at all. An interrupted copy leaves a part of
// its target, so callers copy to a temporary name. An interrupted [Erase] leaves a part of its tree.
package fsx

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Within reports whether path is dir or lies below it. Both are clean and absolute.
func Within(path, dir string) bool {
	return path == dir || Below(path, dir)
}

// Below is Within without dir itself.
func Below(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	if !ok || dir == "" || rest == "" {
		return false
	}
	return rest[0] == '/' || dir == "/"
}

// Upward yields path and then each directory above it.
func Upward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && filepath.Dir(path) != path {
			path = filepath.Dir(path)
		}
	}
}

// PathSet is a set of clean, absolute paths.
type PathSet map[string]bool

// Covers reports whether path, or a directory above it, is in the set.
func (set PathSet) Covers(path string) bool {
	for dir := range Upward(path) {
		if set[dir] {
			return true
		}
	}
	return false
}

// AddUpward adds path and each directory above it. The set then says which
// trees hold one of the paths.
func (set PathSet) AddUpward(paths ...string) {
	for _, path := range paths {
		for dir := range Upward(path) {
			set[dir] = true
		}
	}
}

// Trees is a set of clean, absolute paths, each with all that is below it. Its zero value is empty.
type Trees struct{ tops, above PathSet }

// Add adds the tree at path.
func (t *Trees) Add(path string) {
	if t.tops == nil {
		t.tops, t.above = PathSet{}, PathSet{}
	}
	if !t.tops[path] {
		t.tops[path] = true
		t.above.AddUpward(path)
	}
}

// Covers reports whether path lies in one of the trees.
func (t *Trees) Covers(path string) bool { return t.tops.Covers(path) }

// AnyWithin reports whether one of the trees begins at or below path.
func (t *Trees) AnyWithin(path string) bool { return t.above[path] }

// Overlaps reports whether the tree at path has anything in common with one of them.
func (t *Trees) Overlaps(path string) bool { return t.Covers(path) || t.AnyWithin(path) }

// Locate returns the absolute path of the directory entry that word names
// from dir. Links are followed in every component but the last, and ".." means
// what it means to the kernel. The path is spelled as the disk has it, if dir is.
func Locate(dir, word string) (string, error) {
	if word == "" {
		return "", fs.ErrNotExist
	}
	if dir == "" && !filepath.IsAbs(word) {
		return locateFromNowhere(word)
	}
	if !filepath.IsAbs(word) {
		word = dir + "/" + word
	}
	parent, name := filepath.Split(strings.TrimRight(word, "/"))
	if name == "" {
		return "/", nil
	}
	if parent == dir+"/" {
		return Spelled(filepath.Join(dir, name), dir), nil
	}
	parent, err := filepath.EvalSymlinks(parent)
	if err != nil {
		return "", err
	}
	return Spelled(filepath.Join(parent, name), dir), nil
}

// locateFromNowhere is for a working directory that has been removed, or whose
// path is too long to be told, from which ".." still leads to files.
func locateFromNowhere(word string) (string, error) {
	here, err := os.Open(".")
	if err != nil {
		return "", err
	}
	defer here.Close()
	parent, name := filepath.Split(strings.TrimRight(word, "/"))
	if err := os.Chdir(parent + "."); err != nil {
		return "", err
	}
	dir, err := syscall.Getwd()
	return filepath.Join(dir, name), errors.Join(err, here.Chdir())
}

// Real resolves the links in as much of the absolute path as exists, and spells that as the disk has it.
func Real(path string) string { return Spelled(WithoutLinks(path), "") }

// WithoutLinks is Real without the spelling, which on a Mac costs a listing of each directory.
func WithoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(WithoutLinks(parent), filepath.Base(path))
	}
	return path
}

// WorkingDir returns the working directory without links, or "" if it is gone.
func WorkingDir() string {
	dir, err := syscall.Getwd()
	if err != nil {
		return ""
	}
	if runtime.GOOS == "darwin" { // which asks the disk, where Linux answers as the directory was entered
		return dir
	}
	return Spelled(dir, "")
}

// FirstAbsent returns the highest directory above path that does not exist, or else path.
func FirstAbsent(path string) string {
	for parent := filepath.Dir(path); parent != path && !Exists(parent); parent = filepath.Dir(path) {
		path = parent
	}
	return path
}

// Changeable returns nil if entries can be added to and removed from dir.
func Changeable(dir string) error {
	return unix.Access(dir, unix.W_OK|unix.X_OK)
}

// Flock takes or drops a lock on f, and tries again when a signal interrupts it.
func Flock(f *os.File, how int) error {
	for {
		if err := unix.Flock(int(f.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// PrivateDir makes sure that path is a directory of this user's that nobody
// else can write to, as one in a shared temp directory must be.
func PrivateDir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := Lstat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.UID != os.Geteuid() || info.Mode&0o022 != 0 {
		return &fs.PathError{Op: "use", Path: path, Err: errors.New("not a private directory")}
	}
	return nil
}

// DirFrom returns the directory that a variable names, or else the one at sub under home.
func DirFrom(variable, home, sub string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return filepath.Join(home, sub)
}

// ProjectOf returns the git top level of dir, or else dir.
func ProjectOf(dir string) string {
	for above := range Upward(dir) {
		if Exists(filepath.Join(above, ".git")) {
			return above
		}
	}
	return dir
}
