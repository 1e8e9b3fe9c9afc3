package quarantine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// formatVersion is the version of the manifests that this code writes, and the
// newest that it reads.
const formatVersion = 1

var errNoHead = errors.New("the manifest has lost its first lines")

// manifest is what one part says.
type manifest struct {
	part    *part
	size    int64
	base    string // what relative paths start from
	run     record.Record
	steps   []*step
	skipped []record.Record // destruction that was not kept
	undoers []string        // the ids of the undos that have begun on it
	purged  bool            // and no step has come since
	expired bool
	pinned  bool

	left      map[subject]string // the fingerprint of each path, or the value of each fact, as the run left it
	checksums map[string]string  // of the small files that it left
	leftAt    time.Time
}

// step is one "step" line with all that later lines say about it.
type step struct {
	manifest  *manifest
	line      record.Record
	n         int64
	how       string
	path      string
	from      string // of a rename
	settled   bool
	done      record.Record // the line that closed it
	gone      Amount        // what a purge of some of its paths has taken
	items     []*item       // sorted; none once dropped
	writing   bool          // an undo has begun to write into the file
	undoBegan bool          // an undo began after this step
	isErased  bool          // the whole receipt was purged after this step
	isShared  bool          // another program may have written to its file during the run
	counted   *Amount       // what its entry was found to hold, after "done" had given only a lower bound
	chunks    record.Record // the line that has taken the place of its entry, if one has
	split     bool          // its items have been divided, and the manifest does not say so yet
	// uncompared is why its last comparison could not be finished for now. It must then stay open: held whole,
	// a tree that was only partly lost would come back in the place of all that has survived.
	uncompared error

	files  []File         // of a packed step
	places map[string]int // their indexes by path, once one has been asked for
}

// item is the unit of undo: a whole step, or one subtree of a step whose tree
// was only partly lost.
type item struct {
	*step
	sub      string // the subtree, or "" for the whole
	released bool   // it has left the store
	purged   bool   // it has left the store by a purge of its path

	// The rest is not stored.
	excluded  bool  // the present call's selection leaves it out
	recreated bool  // it is an empty directory, which an undo of something inside has made again
	overtaken bool  // an undo has gone on to an older step at its path, and could not record that
	isMoot    bool  // by its turn there is nothing for it to do
	unusable  error // why its entry could not be unpacked
}

// subject is what an item brings back: a path, or a named fact about one.
type subject struct{ path, name string }

func (i *item) subject() subject { return subject{i.target(), i.line.Get("name")} }

// paths returns the places where undoing the item changes content.
func (i *item) paths() []string {
	switch i.how {
	case howFact, howModes, howSpelling:
		return nil
	case howRename:
		return []string{i.path, i.from}
	}
	return []string{i.target()}
}

// leftLine records the fingerprint of a path, or the value of a fact.
func (m *manifest) leftLine(of subject, value string) record.Record {
	line := record.New("left").With("path", m.stored(of.path)).With("name", of.name).With("print", value).WithTime("time", time.Now())
	if of.name == "" && value != "" {
		return line.With("sum", checksumOf(of.path))
	}
	return line
}

// entry is where the step keeps its data.
func (s *step) entry() string {
	return filepath.Join(s.manifest.part.dir, strconv.FormatInt(s.n, 10))
}

// target is where the item was, and comes back.
func (i *item) target() string { return filepath.Join(i.path, i.sub) }

// source is where the item is in the store.
func (i *item) source() string { return filepath.Join(i.entry(), i.sub) }

func relativeTo(base, path string) string {
	if base == "" || !fsx.Within(path, base) {
		return path
	}
	rel, _ := filepath.Rel(base, path) // it cannot fail for a path within base
	return rel
}

// stored returns path as this manifest spells it.
func (m *manifest) stored(path string) string { return relativeTo(m.base, path) }

