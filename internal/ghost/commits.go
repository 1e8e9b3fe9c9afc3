package ghost

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"safeswap/internal/ghost/view"
	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
)

// gitSide asks git about one side of a repository: the real one, or the view's.
type gitSide struct {
	// run returns what git has printed, and its exit status, which is -1 if it could not run.
	run func(args ...string) (string, int)
	// failed says that a question went unanswered, so that an empty answer proves nothing.
	failed bool
	// wasCut says that an answer was too long.
	wasCut bool
}

func realSide(client git.Client) *gitSide {
	return &gitSide{run: func(args ...string) (string, int) {
		out, err := client.Command(args...).Output()
		if exit, ran := errors.AsType[*exec.ExitError](err); ran {
			return "", exit.ExitCode()
		}
		if err != nil {
			return "", -1
		}
		return string(out), 0
	}}
}

func viewSide(client git.Client, visit *view.Visit) *gitSide {
	side := &gitSide{}
	side.run = func(args ...string) (string, int) {
		var out bounded
		cmd := client.Command(args...)
		limit, stop := context.WithTimeout(context.Background(), time.Minute)
		defer stop()
		status, err := visit.Run(limit, cmd.Path, cmd.Args, cmd.Env, &out)
		if err != nil {
			return "", -1
		}
		side.wasCut = side.wasCut || out.isCut
		return out.String(), status
	}
	return side
}

// bounded drops what would not fit in memory, such as the patch that adds a film.
type bounded struct {
	strings.Builder
	isCut bool
}

func (b *bounded) Write(more []byte) (int, error) {
	const most = 128 << 20
	if b.isCut = b.isCut || b.Len()+len(more) > most; b.isCut {
		return len(more), nil
	}
	return b.Builder.Write(more)
}

func (g *gitSide) ask(args ...string) []string { return g.answer(g.run(args...)) }

func (g *gitSide) text(args ...string) string {
	out, status := g.run(args...)
	g.failed = g.failed || status != 0
	return out
}

func (g *gitSide) answer(out string, status int) []string {
	if status != 0 {
		g.failed = true
		return nil
	}
	return strings.FieldsFunc(out, func(c rune) bool { return c == '\n' })
}

// refs returns a line for HEAD and for each ref.
func (g *gitSide) refs() []string {
	out, status := g.run("show-ref", "--head")
	if status == 1 { // there is none yet
		return nil
	}
	return g.answer(out, status)
}

