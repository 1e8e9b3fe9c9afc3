//go:build !portable

package deep

import (
	"slices"
	"strings"
	"time"

	"safeswap/internal/deep/seccomp"
	"safeswap/internal/keep"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/quarantine"
	"safeswap/rules"
)

// change is a call that would change the entry at place, perhaps by moving another there. This file sorts
// out the changes that are not worth a look by package keep. All of it needs s.mu.
type change struct {
	call   seccomp.Call
	effect rules.Effect
	place  seccomp.Place
	from   *seccomp.Place // of a rename

	// The paths of the two, once they have been looked up.
	path, source string
}

func (c change) writes() bool { return c.effect == rules.Writes || c.effect == rules.Appends }

// willFail reports whether the kernel is about to refuse the call.
func (c change) willFail() bool {
	if c.writes() {
		return c.place.Exists && !c.place.Writable()
	}
	if !c.place.Changeable() {
		return true
	}
	if !c.place.IsDir() || c.call.Kind == seccomp.Exchange {
		return false
	}
	isEmpty, err := fsx.IsEmptyDir(c.path)
	return err == nil && !isEmpty
}

// isScratch adds to keep's rule that a database's journal is scratch at any age, and what a twin has moved never.
func (s *server) isScratch(p seccomp.Place, path string, began time.Time) bool {
	if !p.Exists {
		return true
	}
	if s.othersLogs[path] {
		return false
	}
	if born, wasMoved := s.moved[inodeOf(p.Info)]; wasMoved && born.Equal(p.Born) {
		return false
	}
	isJournal := sqlite.UnitOf(path) != path
	return keep.IsScratch(path, p.Born, began) || (isJournal && p.Born.After(began))
}

// mayMoveOldData reports whether a directory moves, which may by now hold something older than itself.
func (s *server) mayMoveOldData(c change) bool {
	return c.from != nil && c.from.IsDir() && s.hasMovedOld
}

// touchesOnlyScratch reports whether both ends of the change are scratch of a run that began then.
func (s *server) touchesOnlyScratch(c change, began time.Time) bool {
	if s.mayMoveOldData(c) || !s.isScratch(c.place, c.path, began) {
		return false
	}
	if c.from == nil {
		return c.place.Exists
	}
	return s.isScratch(*c.from, c.source, began)
}

// mayBeStore is cheap, and leaves the real question to the watcher.
func (s *server) mayBeStore(path string) bool {
	return quarantine.MayBeInReceipts(path) || fsx.Within(path, s.store)
}

// isOutsideStores remembers the last directory that was, and so seldom needs the path.
func (s *server) isOutsideStores(p *seccomp.Place) bool {
	if p == nil {
		return true
	}
	dir := p.Dir()
	if dir.Same(s.plainDir) && dir.Born.Equal(s.plainDir.Born) {
		return true
	}
	if path, _ := p.Path(); s.mayBeStore(path) { // the error only says that our mounts differ
		return false
	}
	s.plainDir = dir
	return true
}

func (s *server) considerChange(c change) work {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Finding the path is a third of the cost, and a young file needs none unless it is in a store.
	mayBeWatched := len(s.othersLogs) > 0 && strings.HasSuffix(c.place.Name(), sqlite.Log)
	if !mayBeWatched && s.touchesOnlyScratch(c, s.newest) && s.isOutsideStores(&c.place) && s.isOutsideStores(c.from) {
		return nil
	}
	var unreachable error
	c.path, unreachable = c.place.Path()
	if c.from != nil {
		c.source, _ = c.from.Path() // a rename stays on one mount, so the other end has the same error
	}
	if c.path == "" || s.isScratchOutsideStores(c, s.newest) {
		return nil
	}
	pending := keep.Syscall{Risk: rules.Risk{Effect: c.effect, Path: c.path}, Thread: c.call.Thread, IsOver: s.flights.follow(c.call)}
	pending.MayOnlyRead = c.call.Reads && !c.call.Empties
	isByDescriptor := c.call.Path.Text == ""
	pending.IsLikeSQLite = isByDescriptor || (pending.MayOnlyRead && !c.call.Path.Follows())
	if len(s.inner) == 0 && s.base.reopens(pending, c.place.Inode) {
		return nil
	}
	by := s.programs.of(c.call.Thread)
	if by.isOurs {
		return nil
	}
	origin := s.originOf(c.call.Thread)
	risk, matters := s.riskOf(c, by, origin)
	if !matters || c.willFail() {
		return nil
	}
	pending.Risk, pending.Program, pending.IsProtected = risk, by.name, s.exempt.protected.Covers(c.path)
	return func() (isAllowed bool) {
		isNewAndUnreachable := unreachable != nil && !c.place.Exists
		if switchedOff(c.call.Thread) || !s.listener.Waiting(c.call) || isNewAndUnreachable {
			return true
		}
		s.within(origin.watch, c.call.Thread, func(w *keep.Watcher) {
			if unreachable != nil {
				isAllowed = w.Unseen(pending, unreachable.Error(), nil)
			} else {
				isAllowed = w.Keep(pending)
			}
		})
		return isAllowed
	}
}

func (s *server) isScratchOutsideStores(c change, began time.Time) bool {
	return !s.mayBeStore(c.path) && !s.mayBeStore(c.source) && s.touchesOnlyScratch(c, began)
}

// riskOf reports false if the change is nobody's loss, or a twin has dealt with it.
func (s *server) riskOf(c change, by program, origin origin) (rules.Risk, bool) {
	began := s.began
	if origin.watch != nil {
		began = origin.watch.run.Began
	}
	isExempt := func(path string) bool {
		if s.mayBeStore(path) || s.arrivals.Covers(path) {
			return false
		}
		return s.exempt.covers(path, actor{removes: c.effect == rules.Removes, isGit: by.isGit, isAgent: origin.watch == nil})
	}
	// Old data stays worth keeping wherever it goes, also inside a young directory.
	if c.from != nil && !s.isScratch(*c.from, c.source, began) && !isExempt(c.source) {
		s.hasMovedOld = true
		if isExempt(c.path) && !by.isGit {
			s.arrivals[c.path] = true
		}
	}
	if origin.isUnwatched || origin.hasClaimed(c, by) || s.isScratchOutsideStores(c, began) {
		return rules.Risk{}, false
	}
	risk := rules.Risk{Effect: c.effect, Path: c.path, From: c.source}
	if c.from != nil && !s.mayBeStore(c.source) {
		movesScratch := !s.mayMoveOldData(c) && s.isScratch(*c.from, c.source, began)
		if movesScratch || isExempt(c.source) {
			risk.From = "" // only what it replaces matters
		}
	}
	if risk.From != "" {
		return risk, true
	}
	replacesNothing := c.from != nil && !c.place.Exists
	hasOtherNames := c.writes() && c.place.Links > 1 && !by.isGit // of which one may be the project's
	return risk, !replacesNothing && (hasOtherNames || !isExempt(c.path))
}

func (o origin) hasClaimed(c change, by program) bool {
	return slices.ContainsFunc(o.claims, func(claim *claim) bool {
		coversSource := c.source != "" && claim.paths.Covers(c.source)
		coversProgram := claim.coversGit && by.isGit
		return coversProgram || claim.paths.Covers(c.path) || coversSource
	})
}

type inode struct{ device, number uint64 }

func inodeOf(info fsx.Info) inode { return inode{info.Device, info.Inode} }
