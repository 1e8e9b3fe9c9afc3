package ghost

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/secret"
)

// CommitPath is a path that new commits, or what is staged, would bring into the repository or take out of it.
type CommitPath struct {
	Path   string `json:"path"`
	Kind   Kind   `json:"kind"`
	Risk   Risk   `json:"risk"`
	Reason string `json:"reason"`
}

// rateCommitted returns the paths of the commits that only the view has, and of what is staged there, riskiest first.
// Each commit counts by itself, since a key that a later one removes is still in the history.
func (b bookkeeping) rateCommitted(realRefs []string) []CommitPath {
	sources := [][]string{slices.Concat([]string{"log", "--no-show-signature", "--format=", "--root", "-c", "--ignore-missing", "--all", "--not"}, tips(realRefs))}
	if b.touches("index") {
		sources = append(sources, []string{"diff", "--cached"})
	}
	riskiest := map[string]CommitPath{}
	for _, source := range sources {
		ask := func(options ...string) string {
			plain := []string{"--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative"}
			return b.viewed.text(slices.Concat(source[:1], plain, options, source[1:])...)
		}
		all := editsIn(ask("--raw", "-z"))
		contents := contentsIn(ask("--patch", "--text", "--unified=0", "--src-prefix=a/", "--dst-prefix=b/"))
		deletions := countDeletions(all)
		for _, e := range all {
			e.content = contents[e.path]
			risk, reason := e.risk(deletions)
			if known, isKnown := riskiest[e.path]; !isKnown || risk.rank() > known.Risk.rank() {
				riskiest[e.path] = CommitPath{e.path, e.kind, risk, reason}
			}
		}
	}
	return slices.SortedFunc(maps.Values(riskiest), func(a, b CommitPath) int { return cmp.Or(b.Risk.rank()-a.Risk.rank(), cmp.Compare(a.Path, b.Path)) })
}

// editsIn reads git's raw format, in which a merge has a colon and an old mode for each parent.
func editsIn(raw string) (edits []edit) {
	fields := strings.Split(raw, "\x00")
	for n := 0; n+1 < len(fields); n++ {
		head := strings.TrimLeft(fields[n], "\n")
		words := strings.Fields(strings.TrimLeft(head, ":"))
		parents := len(head) - len(strings.TrimLeft(head, ":"))
		if parents == 0 || len(words) <= parents {
			continue
		}
		n++
		e := edit{path: fields[n], kind: Changed, old: infoOf(words[0]), now: infoOf(words[parents])}
		if e.old.Mode == 0 {
			e.kind = Added
		} else if e.now.Mode == 0 {
			e.kind = Deleted
		}
		edits = append(edits, e)
	}
	return edits
}

func infoOf(mode string) fsx.Info {
	bits, _ := strconv.ParseUint(mode, 8, 32) // git prints nothing but a number there
	return fsx.Info{Mode: uint32(bits)}
}

// contentsIn sums up patches by path.
func contentsIn(patches string) map[string]content {
	contents := map[string]content{}
	var path string
	signs := 0 // how many columns of + and - a line has, which is none before the first hunk
	for line := range strings.Lines(patches) {
		line = strings.TrimSuffix(line, "\n")
		c := contents[path]
		switch {
		case strings.HasPrefix(line, "diff --"):
			path, signs = "", 0
		case strings.HasPrefix(line, "@@"):
			signs = len(line) - len(strings.TrimLeft(line, "@")) - 1
		case signs == 0 && strings.HasPrefix(line, "+++ "):
			path = strings.TrimPrefix(git.Unquote(strings.TrimSuffix(line[len("+++ "):], "\t")), "b/")
		case signs == 0 || len(line) < signs:
		case strings.Contains(line[:signs], "+"):
			c.added, c.hasKey = c.added+1, c.hasKey || secret.LooksLikeKey(line[signs:])
			contents[path] = c
		case strings.Contains(line[:signs], "-"):
			c.removed++
			contents[path] = c
		}
	}
	return contents
}
