package timeline

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/project/worktree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/quarantine"
)

// projectPlan is the part of a plan that one project's checkpoints carry out.
type projectPlan struct {
	*Timeline
	plan    *Plan
	project *checkpoint.Project

	// way leads from the point to the present, and owned says whose each change is.
	way, owned []event
	trails     map[string]*trail
	// byPath has the owned events.
	byPath map[string][]event
	// withEvents and withTrails are the paths that have one at or below them.
	withEvents, withTrails fsx.PathSet
	// skipped are the paths at and below which nothing is touched.
	skipped fsx.PathSet

	// changes are what goes back, in the order of a walk, and staying are the paths around which a new directory has to stay.
	changes []tree.Change
	staying []string
	wishes  []repositoryWish
}

// trail is what the work that is taken back has done at one path.
type trail struct {
	// target is what was there before, and versions are that and all that the work has left there.
	target   *tree.Node
	versions []*tree.Node
	// isCrossed says that the work has built on someone else's.
	isCrossed bool
	// losesRepository says that it has removed or replaced a git directory, and no undo has put that back.
	losesRepository bool
}

func (pp *projectPlan) readEvents() (err error) {
	if pp.plan.IsExact() {
		pp.way, pp.owned, err = pp.waySince(pp.project, pp.plan.Point)
	} else {
		pp.way, err = pp.eventsSince(pp.project, pp.plan.Point)
		pp.owned = pp.way
	}
	pp.byPath, pp.withEvents = map[string][]event{}, fsx.PathSet{}
	for _, e := range pp.owned {
		pp.withEvents.AddUpward(e.Path)
		pp.byPath[e.Path] = append(pp.byPath[e.Path], e)
	}
	return err
}

// hasHad reports whether a version is nobody else's work. That also holds for what an undo has put back.
func (pp *projectPlan) hasHad(t *trail, version *tree.Node) bool {
	for _, known := range slices.Backward(t.versions) {
		if pp.project.IsSame(known, version) {
			return true
		}
	}
	return false
}

func (pp *projectPlan) followPaths() {
	pp.trails, pp.withTrails = map[string]*trail{}, fsx.PathSet{}
	databases := fsx.PathSet{} // whose files only make sense together
	for _, e := range pp.way {
		t, isTaken := pp.trails[e.Path], pp.plan.takes(e.Actor)
		if t == nil && pp.isBeforeFirst() && e.IsReversal && e.Was == nil { // it brings back what went before the first checkpoint
			e.Was = e.Now
		}
		if t == nil && (isTaken || databases[sqlite.UnitOf(e.Path)]) {
			t = &trail{target: e.Was, versions: []*tree.Node{e.Was}}
			pp.trails[e.Path] = t
			pp.withTrails.AddUpward(e.Path)
		}
		if t != nil && e.IsReversal && t.target.Has(tree.GitDir) && (e.IsRepositoryLost || !e.Was.Has(tree.GitDir)) {
			t.losesRepository = e.IsRepositoryLost && !t.losesRepository // an undo and its redo exchange the two
		}
		if !isTaken {
			continue
		}
		t.isCrossed = t.isCrossed || (!pp.plan.IsExact() && !pp.hasHad(t, e.Was))
		t.versions = append(t.versions, e.Now)
		t.losesRepository = t.losesRepository || (e.IsRepositoryLost && !e.IsReversal && t.target.Has(tree.GitDir))
		unit := sqlite.UnitOf(e.Path)
		if pp.project.Now(unit).Has(tree.Database) && !checkpoint.IsOnlyReading(e.Change.Change) && !pp.project.IsSame(e.Was, e.Now) {
			databases[unit] = true
		}
	}
}

func (pp *projectPlan) isBeforeFirst() bool {
	point := pp.plan.Point
	return point.isBetween && point.Time.Before(pp.project.Beginning().Changed)
}

func (pp *projectPlan) sortedPaths() []string {
	return slices.SortedFunc(maps.Keys(pp.trails), tree.ComparePaths)
}

// changeAt returns the change from the path's target to the present.
func (pp *projectPlan) changeAt(path string) tree.Change {
	c := tree.Change{Path: path, Was: pp.trails[path].target, Now: pp.project.Now(path)}
	c.IsRepositoryLost = pp.trails[path].losesRepository || (c.Was.Has(tree.GitDir) && !c.Now.Has(tree.GitDir))
	return c
}

