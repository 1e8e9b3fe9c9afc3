package fsx

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// chunk is how many bytes are copied between two calls of Copier.Spend.
const chunk = 8 << 20

type inode struct{ device, number uint64 }

// Copier makes exact, synced copies: content, holes, mode, times, extended
// attributes, owner where permitted, and hard links among all that it copies.
type Copier struct {
	// Spend, if set, is asked before that many bytes are written.
	Spend func(bytes int64) error

	// Throwaway says that the sources stay, so nothing is synced.
	Throwaway bool

	copied map[inode]string
	fresh  []inode // those that have been copied since the last call of Renamed
}

// Tree copies from, and all below it, to the new path to.
func (c *Copier) Tree(from, to string) error {
	info, err := Lstat(from)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return c.Entry(from, to, info)
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	names, err := Names(from)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := c.Tree(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	if !c.Throwaway {
		if err := SyncDir(to); err != nil {
			return err
		}
	}
	return CopyAttributes(from, to, info)
}

// Entry copies anything but a directory to the new path to.
func (c *Copier) Entry(from, to string, info Info) error {
	id := inode{info.Device, info.Inode}
	if first, ok := c.copied[id]; ok && Link(first, to) == nil {
		return nil
	}
	var err error
	switch info.Type() {
	case unix.S_IFREG:
		err = c.file(from, to, info)
	case unix.S_IFLNK:
		var target string
		if target, err = os.Readlink(from); err == nil {
			err = os.Symlink(target, to)
		}
	case unix.S_IFIFO:
		err = unix.Mkfifo(to, 0o600)
	default:
		err = unix.Mknod(to, info.Mode, int(info.Rdev))
	}
	if err != nil {
		return err
	}
	if info.Links > 1 {
		if c.copied == nil {
			c.copied = map[inode]string{}
		}
		c.copied[id], c.fresh = to, append(c.fresh, id)
	}
	return CopyAttributes(from, to, info)
}

// Renamed tells the copier that what it has just copied has moved, so that later hard links
// still find it.
func (c *Copier) Renamed(from, to string) {
	for _, id := range c.fresh {
		if path := c.copied[id]; Within(path, from) {
			c.copied[id] = to + path[len(from):]
		}
	}
	c.fresh = nil
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (c *Copier) file(from, to string, info Info) error {
	source, err := os.OpenFile(from, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, cloned, err := clone(source, to)
	if err != nil {
		return err
	}
	if !cloned {
		if err = c.spend(min(info.Size, info.Blocks*512)); err == nil {
			err = c.content(source, target, holesOf(source))
		}
	}
	if err == nil && !c.Throwaway {
		err = target.Sync()
	}
	return errors.Join(err, target.Close())
}

func (c *Copier) spend(bytes int64) error {
	if c.Spend == nil {
		return nil
	}
	return c.Spend(bytes)
}

// CopyAttributes gives to the owner, extended attributes, mode and times of
// from. Owner and attributes go only as far as the user and file system allow.
func CopyAttributes(from, to string, info Info) error {
	perm := info.Perm()
	if unix.Lchown(to, info.UID, info.GID) != nil {
		_ = unix.Lchown(to, -1, info.GID) // works if the user is in that group
		if !info.IsDir() {
			perm &^= unix.S_ISUID | unix.S_ISGID // they would now grant another identity
		}
	}
	SetXattrs(to, Xattrs(from))
	if !info.IsLink() {
		err := unix.Chmod(to, perm)
		hasNoModes := errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOTSUP) // as on FAT and some shared folders
		if err != nil && !hasNoModes {
			return err
		}
	}
	return setTimes(to, info.Accessed, info.Modified)
}

// WriteInto makes the open file, whose path is to, equal to from. It keeps its inode, so
// that its other names and open descriptors see it.
func WriteInto(from string, target *os.File, to string) error {
	info, err := Lstat(from)
	if err != nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := target.Truncate(0); err != nil {
		return err
	}
	if err := errors.Join(new(Copier).content(source, target, holesOf(source)), target.Sync()); err != nil {
		return err
	}
	// Only the owner may set these. The owner itself stays: a copy may not have been able to carry it.
	SetXattrs(to, Xattrs(from))
	_ = unix.Chmod(to, info.Perm())
	_ = setTimes(to, info.Accessed, info.Modified)
	return nil
}

// Clone makes the new file to share the blocks of from. It fails where the file system cannot do that.
func Clone(from *os.File, to string) error {
	target, isCloned, err := clone(from, to)
	if err != nil {
		return err
	}
	if err := target.Close(); err != nil || !isCloned {
		return errors.Join(errors.ErrUnsupported, err, os.Remove(to))
	}
	return nil
}
