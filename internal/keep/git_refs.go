package keep

import (
	"slices"
	"strings"

	"safeswap/internal/git"
	"safeswap/rules"
)

func (g *gitKeeper) keepRefs(refs *rules.GitRefs) {
	var names []string
	isNamed := map[string]bool{}
	for _, name := range refs.Names {
		if full := g.repo.FullName(refs.Prefix, name); strings.HasPrefix(full, "refs/") && !isNamed[full] {
			names, isNamed[full] = append(names, full), true
		}
	}
	if refs.Rename {
		if len(names) < 2 || !g.mayExist(names[1]) {
			return // nothing is in the way of the new name
		}
		g.watch(g.repo, git.HeadFact)
	} else if slices.Contains(refs.Names, "HEAD") {
		g.keepRef(g.repo.Watch(git.HeadFact), refs) // it may be detached
	}
	for _, name := range names {
		g.keepRefAndTarget(name, refs)
		if branch, isBranch := strings.CutPrefix(name, "refs/heads/"); isBranch {
			g.watch(g.repo, git.UpstreamFact(branch))
		}
	}
	if refs.AnyBranch {
		g.keepBranches(refs, names)
	}
}

func (g *gitKeeper) keepRef(w *git.Watch, refs *rules.GitRefs) {
	g.keepFact(g.repo, watch{Watch: w, isTip: true, mayAdvance: refs.MayAdvance})
}

// keepRefAndTarget also keeps the ref that a symbolic one leads to, because that is the one which most commands change.
func (g *gitKeeper) keepRefAndTarget(name string, refs *rules.GitRefs) {
	w := g.repo.Watch(git.RefFact(name))
	g.keepRef(w, refs)
	if target := w.Target(); target != "" {
		g.keepRef(g.repo.Watch(git.RefFact(target)), refs)
	}
}

// keepBranches keeps every local branch but those that are kept already.
func (g *gitKeeper) keepBranches(refs *rules.GitRefs, kept []string) {
	branches, err := g.repo.WatchBranches()
	if err != nil {
		g.complaint = err
	}
	for _, w := range branches {
		if !slices.ContainsFunc(kept, func(name string) bool { return git.RefFact(name) == w.Name }) {
			g.keepRef(w, refs)
		}
	}
}

func (g *gitKeeper) mayExist(ref string) bool {
	w := g.repo.Watch(git.RefFact(ref))
	return w.Old != "" || w.Unkept != nil
}

// keepDrop is for a commit that is taken out of history. If it is behind HEAD, the index and the files lose its changes too.
func (g *gitKeeper) keepDrop(rev string) {
	commit := g.client.Resolve(rev)
	if commit == "" {
		return // git fails on it too
	}
	if g.repo.Top == "" || !g.repo.IsAncestor(commit, "HEAD") {
		g.keepRefs(g.plan.Refs)
		return
	}
	r := g.assess(g.repo, func() ([]git.Change, error) { return g.repo.ChangesOfDropping(commit) })
	g.keepFiles(r, false)
	g.keepRefs(g.plan.Refs)
	if g.repo.CurrentBranch() != "" { // a detached HEAD has moved, and is held for that
		g.keepFact(g.repo, watch{Watch: g.repo.Watch(git.HeadFact), isAnchor: true})
	}
	g.keepFact(g.repo, watch{Watch: r.index, isAnchor: true})
}
