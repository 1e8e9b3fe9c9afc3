package route

import (
	"errors"
	"fmt"
	"hash/fnv"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// HelperName is the name under which spliced text calls this binary.
const HelperName = "safe-swap-splice"

const (
	besideName = ".safe-swap-twins"
	insideName = string(quarantine.TwinsArea)
	// lastingName is the parent of the one directory whose path people write into configs.
	lastingName = "safe-swap"
)

// Dir is a directory of twins: links to this binary under the names of other
// programs. Its path depends only on the binary and the names, because builds
// and agents' snapshots remember it.
type Dir struct {
	Path  string
	Names []string
	// IsCareful says that the twins are scripts, which first find out whether this binary can start. See Careful.
	IsCareful bool
}

// Helper returns the path that spliced text runs.
func (d Dir) Helper() string { return filepath.Join(d.Path, HelperName) }

// File returns the path of one of the files for shells to source.
func (d Dir) File(name string) string { return filepath.Join(d.Path, name) }

// File is shell text in a Dir.
type File struct{ Name, Text string }

// WriteInto writes the file, read-only.
func (f File) WriteInto(d Dir) error { return fsx.WriteWhole(d.File(f.Name), []byte(f.Text), 0o444) }

func isTwinDir(dir string) bool {
	switch filepath.Base(filepath.Dir(dir)) {
	case besideName, insideName, lastingName:
		return fsx.Exists(filepath.Join(dir, HelperName))
	}
	return false
}

// DirOnPath returns the first directory of twins on PATH, or "".
func DirOnPath() string {
	dirs := strings.Split(SearchPath(), ":")
	if at := slices.IndexFunc(dirs, isTwinDir); at >= 0 {
		return dirs[at]
	}
	return ""
}

// LeavePath takes the directories of twins that which chooses out of PATH.
func LeavePath(which func(dir string) bool) {
	if path, set := os.LookupEnv("PATH"); set {
		dirs := slices.DeleteFunc(strings.Split(path, ":"), func(dir string) bool { return isTwinDir(dir) && which(dir) })
		_ = os.Setenv("PATH", strings.Join(dirs, ":")) // it held no NUL before
	}
}

// TempDir is this user's private directory under the temp directory. It may
// not exist yet.
func TempDir() string {
	dir := "/tmp"
	// A container with a read-only root may have only the last.
	for _, place := range []string{os.TempDir(), "/tmp", "/dev/shm"} {
		if filepath.IsAbs(place) && fsx.Changeable(place) == nil {
			dir = place
			break
		}
	}
	return quarantine.SideStoreIn(dir, os.Geteuid())
}

// Installed returns those of names that PATH has a program for.
func Installed(names []string) []string {
	dirs := slices.DeleteFunc(strings.Split(SearchPath(), ":"), isTwinDir)
	// Order does not matter here, and nearly all of them are in one place.
	if at := slices.Index(dirs, "/usr/bin"); at > 0 {
		dirs[0], dirs[at] = dirs[at], dirs[0]
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(dirs, func(dir string) bool { return unix.Access(filepath.Join(dir, name), unix.X_OK) == nil })
	})
}

// Twins returns the directory with twins of these names, and makes it if need
// be: beside the binary unless a package manager owns that place, else in the
// home store, else in the temp directory.
// files returns what else it holds, given the directory.
func Twins(names []string, store string, files func(Dir) []File) (Dir, error) {
	self := Self()
	sum := fnv.New32a()
	_, _ = fmt.Fprint(sum, self, names, files(Dir{}))
	err := errors.New("no writable place")
	for place := range places(self, store) {
		d := Dir{Path: filepath.Join(place, strconv.FormatUint(uint64(sum.Sum32()), 36)), Names: names}
		if d.ready(self) {
			return d, nil
		}
		if failed := d.make(self, files(d)); failed != nil {
			err = failed
		}
		if d.ready(self) {
			return d, nil
		}
	}
	return Dir{}, err
}

// LastingPath is where Lasting puts its directory.
func LastingPath(dataDir string) string { return filepath.Join(dataDir, lastingName, "bin") }

// Lasting lays out a directory of twins at a path that no upgrade changes, and
// leads its links to program if they led to another.
func Lasting(dataDir, program string, names []string, files func(Dir) []File) (Dir, error) {
	d := Dir{Path: LastingPath(dataDir), Names: names}
	if strings.ContainsAny(d.Path, ":\n") {
		return d, fmt.Errorf("%q cannot be on PATH", d.Path)
	}
	earlier, err := d.Links()
	if err != nil {
		return d, err
	}
	// A link that went unseen would go on leading to another binary.
	for _, name := range slices.Concat(names, earlier) {
		if target, err := os.Readlink(d.File(name)); err == nil && target != program {
			if err := Relink(d.File(name), program); err != nil {
				return d, err
			}
		}
	}
	return d, d.make(program, files(d))
}

