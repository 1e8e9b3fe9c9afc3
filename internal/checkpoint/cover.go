package checkpoint

import (
	"slices"
	"time"

	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/config"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/internal/text/record"
)

// Cover is a run's checkpoints as another process sees them while it goes on. It knows only the home store, and takes no lock.
type Cover struct {
	id       string
	projects []*history
	outside  *history
}

// CoverOf takes the run's id, and what its Watch has said to be Covered.
func CoverOf(settings config.Settings, id string, covered []string) *Cover {
	c := &Cover{id: id}
	if settings.Store == "" {
		return c
	}
	s := newStore(settings, settings.Store)
	c.outside = s.historyOf("")
	for _, root := range covered {
		if h := s.historyOf(root); fsx.Exists(h.path(runsName, id)) {
			h.state, _ = readState(h.path(stateName)) // without it, nothing is held
			c.projects = append(c.projects, h)
		}
	}
	return c
}

// WillKeep reports whether a checkpoint holds the regular file at path as now describes it, and a change to it would go
// into the run's receipt.
func (c *Cover) WillKeep(path string, now fsx.Info) bool {
	return slices.ContainsFunc(c.projects, func(h *history) bool { return h.holds(path, now) && h.isOwnedOnlyBy(c.id) })
}

func (h *history) holds(path string, now fsx.Info) bool {
	if h.state == nil || h.state.objects != h.objectsIdentity() || slices.Contains(h.state.live, sqlite.UnitOf(path)) {
		return false
	}
	n := h.state.top.Find(path)
	if !n.IsRegular() || !n.IsHeld() || n.Has(tree.Racy|tree.Torn|tree.InGitDir) {
		return false
	}
	hasSameTimes := n.Modified == now.Modified.UnixNano() && n.Changed == now.Changed.UnixNano()
	return hasSameTimes && n.Inode == now.Inode && n.Size == now.Size
}

func (h *history) isOwnedOnlyBy(id string) bool {
	owners := slices.DeleteFunc(h.peekAtRuns(), func(r *openRun) bool { return r.hasStopped })
	if len(owners) != 1 {
		return false
	}
	return owners[0].ID == id && !owners[0].IsSwitchedOff && time.Since(owners[0].Began) < serverAge
}

// Disown says that the run has not written to the file or database at path, whatever its text names.
func (c *Cover) Disown(path string) {
	for _, h := range append(slices.Clone(c.projects), c.outside) {
		if h != nil && fsx.Exists(h.path(runsName, c.id)) {
			_ = appendLines(h.path(runsName, c.id), record.New("disowned").With("path", path)) // at worst a rewind finds a conflict
		}
	}
}
