package gc

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"safeswap/internal/agent"
	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// candidate is what is kept or collected as one: a receipt, or an entry of a root.
type candidate struct {
	// One of these three says what it is.
	id       string   // a receipt
	path     string   // an entry of a root
	emptyIDs []string // the receipts that hold nothing

	command string
	origins []string // where its files are, or were
	pinned  bool

	bytes  int64
	linked []link // the files with several names, which are not in bytes yet
	newest time.Time
	doubt  error // why it cannot be judged

	checkouts []place
	store     string  // the first store in it
	configs   []place // agents' directories
	neededBy  string  // a checkout in another candidate

	caches        []cache // its outermost directories that can be regenerated
	hasOtherFiles bool    // outside the caches
}

// place is a path on disk, and the one that people know it by.
type place struct {
	now, origin string
	bare        bool // of a checkout: it is only a git directory
}

type link struct {
	path string
	info fsx.Info
}

// countLinked adds the files with several names that no earlier candidate has counted.
func (cand *candidate) countLinked(blocks *fsx.Blocks) {
	for _, file := range cand.linked {
		size := blocks.Add(file.info)
		if at := slices.IndexFunc(cand.caches, func(c cache) bool { return fsx.Within(file.path, c.now) }); at >= 0 {
			cand.caches[at].bytes += size
		}
		cand.bytes += size
	}
	cand.linked = nil
}

// cache is a directory that a tool can make again.
type cache struct {
	place
	bytes int64
}

// survey adds the tree at top.now to the candidate.
func (cand *candidate) survey(top place) {
	s := surveyor{cand: cand, top: top, configNames: agent.ConfigDirs("")}
	seen := fsx.Measure(top.now, func(path string, info fsx.Info) {
		s.count(path, info)
		s.recognise(path, info)
	})
	cand.doubt = cmp.Or(cand.doubt, seen.Err)
	if seen.Newest.After(cand.newest) {
		cand.newest = seen.Newest
	}
}

// surveyor looks at the entries of one tree, each directory before its content.
type surveyor struct {
	cand        *candidate
	top         place
	configNames []string
	lastCache   string
}

func (s *surveyor) place(path string) place {
	return place{now: path, origin: s.top.origin + strings.TrimPrefix(path, s.top.now)}
}

func (s *surveyor) inCache(path string) bool { return fsx.Within(path, s.lastCache) }

// count adds an entry's size to the candidate, and to the cache that it lies in.
func (s *surveyor) count(path string, info fsx.Info) {
	cand := s.cand
	size := info.Blocks * 512
	if !info.IsDir() && info.Links > 1 {
		cand.linked = append(cand.linked, link{path, info})
		size = 0
	}
	cand.bytes += size
	if info.IsDir() && !s.inCache(path) {
		// The top of a receipt's entry is named by a number, so the name is that of its origin.
		if here := s.place(path); regen.Named(filepath.Base(here.origin)) || regen.Tagged(path) {
			s.lastCache = path
			cand.caches = append(cand.caches, cache{place: here})
		}
	}
	if s.inCache(path) {
		cand.caches[len(cand.caches)-1].bytes += size
	} else if !info.IsDir() {
		cand.hasOtherFiles = true
	}
}

// recognise notes the checkouts, stores and agents' configs.
func (s *surveyor) recognise(path string, info fsx.Info) {
	cand := s.cand
	here := s.place(path)
	name := filepath.Base(here.origin)
	belowTop := path != s.top.now
	switch {
	case name == ".git" && belowTop:
		cand.checkouts = append(cand.checkouts, s.place(filepath.Dir(path)))
	case name == "HEAD" && belowTop:
		s.recogniseBare(filepath.Dir(path))
	case !info.IsDir():
	case strings.Contains(name, "safe-swap") && !fsx.Gone(quarantine.ReceiptsArea.In(path)):
		cand.store = cmp.Or(cand.store, here.origin)
	case slices.Contains(s.configNames, name) && !s.inCache(path):
		cand.configs = append(cand.configs, here)
	}
}

