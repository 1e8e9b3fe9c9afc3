package usage

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/config"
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
	info fsx.Info
	root string
	kind Kind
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
		whole := keptFile{root: rootOf(finder, item.Path, r), kind: OldVersions, top: item.Path}
		if item.IsRemoval {
			whole.kind = RemovedWork
		}
		for dir := range fsx.Upward(filepath.Dir(item.Path)) {
			if regen.Named(filepath.Base(dir)) && fsx.Below(dir, cmp.Or(whole.root, "/")) {
				whole.kind, whole.top = Regenerable, dir
			}
		}
		for _, path := range item.Pieces() {
			if info, err := fsx.Lstat(path); err == nil && !pieces[path] {
				whole.info, pieces[path] = info, true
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
		f.info = info
		visit(f)
	})
}

// PathsOf returns the paths at which a receipt holds that kind. It leaves out those by which a purge would take
// another kind too, unless that can be regenerated. isAll says that the receipt holds nothing else.
func PathsOf(settings config.Settings, r quarantine.Contents, kind Kind) (paths []string, isAll bool) {
	wanted, others, aboveOthers := fsx.PathSet{}, fsx.PathSet{}, fsx.PathSet{}
	isAll = true
	for _, item := range r.Items {
		if item.IsBackdated && item.IsPacked() {
			isAll, others[item.Path] = false, true
			aboveOthers.AddUpward(item.Path)
		}
	}
	eachFile(project.NewFinder(settings.Home, config.PasswdHome()), r, func(f keptFile) {
		isAll = isAll && f.kind == kind
		switch {
		case f.kind == kind:
			wanted[f.top] = true
		case f.kind != Regenerable && !others[f.top]:
			others[f.top] = true
			aboveOthers.AddUpward(f.top)
		}
	})
	// A cache in a removed tree is taken out of that. Anything else would be taken out of an older version too.
	maps.DeleteFunc(wanted, func(path string, _ bool) bool {
		return aboveOthers[path] || (kind != Regenerable && others.Covers(path))
	})
	return slices.Sorted(maps.Keys(wanted)), isAll
}
