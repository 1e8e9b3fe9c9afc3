// Package content holds the bytes of files, once each, and the links that pin git's objects.
//
// An object appears under its name by a rename, and never changes. An interruption leaves at most a temporary
// file, which nothing refers to.
package content

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/chunk"
	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
)

const (
	clonePrefix = "clone-"
	tempPrefix  = "tmp-"
)

// ErrDamaged says that the store does not have what a node refers to.
var ErrDamaged = errors.New("its copy in the checkpoint store is damaged or gone")

// Objects is a directory of objects. Its methods may be called at the same time.
type Objects struct {
	Dir string
	// Distrusts has an object that is there already compared, and not only measured.
	Distrusts bool
	// Added counts the bytes of the objects that this process has made.
	Added atomic.Int64
}

// Piece is an object that is part of a file.
type Piece struct {
	Name string
	Size int64
}

// Ref is how a node refers to its content.
type Ref struct {
	Hold    tree.Hold
	Content string
}

// Path returns where an object is.
func (o *Objects) Path(name string) string { return filepath.Join(o.Dir, name) }

// TempPath returns a new path among the objects. Whatever is left there expires.
func (o *Objects) TempPath() string { return o.Path(tempPrefix + rand.Text()) }

// NameOf returns the name of the object that a node refers to directly, or "".
func NameOf(n *tree.Node) string {
	switch {
	case !n.IsRegular() || n.Content == "":
		return ""
	case n.Hold == tree.Whole || n.Hold == tree.Chunked:
		return hex.EncodeToString([]byte(n.Content))
	case n.Hold == tree.Cloned:
		return clonePrefix + hex.EncodeToString([]byte(n.Content))
	}
	return ""
}

// Put stores a file of that size, whose content is the pieces of lead and then what rest gives. mayGoOn is asked between chunks.
func (o *Objects) Put(lead []Piece, rest io.Reader, size int64, mayGoOn func() error) (Ref, error) {
	if size == 0 {
		return Ref{}, nil
	}
	if size <= chunk.LargestWhole {
		data := make([]byte, size)
		if _, err := io.ReadFull(rest, data); err != nil {
			return Ref{}, err
		}
		sum, err := o.put(data)
		return Ref{tree.Whole, sum}, err
	}
	var list bytes.Buffer
	for _, piece := range lead {
		fmt.Fprintf(&list, "%s %d\n", piece.Name, piece.Size)
		size -= piece.Size
	}
	err := chunk.Cut(rest, size, func(data []byte) error {
		if err := mayGoOn(); err != nil {
			return err
		}
		sum, err := o.put(data)
		fmt.Fprintf(&list, "%x %d\n", sum, len(data))
		return err
	})
	if err != nil {
		return Ref{}, err
	}
	sum, err := o.put(list.Bytes())
	return Ref{tree.Chunked, sum}, err
}

// put returns the raw name of the object with this data.
func (o *Objects) put(data []byte) (string, error) {
	sum := sha256.Sum256(data)
	piece := Piece{hex.EncodeToString(sum[:]), int64(len(data))}
	// A power cut leaves an object short, so the size tells in the common case.
	if there, err := fsx.Lstat(o.Path(piece.Name)); err == nil && there.Size == piece.Size && (!o.Distrusts || o.check(piece) == nil) {
		return string(sum[:]), nil
	}
	temp := o.TempPath()
	err := os.WriteFile(temp, data, 0o400)
	if err == nil {
		err = os.Rename(temp, o.Path(piece.Name))
	}
	if err != nil {
		_ = os.Remove(temp) // otherwise it expires
		return "", err
	}
	o.Added.Add(piece.Size)
	return string(sum[:]), nil
}

// Clone stores a file without reading it. It fails where the file system cannot do that.
func (o *Objects) Clone(file *os.File, size int64) (Ref, error) {
	name := make([]byte, 16)
	_, _ = rand.Read(name) // it never fails
	if err := fsx.Clone(file, o.Path(clonePrefix+hex.EncodeToString(name))); err != nil {
		return Ref{}, err
	}
	o.Added.Add(size)
	return Ref{tree.Cloned, string(name)}, nil
}

// Pieces returns the objects that make up a node's content. It is for a node that is neither vouched for nor left out.
func (o *Objects) Pieces(n *tree.Node) (pieces []Piece, err error) {
	name := NameOf(n)
	if name == "" {
		return nil, nil
	}
	if n.Hold != tree.Chunked {
		return []Piece{{name, n.Size}}, nil
	}
	list, err := os.ReadFile(o.Path(name))
	if err != nil && !fsx.Absent(err) {
		return nil, err
	}
	if sum := sha256.Sum256(list); string(sum[:]) != n.Content {
		return nil, ErrDamaged
	}
	for line := range strings.Lines(string(list)) {
		var piece Piece
		if _, err := fmt.Sscan(line, &piece.Name, &piece.Size); err != nil {
			return nil, ErrDamaged
		}
		pieces = append(pieces, piece)
	}
	return pieces, nil
}

