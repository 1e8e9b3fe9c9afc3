package quarantine

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"safeswap/internal/sys/fsx"
)

// A packed step has no entry on the disk. Its files are lines of the manifest, and their content is pieces: hard
// links that it shares with the checkpoints and with other receipts. Whoever needs the entry, and has the receipt
// to itself, unpacks it for that while.

var errDamagedPiece = errors.New("its copy in the store is damaged")

func (s *step) isPacked() bool { return s.line.Bool(keyPacked) || s.isChunked() }

func (p *part) piecesDir() string { return filepath.Join(p.dir, piecesName) }

func (p *part) chunksDir() string { return filepath.Join(p.dir, chunksName) }

func (s *step) piecesDir() string {
	if s.isChunked() {
		return s.manifest.part.chunksDir()
	}
	return s.manifest.part.piecesDir()
}

// takePieces gives the part a link to each piece, or else a copy.
func (p *part) takePieces(pieces []string) error {
	if len(pieces) == 0 {
		return nil
	}
	if err := p.store.mkdir(p.piecesDir()); err != nil {
		return err
	}
	for _, piece := range pieces {
		own := filepath.Join(p.piecesDir(), filepath.Base(piece))
		if err := fsx.Link(piece, own); err == nil || errors.Is(err, fs.ErrExist) || fsx.Exists(own) {
			continue
		}
		temp := own + tempSuffix
		if err := errors.Join(fsx.Erase(temp), (&fsx.Copier{Throwaway: true}).Tree(piece, temp)); err != nil {
			return errors.Join(err, fsx.Erase(temp))
		}
		p.store.giveToOwner(temp)
		if err := os.Rename(temp, own); err != nil {
			return err
		}
	}
	return nil
}

// filesAt returns the step's files at and below sub. They are one stretch of the list.
func (s *step) filesAt(sub string) []File {
	if s.places == nil {
		s.places = map[string]int{}
		for n, file := range s.files {
			s.places[file.Sub] = n
		}
	}
	start, isListed := s.places[sub]
	if !isListed {
		return nil
	}
	end := start + 1
	for end < len(s.files) && (sub == "" || strings.HasPrefix(s.files[end].Sub, sub+"/")) {
		end++
	}
	return s.files[start:end]
}

// packedNames lists the item's directory.
func (i *item) packedNames() (names []string) {
	for _, file := range i.filesAt(i.sub) {
		if file.Sub != i.sub && filepath.Dir(file.Sub) == cmp.Or(i.sub, ".") {
			names = append(names, filepath.Base(file.Sub))
		}
	}
	return names
}

// amount counts what the item holds.
func (i *item) amount() (amount Amount) {
	if !i.isPacked() {
		held := fsx.Measure(i.source(), nil)
		return Amount{Files: held.Files, Bytes: held.Bytes, More: held.Err != nil}
	}
	for _, file := range i.filesAt(i.sub) {
		amount.addFile(file)
	}
	return amount
}

// unpack gives the pending items their entries, and returns the files that it has written. An item that
// cannot have its entry remembers why.
func (r *receipt) unpack() (written []string) { return unpackItems(r.pending()) }

// unpackForCopying only checks the chunked items, whose copies then need no room in the store.
func (r *receipt) unpackForCopying() {
	items := r.pending()
	for _, i := range items {
		if i.isChunked() {
			i.unusable = cmp.Or(fsx.Erase(i.entry()), i.checkChunks()) // an undo that was killed may have left half an entry
		}
	}
	unpackItems(slices.DeleteFunc(items, func(i *item) bool { return i.isChunked() }))
}

func unpackItems(items []*item) (written []string) {
	emptied := map[*step]bool{}
	for _, i := range items {
		if !i.isPacked() {
			continue
		}
		if !emptied[i.step] { // an undo that was killed may have left half of it
			i.unusable, emptied[i.step] = fsx.Erase(i.entry()), true
		}
		i.unusable = cmp.Or(i.unusable, i.unpackWithAncestors())
		for _, file := range i.filesAt(i.sub) {
			if file.info().IsRegular() {
				written = append(written, filepath.Join(i.entry(), file.Sub))
			}
		}
	}
	return written
}

// unpackWithAncestors also makes the directories of the entry above the item, whose modes an undo copies.
func (i *item) unpackWithAncestors() error {
	var above []File
	for _, sub := range slices.Backward(i.ancestors()) {
		dir := i.filesAt(strings.TrimSuffix(sub, "."))
		if len(dir) == 0 || !dir[0].info().IsDir() {
			return errDamagedPiece
		}
		above = append(above, dir[0])
	}
	err := i.unlocked(func() error {
		if len(above) > 0 {
			if err := os.MkdirAll(filepath.Dir(i.source()), 0o700); err != nil {
				return err
			}
		}
		return i.unpackTo(i.source())
	})
	for _, dir := range slices.Backward(above) {
		err = cmp.Or(err, dir.giveAttributes(filepath.Join(i.entry(), dir.Sub)))
	}
	return err
}