// resolve is the inverse of stored. A manifest that has a base names nothing outside it.
func (m *manifest) resolve(stored string) (string, error) {
	if m.base == "" && filepath.IsAbs(stored) {
		return filepath.Clean(stored), nil
	}
	if m.base != "" && filepath.IsLocal(stored) {
		return filepath.Join(m.base, stored), nil
	}
	return "", fmt.Errorf("the path %q is outside the directory that the store serves", stored)
}

func parseManifest(p *part, text []byte) (*manifest, error) {
	m := &manifest{part: p, size: int64(len(text)), base: p.store.serves, left: map[subject]string{}, checksums: map[string]string{}}
	var lines []record.Record
	for r := range record.Read(text) {
		lines = append(lines, r)
		// A part that has been drained keeps the base of the store that it came from.
		if r.Kind == "base" && r.Get("name") == filepath.Base(p.dir) {
			base, err := (&manifest{base: p.store.serves}).resolve(r.Get("path"))
			if err == nil {
				m.base = base
			}
		}
	}
	if len(lines) < 2 || lines[0].Kind != "safe-swap" || lines[1].Kind != "run" {
		return nil, errNoHead
	}
	if version := lines[0].Int("version"); version > formatVersion {
		return nil, fmt.Errorf("format version %d needs a newer safe-swap-sh", version)
	}
	m.run = lines[1]
	steps := map[int64]*step{}
	for _, r := range lines[2:] {
		if err := m.apply(r, steps); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *manifest) apply(r record.Record, steps map[int64]*step) error {
	switch r.Kind {
	case "step":
		path, err := m.resolve(r.Get("path"))
		s := &step{manifest: m, line: r, n: r.Int("n"), how: r.Get("how"), path: path}
		steps[s.n] = s
		m.steps, m.purged = append(m.steps, s), false // a run may go on after its receipt has been purged
		if s.how == howRename && err == nil {
			s.from, err = m.resolve(r.Get("from"))
		}
		return err
	case "left":
		path, err := m.resolve(r.Get("path"))
		m.left[subject{path, r.Get("name")}] = r.Get("print")
		m.leftAt = r.Time("time")
		if r.Get("name") == "" {
			m.checksums[path] = r.Get("sum")
		}
		return err
	case "skip":
		m.skipped = append(m.skipped, r)
	case "undo":
		m.undoers = append(m.undoers, r.Get("by"))
		for _, s := range m.steps {
			s.undoBegan = true
		}
	case "purge":
		m.purged = true
		m.expired = m.expired || r.Bool("expired")
		for _, s := range m.steps {
			s.isErased = true
		}
	case "pin", "unpin":
		m.pinned = r.Kind == "pin"
	default:
		if s := steps[r.Int("n")]; s != nil {
			return s.apply(r)
		}
	}
	return nil
}

func (s *step) apply(r record.Record) error {
	switch r.Kind {
	case "drop":
		s.settled = true
		s.items = nil
	case "done":
		s.settled = true
		s.done = r
		s.items = nil
		for _, sub := range slices.Sorted(slices.Values(r.All("only"))) {
			if !filepath.IsLocal(sub) {
				return fmt.Errorf("the path %q leaves its entry", sub)
			}
			s.items = append(s.items, &item{step: s, sub: sub})
		}
		if s.items == nil {
			s.items = []*item{{step: s}}
		}
	case "file":
		return s.addFile(r)
	case "chunks":
		return s.addChunks(r)
	case "count":
		s.counted = new(amountOf(r))
	case "shared":
		s.isShared = true
	case "writing":
		s.writing = true
	case "back":
		bySub := func(i *item, sub string) int { return strings.Compare(i.sub, sub) }
		if at, found := slices.BinarySearchFunc(s.items, r.Get("only"), bySub); found {
			s.items[at].released = true
			s.items[at].purged = r.Bool("purged")
		}
		s.gone.add(amountOf(r))
	}
	return nil
}
