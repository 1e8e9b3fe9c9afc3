package timeline

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"safeswap/internal/checkpoint/scan"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// itemPlan is the part of a plan that receipts carry out: what lies outside the projects or is left out of their
// checkpoints, and what was removed, which comes back by a rename with all that a checkpoint lacks of it.
type itemPlan struct {
	// receipts are all of the work's that can be undone, and used are those with a chosen item, both newest first.
	receipts, used []string
	// chosen has the paths of the chosen items by receipt, and touched has them all.
	chosen  map[string]fsx.PathSet
	touched fsx.PathSet
	// forced are the paths whose conflicts the checkpoints have judged, or that are only products.
	forced fsx.PathSet
	// arrivals are the paths in a project to which something was moved from beyond its checkpoints.
	arrivals fsx.PathSet
	// others are the removed paths that come back however new they are, because the work has not made them.
	others fsx.PathSet
	// inner are the files that are wanted out of a removed tree whose place is taken.
	inner []string
	// byTwins has, by receipt, the paths that a twin has kept.
	byTwins map[string]fsx.PathSet
	// kept has the oldest copy of each chosen path that has one.
	kept map[string]source
}

func (t *Timeline) planItems(plan *Plan) error {
	items := &plan.items
	*items = itemPlan{
		chosen: map[string]fsx.PathSet{}, touched: fsx.PathSet{}, forced: fsx.PathSet{}, arrivals: fsx.PathSet{}, others: fsx.PathSet{},
		byTwins: map[string]fsx.PathSet{}, kept: map[string]source{},
	}
	for _, problem := range t.history.UnreadableAfter(plan.Point.Time) {
		plan.conflict(quarantine.Conflict{Path: t.settings.Store, Fact: "a receipt", Reason: problem.Error()})
	}
	for _, r := range slices.Backward(t.receiptsSince(plan.Point.Time)) {
		if !t.isOfWork(r, plan.Request) {
			continue
		}
		contents, err := t.history.Read(r.ID)
		if err != nil {
			return err
		}
		plan.addReceipt(contents, t.isHere(r.Dir))
	}
	slices.Reverse(items.used)
	return t.rehearseItems(plan)
}

// isOfWork reports whether a receipt holds what the work has destroyed. After an undo and a redo, the redo's does.
func (t *Timeline) isOfWork(r quarantine.Receipt, request Request) bool {
	if r.Undoes != "" && !r.Redo {
		return false
	}
	for seen := map[string]bool{}; r.Undoes != "" && !seen[r.ID] && !request.IsExact(); r = t.receipt(r.Undoes) {
		prompts := t.reversals.prompts[r.ID]
		if _, isPrompt := t.journal.Prompt(r.Undoes); isPrompt && len(prompts) == 0 { // the rewind was interrupted before it could list them
			prompts = []string{r.Undoes}
		}
		if len(prompts) > 0 {
			return slices.ContainsFunc(prompts, func(id string) bool {
				p, _ := t.journal.Prompt(id)
				return !p.Began.Before(request.Point.Time) && request.takes(Actor{Origin: p.Origin})
			})
		}
		seen[r.ID] = true
	}
	return !r.Began.Before(request.Point.Time) && request.takes(actorOfReceipt(r))
}

// covering returns the part whose checkpoints show what happens at path, or nil. A project may lie inside another.
func (p *Plan) covering(path string) (found *projectPlan) {
	innermost := ""
	for _, part := range p.projects {
		top := part.project.Top()
		if above := top.Unlisted(path); part.project.Root == "" || (above != nil && above.Hold == tree.Apart) {
			continue
		}
		for _, root := range top.Children {
			if fsx.Within(path, root.Name) && len(root.Name) > len(innermost) {
				found, innermost = part, root.Name
			}
		}
	}
	return found
}

