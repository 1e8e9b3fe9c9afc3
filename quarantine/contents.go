package quarantine

import (
	"fmt"
	"slices"
	"time"

	"safeswap/internal/sys/fsx"
)

// Contents is what one receipt holds or held.
type Contents struct {
	Receipt
	Items  []Item
	Unkept []Unkept
	// Dirs are its directories in the stores.
	Dirs []string
	// WorkTree is the linked work tree of git's in which the run began, if any.
	WorkTree string
	// IsUnconfirmed says that the run is a call of a tool, of which nobody has said that it has run.
	IsUnconfirmed bool
}

// Item is a step, or a part of one that was kept or restored by itself.
type Item struct {
	Step int64
	Time time.Time
	// How is as in the manifest: entry, write, append, absent, rename, modes, spelling or fact.
	How    string
	Path   string
	From   string   // of a rename
	Length int64    // of the file before an append
	Fact   HeldFact // of a fact
	// Entry is its file or tree in the store, which is for reading only. It is empty if there is none, or it is packed.
	Entry string
	// Sub is where the item lies in its step's whole entry and path, if it is a part.
	Sub   string
	State State // Applied, Undone or Purged
	// IsRemoval says that the run has left nothing in the place of the entry.
	IsRemoval bool
	// IsBackdated says that it was found after its run, by comparing.
	IsBackdated bool

	held *item // while the store holds it
}

// IsFiles reports whether the item's entry is what was at its path.
func (i Item) IsFiles() bool { return i.How == howEntry || i.How == howWrite }

// Unkept is destruction that was not kept.
type Unkept struct{ What, Why string }

// Read returns the contents of a receipt, oldest step first, as far as they are at or below paths, if any.
func (h *History) Read(id string, paths ...string) (Contents, error) {
	if !validID(id) {
		return Contents{}, fmt.Errorf("%q is not an id", id)
	}
	r, err := openReceipt(h.stores, id, reading)
	if r == nil {
		return Contents{}, orNoReceipt(id, err)
	}
	defer r.close()
	c := Contents{Receipt: r.summary(), WorkTree: r.parts[0].runPath("worktree"), IsUnconfirmed: r.parts[0].awaitsTool()}
	if _, err := r.narrow(Selection{Paths: paths}, false); err != nil {
		return Contents{}, err
	}
	items := r.items()
	if len(paths) > 0 {
		items = r.pending()
	}
	for _, i := range items {
		c.Items = append(c.Items, i.export())
	}
	for _, m := range r.parts {
		c.Dirs = append(c.Dirs, m.part.dir)
		for _, line := range m.skipped {
			c.Unkept = append(c.Unkept, Unkept{line.Get("what"), line.Get("why")})
		}
	}
	return c, nil
}

func (i *item) export() Item {
	shown := Item{
		Step: i.n, Time: i.at(), Sub: i.sub, How: i.how,
		Path: i.target(), From: i.from, Length: i.line.Int("length"), State: Applied,
		IsRemoval: i.how == howEntry && i.manifest.left[subject{path: i.target()}] == "", IsBackdated: i.isBackdated(),
	}
	switch {
	case i.released && !i.purged:
		shown.State = Undone
	case i.purged || i.isErased:
		shown.State = Purged
	case i.isPacked():
		shown.held = i
	case !fsx.Gone(i.source()): // if it cannot be reached, whoever reads it learns why
		shown.Entry, shown.held = i.source(), i
	}
	if i.how == howFact {
		shown.Fact = i.fact()
	}
	return shown
}

// orNoReceipt returns the error for a receipt that could not be opened, given that of openReceipt.
func orNoReceipt(id string, err error) error {
	if err != nil {
		return err
	}
	return fmt.Errorf("there is no receipt %s", id)
}

// touches reports whether the receipt has a step at or below path, or a kept tree with path in it.
func (r *receipt) touches(path string) bool {
	return slices.ContainsFunc(append(r.items(), r.unfinished()...), func(i *item) bool { return i.touches(path) })
}

func (i *item) touches(path string) bool {
	if fsx.Within(i.target(), path) {
		return true
	}
	if i.how == howRename {
		return fsx.Within(i.from, path) || fsx.Below(path, i.from)
	}
	// A tree that cannot be looked into may hold the path.
	held, err := i.holds(path)
	return held || err != nil
}

// scope returns a few paths that all of the receipt's steps are at or below.
func (r *receipt) scope() (paths []string) {
	for _, m := range r.parts {
		for _, s := range m.steps {
			if len(s.items) > 0 || !s.settled {
				paths = append(paths, s.path, s.from)
			}
		}
	}
	slices.Sort(paths)
	paths = slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
	const few = 8
	if len(paths) <= few {
		return paths
	}
	for dir := range fsx.Upward(paths[0]) {
		if !slices.ContainsFunc(paths, func(path string) bool { return !fsx.Within(path, dir) }) {
			return []string{dir}
		}
	}
	return nil
}

// Stores returns the directories of the stores that the history reads.
func (h *History) Stores() (dirs []string) {
	for _, s := range h.stores {
		dirs = append(dirs, s.dir)
	}
	return dirs
}
