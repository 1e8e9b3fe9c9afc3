package fsx

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// Absent reports whether err says that nothing is at a path.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Present reports whether there is a directory entry at path. An error means that it could not be found out.
func Present(path string) (bool, error) {
	_, err := Lstat(path)
	if Absent(err) {
		return false, nil
	}
	return err == nil, err
}

// Exists reports whether there certainly is a directory entry at path. False does not prove that there is
// none: use [Gone] or [Present] before anything is deleted or passed over on that ground.
func Exists(path string) bool {
	_, err := Lstat(path)
	return err == nil
}

// Gone reports whether there certainly is no directory entry at path.
func Gone(path string) bool {
	_, err := Lstat(path)
	return Absent(err)
}

// Names lists a directory in the order that the file system gives. It does not follow a link at dir.
func Names(dir string) ([]string, error) { return FirstNames(dir, -1) }

// SortedNames lists a directory in byte order.
func SortedNames(dir string) ([]string, error) {
	names, err := Names(dir)
	slices.Sort(names)
	return names, err
}

// FirstNames lists at most that many names of a directory, or with -1 all.
func FirstNames(dir string, most int) ([]string, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(most)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

// SomeNames is FirstNames without the error, so an empty result does not prove an empty directory.
func SomeNames(dir string, most int) []string {
	names, _ := FirstNames(dir, most)
	return names
}

// IsEmptyDir reports whether path is a directory without entries. Whatever cannot be listed, such as a file,
// a link or an absent path, gives false and an error.
func IsEmptyDir(path string) (bool, error) {
	names, err := FirstNames(path, 1)
	return err == nil && len(names) == 0, err
}

// ReadRegular is os.ReadFile for a path at which anything may be. It does not wait for a FIFO.
func ReadRegular(path string) ([]byte, error) {
	if info, err := Stat(path); err == nil && !info.IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	return os.ReadFile(path)
}

// Start returns at most that many of a regular file's first bytes, and none if it cannot be read. It follows no link,
// waits for no lease, and has nothing downloaded.
func Start(path string, most int) string {
	if info, err := Lstat(path); err != nil || !info.IsRegular() || info.IsDataless {
		return ""
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, most)
	size, _ := file.ReadAt(start, 0)
	return string(start[:size])
}