// recogniseBare notes dir if it is a git directory whose work tree is not in the candidate.
func (s *surveyor) recogniseBare(dir string) {
	if filepath.Base(dir) == ".git" && dir != s.top.now {
		return // it has been noted as a checkout
	}
	isRepository, err := isGitDir(dir)
	s.cand.doubt = cmp.Or(s.cand.doubt, err)
	if isRepository {
		bare := s.place(dir)
		bare.bare = true
		s.cand.checkouts = append(s.cand.checkouts, bare)
	}
}

func isGitDir(dir string) (bool, error) {
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if present, err := fsx.Present(filepath.Join(dir, name)); !present {
			return false, err
		}
	}
	return true, nil
}

// candidateAt measures an entry of a root.
func candidateAt(path string) *candidate {
	cand := &candidate{path: path, origins: []string{path}}
	cand.survey(place{now: path, origin: path})
	return cand
}

var errCheckoutInPieces = errors.New("it holds a checkout in pieces, which git cannot be asked about")

// candidateOf measures a receipt.
func candidateOf(c quarantine.Contents) *candidate {
	cand := &candidate{id: c.ID, command: c.Command, pinned: c.Pinned, newest: c.Began}
	counted := fsx.PathSet{}
	var steps []place
	for _, item := range c.Items {
		if item.State != quarantine.Applied {
			continue
		}
		cand.origins = append(cand.origins, item.Path)
		if item.Time.After(cand.newest) {
			cand.newest = item.Time
		}
		if item.IsPacked() && item.HoldsRepository() {
			cand.doubt = cmp.Or(cand.doubt, errCheckoutInPieces)
		}
		if !item.IsFiles() || item.IsPacked() {
			cand.hasOtherFiles = true
			continue
		}
		// The whole of a step's entry, so that a checkout from which a file has been restored is still one.
		whole := place{now: strings.TrimSuffix(item.Entry, "/"+item.Sub), origin: strings.TrimSuffix(item.Path, "/"+item.Sub)}
		if item.Entry != "" && !counted[whole.now] {
			counted[whole.now] = true
			steps = append(steps, whole)
			cand.survey(whole)
		}
	}
	if cand.doubt == nil && holdsCheckoutInPieces(steps) {
		cand.doubt = errCheckoutInPieces
	}
	cand.dropSharedCaches(steps)
	for _, dir := range c.Dirs {
		cand.addOutside(dir, counted)
	}
	return cand
}

// holdsCheckoutInPieces reports whether a git directory is spread over several steps, or is apart from its work tree.
func holdsCheckoutInPieces(steps []place) bool {
	if len(steps) < 2 {
		return false
	}
	for _, step := range steps {
		top, _, inGitDir := strings.Cut(step.origin+"/", "/.git/")
		if !inGitDir {
			continue
		}
		sameCheckout := func(other place) bool { return other != step && fsx.Within(other.origin, top) }
		if step.origin != top+"/.git" || slices.ContainsFunc(steps, sameCheckout) {
			return true
		}
	}
	return false
}

// dropSharedCaches stops counting as a cache what shares its path with another step. A cache is purged
// by its path, which would take that step's files too.
func (cand *candidate) dropSharedCaches(steps []place) {
	before := len(cand.caches)
	cand.caches = slices.DeleteFunc(cand.caches, func(c cache) bool {
		return slices.ContainsFunc(steps, func(step place) bool { return !fsx.Within(c.now, step.now) && overlap(step.origin, c.origin) })
	})
	if len(cand.caches) < before {
		cand.hasOtherFiles = true
	}
}

// addOutside counts what a receipt's directory holds besides the trees that have been counted.
// An error only makes it smaller, and so less likely to be collected.
func (cand *candidate) addOutside(path string, counted fsx.PathSet) {
	info, err := fsx.Lstat(path)
	switch {
	case err != nil || counted[path] || quarantine.IsInCheckpoints(path):
	case info.IsDir():
		cand.bytes += info.Blocks * 512
		for _, name := range fsx.SomeNames(path, -1) {
			cand.addOutside(filepath.Join(path, name), counted)
		}
	case info.Links > 1: // a piece that other receipts share
		cand.linked = append(cand.linked, link{path, info})
	default:
		cand.bytes += info.Blocks * 512
	}
}