// addReceipt takes the receipts oldest first.
func (p *Plan) addReceipt(r quarantine.Contents, beganHere bool) {
	items := &p.items
	items.chosen[r.ID], items.byTwins[r.ID] = fsx.PathSet{}, fsx.PathSet{}
	isOurs := beganHere || !p.IsExact()
	staysInPart, isOfFileTool := false, strings.Contains(r.Tool, " ") // which is the agent's name, and then the tool's
	for _, item := range r.Items {
		isInside := p.covering(item.Path) != nil || (item.From != "" && p.covering(item.From) != nil)
		isAskedFor := isChosen(p.Paths, item.Path) || (item.From != "" && isChosen(p.Paths, item.From))
		if !item.IsBackdated {
			items.byTwins[r.ID][item.Path] = true
		}
		switch {
		case item.State == quarantine.Undone:
		case isOfFileTool && (r.IsUnconfirmed || !p.lacksInCheckpoints(item.Path)): // the logs know better whether it has run
		case item.Fact.Distant:
			if staysInPart = true; isOurs && len(p.Paths) == 0 {
				p.Left.Pushes = append(p.Left.Pushes, r.ID)
			}
		case !isInside && p.IsExact():
			if staysInPart = true; isOurs && len(p.Paths) == 0 && item.State == quarantine.Applied {
				p.Left.Elsewhere = append(p.Left.Elsewhere, r.ID)
			}
		case item.State == quarantine.Purged:
			if !isInside && isAskedFor {
				p.Left.Lacking = append(p.Left.Lacking, Lack{item.Path, "its receipt was purged or has expired"})
			}
		case p.wants(item, isAskedFor):
			items.chosen[r.ID][item.Path] = true
			if kept, isHeld := sourceOf(item); isHeld && items.kept[item.Path] == (source{}) {
				items.kept[item.Path] = kept
			}
			items.others[item.Path] = items.others[item.Path] || p.wasMadeByOthers(item, r.Began)
		}
	}
	p.Left.Pushes, p.Left.Elsewhere = slices.Compact(p.Left.Pushes), slices.Compact(p.Left.Elsewhere)
	if isOurs && len(p.Paths) == 0 {
		isOnPurpose := func(u quarantine.Unkept) bool { return strings.Contains(u.Why, "SAFE_SWAP=off") }
		p.Left.Unkept = append(p.Left.Unkept, slices.DeleteFunc(r.Unkept, isOnPurpose)...)
	}
	if len(items.chosen[r.ID]) > 0 {
		items.used = append(items.used, r.ID)
	}
	if r.Undoable() && !staysInPart {
		items.receipts = append(items.receipts, r.ID)
		p.prompts = append(p.prompts, r.Prompt)
	}
}

// wasMadeByOthers reports whether a run has removed something that no run had made. The checkpoint after such a one would have seen it.
func (p *Plan) wasMadeByOthers(item quarantine.Item, runBegan time.Time) bool {
	part := p.covering(item.Path)
	if part == nil || p.IsExact() || !item.IsRemoval || part.withTrails[item.Path] || part.lacks(item.Path) {
		return false
	}
	kept, err := fsx.Lstat(item.Entry)
	return err == nil && kept.Born.Before(runBegan) && !scan.MayLeaveOut(strings.TrimPrefix(item.Path, part.project.Root), kept)
}

// wants decides about an item that the store holds, and takes note of its paths.
func (p *Plan) wants(item quarantine.Item, isAskedFor bool) (isWanted bool) {
	items, part := &p.items, p.covering(item.Path)
	var from *projectPlan
	if item.From != "" {
		from = p.covering(item.From)
	}
	switch {
	case part != nil && (item.Fact.Name != "" || part.isAnySkipped(item.Path)):
	case from != nil && from.isAnySkipped(item.From):
	case part == nil || (item.From != "" && (from == nil || part.lacks(item.Path) || from.lacks(item.From))):
		isWanted = isAskedFor // it lies beyond the checkpoints, or has come from there
		if part != nil && isWanted {
			items.forced[item.Path], items.arrivals[item.Path] = true, true
		}
		if from != nil {
			items.forced[item.From] = true
		}
	case !isAskedFor:
	default:
		isWanted = part.needs(item)
	}
	if isWanted && item.Fact.Name == "" {
		items.touched[item.Path] = true
	}
	if isWanted && item.From != "" {
		items.touched[item.From] = true
	}
	if !isWanted && part != nil && item.How == "entry" && !item.IsPacked() {
		return part.needsFromInside(item)
	}
	return isWanted
}

func (pp *projectPlan) isAnySkipped(path string) bool {
	for skipped, is := range pp.skipped {
		if is && (fsx.Within(path, skipped) || fsx.Within(skipped, path)) {
			return true
		}
	}
	return false
}

// lacks reports whether the project's checkpoints leave a path out, or do not hold what was there.
func (pp *projectPlan) lacks(path string) bool {
	t, now := pp.trails[path], pp.project.Now(path)
	isLeftOut := pp.project.Top().Unlisted(path) != nil || (now != nil && now.Hold == tree.Disposable)
	return isLeftOut || (t != nil && t.target != nil && !t.target.IsHeld())
}

func (p *Plan) lacksInCheckpoints(path string) bool {
	return slices.ContainsFunc(p.projects, func(part *projectPlan) bool { return part.lacks(path) })
}

