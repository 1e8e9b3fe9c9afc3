package quarantine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"safeswap/internal/sys/fsx"
)

// maxParts bounds the directories of one receipt in one store, so that they
// are found without listing the store.
const maxParts = 8

// store is the home store, or a side store on the data's own mount.
type store struct {
	dir string
	// serves is the directory that a side store's paths are relative to, and
	// outside of which it restores nothing. It is empty for the home store.
	serves string
}

// sideStore returns the side store that dir would be, going by its name.
func sideStore(dir string) (store, bool) {
	parent, name := filepath.Dir(dir), filepath.Base(dir)
	if name == gitStoreName && filepath.Base(parent) == ".git" {
		return store{dir: dir, serves: filepath.Dir(parent)}, true
	}
	uid, ok := strings.CutPrefix(name, sidePrefix)
	if !ok {
		return store{}, false
	}
	_, err := strconv.ParseUint(uid, 10, 32)
	return store{dir: dir, serves: parent}, err == nil
}

func (s store) trash() string { return filepath.Join(s.dir, trashName) }

// sideDir returns the directory of a side store, and "" for the home store.
func (s store) sideDir() string {
	if s.serves == "" {
		return ""
	}
	return s.dir
}

func partName(id string, n int) string {
	if n == 1 {
		return id
	}
	return id + "." + strconv.Itoa(n)
}

// ids lists the receipts that have a part in the store.
func (s store) ids() ([]string, error) {
	names, err := fsx.Names(s.trash())
	if fsx.Absent(err) {
		return nil, nil
	}
	var ids []string
	for _, name := range names {
		if id, _, _ := strings.Cut(name, "."); validID(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// owner returns whom a side store belongs to. Root hands it to the owner of
// the directory served, so that this owner can still undo once a container has gone.
func (s store) owner() (uid, gid int) {
	if s.serves != "" && os.Geteuid() == 0 {
		if info, err := fsx.Lstat(s.serves); err == nil {
			return info.UID, info.GID
		}
	}
	return os.Geteuid(), os.Getegid()
}

// giveToOwner gives path to the store's owner. Where that fails root keeps it, and can still undo.
func (s store) giveToOwner(path string) {
	if uid, gid := s.owner(); uid != os.Geteuid() {
		_ = os.Lchown(path, uid, gid)
	}
}

func (s store) mkdir(path string) error {
	err := os.Mkdir(path, 0o700)
	if err == nil {
		s.giveToOwner(path)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// create makes the store if it is not there.
func (s store) create() error {
	if s.serves == "" {
		return os.MkdirAll(s.trash(), 0o700)
	}
	if err := s.prepare(); err != nil {
		return err
	}
	return s.mkdir(s.trash())
}

func (s store) prepare() error {
	if err := s.mkdir(s.dir); err != nil {
		return err
	}
	if err := s.trust(false); err != nil {
		return err
	}
	return s.hideFromGit()
}

// hideFromGit gives a side store its .gitignore. A full disk may have left that file empty.
func (s store) hideFromGit() error {
	path := filepath.Join(s.dir, ignoreName)
	if info, err := fsx.Lstat(path); err == nil && info.Size > 0 {
		return nil
	}
	return s.appendTo(path, "*\n")
}

func (s store) appendTo(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	s.giveToOwner(path)
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// announce tells the database of a new part. If that fails the database still
// sees that the trash directory changed.
func (s store) announce(id string) {
	_ = s.appendTo(filepath.Join(s.dir, addedName), id+"\n")
}

// lastAdded returns the ids of the last few hundred parts, oldest first.
func (s store) lastAdded() []string {
	const window = 4096
	list := filepath.Join(s.dir, addedName)
	info, _ := fsx.Lstat(list) // without the list, nothing is read
	return slices.DeleteFunc(strings.Fields(string(readFrom(list, info.Size-window))), func(id string) bool { return !validID(id) })
}

// removeIfEmpty removes a side store that has no receipts, also one that was only half made. If that fails,
// the store holds no data.
func (s store) removeIfEmpty() {
	if s.serves == "" {
		return
	}
	if err := syscall.Rmdir(s.trash()); err != nil && !fsx.Absent(err) {
		return
	}
	_ = os.Remove(filepath.Join(s.dir, addedName))
	// Without descriptors the store cannot be listed, and its removal has to tell whether it holds more.
	if names, err := fsx.FirstNames(s.dir, 2); err == nil && len(names) > 1 {
		return
	}
	_ = os.Remove(filepath.Join(s.dir, ignoreName))
	if err := syscall.Rmdir(s.dir); err != nil && !fsx.Absent(err) {
		_ = s.hideFromGit() // someone else has begun to use it
	}
}

// discardUnused removes what a failed attempt to use the store has left of the run's part, and of the store.
// failedStep is the number of the step that could not be begun, if it got one. Whatever another writer has kept
// there, or is about to keep, stays.
func (s store) discardUnused(id string, failedStep int64) {
	if s.serves != "" && s.trust(false) != nil {
		return
	}
	if p, err := openPart(s, id); err == nil {
		if p.lockExclusive(0) == nil && p.isUnused(failedStep) {
			_ = os.Remove(p.file.Name()) // readers pass over an empty part
		}
		p.close()
	}
	_ = syscall.Rmdir(filepath.Join(s.trash(), id)) // it stays if it has a manifest
	s.removeIfEmpty()
}
