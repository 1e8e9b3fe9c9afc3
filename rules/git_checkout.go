package rules

import (
	"cmp"
	"slices"
	"strings"
)

// GitCheckout is a command that writes over files of the work tree, or the index.
type GitCheckout struct {
	Scope GitScope
	// Rev is where the content comes from. Empty means HEAD for the whole
	// tree, and the index for paths.
	Rev string
	// Orphan says that the whole tree is emptied.
	Orphan bool
	// RevFiles, if one of them is in the git directory, hold the Rev instead.
	RevFiles []string
	Paths    []string // pathspecs
	// PathsFrom is the file that holds the pathspecs, each ended by PathsEnd.
	PathsFrom string
	PathsEnd  byte
	// Force says that git replaces files without a look at their stat data.
	Force bool
	// Submodules is "yes" or "no" if the command says whether to enter them.
	Submodules string
}

// GitScope says what a GitCheckout writes to.
type GitScope int

// The scopes.
const (
	GitReset         GitScope = iota // the whole tree, and the current branch
	GitSwitch                        // the whole tree, and HEAD
	GitSwitchOrPaths                 // GitSwitch if Paths is one revision, else GitPaths, from Paths[0] if that is one
	GitPaths                         // the files and index entries of Paths
	GitUnstage                       // only the index entries of Paths
	GitRemove                        // git rm of Paths
	GitMove                          // git mv of Paths, which are plain names
	GitSubmodules                    // the whole tree of each submodule among Paths
)

// GitWorktree is the removal of a linked work tree.
type GitWorktree struct {
	Name  string
	Force bool
}

const checkoutLongs = "recurse-submodules no-recurse-submodules pathspec-from-file= pathspec-file-nul conflict= force:f no-force:no-f "

func checkout(rule string, g *Git, p parsed, c GitCheckout) Plan {
	if c.PathsFrom, c.PathsEnd = p.value("pathspec-from-file"), '\n'; p.has("pathspec-file-nul") {
		c.PathsEnd = 0
	}
	if p.on("recurse-submodules") {
		c.Submodules = "yes"
	} else if p.has("no-recurse-submodules") {
		c.Submodules = "no"
	}
	g.Checkout = &c
	return Plan{Rule: rule, Git: g}
}

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

func gitReset(g *Git) Plan {
	p := grammar{long: longs(checkoutLongs + "hard merge keep soft mixed")}.parse(g.Args)
	mode := ""
	for _, o := range p.options {
		if slices.Contains([]string{"hard", "merge", "keep", "soft", "mixed"}, o.name) {
			mode = o.name
		}
	}
	switch mode {
	case "soft":
		return Plan{}
	case "", "mixed": // which paths or revision it names hardly matters: it is rarely a loss
		return checkout("git_reset", g, p, GitCheckout{Scope: GitUnstage, Rev: "HEAD"})
	}
	return checkout("git_reset", g, p, GitCheckout{Scope: GitReset, Rev: first(p.words(g.Args)), Force: mode == "hard"})
}

func gitAbort(g *Git) Plan {
	p := grammar{valued: "msXxFS", long: longs("abort skip message= strategy= exec= squash signoff stat autostash")}.parse(g.Args)
	c := GitCheckout{Scope: GitReset}
	switch {
	case !p.has("abort", "skip"):
		return Plan{}
	case g.Args[0] == "rebase" && p.has("abort"):
		c.RevFiles, c.Force = []string{"rebase-merge/orig-head", "rebase-apply/orig-head"}, true
	case g.Args[0] == "am" && p.has("abort"):
		c.RevFiles = []string{"ORIG_HEAD"}
	case p.has("abort") && g.Args[0] != "merge":
		c.RevFiles = []string{"sequencer/head"}
	}
	return checkout("git_reset", g, p, c)
}

func gitCheckout(g *Git) Plan {
	p := grammar{valued: "bB", attached: "t", long: longs(checkoutLongs + "orphan= patch:p detach track:t")}.parse(g.Args)
	words := p.words(g.Args)
	c := GitCheckout{Scope: GitPaths, Force: true}
	switch {
	case p.dashes >= 0 && p.dashes < len(words):
		c.Rev, c.Paths = first(words[:p.dashes]), words[p.dashes:]
	case p.has("pathspec-from-file"):
		c.Rev = first(words)
	case p.has("b", "B", "orphan", "detach", "t") || p.dashes >= 0 || len(words) == 0 && !p.has("p"):
		return switchTo(g, p, p.value("b", "B"), p.on("f"), p.has("B"))
	case p.has("p"):
		c.Scope, c.Paths = GitSwitchOrPaths, words
		if len(words) < 2 {
			c.Paths = append(c.Paths, ":/")
		}
	default:
		c.Scope, c.Paths, c.Force = GitSwitchOrPaths, words, p.on("f")
	}
	return checkout("git_restore", g, p, c)
}

