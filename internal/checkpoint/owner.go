package checkpoint

import (
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"safeswap/internal/checkpoint/content"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/quarantine"
)

// serverAge is the age from which a run that others overtake counts as a server.
const serverAge = time.Minute

// judge decides whose changes one checkpoint has found.
type judge struct {
	*history
	last  *state     // the one that is compared with
	top   *tree.Node // the new tree
	runs  []*openRun // those that may own, oldest first
	calls []*openCall
	// outlooks are those of the receipts that were written meanwhile, by their ids.
	outlooks map[string]*quarantine.Outlook
}

func (h *history) newJudge(last *state, t taken) *judge {
	j := &judge{history: h, last: last, top: t.Top, calls: t.calls, outlooks: map[string]*quarantine.Outlook{}}
	j.runs = slices.Clone(t.runs)
	for _, other := range t.sandboxes {
		j.runs = append(j.runs, other.runs...)
	}
	j.runs = slices.DeleteFunc(j.runs, func(r *openRun) bool { return r.hasStopped })
	slices.SortFunc(j.runs, func(a, b *openRun) int { return a.Began.Compare(b.Began) })
	return j
}

// readReceipts finds the twins, tools and undos that have kept something since the last checkpoint.
func (j *judge) readReceipts(open []*openRun) {
	ids := quarantine.BegunSince(j.Store, j.root, j.last.taken.Add(-fsx.ClockLag))
	for _, r := range open {
		ids = append(ids, r.ID)
	}
	for _, id := range ids {
		if ownsAllAnyway := len(j.runs) == 1 && j.runs[0].ID == id; ownsAllAnyway || j.outlooks[id] != nil {
			continue
		}
		if outlook, err := quarantine.OutlookOf(j.Store, j.root, id); err == nil { // otherwise a change is kept twice
			j.outlooks[id] = outlook
		}
	}
}

// isRestoredBy reports whether an undo of a receipt's own steps would take a change back.
func isRestoredBy(outlook *quarantine.Outlook, objects *content.Objects, c tree.Change) bool {
	isContent := func(data io.Reader) bool { return objects.IsContent(c.Was, data) }
	return outlook.Alters(c.Path) && outlook.Restores(c.Path, fileOf(c.Was), isContent)
}

// isContentRestoredBy reports whether such an undo would bring a file back, though perhaps not with its mode.
func isContentRestoredBy(outlook *quarantine.Outlook, objects *content.Objects, c tree.Change) bool {
	isContent := func(data io.Reader) bool { return objects.IsContent(c.Was, data) }
	return c.Was.IsRegular() && outlook.Alters(c.Path) && outlook.RestoresContent(c.Path, fileOf(c.Was), isContent)
}

// logOf returns a log of the changes, which has no id yet.
func (j *judge) logOf(changes []tree.Change) *Log {
	log := &Log{root: j.root}
	for _, r := range j.runs {
		log.Runs = append(log.Runs, r.Run)
	}
	for _, call := range j.calls {
		log.Runs = append(log.Runs, call.Run)
	}
	for _, c := range changes {
		log.Changes = append(log.Changes, j.own(c))
	}
	return log
}

func (j *judge) own(c tree.Change) Change {
	if j.reversal.hasMade(c) {
		return Change{Change: c, Owner: j.reversal.ID}
	}
	call := j.newestCall(func(call *openCall) bool { return call.names(c) })
	for id, outlook := range j.outlooks {
		yieldsToCall := (outlook.IsOfTool && call != nil) || (outlook.IsUnconfirmed && j.isHome()) // which knows whether it has run
		if !yieldsToCall && isRestoredBy(outlook, j.objects, c) && !j.isLaterWork(id, c) {
			return Change{Change: c, Owner: id}
		}
	}
	runs := slices.DeleteFunc(slices.Clone(j.runs), func(r *openRun) bool {
		// Nothing tells when a file was deleted, or a directory was last its maker's.
		return r.wasKilled() && c.Now != nil && !c.Now.IsDir() && c.Now.Changed > r.aliveUntil.UnixNano()
	})
	naming := slices.DeleteFunc(slices.Clone(runs), func(r *openRun) bool {
		return !r.names(c.Path) && !r.names(sqlite.UnitOf(c.Path)) && (!IsInGitDir(c) || !r.names("git"))
	})
	isOutput := slices.ContainsFunc(runs, func(r *openRun) bool { return c.Now.IsRegular() && slices.Contains(r.outputs, c.Now.Inode) })
	isDisowned := !slices.ContainsFunc(runs, func(r *openRun) bool { return !slices.Contains(r.disowned, sqlite.UnitOf(c.Path)) })
	switch {
	case call != nil && call.owns(c, runs):
		return Change{Change: c, Owner: call.ID}
	case len(runs) == 0:
		return j.ownWithoutRun(c)
	case isOutput:
		return Change{Change: c, Why: WhyOutput}
	case isDisowned:
		return Change{Change: c, Why: WhyLive}
	case len(naming) > 0:
		runs = naming
	case j.isLive(c):
		return Change{Change: c, Why: WhyLive}
	}
	runs = foremost(runs)
	newest := runs[len(runs)-1]
	if slices.ContainsFunc(runs, func(r *openRun) bool { return !r.sharesSession(newest.Run) }) {
		return Change{Change: c, Why: WhyAmbiguous}
	}
	return Change{Change: c, Owner: newest.ID}
}

