package rules

import (
	"cmp"
	"slices"
	"strings"
)

// GitPush is a push that may force or delete refs.
type GitPush struct {
	Remote string // as written; empty if git is to choose
	// Forced says that it has --force or a +refspec.
	Forced bool
	// Leased returns the command without those, and with options instead.
	Leased func(options ...string) []string
}

func gitPush(g *Git) Plan {
	p := grammar{valued: "o", long: longs("force:f no-force:no-f force-with-lease force-if-includes follow-tags delete:d " +
		"prune progress porcelain mirror dry-run:n repo= receive-pack= exec= push-option= recurse-submodules=")}.parse(g.Args)
	if p.has("n", "h", "help") {
		return Plan{}
	}
	if p.has("mirror") {
		return Plan{Rule: "git_push", OutOfReach: "a mirror push replaces every ref of the remote"}
	}
	push := &GitPush{Remote: cmp.Or(first(p.words(g.Args)), p.value("repo")), Forced: p.on("f")}
	deletes := p.has("d", "prune")
	unforced := slices.Clone(g.Args)
	for _, at := range p.operands[min(1, len(p.operands)):] {
		refspec, plus := strings.CutPrefix(g.Args[at], "+")
		push.Forced, unforced[at] = push.Forced || plus, refspec
		deletes = deletes || strings.HasPrefix(refspec, ":") && refspec != ":"
	}
	if !push.Forced && !deletes && !p.has("force-with-lease") {
		return Plan{}
	}
	// Ours come last, so that a lease of the user's own for the same ref goes first.
	push.Leased = func(options ...string) []string { return withOptions(without(p, unforced, "f"), options...) }
	g.Push = push
	return Plan{Rule: "git_push", Git: g}
}
