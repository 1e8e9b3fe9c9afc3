package quarantine

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// chunkPool fills a part's directory of chunks. A chunk that the checkpoints or a recent receipt have becomes a hard
// link to theirs, so it stays for as long as anything needs it, and its space is free as soon as nothing does.
type chunkPool struct {
	part    *part
	dir     string
	lenders []string    // the directories to link from, the last one that has helped first
	chunks  fsx.PathSet // those that have been put
}

// newChunkPool looks only at the newest receipts, since each of them is asked for each new chunk.
func newChunkPool(p *part) *chunkPool {
	const mostLenders = 32
	pool := &chunkPool{part: p, dir: p.chunksDir(), chunks: fsx.PathSet{}, lenders: []string{objectsArea.In(p.store.dir)}}
	for _, id := range slices.Backward(p.store.lastAdded()) {
		for _, name := range []string{partName(id, 1), partName(id, 2)} { // a part that has been drained is the second
			dir := filepath.Join(p.store.trash(), name, chunksName)
			if len(pool.lenders) <= mostLenders && dir != pool.dir && fsx.Exists(dir) {
				pool.lenders = append(pool.lenders, dir)
			}
		}
	}
	return pool
}

// hasHadVersionOf reports whether one of the newest receipts is about the step's path too.
func (pool *chunkPool) hasHadVersionOf(s *step) bool {
	const most = 100
	field := record.Record{}.With("path", s.line.Get("path")).String()
	field = strings.TrimSuffix(field, ";")
	ids := pool.part.store.lastAdded()
	return slices.ContainsFunc(ids[max(len(ids)-most, 0):], func(id string) bool {
		text, _ := os.ReadFile(filepath.Join(pool.part.store.trash(), id, manifestName)) // the file then only stays whole
		return id != pool.part.name() && bytes.Contains(text, []byte(field))
	})
}

// put returns the name of the chunk with this data.
func (pool *chunkPool) put(data []byte) (name string, err error) {
	sum := sha256.Sum256(data)
	name = hex.EncodeToString(sum[:])
	path := filepath.Join(pool.dir, name)
	if len(pool.chunks) == 0 {
		err = pool.part.store.mkdir(pool.dir)
	}
	if err != nil || pool.chunks[path] {
		return name, err
	}
	pool.chunks[path] = true
	if holds(path, data) {
		return name, nil
	}
	_ = os.Remove(path) // a seal that was killed may have left half of it; writing reports a failure
	for n, lender := range pool.lenders {
		if theirs := filepath.Join(lender, name); holds(theirs, data) && fsx.Link(theirs, path) == nil {
			pool.lenders[0], pool.lenders[n] = lender, pool.lenders[0]
			return name, nil
		}
	}
	defer pool.part.store.giveToOwner(path)
	return name, os.WriteFile(path, data, 0o400)
}

// holds reports whether the file at path has this data. Its name proves nothing: a power cut may have damaged it.
func holds(path string, data []byte) bool {
	info, err := fsx.Lstat(path)
	if err != nil || !info.IsRegular() || info.Size != int64(len(data)) {
		return false
	}
	there, err := os.ReadFile(path)
	return err == nil && bytes.Equal(there, data)
}

// sync also covers the chunks that are links, because the checkpoints do not sync theirs.
func (pool *chunkPool) sync() error {
	return errors.Join(fsx.SyncFiles(slices.Collect(maps.Keys(pool.chunks))), fsx.SyncDir(pool.dir), fsx.SyncDir(pool.part.dir))
}
