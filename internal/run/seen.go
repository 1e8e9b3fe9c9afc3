package run

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
)

// SeenVariable names a directory in which a run remembers the files that it has
// dealt with, so that a loop of redirections need not start a process each turn.
// The shell reads and writes it too. For a file, "m" and its base name there
// hold one line: a Seen and the file's path as the shell spells it.
// For one that was kept, the Seen, a dot and its base name are also a link to
// it, which a shell can test far faster than it can read a line.
// Whoever writes such a line first adds the path to SeenList.
const SeenVariable = "SAFE_SWAP_SEEN"

// Seen says what a run has done about a file.
type Seen string

// What a run may have done.
const (
	SeenNew    Seen = "n" // the run made it
	SeenWhole  Seen = "w" // its content needs no more keeping
	SeenLength Seen = "a" // its length has been kept
	// SeenExpected says that a program is about to make the file. A shell does not trust that, because the
	// program may fail, or make a link to old data.
	SeenExpected Seen = "e"
)

// Remember makes the directory of seen files. Without it, all is kept each time.
func (r *Run) Remember() {
	dir := filepath.Join(route.TempDir(), "seen-"+r.Token+"-"+r.ID)
	for range 2 { // another run may remove the parent as empty
		if fsx.PrivateDir(filepath.Dir(dir)) == nil && os.Mkdir(dir, 0o700) == nil {
			r.seen = dir
			_ = os.Setenv(SeenVariable, dir)
			return
		}
	}
}

func (r *Run) seenName(prefix, path string) string {
	return cmp.Or(r.seen, os.DevNull) + "/" + prefix + path[strings.LastIndexByte(path, '/')+1:]
}

func (r *Run) seenFile(path string) string { return r.seenName("m", path) }

func (r *Run) seenLink(path string, what Seen) string {
	return r.seenName(string(what)+".", path)
}

// ForgetFile drops whichever seen file has the base name of path.
func (r *Run) ForgetFile(path string) {
	if os.Remove(r.seenFile(path)) == nil {
		_ = os.Remove(r.seenLink(path, SeenWhole))
		_ = os.Remove(r.seenLink(path, SeenLength))
	}
}

// Saw records what the run has done about the file at the absolute path.
// A symbolic link is recorded as the file that it leads to, since it may lead elsewhere next time.
func (r *Run) Saw(path string, what Seen) {
	isKept := what == SeenWhole || what == SeenLength
	if info, err := fsx.Lstat(path); err == nil && info.IsLink() && isKept {
		path = fsx.Real(path)
	}
	if what == SeenLength && r.HasKept(path, false) {
		return
	}
	r.ForgetFile(path)
	err := r.addToList(path)
	if err == nil {
		err = os.WriteFile(r.seenFile(path), []byte(string(what)+path+"\n"), 0o600)
	}
	if err != nil || !isKept {
		return // without the record, the file is only kept once more
	}
	// The test is for the same inode, and each name of a file is kept by itself.
	if info, err := fsx.Lstat(path); err == nil && info.IsRegular() && info.Links == 1 {
		for _, covered := range slices.Compact([]Seen{SeenLength, what}) {
			_ = os.Remove(r.seenLink(path, covered))
			_ = os.Symlink(fsx.Real(path), r.seenLink(path, covered))
		}
	}
}

// recall returns what the run has done about the file at path, which has no link in its directory part.
func (r *Run) recall(path string) Seen {
	text, _ := os.ReadFile(r.seenFile(path)) // what cannot be read makes the file an old one, which is kept
	line := strings.TrimSuffix(string(text), "\n")
	if line == "" {
		return ""
	}
	if located, err := fsx.Locate("/", line[1:]); err != nil || located != path {
		return ""
	}
	return Seen(line[:1])
}

// Made reports whether the run made what is at path, which has no link in its directory part. It has not if
// old data has come there since, by a rename or as a hard link.
func (r *Run) Made(path string) bool {
	what := r.recall(path)
	if what != SeenNew && what != SeenExpected {
		return false
	}
	info, err := fsx.Lstat(path)
	if err != nil {
		return fsx.Absent(err)
	}
	// A program may have linked to an old file that only looks newborn, because a formatter has replaced it.
	mayBeLinkToOld := info.Links > 1 && !info.IsDir() && (what == SeenExpected || info.Born.IsZero())
	return !mayBeLinkToOld && (info.Born.IsZero() || r.IsNewborn(info))
}

// IsNewborn reports whether the entry was born after the run began, as far as the clock of files can tell.
func (r *Run) IsNewborn(info fsx.Info) bool { return info.Born.After(r.Began.Add(-fsx.ClockLag)) }

// HasKept reports whether a redirection of the run has kept all that a write or an append to path could lose.
func (r *Run) HasKept(path string, appends bool) bool {
	what := r.recall(path)
	return what == SeenWhole || (appends && what == SeenLength)
}

// abandoned ends the name of a directory of seen files that can no longer be trusted.
const abandoned = ".abandoned"

// stopRemembering is best effort: what is left is in the temp directory.
func (r *Run) stopRemembering() {
	if r.seen != "" && fsx.Erase(r.seen) == nil && fsx.Erase(r.seen+abandoned) == nil {
		_ = os.Remove(filepath.Dir(r.seen)) // unless it is in use
	}
}
