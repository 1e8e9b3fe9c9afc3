package run

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"safeswap/internal/sys/fsx"
)

// Seen files are stored by their base names, which is all that a shell can look up. To forget a directory without
// reading them all, they are indexed: once each, and only when a directory is to be forgotten.
const (
	// SeenList is the file, among the seen files, that has the path of each, ended by a NUL.
	SeenList = "list"
	// indexedName is the file that says how many bytes of the list have been indexed.
	indexedName = "indexed"
)

// indexOf names the file that has the base names of the seen files below dir, each ended by a NUL.
func indexOf(dir string) string { return fmt.Sprintf("d%.12x", sha256.Sum256([]byte(fsx.Fold(dir)))) }

func (r *Run) addToList(path string) error {
	return appendEntry(os.OpenFile, r.seenName(SeenList, ""), path)
}

// appendEntry adds text and a NUL to a file.
func appendEntry(open func(string, int, os.FileMode) (*os.File, error), name, text string) error {
	file, err := open(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text + "\x00")
	return errors.Join(err, file.Close())
}

// Forget drops the seen files at and below path. If it cannot find out which those are it drops all, since
// a file that is wrongly taken for seen would not be kept.
func (r *Run) Forget(path string) {
	if r.seen == "" {
		return
	}
	r.ForgetFile(path)
	if info, err := fsx.Lstat(path); err == nil && info.IsRegular() {
		return
	}
	if r.forgetBelow(path) != nil {
		_ = os.Rename(r.seen, r.seen+abandoned) // which needs no descriptor, and fails only if it has gone
	}
}

func (r *Run) forgetBelow(dir string) error {
	seen, err := os.OpenRoot(r.seen) // an undo may put an empty one in its place meanwhile
	if err != nil {
		return unlessAbsent(err)
	}
	defer seen.Close() //nolint:errcheck // nothing was written to it
	list, err := seen.Open(SeenList)
	if err != nil {
		return unlessAbsent(err)
	}
	defer list.Close()
	if err := fsx.Flock(list, syscall.LOCK_EX); err != nil {
		return err
	}
	if err := indexNew(seen, list); err != nil {
		return err
	}
	names, err := seen.ReadFile(indexOf(dir))
	if err != nil {
		return unlessAbsent(err)
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		r.forgetIfWithin(name, dir)
	}
	return seen.Remove(indexOf(dir))
}

func unlessAbsent(err error) error {
	if fsx.Absent(err) {
		return nil
	}
	return err
}

// spellings returns a seen file's path as the shell has it, and without its links.
func spellings(path string) []string { return []string{filepath.Clean(path), fsx.WithoutLinks(path)} }

// indexNew indexes the paths that have been added to the list, which is locked.
func indexNew(seen *os.Root, list *os.File) error {
	text, _ := seen.ReadFile(indexedName) // without it, all are indexed again
	offset, _ := strconv.ParseInt(string(text), 10, 64)
	added, err := io.ReadAll(io.NewSectionReader(list, offset, 1<<62))
	paths := strings.Split(string(added), "\x00")
	if paths = paths[:len(paths)-1]; err != nil || len(paths) == 0 { // a shell may not have finished the last
		return err
	}
	below := map[string][]string{}
	for _, path := range paths {
		offset += int64(len(path) + 1)
		dirs := fsx.PathSet{}
		dirs.AddUpward(spellings(path)...)
		for dir := range dirs {
			if dir != path { // which Forget finds by its name
				below[dir] = append(below[dir], path[strings.LastIndexByte(path, '/')+1:])
			}
		}
	}
	for dir, names := range below {
		if err := appendEntry(seen.OpenFile, indexOf(dir), strings.Join(names, "\x00")); err != nil {
			return err
		}
	}
	return seen.WriteFile(indexedName, strconv.AppendInt(nil, offset, 10), 0o600)
}

// forgetIfWithin spares a file of the same base name that has been seen elsewhere since.
func (r *Run) forgetIfWithin(name, dir string) {
	isWithin := func(path string) bool { return fsx.Within(fsx.Fold(path), fsx.Fold(dir)) }
	line, _ := os.ReadFile(r.seenFile(name)) // one that cannot be read is dropped
	if spelled := strings.TrimSuffix(string(line), "\n"); len(spelled) < 2 || slices.ContainsFunc(spellings(spelled[1:]), isWithin) {
		r.ForgetFile(name)
	}
	for _, link := range []string{r.seenLink(name, SeenWhole), r.seenLink(name, SeenLength)} {
		if target, err := os.Readlink(link); !fsx.Absent(err) && (err != nil || isWithin(target)) {
			_ = os.Remove(link) // another twin may have been faster
		}
	}
}
