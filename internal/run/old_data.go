package run

import (
	"bytes"
	"strconv"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// The kinds of marker that say where old data is, although it looks temporary.
const (
	standInsMarker  = "stand-ins"
	shelteredMarker = "sheltered"
)

// oldData is what those markers have said so far. Each is read once.
type oldData struct {
	offset int64 // in the run's file
	unsent int   // how many of the markers that did not go there have been read

	standIns  map[string]bool
	sheltered fsx.Trees
}

func (r *Run) oldData() *oldData {
	old := &r.old
	if old.standIns == nil {
		old.standIns = map[string]bool{}
	}
	text := r.linesFrom(old.offset)
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte(standInsMarker)) || bytes.HasPrefix(line, []byte(shelteredMarker)) {
			marker, _ := record.Parse(string(line[:len(line)-1])) // a torn one says nothing
			old.add(marker)
		}
	}
	for _, marker := range r.markers[old.unsent:] {
		old.add(marker)
	}
	old.offset, old.unsent = old.offset+int64(len(text)), len(r.markers)
	return old
}

func (old *oldData) add(marker record.Record) {
	switch marker.Kind {
	case standInsMarker:
		for _, inode := range marker.All("inode") {
			old.standIns[inode] = true
		}
	case shelteredMarker:
		old.sheltered.Add(marker.Get("path"))
	}
}

// RecordStandIns tells the run that the files with these inodes are old data, however newborn they look.
func (r *Run) RecordStandIns(inodes []uint64) {
	if len(inodes) == 0 {
		return
	}
	marker := record.New(standInsMarker)
	for _, inode := range inodes {
		marker.Fields = append(marker.Fields, record.Field{Key: "inode", Value: strconv.FormatUint(inode, 10)})
	}
	r.mark(marker, "")
}

// IsStandIn reports whether an inode has been recorded so.
func (r *Run) IsStandIn(inode uint64) bool {
	return r.oldData().standIns[strconv.FormatUint(inode, 10)]
}

// Shelter tells the run that something worth keeping has been moved to a path under the temp directory.
func (r *Run) Shelter(path string) { r.mark(record.New(shelteredMarker).With("path", path), "") }

// Sheltered reports whether path is at, below or above such a path.
func (r *Run) Sheltered(path string) bool { return r.oldData().sheltered.Overlaps(path) }