// CheckedPaths returns the paths of a node's pieces, once it has compared each with its hash.
func (o *Objects) CheckedPaths(n *tree.Node) (paths []string, err error) {
	pieces, err := o.Pieces(n)
	for _, piece := range pieces {
		if err := o.check(piece); err != nil {
			return nil, err
		}
		paths = append(paths, o.Path(piece.Name))
	}
	return paths, err
}

func (o *Objects) check(piece Piece) error {
	file, err := os.Open(o.Path(piece.Name))
	if fsx.Absent(err) {
		return ErrDamaged
	}
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() != piece.Size || (!strings.HasPrefix(piece.Name, clonePrefix) && !piece.IsAt(file, 0)) {
		return ErrDamaged
	}
	return nil
}

// IsAt reports whether file is certain to have the piece's bytes at that offset.
func (p Piece) IsAt(file io.ReaderAt, offset int64) bool {
	return p.isIn(io.NewSectionReader(file, offset, p.Size))
}

func (p Piece) isIn(data io.Reader) bool {
	sum := sha256.New()
	_, err := io.Copy(sum, data)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == p.Name
}

// IsStartOf reports whether file begins with these pieces, as far as the first and the last of them show.
func IsStartOf(pieces []Piece, file io.ReaderAt) bool {
	if len(pieces) == 0 {
		return true
	}
	var offset int64
	for _, piece := range pieces[:len(pieces)-1] {
		offset += piece.Size
	}
	return pieces[0].IsAt(file, 0) && pieces[len(pieces)-1].IsAt(file, offset)
}

// WriteTo copies a node's content to w, without checking it.
func (o *Objects) WriteTo(w io.Writer, n *tree.Node) error {
	pieces, err := o.Pieces(n)
	for _, piece := range pieces {
		file, err := os.Open(o.Path(piece.Name))
		if err != nil {
			return err
		}
		_, err = io.Copy(w, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return err
}

// IsContent reports whether data has the bytes that a node holds. Where the node has no hash, it says yes.
func (o *Objects) IsContent(n *tree.Node, data io.Reader) bool {
	if n.Hold == tree.Vouched {
		sum := git.NewBlobHash(len(n.Content), n.Size)
		_, err := io.Copy(sum, data)
		return err == nil && string(sum.Sum(nil)) == n.Content
	}
	if n.Hold == tree.Cloned {
		return true
	}
	pieces, err := o.Pieces(n)
	return err == nil && !slices.ContainsFunc(pieces, func(piece Piece) bool { return !piece.isIn(io.LimitReader(data, piece.Size)) })
}

// BlobName returns the raw name, of that length, that a held node's content has as a git blob.
func (o *Objects) BlobName(n *tree.Node, length int) (string, error) {
	if n.Hold == tree.Vouched {
		return n.Content, nil
	}
	if !n.IsRegular() {
		sum := git.NewBlobHash(length, int64(len(n.Content)))
		_, err := io.WriteString(sum, n.Content)
		return string(sum.Sum(nil)), err
	}
	sum := git.NewBlobHash(length, n.Size)
	err := o.WriteTo(sum, n)
	return string(sum.Sum(nil)), err
}

// NamesOf returns all the objects that a node needs. If its list of chunks is damaged, that is only the list.
func (o *Objects) NamesOf(n *tree.Node) (names []string, err error) {
	if name := NameOf(n); name != "" {
		names = append(names, name)
	}
	if n.IsRegular() && n.Hold == tree.Chunked {
		var pieces []Piece
		if pieces, err = o.Pieces(n); errors.Is(err, ErrDamaged) {
			err = nil
		}
		for _, piece := range pieces {
			names = append(names, piece.Name)
		}
	}
	return names, err
}

// Adopt copies an object from another store, unless it is here already or is missing there.
func (o *Objects) Adopt(from *Objects, name string) error {
	info, err := fsx.Lstat(from.Path(name))
	if err != nil || fsx.Exists(o.Path(name)) {
		return unlessAbsent(err)
	}
	o.Added.Add(info.Size)
	if fsx.Link(from.Path(name), o.Path(name)) == nil {
		return nil
	}
	temp := o.TempPath()
	if err := new(fsx.Copier).Entry(from.Path(name), temp, info); err != nil {
		return err
	}
	return os.Rename(temp, o.Path(name))
}
