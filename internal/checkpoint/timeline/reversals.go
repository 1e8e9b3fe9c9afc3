package timeline

import (
	"slices"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/session"
	"safeswap/internal/config"
	"safeswap/internal/project"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// Reversals knows which prompts and receipts a rewind has taken back. Their receipts stay as they are, so that they are
// right again once the rewind is undone.
type Reversals struct {
	history *quarantine.History
	// by has the ids of the rewinds of each prompt and receipt, and prompts has the prompts of each rewind.
	by, prompts map[string][]string
}

// ReversalsIn returns those of a home store.
func ReversalsIn(store string, history *quarantine.History) (*Reversals, error) {
	journal, err := session.In(store).Read()
	return newReversals(journal, history), err
}

func newReversals(journal session.Journal, history *quarantine.History) *Reversals {
	all := &Reversals{history: history, by: map[string][]string{}, prompts: map[string][]string{}}
	for r := range journal.Reversals(time.Time{}) {
		all.prompts[r.ID] = r.Prompts
		for _, id := range slices.Concat(r.Prompts, r.Receipts) {
			all.by[id] = append(all.by[id], r.ID)
		}
	}
	return all
}

// IsRewound reports whether a prompt or a receipt has been taken back by a rewind that still stands.
func (all *Reversals) IsRewound(id string) bool { return slices.ContainsFunc(all.by[id], all.stands) }

// stands reports whether what an undo has done is in effect: it has not been undone, or that has been undone too.
func (all *Reversals) stands(id string) bool {
	if all.IsRewound(id) {
		return false
	}
	found := all.history.Find(id)
	if len(found) != 1 || found[0].State != quarantine.Undone || found[0].UndoneBy == id {
		return true
	}
	return !all.stands(found[0].UndoneBy)
}

// Undo takes receipts back, newest first, for a user who works in dir. It tells the timeline whose the changes are, and lets the
// agents that work on those files know at their next prompt. options.As has the session that asks, if any.
func Undo(settings config.Settings, dir string, history *quarantine.History, ids []string, selection quarantine.Selection, options quarantine.UndoOptions) (
	result quarantine.UndoResult, err error,
) {
	undo := func() quarantine.UndoResult {
		result, err = history.Rewind(ids, selection, options)
		return result
	}
	mayChangeGit := func(id string) bool {
		contents, _ := history.Read(id) // the undo reports that
		return slices.ContainsFunc(contents.Items, func(item quarantine.Item) bool { return item.Fact.Name != "" && !item.Fact.Distant })
	}
	if !options.DryRun && (slices.ContainsFunc(ids, mayChangeGit) || followsUndoOfSamePaths(history, ids)) {
		owning(settings, dir, undo)
	} else {
		undo()
	}
	if result.Receipt == "" {
		return result, err
	}
	paths := slices.Compact(slices.Sorted(slices.Values(slices.Concat(result.Restored, result.Displaced))))
	reversal := reversalOf(settings, result.Receipt, options.As.Session, paths, result.Facts)
	if len(result.Facts) > 0 {
		reversal.Roots = append(reversal.Roots, checkpoint.StoresFor(settings, dir).Root)
	}
	_ = checkpoint.Record(settings, reversal) // without it, only an agent is not told
	return result, err
}

// followsUndoOfSamePaths reports whether the newest receipts are undos that have changed a path which these receipts hold too.
// A checkpoint knows an undo's work by its receipt, which no longer fits once another undo has changed the same path.
func followsUndoOfSamePaths(history *quarantine.History, ids []string) bool {
	const mostUndos = 10
	var undos []string
	for r := range history.Touching("") {
		if r.Undoes == "" || len(undos) == mostUndos {
			break
		}
		undos = append(undos, r.ID)
	}
	if len(undos) == 0 {
		return false
	}
	var changed fsx.Trees
	for _, path := range pathsIn(history, undos) {
		changed.Add(path)
	}
	return slices.ContainsFunc(pathsIn(history, ids), changed.Overlaps)
}

func pathsIn(history *quarantine.History, ids []string) (paths []string) {
	for _, id := range ids {
		contents, _ := history.Read(id) // the undo reports that, if it needs the receipt
		for _, item := range contents.Items {
			if paths = append(paths, item.Path); item.From != "" {
				paths = append(paths, item.From)
			}
		}
	}
	return paths
}

func reversalOf(settings config.Settings, id, by string, paths, git []string) session.Reversal {
	const mostNamed = 10
	r := session.Reversal{ID: id, Time: time.Now(), Session: by, Count: int64(len(paths)), Paths: paths[:min(len(paths), mostNamed)], Git: git}
	finder := project.NewFinder(settings.Home, config.PasswdHome())
	for _, path := range paths {
		if slices.ContainsFunc(r.Roots, func(root string) bool { return fsx.Within(path, root) }) || len(r.Roots) == mostNamed {
			continue
		}
		if top := finder.WorkTree(path); top.IsGit() {
			path = top.Root
		}
		r.Roots = append(r.Roots, path)
	}
	return r
}

// owning runs an undo between two checkpoints of the project at dir, if that has any. It is for an undo whose changes nothing else
// would tell the timeline of, such as those to git's state.
func owning(settings config.Settings, dir string, undo func() quarantine.UndoResult) {
	stores := checkpoint.StoresFor(settings, dir)
	var here *checkpoint.Project
	if stores.HasCheckpoint() {
		if reader, err := stores.Open(true); err == nil { // an undo must work whatever is wrong with the checkpoints
			defer reader.Close()
			if p, err := reader.Project(stores.Root, false); err == nil && !reader.IsReadOnly {
				here = p
			}
		}
	}
	result := undo()
	if here == nil || result.Receipt == "" {
		return
	}
	reversal := &checkpoint.Reversal{ID: result.Receipt, Paths: fsx.PathSet{}, ChangesGit: true}
	for _, path := range slices.Concat(result.Restored, result.Displaced) {
		reversal.Paths[path] = true
	}
	_ = here.Retake(reversal) // otherwise the next checkpoint finds them as changes from outside
}
