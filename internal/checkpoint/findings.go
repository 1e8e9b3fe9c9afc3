package checkpoint

import (
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/checkpoint/scan"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
)

// findings are what has changed in one project while a run was open.
type findings struct {
	*history
	run    *openRun
	top    *tree.Node // as it is now
	result scan.Result
	// own are the run's changes, others are the rest, and all are both summed up. Each is in the order of a walk.
	own, others, all []tree.Change
	// ambiguous are the changes that may be the run's, or another session's.
	ambiguous []tree.Change
	// respelled are the former paths of the entries whose names the run has only spelled otherwise.
	respelled []string
	// keepsState says that damaged content is no reason to begin anew, which would end the timeline.
	keepsState bool
}

func (h *history) findingsOf(r *openRun) (findings, error) {
	if r.first != h.state.first {
		return findings{}, errDamagedState
	}
	logs, err := h.logsSince(r.since)
	isOwn := func(c Change) bool { return c.Owner == r.ID }
	return findings{
		history: h, run: r, top: h.state.top,
		own:       netChanges(logs, isOwn),
		others:    netChanges(logs, func(c Change) bool { return !isOwn(c) }),
		all:       netChanges(logs, func(Change) bool { return true }),
		ambiguous: netChanges(logs, func(c Change) bool { return c.Why == WhyAmbiguous && !r.hasStopped }),
	}, err
}

// IsInGitDir reports whether a change is to a git directory, or inside one.
func IsInGitDir(c tree.Change) bool { return c.Was.Has(tree.InGitDir) || c.Now.Has(tree.InGitDir) }

// destroys reports whether a change has taken away something that anyone could miss.
func destroys(c tree.Change) bool {
	was := c.Was
	switch {
	case c.IsRepositoryLost:
		return true
	case was == nil || was.Hold == tree.Disposable || IsInGitDir(c) || was.IsListed():
		return false
	case sqlite.UnitOf(c.Path) != c.Path && (was.Size == 0 || isSharedMemory(c.Path, was)):
		return false // a reader of the database makes and removes these
	}
	return !c.KeepsContent()
}

// IsOnlyReading reports whether a change is one that a reader of a database makes to the files beside it.
func IsOnlyReading(c tree.Change) bool {
	isIdle := func(n *tree.Node) bool { return n == nil || n.Size == 0 || isSharedMemory(c.Path, n) }
	return sqlite.UnitOf(c.Path) != c.Path && isIdle(c.Was) && isIdle(c.Now)
}

// isSharedMemory recognizes SQLite's index of a log, which it allocates in blocks of one size.
func isSharedMemory(path string, n *tree.Node) bool {
	return strings.HasSuffix(path, "-shm") && n.Size%(32<<10) == 0
}

// below returns the changes inside the directory of changes[0].
func below(changes []tree.Change) []tree.Change {
	rest := changes[1:]
	if end := slices.IndexFunc(rest, func(c tree.Change) bool { return !fsx.Below(c.Path, changes[0].Path) }); end >= 0 {
		return rest[:end]
	}
	return rest
}

// withWholeDatabases adds the unchanged files of each database that has changed, since only all of them make sense together.
func (f *findings) withWholeDatabases(changes []tree.Change) []tree.Change {
	has := map[string]bool{}
	for _, c := range slices.Concat(changes, f.others) {
		has[c.Path] = true
	}
	whole := slices.Clone(changes)
	for _, c := range changes {
		unit := sqlite.UnitOf(c.Path)
		if !destroys(c) || !f.top.Find(unit).Has(tree.Database) {
			continue
		}
		for _, path := range sqlite.MembersOf(unit) {
			n := f.top.Find(path)
			if !n.Exists() {
				n = nil
			}
			// The shared memory is made anew from the log, and a journal is there only during a transaction.
			if !has[path] && (n != nil || strings.HasSuffix(path, "-wal")) {
				whole, has[path] = append(whole, tree.Change{Path: path, Was: n, Now: n}), true
			}
		}
	}
	slices.SortFunc(whole, func(a, b tree.Change) int { return tree.ComparePaths(a.Path, b.Path) })
	return whole
}

// workTreeOf returns the top of the work tree that holds path now, or "".
func (f *findings) workTreeOf(path string) string {
	for dir := range fsx.Upward(filepath.Dir(path)) {
		if f.root == "" || !fsx.Within(dir, f.root) {
			break
		}
		if f.top.Find(dir+"/.git") != nil {
			return dir
		}
	}
	return ""
}
