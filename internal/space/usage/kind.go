package usage

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/config"
	"safeswap/internal/git"
	"safeswap/internal/project"
	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// Kind is a reason for which space is taken.
type Kind string

// The kinds.
const (
	Regenerable Kind = "regenerable"  // what can be made again, such as node_modules
	RemovedWork Kind = "removed work" // all else that was deleted
	OldVersions Kind = "old versions" // what was overwritten, and git's earlier states
	Checkpoints Kind = "checkpoints"
	GhostView   Kind = "ghost view"
)

// Kinds returns them in the order in which they are shown.
func Kinds() []Kind { return append(KindsInReceipts(), Checkpoints, GhostView) }

// KindsInReceipts returns those that a purge can take.
func KindsInReceipts() []Kind { return []Kind{Regenerable, RemovedWork, OldVersions} }

// Word is the kind's name on a command line and in JSON.
func (k Kind) Word() string { return strings.ReplaceAll(string(k), " ", "-") }

// keptFile is an entry in the store that belongs to a receipt's item.
type keptFile struct {
	info   fsx.Info
	origin string // the path that it had
	root   string
	kind   Kind
	// top is the original path of all that is of this kind around it: its item, or a directory that can be regenerated.
	top string
}

// eachFile visits what a receipt holds, but for the pieces that are the checkpoints'.
func eachFile(finder *project.Finder, r quarantine.Contents, visit func(keptFile)) {
	pieces := fsx.PathSet{}
	for _, item := range r.Items {
		if item.State != quarantine.Applied || (item.IsBackdated && item.IsPacked()) {
			continue
		}
		whole := keptFile{origin: item.Path, root: rootOf(finder, item.Path, r), kind: OldVersions, top: item.Path}
		// Whatever has taken a directory's place, its files were not overwritten.
		if entry, err := fsx.Lstat(item.Entry); item.IsRemoval || (item.IsFiles() && err == nil && entry.IsDir()) {
			whole.kind = RemovedWork
		}
		for dir := range fsx.Upward(filepath.Dir(item.Path)) {
			if regen.Named(filepath.Base(dir)) && fsx.Below(dir, cmp.Or(whole.root, "/")) {
				whole.kind, whole.top = Regenerable, dir
			}
		}
		for _, path := range item.Pieces() {
			if info, err := fsx.Lstat(path); err == nil && !pieces[path] {
				if whole.info, pieces[path] = info, true; quarantine.IsInCheckpoints(path) {
					whole.info = fsx.Info{} // which takes no space
				}
				visit(whole)
			}
		}
		if item.Entry != "" {
			eachFileOfEntry(item, whole, visit)
		}
	}
}

func eachFileOfEntry(item quarantine.Item, whole keptFile, visit func(keptFile)) {
	cache := whole
	fsx.Measure(item.Entry, func(path string, info fsx.Info) {
		origin := item.Path + strings.TrimPrefix(path, item.Entry)
		isInCache := cache.kind == Regenerable && fsx.Within(origin, cache.top)
		if !isInCache && info.IsDir() && (regen.Named(filepath.Base(origin)) || regen.Tagged(path)) {
			cache.kind, cache.top, isInCache = Regenerable, origin, true
		}
		f := whole
		if isInCache {
			f = cache
		}
		f.info, f.origin = info, origin
		visit(f)
	})
}

// PathsOf returns the paths at which a receipt holds that kind. It leaves out those by which a purge would take
// another kind too, unless that can be regenerated, and it does not trust a directory's name if git has work in it.
func PathsOf(settings config.Settings, r quarantine.Contents, kind Kind) []string {
	wanted := fsx.PathSet{}
	var spared fsx.Trees
	for _, item := range r.Items {
		isCheckpoints, isAppend := item.IsBackdated && item.IsPacked(), item.How == "append"
		if isCheckpoints || (isAppend && kind != OldVersions) {
			spared.Add(item.Path)
		}
	}
	eachFile(project.NewFinder(settings.Home, config.PasswdHome()), r, func(f keptFile) {
		isInCheckout := f.kind == Regenerable && strings.Contains(strings.TrimPrefix(f.origin, f.top)+"/", "/.git/")
		switch {
		case f.kind == kind && !isInCheckout:
			wanted[f.top] = true
		case f.kind != Regenerable || kind == Regenerable:
			spared.Add(f.top)
		}
	})
	maps.DeleteFunc(wanted, func(path string, _ bool) bool {
		if kind == Regenerable { // which may be taken out of a removed tree
			return spared.AnyWithin(path) || mayBeTracked(path)
		}
		return spared.Overlaps(path)
	})
	return slices.Sorted(maps.Keys(wanted))
}

// mayBeTracked asks the checkout that is around path now, if there is one.
func mayBeTracked(path string) bool {
	top := fsx.ProjectOf(filepath.Dir(path))
	if fsx.Gone(top + "/.git") {
		return false
	}
	isTracked, err := git.Inspection{Top: top}.Tracks(strings.TrimPrefix(path, top+"/"))
	return isTracked || err != nil
}