// isAskedFor also takes a directory that has to come back for something in it.
func (pp *projectPlan) isAskedFor(c tree.Change) bool {
	leadsThere := slices.ContainsFunc(pp.plan.Paths, func(path string) bool { return fsx.Means(c.Path, path) })
	wasOnTheWay := leadsThere && c.Was.IsDir() && !c.Now.IsDir()
	if wasOnTheWay && c.Now == nil {
		info, _ := fsx.Lstat(c.Path) // what is not there is no directory
		wasOnTheWay = !info.IsDir()  // it is still there, under another spelling
	}
	return isChosen(pp.plan.Paths, c.Path) || wasOnTheWay
}

// findConflicts decides which paths are skipped: those that others have changed too, and those that are not for a rewind to touch.
func (pp *projectPlan) findConflicts() {
	holdsOthers := pp.dirsWithOthersWork()
	for _, path := range pp.sortedPaths() {
		c := pp.changeAt(path)
		if !pp.isAskedFor(c) || !isVisible(pp.project, c) {
			continue
		}
		other, isConflict := pp.rivalAt(c, holdsOthers)
		switch {
		case c.Was == nil && c.Now.Hold == tree.Apart && worktree.IsLinked(path):
			pp.skipped[path], pp.plan.Left.Git = true, append(pp.plan.Left.Git, "the work tree "+filepath.Base(path))
		case (pp.plan.IsExact() && pp.isLive(c)) || (isConflict && pp.isLiveLog(c, other)):
			pp.skipped[path], pp.plan.Left.Live = true, append(pp.plan.Left.Live, path)
		case !isConflict:
		case checkpoint.IsOnlyReading(c) || pp.isOnlyTouched(path):
			pp.skipped[path] = true
		case pp.plan.conflict(quarantine.Conflict{Path: path, Reason: whose(other, pp.plan.Request), Forceable: true}):
			for _, member := range sqlite.MembersOf(sqlite.UnitOf(path)) {
				pp.skipped[member] = pp.skipped[member] || member == path || pp.project.Now(sqlite.UnitOf(path)).Has(tree.Database)
			}
		}
	}
}

// isOnlyTouched reports whether the work has changed nothing but the time of a file that others have changed.
func (pp *projectPlan) isOnlyTouched(path string) bool {
	events := slices.DeleteFunc(slices.Clone(pp.byPath[path]), func(e event) bool { return !pp.plan.takes(e.Actor) })
	return len(events) > 0 && !slices.ContainsFunc(events, func(e event) bool { return isVisible(pp.project, e.Change.Change) })
}

// othersWork returns the paths at which others have left something, each with the last of them. Git's own housekeeping is no work.
func (pp *projectPlan) othersWork() map[string]Actor {
	work := map[string]Actor{}
	for _, e := range pp.way {
		t, now := pp.trails[e.Path], pp.project.Now(e.Path)
		isLocalRef := now.IsRegular() && (strings.Contains(e.Path, "/refs/") || strings.Contains(e.Path, "/reftable/")) &&
			!strings.Contains(e.Path, "/refs/remotes/")
		isHousekeeping := checkpoint.IsInGitDir(e.Change.Change) && !isLocalRef
		if !pp.plan.takes(e.Actor) && now != nil && !isHousekeeping && (t == nil || !pp.hasHad(t, now)) {
			work[e.Path] = e.Actor
		}
	}
	return work
}

func (pp *projectPlan) dirsWithOthersWork() map[string]Actor {
	dirs := map[string]Actor{}
	for path, actor := range pp.othersWork() {
		for dir := range fsx.Upward(filepath.Dir(path)) {
			dirs[dir] = actor
		}
	}
	return dirs
}

// rivalAt returns someone whose work would go with a change.
func (pp *projectPlan) rivalAt(c tree.Change, holdsOthers map[string]Actor) (other Actor, isConflict bool) {
	if pp.plan.IsExact() {
		return Actor{}, false
	}
	// A new directory can stay around others' files, unless it is git's.
	goesWhole := (c.Was != nil && !c.Was.IsDir()) || c.Now.Has(tree.GitDir)
	if other, holds := holdsOthers[c.Path]; holds && goesWhole {
		return other, true
	}
	for _, e := range pp.byPath[c.Path] {
		if !pp.plan.takes(e.Actor) && (!e.IsReversal || other.ID == "") {
			other = e.Actor
		}
	}
	t := pp.trails[c.Path]
	return other, t.isCrossed || !pp.hasHad(t, c.Now)
}

