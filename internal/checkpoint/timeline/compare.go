package timeline

import (
	"cmp"
	"io"
	"iter"
	"os"
	"slices"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/textdiff"
	"safeswap/quarantine"
)

// Comparison says where two versions of a path are. It has read neither, and outlasts the timeline that has made it.
type Comparison struct {
	File
	root     string // of the project whose checkpoints have its nodes
	old, now source
}

// source is a node of a checkpoint's, a path on disk, or a receipt's packed file. The zero source is an empty place.
type source struct {
	node *tree.Node
	path string
	item *quarantine.Item
	// lacking is why the version cannot be had, if it is none of these.
	lacking string
}

// IsWithPresent reports whether the newer version is the file as it is now, and not as the work has left it.
func (c Comparison) IsWithPresent() bool { return c.now.path == c.Path }

func inWalkOrder(a, b Comparison) int { return tree.ComparePaths(a.Path, b.Path) }

// Comparisons sums up its entries: for each path, what was there before the first, and what the last has left.
func (g Group) Comparisons() []Comparison {
	sum := map[string]Comparison{}
	for _, e := range g.Entries {
		for _, c := range e.Comparisons {
			if first, isKnown := sum[c.Path]; isKnown {
				c.old, c.root = first.old, cmp.Or(c.root, first.root)
			}
			sum[c.Path] = c
		}
	}
	var comparisons []Comparison
	for _, c := range sum {
		was, now := c.old.node, c.now.node
		switch {
		case c.old == c.now, was.IsRegular() && now.IsRegular() && was.IsHeld() && was.Content == now.Content && was.Mode == now.Mode:
			continue
		case c.old == source{}:
			c.How = Added
		case c.now != source{}:
			c.How = Changed
		}
		comparisons = append(comparisons, c)
	}
	slices.SortFunc(comparisons, inWalkOrder)
	return comparisons
}

// Comparisons returns, for each of the plan's files, what is there now and what it would become.
func (p *Plan) Comparisons() (comparisons []Comparison) {
	for _, file := range p.Files {
		c := Comparison{File: File{Path: file.Path, How: reverse(file.How), IsDir: file.IsDir}, old: source{path: file.Path}}
		if file.How != Added {
			c.now = cmp.Or(p.items.kept[file.Path], source{lacking: "it comes back out of a receipt"})
		}
		for _, part := range p.projects {
			if t := part.trails[file.Path]; t != nil && t.target != nil && t.target.IsHeld() && file.How != Added {
				c.root, c.now = part.project.Root, source{node: t.target}
			}
		}
		comparisons = append(comparisons, c)
	}
	return comparisons
}

func reverse(how How) How {
	switch how {
	case Added:
		return Deleted
	case Deleted:
		return Added
	}
	return how
}

// Difference is a path with both its versions.
type Difference struct {
	File
	Old, Now textdiff.Version
	// Lacking is why the content of one of them cannot be had, if it cannot.
	Lacking string
}

// Lines returns its diff. A directory that has come or gone has none.
func (d Difference) Lines() []string {
	switch {
	case !d.IsDir:
		return textdiff.Lines(d.Old.UnlessDir(), d.Now.UnlessDir())
	case d.How == Changed:
		return textdiff.Lines(d.Old, d.Now)
	}
	return nil
}

// Compare reads the versions, and yields each difference with the index of its comparison.
func (t *Timeline) Compare(comparisons []Comparison) iter.Seq2[int, Difference] {
	const atOnce = 100 // files, which git is asked for together, and which are in memory together
	return func(yield func(int, Difference) bool) {
		for first := 0; first < len(comparisons); first += atOnce {
			for n, d := range t.read(comparisons[first:min(first+atOnce, len(comparisons))]) {
				if !yield(first+n, d) {
					return
				}
			}
		}
	}
}

func (t *Timeline) read(comparisons []Comparison) []Difference {
	differences := make([]Difference, len(comparisons))
	readings := map[string]*reading{} // by root
	for n, c := range comparisons {
		d := &differences[n]
		d.File = c.File
		if readings[c.root] == nil {
			readings[c.root] = &reading{reader: t.reader, root: c.root, wanted: map[*tree.Node][]destination{}}
		}
		readings[c.root].add(c.old, destination{&d.Old, &d.Lacking})
		readings[c.root].add(c.now, destination{&d.Now, &d.Lacking})
	}
	for _, r := range readings {
		r.finish()
	}
	return differences
}

// reading gathers the nodes of one project whose content is wanted.
type reading struct {
	reader *checkpoint.Reader
	root   string
	nodes  []*tree.Node
	wanted map[*tree.Node][]destination
}

