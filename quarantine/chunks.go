package quarantine

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"safeswap/internal/chunk"
	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// The seal packs a receipt's old versions of large files, so that each costs only what differs from the others. An
// entry goes only after its chunks and its line are synced. An interruption leaves it, and chunks that go with the receipt.

// mostUnasked is how many bytes a seal reads of files that keeping has not had to read.
const mostUnasked = 100e6

func (s *step) isChunked() bool { return s.chunks.Kind != "" }

// addChunks takes a "chunks" line.
func (s *step) addChunks(line record.Record) error {
	s.files, s.places = nil, nil
	if err := s.addFile(line); err != nil {
		return err
	}
	for _, text := range line.All("xattr") {
		name, value, _ := strings.Cut(text, "\x00")
		s.files[0].xattrs = append(s.files[0].xattrs, fsx.Xattr{Name: name, Value: value})
	}
	s.files[0].Inode, s.chunks = uint64(line.Int("inode")), line
	return nil
}

// chunkedVersion describes the entry of a chunked step without unpacking it.
func (s *step) chunkedVersion() version {
	v := version{info: s.files[0].info()}
	lengths := s.chunks.All("length")
	for n, name := range s.files[0].Pieces[:min(len(lengths), len(s.files[0].Pieces))] {
		length, _ := strconv.ParseInt(lengths[n], 10, 64) // with a wrong one, the content cannot be read
		v.content = append(v.content, piece{filepath.Join(s.piecesDir(), name), length})
	}
	return v
}

// checkChunks returns an error if a chunked step could not be unpacked.
func (s *step) checkChunks() error { return s.files[0].writeTo(s.piecesDir(), io.Discard) }

// isOldVersion reports whether the step holds one whole file, of which there may be other versions.
func (s *step) isOldVersion() bool {
	if len(s.items) != 1 || s.items[0].sub != "" || !s.items[0].isPending() || s.isPacked() || s.undoBegan {
		return false
	}
	if s.how != howWrite && (s.how != howEntry || s.manifest.left[subject{path: s.path}] == "") {
		return false
	}
	amount := amountOf(s.done)
	// What is installed anew is mostly the same again, and adds up however small each file is.
	isWorthIt := amount.Bytes > chunk.LargestWhole || (amount.Bytes > 0 && regen.InNamed(filepath.Dir(s.path)))
	return amount.Files == 1 && isWorthIt
}

// isCopy reports whether the entry, which info describes, is a file that nobody else has ever had.
func (s *step) isCopy(info fsx.Info) bool {
	replaced := s.line.Int("replaced")
	return s.how == howWrite || (replaced != 0 && replaced != int64(info.Inode))
}

// canBeRebuilt reports whether unpacking would give the entry back as it is.
func (s *step) canBeRebuilt(info fsx.Info) bool {
	hasHoles, hasSpecialMode := info.Blocks*512 < info.Size, info.Mode&(syscall.S_ISUID|syscall.S_ISGID) != 0
	if !info.IsRegular() || info.Links > 1 || hasHoles || hasSpecialMode {
		return false
	}
	if s.isCopy(info) {
		return true
	}
	isOwn := os.Geteuid() == 0 || (info.UID == os.Geteuid() && info.GID == os.Getegid())
	isOpen, isKnown := fsx.OpenForWriting(s.entry())
	return isOwn && isKnown && !isOpen && !s.items[0].altered()
}

func (r *receipt) hasOldVersions() bool {
	return slices.ContainsFunc(r.parts, func(m *manifest) bool { return slices.ContainsFunc(m.steps, (*step).isOldVersion) })
}

// chunkOldVersions packs those of a receipt, unless it is in use.
func chunkOldVersions(stores []store, id string) {
	r, _ := openReceipt(stores, id, aloneAtOnce) // the copies are as good unpacked
	if r == nil {
		return
	}
	defer r.close()
	for _, m := range r.parts {
		if m.part.store.checkUnclaimed() == nil && m.chunkOldVersions() != nil {
			_ = m.dropUnusedPieces(m.part.chunksDir()) // a leftover only takes up space
		}
	}
}

func (m *manifest) chunkOldVersions() error {
	pool := newChunkPool(m.part)
	var steps []*step
	var lines []record.Record
	unasked := int64(0)
	for _, s := range m.steps {
		if !s.isOldVersion() {
			continue
		}
		info, err := fsx.Lstat(s.entry())
		if err != nil || !s.canBeRebuilt(info) {
			continue
		}
		// A file that is kept by a link comes back by a rename, at once and on a full disk. That is given up only for one that keeps changing.
		if !s.isCopy(info) && !regen.InNamed(filepath.Dir(s.path)) && (m.run.Get("undoes") != "" || !pool.hasHadVersionOf(s)) {
			continue
		}
		if wasRead := s.isCopy(info) && !fsx.MayClone(s.entry()); !wasRead {
			if unasked+info.Size > mostUnasked {
				continue
			}
			unasked += info.Size
		}
		line, err := s.chunksLine(info, pool)
		if err != nil {
			return err
		}
		steps, lines = append(steps, s), append(lines, line)
	}
	if len(steps) == 0 {
		return nil
	}
	if err := pool.sync(); err != nil {
		return err
	}
	// Some of the lines may be there even after an error, so from here on the chunks stay.
	isRecorded := errors.Join(m.part.append(lines...), m.part.sync()) == nil
	for n, s := range steps {
		if isRecorded && s.addChunks(lines[n]) == nil {
			_ = os.Remove(s.entry()) // a leftover only takes up space
		}
	}
	return nil
}

// chunksLine puts the entry, which info describes, into the pool, and returns the line that stands for it.
func (s *step) chunksLine(info fsx.Info, pool *chunkPool) (record.Record, error) {
	entry, err := os.Open(s.entry())
	if err != nil {
		return record.Record{}, err
	}
	defer entry.Close()
	line := fileLine(s.n, File{Mode: info.Mode, UID: info.UID, GID: info.GID, Size: info.Size, Modified: info.Modified, Born: info.Born})
	line.Kind = "chunks"
	add := func(key, value string) { line.Fields = append(line.Fields, record.Field{Key: key, Value: value}) }
	err = chunk.CutFile(entry, info.Size, func(data []byte) error {
		name, err := pool.put(data)
		add("piece", name)
		add("length", strconv.Itoa(len(data)))
		return err
	})
	for _, attribute := range fsx.Xattrs(s.entry()) {
		add("xattr", attribute.Name+"\x00"+attribute.Value)
	}
	return line.WithInt("inode", int64(info.Inode)), err
}