// isLive reports whether only a program that goes on running has changed a file, and the user has not insisted.
func (pp *projectPlan) isLive(c tree.Change) bool {
	if pp.plan.Force || slices.Contains(pp.plan.Paths, sqlite.UnitOf(c.Path)) || !c.Now.IsRegular() {
		return false
	}
	isServers := false
	for _, member := range sqlite.MembersOf(sqlite.UnitOf(c.Path)) {
		for _, e := range pp.byPath[member] {
			if e.ID != "" && !e.IsReversal && !checkpoint.IsOnlyReading(e.Change.Change) {
				return false
			}
			isServers = isServers || e.Why == checkpoint.WhyLive
		}
	}
	return isServers || fsx.IsInUse(c.Path) || fsx.IsInUse(sqlite.UnitOf(c.Path))
}

// isLiveLog reports whether a file that both have changed is only where a program that goes on running writes, as a server that the work has started does.
func (pp *projectPlan) isLiveLog(c tree.Change, other Actor) bool {
	isPlain := c.Now.IsRegular() && !c.Now.Has(tree.Tracked) && !pp.project.Now(sqlite.UnitOf(c.Path)).Has(tree.Database)
	return isPlain && other.ID == "" && !pp.plan.Force && fsx.IsInUse(c.Path)
}

// chooseChanges lists what the checkpoints have to put back, as the project is now.
func (pp *projectPlan) chooseChanges() {
	pp.changes, pp.staying = nil, slices.Collect(maps.Keys(pp.othersWork()))
	whole := fsx.PathSet{} // the git directories that come or go with all that is in them
	for _, path := range pp.sortedPaths() {
		c := pp.changeAt(path)
		isSame := pp.project.IsSame(c.Was, c.Now)
		isTouched := isSame && c.Was.IsRegular() && c.Was.IsHeld() && c.Was.Modified != c.Now.Modified
		switch {
		case !pp.isAskedFor(c) || (pp.project.Root == "" && pp.plan.items.touched.Covers(path)):
		case pp.skipped.Covers(path):
			if c.Now != nil {
				pp.staying = append(pp.staying, path)
			}
		case whole.Covers(path):
			pp.changes = append(pp.changes, c)
		case c.IsRepositoryLost:
			whole[path], pp.changes = true, append(pp.changes, c)
		case isWholeInGitDir(c):
			c.Was, c.Now = outOfGitDir(c.Was), outOfGitDir(c.Now)
			whole[path], pp.changes = true, append(pp.changes, c)
		case !checkpoint.IsInGitDir(c) && (!isSame || isTouched):
			pp.changes = append(pp.changes, c)
		}
	}
	isForced := func(path string) bool { return whole.Covers(path) && !pp.skipped.Covers(path) }
	pp.staying = slices.DeleteFunc(pp.staying, isForced)
	pp.findMoves()
}

// isWholeInGitDir reports whether a change has made a repository, or has removed what one knew of a linked work tree.
func isWholeInGitDir(c tree.Change) bool {
	isNewRepository := c.Was == nil && c.Now.IsDir() && filepath.Base(c.Path) == ".git"
	above := filepath.Base(filepath.Dir(c.Path))
	isOfWorkTree := c.Was.Has(tree.InGitDir) && c.Was.IsDir() && c.Now == nil && (above == "worktrees" || filepath.Base(c.Path) == "worktrees")
	return isNewRepository || isOfWorkTree
}

// outOfGitDir returns a node that counts as an ordinary directory.
func outOfGitDir(n *tree.Node) *tree.Node {
	if n == nil {
		return nil
	}
	ordinary := *n
	ordinary.Flags &^= tree.InGitDir | tree.GitDir
	return &ordinary
}

// findMoves has what no checkpoint holds renamed back, if it is still there under another name.
func (pp *projectPlan) findMoves() {
	arrived := map[uint64]*tree.Node{}
	for _, c := range pp.changes {
		if c.Was == nil && c.Now != nil {
			arrived[c.Now.Inode] = c.Now
		}
	}
	for i, c := range pp.changes {
		if c.Was == nil || c.Was.IsHeld() || c.Now != nil {
			continue
		}
		if now := arrived[c.Was.Inode]; c.Was.IsSameFile(now) && (now.IsDir() || now.Modified == c.Was.Modified) {
			moved := *c.Was
			moved.Hold, pp.changes[i].Was = tree.Disposable, &moved
		}
	}
}

// goesWithAnother reports whether another project's plan takes this whole project away.
func (pp *projectPlan) goesWithAnother() bool {
	return slices.ContainsFunc(pp.plan.projects, func(other *projectPlan) bool {
		if other == nil || other == pp {
			return false
		}
		t := other.trails[pp.project.Root]
		return t != nil && t.target == nil && !other.skipped.Covers(pp.project.Root)
	})
}