// isLaterWork reports whether a change has come after the receipt with this id, although its undo would take that back too.
func (j *judge) isLaterWork(id string, c tree.Change) bool {
	isOpen := slices.ContainsFunc(j.runs, func(r *openRun) bool { return r.ID == id })
	var changed time.Time
	if c.Now != nil {
		changed = time.Unix(0, c.Now.Changed)
	}
	return !isOpen && j.outlooks[id].HasLaterWork(c.Path, changed)
}

// ownWithoutRun leaves what a tool may be doing just now to the end of its call, which may never come.
func (j *judge) ownWithoutRun(c tree.Change) Change {
	if j.hasOpenEndedCall() && j.isLive(c) {
		return Change{Change: c, Why: WhyLive}
	}
	if prompt := j.newestCall(func(call *openCall) bool { return call.Tool == WholePrompt }); prompt != nil {
		return Change{Change: c, Owner: prompt.ID}
	}
	return Change{Change: c}
}

func (j *judge) newestCall(is func(*openCall) bool) *openCall {
	for _, call := range slices.Backward(j.calls) {
		if is(call) {
			return call
		}
	}
	return nil
}

// hasOpenEndedCall reports whether a tool is at work that may change any file.
func (j *judge) hasOpenEndedCall() bool {
	return j.newestCall(func(call *openCall) bool { return len(call.files) == 0 }) != nil
}

// foremost leaves out the runs that yield to others: one that has started them, and a server.
func foremost(runs []*openRun) []*openRun {
	newest := runs[len(runs)-1]
	return slices.DeleteFunc(slices.Clone(runs), func(r *openRun) bool {
		isOuter := slices.ContainsFunc(runs, func(inner *openRun) bool { return inner.Outer == r.ID })
		return r != newest && (isOuter || newest.Began.Sub(r.Began) > serverAge)
	})
}

// isLive reports whether a change during a run is the work of whatever wrote to the file before the run.
func (j *judge) isLive(c tree.Change) bool {
	unit := sqlite.UnitOf(c.Path)
	if !slices.Contains(j.last.live, unit) {
		return false
	}
	was, now := j.last.top.Find(unit), j.top.Find(unit)
	if !was.IsSameFile(now) || now.Size < was.Size {
		return false
	}
	return now.Has(tree.Database) || j.isOnlyAppended(c)
}

func (j *judge) isOnlyAppended(c tree.Change) bool {
	if !c.Was.IsRegular() || !c.Was.IsSameFile(c.Now) || c.Now.Size <= c.Was.Size {
		return false
	}
	if c.Was.Hold != tree.Whole && c.Was.Hold != tree.Chunked {
		return c.Was.Hold != tree.Vouched // its size is all that is known
	}
	pieces, err := j.objects.Pieces(c.Was)
	if err != nil {
		return false
	}
	file, err := os.OpenFile(c.Path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return content.IsStartOf(pieces, file)
}

// liveAfter returns the live files once these changes are known. Only a gap between runs shows which there are.
func (j *judge) liveAfter(changes []Change) []string {
	if len(j.runs) > 0 || j.hasOpenEndedCall() {
		return j.last.live
	}
	// A gap may be too short for a server to write in.
	live := slices.DeleteFunc(slices.Clone(j.last.live), func(unit string) bool { return !isOpenForWriting(unit) })
	for _, c := range changes {
		unit := sqlite.UnitOf(c.Path)
		was, now := j.last.top.Find(unit), j.top.Find(unit)
		if c.Owner != "" || !now.IsRegular() || now.Has(tree.Tracked|tree.InGitDir) {
			continue
		}
		isWrittenInPlace := was.IsSameFile(now) && !c.KeepsContent() && (now.Has(tree.Database) || j.isOnlyAppended(c.Change))
		if isWrittenInPlace || (!was.Exists() && isOpenForWriting(unit)) {
			live = append(live, unit)
		}
	}
	slices.Sort(live)
	return slices.Compact(live)
}

func isOpenForWriting(path string) bool {
	isOpen, _ := fsx.OpenForWriting(path) // where that is not known, the gaps alone decide
	return isOpen
}
