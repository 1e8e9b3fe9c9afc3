package rules

import (
	"slices"
	"strings"
)

const branchPrefix = "refs/heads/"

// GitRefs are refs that a command may delete or move.
type GitRefs struct {
	Prefix string   // makes a full name of each of Names
	Names  []string // may hold HEAD and @{-1}
	// Rename says that the first name goes and the second takes its value.
	Rename bool
}

func refs(g *Git, r GitRefs) Plan {
	if len(r.Names) == 0 {
		return Plan{}
	}
	g.Refs = &r
	return Plan{Rule: "git_branch", Git: g}
}

func gitBranch(g *Git) Plan {
	p := grammar{valued: "u", attached: "t", long: longs("delete:d force:f no-force:no-f move:m copy:c remotes:r list:l " +
		"format= sort= points-at= set-upstream-to=:u merged")}.parse(g.Args)
	r := GitRefs{Prefix: branchPrefix, Names: p.words(g.Args)}
	switch {
	case !p.on("f") && !p.has("D", "M", "C") || p.has("l", "u") || len(r.Names) == 0:
		return Plan{}
	case p.has("d", "D"):
		if p.has("r") {
			r.Prefix = "refs/remotes/"
		}
	case p.has("m", "M"):
		if r.Rename = true; len(r.Names) == 1 {
			r.Names = []string{"HEAD", r.Names[0]}
		}
	case p.has("c", "C"):
		r.Names = r.Names[len(r.Names)-1:]
	default:
		r.Names = r.Names[:1]
	}
	return refs(g, r)
}

func gitTag(g *Git) Plan {
	p := grammar{valued: "mFu", attached: "n", long: longs("delete:d force:f no-force:no-f message= file= local-user= " +
		"cleanup= trailer= format= sort= list:l")}.parse(g.Args)
	names := p.words(g.Args)
	switch {
	case p.has("d"):
	case p.on("f") && len(names) > 0:
		names = names[:1]
	default:
		return Plan{}
	}
	return refs(g, GitRefs{Prefix: "refs/tags/", Names: names})
}

func gitUpdateRef(g *Git) Plan {
	p := grammar{valued: "m"}.parse(g.Args)
	if name := first(p.words(g.Args)); p.has("d") && (name == "HEAD" || strings.HasPrefix(name, "refs/")) {
		if name == "refs/stash" {
			g.Stash = true
			return Plan{Rule: "git_stash", Git: g}
		}
		return refs(g, GitRefs{Names: []string{name}})
	}
	return Plan{}
}

// gitStash is also for git reflog, because the stash is one.
func gitStash(g *Git) Plan {
	if g.Stash = slices.Contains([]string{"drop", "clear", "expire", "delete"}, first(g.Args[1:])); g.Stash {
		return Plan{Rule: "git_stash", Git: g}
	}
	return Plan{}
}