// Links returns the names of the links in the directory that lead where its helper does. The helper comes last.
func (d Dir) Links() ([]string, error) {
	program, err := os.Readlink(d.Helper())
	if fsx.Absent(err) {
		return nil, nil
	}
	present, listErr := fsx.Names(d.Path + "/.") // the dot lets the directory itself be a link
	if err := errors.Join(err, listErr); err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(present, func(name string) bool {
		target, _ := os.Readlink(d.File(name)) // what is no link is not ours
		return target != program || name == HelperName
	})
	return append(others, HelperName), nil
}

// Relink leads a link to another target. There is no moment at which it leads nowhere.
func Relink(link, target string) error {
	fresh := link + "." + strconv.Itoa(os.Getpid())
	if err := os.Symlink(target, fresh); err != nil {
		return err
	}
	return os.Rename(fresh, link)
}

// TwinsBeside returns the place for directories of twins that is beside a binary.
func TwinsBeside(program string) string { return filepath.Join(filepath.Dir(program), besideName) }

// places yields the parents that a directory of twins may have, the best first. The last is created only if it is asked for.
func places(self, store string) iter.Seq[string] {
	return func(yieldAny func(string) bool) {
		// PATH has no quoting, and a splice adds no line.
		yield := func(place string) bool { return strings.ContainsAny(place, ":\n") || yieldAny(place) }
		if !IsManaged(self) && !yield(TwinsBeside(self)) {
			return
		}
		if store != "" && !yield(quarantine.TwinsArea.In(store)) {
			return
		}
		if fsx.PrivateDir(TempDir()) == nil {
			yield(quarantine.TwinsArea.In(TempDir()))
		}
	}
}

// ready reports whether the directory is complete, trusted, and leads to this binary.
func (d Dir) ready(self string) bool {
	if target, err := os.Readlink(d.Helper()); err != nil || target != self {
		return false
	}
	// A cleaner of temp directories takes links one by one.
	return d.isTrusted() && !slices.ContainsFunc(d.Names, func(name string) bool { return !fsx.Exists(filepath.Join(d.Path, name)) })
}

// isTrusted reports whether the directory belongs to someone who could replace this binary anyway.
func (d Dir) isTrusted() bool {
	binary, _ := fsx.Stat(Self()) // on a failure its owner counts as root, who is trusted anyway
	trusted := []int{os.Geteuid(), 0, binary.UID}
	for _, dir := range []string{d.Path, filepath.Dir(d.Path)} {
		info, err := fsx.Lstat(dir)
		if err != nil || !info.IsDir() || !slices.Contains(trusted, info.UID) {
			return false
		}
	}
	return true
}

// make adds what is missing. The helper comes last, as the sign that all is
// there, so any number of processes can do this at once.
func (d Dir) make(self string, files []File) error {
	if err := d.makeWithFiles(files); err != nil {
		return err
	}
	for _, name := range append(slices.Clone(d.Names), HelperName) {
		if err := os.Symlink(self, d.File(name)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func (d Dir) makeWithFiles(files []File) error {
	mode := os.FileMode(0o755)
	if filepath.Base(filepath.Dir(d.Path)) == insideName {
		mode = 0o700
	}
	if err := os.MkdirAll(d.Path, mode); err != nil {
		return err
	}
	// The umask may have taken bits of the mode away.
	if err := errors.Join(os.Chmod(filepath.Dir(d.Path), mode), os.Chmod(d.Path, mode)); err != nil {
		return err
	}
	for _, file := range files {
		if err := file.WriteInto(d); err != nil {
			return err
		}
	}
	return nil
}

// CalledAs returns the name under which this binary was called. A link among
// the twins decides that, whatever argv[0] says: "exec -a", or a link to the
// twin, must not turn rm into a shell. linked reports whether one did.
func CalledAs(argv0 string) (name string, linked bool) {
	const mostLinks = 8
	path := execPath()
	for range mostLinks {
		if isTwinDir(filepath.Dir(path)) {
			return filepath.Base(path), true
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			next = filepath.Join(filepath.Dir(path), next)
		}
		path = next
	}
	return filepath.Base(argv0), false
}
