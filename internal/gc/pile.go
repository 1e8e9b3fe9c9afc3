package gc

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"safeswap/internal/fsx"
	"safeswap/internal/regen"
	"safeswap/quarantine"
)

// pile is what is kept or collected as one: a receipt, or an entry of a root.
type pile struct {
	id, command string   // of a receipt
	path        string   // of an entry of a root
	emptied     []string // or the ids of receipts that hold nothing
	origins     []string // where its files are, or were
	pinned      bool

	bytes     int64
	newest    time.Time
	trouble   error
	checkouts []place
	store     string
	// parts are its outermost directories that can be regenerated. plain says that it has files outside them.
	parts []part
	plain bool
}

// place is a path on disk, and the one that people know it by.
type place struct {
	now, origin string
	bare        bool
}

type part struct {
	place
	bytes int64
}

// survey adds the tree at top.now to the pile.
func (p *pile) survey(top place, blocks *fsx.Blocks) {
	at := func(path string) place {
		return place{now: path, origin: top.origin + strings.TrimPrefix(path, top.now)}
	}
	inside := "" // the last part
	seen := fsx.Measure(top.now, func(path string, info fsx.Info) {
		here, size := at(path), blocks.Add(info)
		name := filepath.Base(here.origin)
		if !fsx.Within(path, inside) && info.IsDir() && (regen.Named(name) || regen.Tagged(path)) {
			inside, p.parts = path, append(p.parts, part{place: here})
		}
		if p.bytes += size; inside != "" && fsx.Within(path, inside) {
			p.parts[len(p.parts)-1].bytes += size
		} else {
			p.plain = p.plain || !info.IsDir()
		}
		switch dir := filepath.Dir(path); {
		case name == ".git" && path != top.now:
			p.checkouts = append(p.checkouts, at(dir))
		case name == "HEAD" && path != top.now && (filepath.Base(dir) != ".git" || dir == top.now) && fsx.Exists(dir+"/objects") && fsx.Exists(dir+"/refs"):
			bare := at(dir)
			bare.bare = true
			p.checkouts = append(p.checkouts, bare)
		case info.IsDir() && strings.Contains(name, "safe-swap") && fsx.Exists(path+"/trash"):
			p.store = cmp.Or(p.store, here.origin)
		}
	})
	if p.trouble = cmp.Or(p.trouble, seen.Err); seen.Newest.After(p.newest) {
		p.newest = seen.Newest
	}
}

func pileAt(path string, blocks *fsx.Blocks) *pile {
	p := &pile{path: path, origins: []string{path}}
	p.survey(place{now: path, origin: path}, blocks)
	return p
}

func pileOf(c quarantine.Contents, blocks *fsx.Blocks) *pile {
	p := &pile{id: c.ID, command: c.Command, pinned: c.Pinned, newest: c.Began}
	counted := fsx.PathSet{}
	for _, item := range c.Items {
		if item.State != quarantine.Applied {
			continue
		}
		if p.origins = append(p.origins, item.Path); item.Time.After(p.newest) {
			p.newest = item.Time
		}
		if p.plain = p.plain || !item.IsFiles(); item.Entry != "" && item.IsFiles() {
			counted[item.Entry] = true
			p.survey(place{now: item.Entry, origin: item.Path}, blocks)
		}
	}
	for _, dir := range c.Dirs {
		p.bytes += sizeOutside(dir, counted, blocks)
	}
	return p
}

// sizeOutside counts what a receipt's directory holds besides the trees that have been counted.
func sizeOutside(path string, counted fsx.PathSet, blocks *fsx.Blocks) int64 {
	info, err := fsx.Lstat(path)
	if err != nil || counted[path] {
		return 0
	}
	size := blocks.Add(info)
	if info.IsDir() {
		names, _ := fsx.Names(path)
		for _, name := range names {
			size += sizeOutside(filepath.Join(path, name), counted, blocks)
		}
	}
	return size
}