// branchAndStash returns a line for the current branch and for each stash entry. With reftable, no file of their own shows a change.
func (g *gitSide) branchAndStash() []string {
	stashes := g.ask("log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "--format=%H", "refs/stash", "--")
	return append(g.ask("branch", "--show-current"), stashes...)
}

// staged returns a line for each entry of the index that HEAD does not have.
func (g *gitSide) staged() []string {
	out, status := g.run("diff-index", "--cached", "HEAD")
	if status != 0 { // before the first commit there is no HEAD, and every entry is staged
		return g.ask("ls-files", "--stage")
	}
	return g.answer(out, status)
}

// bookkeeping is the differences in one git directory.
type bookkeeping struct {
	dir          string // relative to the project
	parts        []difference
	real, viewed *gitSide
	// realMoved says that real git has committed, switched or repacked, so what the view made of the old state may not fit.
	realMoved bool
	marks     []difference // the files that say so
	// hadMoved is the same, but stays true once the user has settled that conflict.
	hadMoved bool
}

// signsOfGitWork returns the files in a git directory of which one changes with each commit, switch or repack.
func signsOfGitWork(dir string) []string {
	return []string{dir + "/HEAD", dir + "/logs/HEAD", dir + "/packed-refs", dir + "/" + tableList}
}

// lookAtReal finds out whether real git has done work since the view first wrote in the git directory.
func (b *bookkeeping) lookAtReal(r Review) {
	departure := r.ancestry.Departure(b.dir + "/HEAD")
	for _, d := range b.parts {
		if at := r.ancestry.Departure(d.sub); at.Before(departure) && !d.isObject() && !d.viewed.IsDir() {
			departure = at
		}
	}
	for _, sub := range signsOfGitWork(b.dir) {
		now, err := fsx.Lstat(r.realPath(sub))
		base, isExact := r.ancestry.BaseOf(sub, departure)
		b.realMoved = b.realMoved || (err != nil && !fsx.Absent(err)) || hasChanged(now, base, isExact)
		b.hadMoved = b.hadMoved || now.Changed.After(departure)
		b.marks = append(b.marks, difference{sub: sub, real: now})
	}
}

// commitsIn makes one change of all the bookkeeping in a git directory. It
// reports false if no ref differs, as when git has only refreshed its index.
func (r Review) commitsIn(dir string, parts []difference) (Change, bool, error) {
	if top := parts[0]; top.sub == dir && !top.viewed.IsDir() {
		return Change{
			Path: dir, Kind: Commits, Risk: High, Reason: "the repository is deleted",
			parts: parts, log: []string{"-the repository, with all its history"},
		}, true, nil
	}
	workTree := r.realPath(filepath.Dir(dir))
	visit, err := r.View.Enter(workTree)
	if err != nil {
		return Change{}, false, err
	}
	defer visit.Close()
	client := git.Installed(workTree, "--git-dir=.git", "--no-optional-locks")
	b := bookkeeping{dir: dir, parts: parts, real: realSide(client), viewed: viewSide(client, visit)}
	b.lookAtReal(r)
	realRefs := b.real.refs()
	if !b.holdsWork(realRefs) {
		return Change{}, false, nil
	}
	return b.change(realRefs), true, nil
}

// isNew reports whether the git directory itself is among the differences, as after "git init" in the view.
func (b bookkeeping) isNew() bool { return b.parts[0].sub == b.dir }

// unreadable reports whether git has failed on a side that has the repository.
func (b bookkeeping) unreadable() bool { return b.viewed.failed || (b.real.failed && !b.isNew()) }

// touches reports whether anything differs at or below one of these names in the git directory.
func (b bookkeeping) touches(names ...string) bool {
	return slices.ContainsFunc(b.parts, func(d difference) bool {
		return slices.ContainsFunc(names, func(name string) bool { return fsx.Within(d.sub, b.dir+"/"+name) })
	})
}

// touchesNested reports whether a ref differs in a submodule or a linked work tree.
func (b bookkeeping) touchesNested() bool {
	return slices.ContainsFunc(b.parts, func(d difference) bool {
		nested := fsx.Below(d.sub, b.dir+"/modules") || fsx.Below(d.sub, b.dir+"/worktrees")
		return nested && (d.isRef() || strings.HasSuffix(d.sub, "/logs/HEAD"))
	})
}

// holdsWork reports whether the differences may be more than what git rewrites as it looks around.
// Where git cannot tell they count as work, because a view with none may be deleted.
func (b bookkeeping) holdsWork(realRefs []string) bool {
	if b.isNew() || b.touchesNested() || b.touches("HEAD", "logs/refs/stash") {
		return true
	}
	if b.touches("reftable") && !slices.Equal(b.real.branchAndStash(), b.viewed.branchAndStash()) {
		return true
	}
	if b.touches("refs", "packed-refs", "reftable") {
		if !slices.Equal(realRefs, b.viewed.refs()) || b.unreadable() {
			return true
		}
	}
	if !b.touches("index") || b.realMoved {
		return false
	}
	staged := b.viewed.staged()
	if len(staged) == 0 {
		return b.viewed.failed
	}
	return !slices.Equal(staged, b.real.staged())
}

func (b bookkeeping) change(realRefs []string) Change {
	logAll := []string{"log", "--no-show-signature", "--ignore-missing", "--format=+%h %s", "--all", "--not"}
	made := b.viewed.ask(append(logAll, tips(realRefs)...)...)
	dropped := b.droppedCommits()
	c := Change{
		Path: b.dir, Kind: Commits, Risk: Low, Reason: note.Count(int64(len(made)), "new commit"),
		Conflict: b.realMoved && !b.isNew(), parts: b.partsToApply(), log: slices.Concat(made, dropped), marks: b.marks,
		Paths: b.rateCommitted(realRefs),
	}
	c.state = fmt.Sprint(realRefs, b.viewed.staged(), c.log)
	switch {
	case b.unreadable():
		c.Risk = Medium
		c.Reason = "git cannot read it, so what differs is not known"
		c.log = nil
	case len(dropped) > 0:
		c.Risk = Medium
		if b.hadMoved { // so they may be the user's newest
			c.Risk = High
		}
		c.Reason += fmt.Sprintf(", and %d that no ref leads to any more", len(dropped))
	case b.viewed.wasCut:
		c.Risk = Medium
		c.Reason += ", too large to check for keys"
	case len(made) == 0:
		c.Reason = "branches, HEAD or what is staged differ"
	}
	if len(c.Paths) > 0 && c.Paths[0].Risk.rank() > c.Risk.rank() {
		c.Risk = c.Paths[0].Risk
		c.Reason += "; " + note.Word(c.Paths[0].Path) + ": " + c.Paths[0].Reason
	}
	if b.touchesNested() {
		c.Reason += "; also in a submodule or linked work tree"
	}
	return c
}

// droppedCommits returns a line for each recent real commit that no ref in the view leads to.
func (b bookkeeping) droppedCommits() []string {
	recent := b.real.ask("log", "--no-show-signature", "--format=-%H %s", "--max-count=1000", "--all")
	reached := b.viewed.ask("rev-list", "--all")
	slices.Sort(reached)
	return slices.DeleteFunc(recent, func(line string) bool {
		id, _, _ := strings.Cut(line[1:], " ")
		_, found := slices.BinarySearch(reached, id)
		return found
	})
}

func (b bookkeeping) partsToApply() (parts []difference) {
	for _, d := range b.parts {
		if !d.inView() && d.isObject() { // no object is ever taken away: a real commit may have come to need it
			continue
		}
		d.conflict = d.conflict && b.realIsWork(d)
		parts = append(parts, d)
	}
	return parts
}

// realIsWork reports whether a change to the real side of d is worth a conflict.
func (b bookkeeping) realIsWork(d difference) bool {
	if d.sub == b.dir+"/index" { // "git status" rewrites it too, which is no work unless something is staged
		return len(b.real.staged()) > 0 || b.real.failed
	}
	return d.isRef()
}

// tips returns the distinct ids in lines of show-ref.
func tips(refs []string) (ids []string) {
	for _, line := range refs {
		id, _, _ := strings.Cut(line, " ")
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