func gitSwitch(g *Git) Plan {
	p := grammar{valued: "cC", attached: "t", long: longs(checkoutLongs + "discard-changes:f create=:c force-create=:C orphan= detach")}.parse(g.Args)
	return switchTo(g, p, p.value("c", "C"), p.on("f"), p.has("C"))
}

// switchTo is a change of branch, which may make or reset branch on the way.
func switchTo(g *Git, p parsed, branch string, force, resets bool) Plan {
	c := GitCheckout{Scope: GitSwitch, Rev: first(p.words(g.Args)), Force: force, Orphan: g.Args[0] == "switch" && p.has("orphan")}
	// Even without force, git replaces ignored files that are in the way.
	if !force && !resets && c.Rev == "" {
		return Plan{}
	}
	if branch != "" {
		g.Refs = &GitRefs{Prefix: branchPrefix, Names: []string{branch}}
	}
	if resets && !force {
		return checkout("git_branch", g, p, c)
	}
	return checkout("git_restore", g, p, c)
}

func gitRestore(g *Git) Plan {
	p := grammar{valued: "s", long: longs(checkoutLongs + "source=:s staged:S worktree:W patch:p")}.parse(g.Args)
	c := GitCheckout{Scope: GitPaths, Rev: p.value("s"), Paths: p.words(g.Args), Force: true}
	if len(c.Paths) == 0 && !p.has("p", "pathspec-from-file") {
		return Plan{}
	}
	if p.has("S") {
		if c.Rev = cmp.Or(c.Rev, "HEAD"); !p.has("W") {
			c.Scope = GitUnstage
		}
	}
	return checkout("git_restore", g, p, c)
}

func gitRemove(g *Git) Plan {
	p := grammar{long: longs(checkoutLongs + "cached dry-run:n")}.parse(g.Args)
	c := GitCheckout{Scope: GitRemove, Paths: p.words(g.Args), Force: true}
	switch {
	case !p.on("f") || p.has("n") || len(c.Paths) == 0 && !p.has("pathspec-from-file"):
		return Plan{InDeepReach: g.Args[0] == "mv"}
	case g.Args[0] == "mv":
		c.Scope = GitMove
	case p.has("cached"):
		c.Scope, c.Rev = GitUnstage, "HEAD"
	}
	return checkout("git_restore", g, p, c)
}

func gitWorktree(g *Git) Plan {
	p := grammar{long: longs("force:f")}.parse(g.Args)
	if words := p.words(g.Args); len(words) == 2 && words[0] == "remove" {
		g.Worktree = &GitWorktree{Name: words[1], Force: p.has("f")}
		return Plan{Rule: "git_restore", Git: g}
	}
	return Plan{}
}

func gitSubmodule(g *Git) Plan {
	p := grammar{valued: "j", long: longs("force:f jobs= depth= reference= filter=")}.parse(g.Args)
	switch words := p.words(g.Args); {
	case first(words) == "foreach" && len(words) > 1:
		at := p.operands[1]
		g.Script = &GitScript{With: func(prelude string) []string {
			command := []string{"sh", "-c", prelude + `exec "$@"`, "sh"}
			if at == len(g.Args)-1 { // one word is shell text
				return slices.Concat(g.Options, g.Args[:at], []string{prelude + g.Args[at]})
			}
			return slices.Concat(g.Options, g.Args[:at], command, g.Args[at:])
		}}
		if strings.Contains(strings.Join(g.Args[at:], " "), "git") {
			return Plan{Rule: "nested", Git: g}
		}
	case first(words) == "update" && p.has("f"):
		return checkout("git_restore", g, p, GitCheckout{Scope: GitSubmodules, Paths: words[1:], Force: true})
	case first(words) == "deinit" && p.has("f"):
		return Plan{Rule: "git_restore", OutOfReach: "a submodule's set-up cannot be kept"}
	}
	return Plan{}
}
