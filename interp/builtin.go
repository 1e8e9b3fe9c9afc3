package interp

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"safeswap/rules"
)

// builtin splices the builtins that run more text. It reports false for any other command.
func (s *script) builtin(c command, words []word) bool {
	args := words[1:]
	if len(args) > 0 && args[0].is("--") {
		args = args[1:]
	}
	switch {
	case !words[0].is(".", "source", "trap", "eval"):
		return false
	case len(args) == 0:
	case words[0].is("trap"):
		if len(args) > 1 && args[0].known && !strings.HasPrefix(args[0].text, "-") {
			s.quoted(args[:1])
		}
	case !words[0].is("eval"):
		s.afterSource(c, args[len(args)-1])
	case slices.ContainsFunc(args, func(w word) bool { return !w.known }):
		s.evalLater(c, args)
	default:
		s.quoted(args)
	}
	return true
}

// quoted splices the script that literal words make when joined, inside their quotes.
func (s *script) quoted(words []word) {
	var joined literal
	for i, w := range words {
		if i > 0 {
			joined.text += " " // takes the place that marks the end of the word before
		}
		joined.text, joined.places = joined.text+w.text, append(joined.places, w.places...)
	}
	edits, _ := s.rewriter.edits(joined.text)
	for _, e := range edits {
		s.edits = append(s.edits, joined.insertion(e.offset, e.text))
	}
}

// firstOffset returns where the command begins, with any redirection before it.
func (c command) firstOffset() int {
	start := c.call.Pos().Offset()
	for _, redirect := range c.statement.Redirs {
		start = min(start, redirect.Pos().Offset())
	}
	return int(start)
}

// afterSource puts the twins first again after a file that may have reset PATH.
func (s *script) afterSource(c command, last word) {
	if !s.pathReadonly && last.end > 0 {
		s.insert(c.firstOffset(), "{ ")
		s.insert(last.end, "; "+assertPathKeepingStatus(s.twins.Path)+"; }")
	}
}

// evalLater has the helper rewrite a script that is only known at run time.
// The words expand in a subshell, so they must have no effect on the shell,
// and that subshell ends with the status that the script expects in $?.
func (s *script) evalLater(c command, args []word) {
	s.background = true // for all we know
	first, last := args[0], args[len(args)-1]
	kinds := expansionsIn(args)
	if kinds.effects || first.end == 0 || last.end == 0 || slices.ContainsFunc(c.statement.Redirs, func(r *syntax.Redirect) bool {
		return int(r.Pos().Offset()) < last.end
	}) {
		return
	}
	before := `"$(set -- "$?" `
	after := `; __status=$1; shift; IFS=' '; { printf %s "$*" | ` + quote(s.twins.Helper()) + " eval " + quote(s.shell.path) +
		`; } 2>/dev/null || printf %s "$*"; exit $__status)"`
	whole := s.text[c.firstOffset():last.end]
	switch {
	case !kinds.parameters:
		s.insert(first.start, before)
		s.insert(last.end, after)
	case !kinds.commands && !strings.Contains(whole, "\n"):
		// Looking first saves a process for most texts, and lets set -u and
		// ${x:?} fail in the shell itself.
		var subject []string
		for _, w := range args {
			subject = append(subject, s.text[w.start:w.end])
		}
		opening, closing := "case ", "esac"
		if s.shell.dialect == zsh { // which otherwise exits with 0 when the word fails to expand
			opening, closing = "{ case ", "esac; }"+zshAlways
		}
		s.insert(c.firstOffset(), opening+strings.Join(subject, "' '")+" in ("+worthReading()+") ")
		s.insert(first.start, before)
		s.insert(last.end, after+";; (*) "+whole+";; "+closing)
	}
}

// worthReading is a pattern that matches every text that could get a splice.
func worthReading() string {
	signs := append(rules.Twins(), "eval", "source", ". ", "sh ", "SH")
	var patterns []string
	for _, sign := range signs {
		if !slices.ContainsFunc(signs, func(other string) bool { return other != sign && strings.Contains(sign, other) }) {
			patterns = append(patterns, "*"+quote(sign)+"*")
		}
	}
	return strings.Join(patterns, "|")
}

type expansions struct{ parameters, commands, effects bool }

func expansionsIn(words []word) (found expansions) {
	for _, w := range words {
		syntax.Walk(w.node, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.CmdSubst:
				found.commands, found.effects = true, found.effects || node.TempFile || node.ReplyVar
				return false
			case *syntax.ArithmExp, *syntax.ProcSubst, *syntax.UnaryArithm, *syntax.BinaryArithm:
				found.effects = true
			case *syntax.ParamExp:
				found.parameters = true
				if node.Exp != nil && (node.Exp.Op == syntax.AssignUnset || node.Exp.Op == syntax.AssignUnsetOrNull) {
					found.effects = true
				}
			}
			return true
		})
	}
	return found
}