type destination struct {
	version *textdiff.Version
	lacking *string
}

func (r *reading) add(from source, to destination) {
	n := from.node
	switch {
	case from.path != "":
		*to.version = textdiff.Read(from.path)
	case from.item != nil:
		*to.version = readPacked(*from.item, to.lacking)
	case from.lacking != "":
		*to.version, *to.lacking = textdiff.Version{Exists: true, Binary: true}, from.lacking
	case n != nil:
		*to.version = textdiff.Describe(fsx.Info{Mode: n.Mode, Size: n.Size}, n.Content)
		if isWorthReading := n.IsRegular() && n.Size <= textdiff.Largest; !isWorthReading && n.IsHeld() {
			return
		}
		if r.wanted[n] == nil {
			r.nodes = append(r.nodes, n)
		}
		r.wanted[n] = append(r.wanted[n], to)
	}
}

// readPacked unpacks only a file that is small enough to be compared.
func readPacked(item quarantine.Item, lacking *string) textdiff.Version {
	version := textdiff.Version{Exists: true, Binary: true}
	if item.Amount().Bytes > textdiff.Largest {
		return version
	}
	dir, err := os.MkdirTemp("", "safe-swap-diff-")
	if err == nil {
		defer fsx.Erase(dir) //nolint:errcheck // it is private, and in the temp directory
		err = item.Unpack(dir + "/kept")
	}
	if err != nil {
		*lacking = err.Error()
		return version
	}
	return textdiff.Read(dir + "/kept")
}

// sourceOf reports false unless the item holds a plain copy, or one file that a seal has packed.
func sourceOf(item quarantine.Item) (source, bool) {
	if item.IsPacked() && !item.IsBackdated {
		return source{item: &item}, true
	}
	return source{path: item.Entry}, item.IsFiles() && item.Entry != ""
}

func (r *reading) finish() {
	if len(r.nodes) == 0 {
		return
	}
	lacks := func(n *tree.Node, why string) {
		for _, to := range r.wanted[n] {
			*to.lacking = cmp.Or(*to.lacking, why)
		}
		delete(r.wanted, n)
	}
	p, err := r.reader.Recorded(r.root)
	for _, n := range r.nodes {
		if err != nil {
			lacks(n, err.Error())
		} else if !n.IsHeld() {
			lacks(n, p.WhyNotHeld(n))
		}
	}
	held := slices.DeleteFunc(r.nodes, func(n *tree.Node) bool { return r.wanted[n] == nil })
	if len(held) == 0 {
		return
	}
	isRead := map[*tree.Node]bool{}
	take := func(n *tree.Node, data io.Reader) error {
		content, err := io.ReadAll(data)
		for _, to := range r.wanted[n] {
			*to.version, isRead[n] = to.version.WithContent(content), true
		}
		return err
	}
	// After an error the others are read one by one, so that only the damaged ones lack.
	isWhole := p.Read(held, take) == nil
	for _, n := range held {
		if !isWhole {
			if err := p.Read([]*tree.Node{n}, take); err != nil {
				lacks(n, err.Error())
			}
		}
		if !isRead[n] {
			lacks(n, "its copy is damaged or gone")
		}
	}
}

// comparisonsAmong returns those for the changes that people would see.
func comparisonsAmong(p *checkpoint.Project, changes []tree.Change) (comparisons []Comparison) {
	at := map[string]tree.Change{}
	for _, c := range changes {
		at[c.Path] = c
	}
	for _, file := range filesAmong(p, changes) {
		comparisons = append(comparisons, Comparison{file, p.Root, source{node: at[file.Path].Was}, source{node: at[file.Path].Now}})
	}
	return comparisons
}

// comparisonsOfItem is for what only a receipt knows. That has no copy of what the run has left, so the present file stands for it.
func comparisonsOfItem(item quarantine.Item) []Comparison {
	kept, _ := fsx.Lstat(item.Entry) // what the store no longer has is shown as a file
	present := source{path: item.Path}
	old, isHeld := sourceOf(item)
	if !isHeld {
		old = source{lacking: "its receipt has no plain copy of it"}
	}
	switch {
	case item.From != "":
		return []Comparison{{File: File{Path: item.From, How: Deleted}, old: present}, {File: File{Path: item.Path, How: Added}, now: present}}
	case item.How == "absent":
		return []Comparison{{File: File{Path: item.Path, How: Added}, now: present}}
	case item.IsRemoval:
		return []Comparison{{File: File{item.Path, Deleted, kept.IsDir()}, old: old}}
	}
	return []Comparison{{File: File{item.Path, Changed, kept.IsDir()}, old: old, now: present}}
}