// needs decides about an item inside the project.
func (pp *projectPlan) needs(item quarantine.Item) bool {
	items, path := &pp.plan.items, item.Path
	t, now := pp.trails[path], pp.project.Now(path)
	switch {
	case items.arrivals.Covers(path): // the rename that takes it back has to find it as it left it
		return true
	case item.From != "" || strings.Contains(path, "/.git/") || pp.isNewOrBlocked(path):
		return false
	case pp.lacks(path):
		items.forced[path] = true
		return true
	case item.IsBackdated && pp.withEvents[path]: // the logs have the same, and know better whose it is
		return false
	case t != nil:
		return item.How == "entry" && now == nil && !items.touched.Covers(path)
	case pp.plan.IsExact(): // no checkpoint has seen it go, because it was left out
		return now == nil && item.IsRemoval && !pp.withEvents[path]
	}
	// Or else they have taken it for someone else's, who has changed it just before, or at the same time.
	return now == nil || (pp.withEvents[path] && !pp.withTrails[path])
}

// isNewOrBlocked reports whether nothing was at path, or a directory above it is now something else.
func (pp *projectPlan) isNewOrBlocked(path string) bool {
	for dir := range fsx.Upward(path) {
		t, now := pp.trails[dir], pp.project.Top().FindExisting(dir)
		if (t != nil && t.target == nil) || (dir != path && now != nil && !now.IsDir()) {
			return true
		}
	}
	return false
}

// needsFromInside reports whether a removed tree that does not come back as a whole has files that no checkpoint holds.
func (pp *projectPlan) needsFromInside(item quarantine.Item) (isNeeded bool) {
	if kept, err := fsx.Lstat(item.Entry); err != nil || !kept.IsDir() {
		return false
	}
	items := &pp.plan.items
	for path, t := range pp.trails {
		isUnheld := t.target != nil && !t.target.IsHeld() && t.target.Hold != tree.Disposable
		isOpen := fsx.Below(path, item.Path) && isChosen(pp.plan.Paths, path) && !pp.skipped.Covers(path) && !items.touched.Covers(path)
		if isUnheld && isOpen && fsx.Exists(filepath.Join(item.Entry, path[len(item.Path):])) {
			items.inner, items.touched[path], items.forced[path], isNeeded = append(items.inner, path), true, true, true
		}
	}
	return isNeeded
}

// selection chooses the items for an undo.
func (t *Timeline) selection(plan *Plan) quarantine.Selection {
	items := &plan.items
	selection := quarantine.Selection{Local: true, Span: &quarantine.Span{
		Since:  plan.Point.Time,
		Spares: func(id, path string) bool { return !items.chosen[id][path] },
		Forces: items.forced.Covers,
		IsNew: func(path string, made time.Time) bool {
			if part := plan.covering(path); part != nil {
				events := part.byPath[path]
				wasThere := part.trails[path] != nil || (len(events) > 0 && events[0].Was != nil)
				return made.After(plan.Point.Time) && !wasThere && !items.others.Covers(path)
			}
			// Editors and git itself save a file by making a new one.
			return made.After(plan.Point.Time) && !t.projects.WorkTree(path).IsGit()
		},
	}}
	if len(items.inner) > 0 {
		for path := range items.touched {
			selection.Paths = append(selection.Paths, path)
		}
	}
	return selection
}

// rehearseItems adds to the plan what an undo of the chosen items would do.
func (t *Timeline) rehearseItems(plan *Plan) error {
	if len(plan.items.used) == 0 {
		return nil
	}
	options := quarantine.UndoOptions{Force: plan.Force, SkipConflicts: true, DryRun: true, Curator: &git.Curator{}}
	result, err := t.history.Rewind(plan.items.used, t.selection(plan), options)
	if err != nil && !isNothing(err) && !errors.Is(err, quarantine.ErrConflict) {
		return err
	}
	hasTrail := func(path string) bool {
		part := plan.covering(path)
		return part != nil && part.trails[path] != nil
	}
	for _, c := range result.Conflicts {
		if delete(plan.items.touched, c.Path); !hasTrail(c.Path) { // there the checkpoints step in, or say what they lack
			plan.Conflicts = append(plan.Conflicts, c)
		}
	}
	for _, path := range slices.Concat(result.Restored, result.Displaced) {
		now, err := fsx.Lstat(path)
		file := File{Path: path, How: Changed, IsDir: now.IsDir()}
		if err != nil {
			file.How = Deleted
		} else if !slices.Contains(result.Restored, path) {
			file.How = Added
		}
		if !hasTrail(path) {
			plan.Files = append(plan.Files, file)
		}
	}
	for _, path := range result.ByTiming {
		plan.ByTiming[path] = !hasTrail(path)
	}
	plan.Git, plan.Left.Deleted = append(plan.Git, result.Facts...), result.LeftDeleted
	return nil
}