// unpackTo makes the item's file or tree at the new path to.
func (i *item) unpackTo(to string) error {
	files := i.filesAt(i.sub)
	if len(files) == 0 {
		return errDamagedPiece
	}
	pathOf := func(file File) string { return filepath.Join(to, strings.TrimPrefix(file.Sub, i.sub)) }
	made := fsx.PathSet{filepath.Dir(to): true} // so that nothing is written through a link
	for _, file := range files {
		path := pathOf(file)
		var err error
		switch {
		case !made[filepath.Dir(path)]:
			err = errDamagedPiece
		case file.info().IsDir():
			err, made[path] = os.Mkdir(path, 0o700), true
		case file.info().IsLink():
			err = os.Symlink(file.Target, path)
		case file.info().Type() == syscall.S_IFIFO:
			err = syscall.Mkfifo(path, 0o600)
		default:
			err = file.join(i.piecesDir(), path)
		}
		if err != nil {
			return err
		}
	}
	for _, file := range slices.Backward(files) {
		if err := file.giveAttributes(pathOf(file)); err != nil {
			return err
		}
	}
	return nil
}

func (f File) giveAttributes(path string) error {
	_ = os.Lchown(path, f.UID, f.GID) // as far as the user may
	fsx.SetXattrs(path, f.xattrs)
	if !f.info().IsLink() {
		if err := syscall.Chmod(path, f.info().Perm()); err != nil {
			return err
		}
	}
	return fsx.SetModified(path, f.Modified)
}

// join writes the file's pieces, which are in dir, to the new path to.
func (f File) join(dir, to string) error {
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(f.writeTo(dir, target), target.Close())
}

func (f File) writeTo(dir string, target io.Writer) error {
	var size int64
	for _, name := range f.Pieces {
		written, err := copyPiece(filepath.Join(dir, name), target)
		if size += written; err != nil {
			return err
		}
	}
	if size != f.Size {
		return errDamagedPiece
	}
	return nil
}

func copyPiece(path string, target io.Writer) (int64, error) {
	piece, err := os.Open(path)
	if fsx.Absent(err) {
		return 0, errDamagedPiece
	}
	if err != nil {
		return 0, err
	}
	defer piece.Close()
	want, notHex := hex.DecodeString(filepath.Base(path))
	if notHex != nil || len(want) != sha256.Size {
		return io.Copy(target, piece)
	}
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(target, sum), piece)
	if err == nil && !bytes.Equal(sum.Sum(nil), want) {
		err = errDamagedPiece
	}
	return size, err
}

// repack takes away the unpacked entries, and the pieces that no item needs any more.
func (r *receipt) repack() (err error) {
	for _, m := range r.parts {
		dirs := fsx.PathSet{}
		for _, s := range m.steps {
			if s.isPacked() {
				err, dirs[s.piecesDir()] = errors.Join(err, fsx.Erase(s.entry())), true
			}
		}
		for dir := range dirs {
			err = errors.Join(err, m.dropUnusedPieces(dir))
		}
	}
	return err
}

func (m *manifest) dropUnusedPieces(dir string) error {
	needed := fsx.PathSet{}
	for _, s := range m.steps {
		for _, i := range s.items {
			for _, path := range i.pieces() {
				needed[path] = needed[path] || !i.released
			}
		}
	}
	names, err := fsx.Names(dir)
	if fsx.Absent(err) {
		return nil
	}
	for _, name := range names {
		if path := filepath.Join(dir, name); !needed[path] {
			err = errors.Join(err, os.Remove(path))
		}
	}
	_ = syscall.Rmdir(dir) // it stays if any is needed
	return err
}

// IsPacked reports whether the item holds files that are not at an Entry. Unpack makes them.
func (i Item) IsPacked() bool { return i.held != nil && i.held.isPacked() }

// Amount counts the files that the item holds now.
func (i Item) Amount() Amount {
	if i.held == nil {
		return Amount{}
	}
	return i.held.amount()
}

// Pieces returns the files in the store that make up a packed item, each once. Other items may have links to them too.
func (i Item) Pieces() (paths []string) {
	if !i.IsPacked() {
		return nil
	}
	return sortedSet(i.held.pieces())
}

func (i *item) pieces() (paths []string) {
	for _, file := range i.filesAt(i.sub) {
		for _, name := range file.Pieces {
			paths = append(paths, filepath.Join(i.piecesDir(), name))
		}
	}
	return paths
}

// HoldsRepository reports whether a packed item is, or has in it, a git directory or a part of one.
func (i Item) HoldsRepository() bool {
	return i.IsPacked() && slices.ContainsFunc(i.held.filesAt(i.Sub), func(file File) bool {
		return strings.Contains(filepath.Join(i.held.path, file.Sub)+"/", "/.git/")
	})
}

// Unpack makes a copy of a packed item's file or tree at the new path to.
func (i Item) Unpack(to string) error {
	if !i.IsPacked() {
		return errors.ErrUnsupported
	}
	return i.held.unpackTo(to)
}

// IsPiece reports whether path, in a store, is spelled like a piece that a receipt shares with the checkpoints.
func IsPiece(path string) bool {
	dir := filepath.Dir(path)
	return filepath.Base(dir) == piecesName && filepath.Base(filepath.Dir(filepath.Dir(dir))) == trashName
}

// IsInCheckpoints reports whether path is a receipt's chunk that the checkpoints of its store have too, so that it takes no space of its own.
func IsInCheckpoints(path string) bool {
	dir := filepath.Dir(path)
	trash := filepath.Dir(filepath.Dir(dir))
	if filepath.Base(dir) != chunksName || filepath.Base(trash) != trashName {
		return false
	}
	own, ownErr := fsx.Lstat(path)
	theirs, err := fsx.Lstat(filepath.Join(objectsArea.In(filepath.Dir(trash)), filepath.Base(path)))
	return ownErr == nil && err == nil && own.Same(theirs)
}
