package interp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"safeswap/internal/fsx"
	"safeswap/internal/run"
)

// Edits at one offset nest in this order.
const (
	rankOpening = -1
	rankWord    = 1
	rankClosing = 2
)

// guardFile is what a shell sources before it opens the file $__ss. It starts
// the helper only for a regular file that the run has not dealt with. $__ss_how
// is w or a, and then the helper's flags.
// With the flag r, a refusal leaves a name in $__ss that cannot be opened.
func guardFile(helper string) string {
	return `{
__ss_file=${__ss-} __ss_seen=
__ss_key=$__ss_file __ss_mark=${` + run.SeenVariable + `:-/dev/null}/m${__ss_file##*/}
case $__ss_file in (/*) ;; (*) __ss_key=${PWD-}/$__ss_file;; esac
[ ! -f "$__ss_mark" ] || IFS= read -r __ss_seen <"$__ss_mark" || :
case $__ss_how:$__ss_seen in
(*:[nw]"$__ss_key" | a*:a"$__ss_key") __ss_file= ;;
(*) [ -e "$__ss_file" ] || echo "n$__ss_key" >|"$__ss_mark" || : ;;
esac
[ -f "$__ss_file" ] || __ss_file=
} 2>/dev/null
case $__ss_file in (?*) ` + quote(helper) + ` redirect "$__ss_how" "$__ss_file" "$__ss_key" || [ $? != 3 ] || __ss=$__ss_file/;; esac
{
case $__ss_how in (*r) ;; (*) unset __ss;; esac
unset __ss_how __ss_file __ss_key __ss_mark __ss_seen
} 2>/dev/null
`
}

// place notes where the statements directly inside this one stand.
func (s *script) place(statement *syntax.Stmt) {
	if statement.Background || statement.Disown {
		s.backgroundEnd = max(s.backgroundEnd, int(statement.Semicolon.Offset()))
	}
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt || command.Op == syntax.OrStmt {
			s.operands[command.X], s.operands[command.Y] = true, true
		} else {
			s.pipelines[command.X], s.pipelines[command.Y] = s.whole(statement), s.whole(statement)
			s.feeders[command.Y] = command.X
		}
	case *syntax.TimeClause:
		s.pipelines[command.Stmt] = s.whole(statement)
	case *syntax.FuncDecl:
		s.unguardable[command.Body] = true
	}
}

func (s *script) whole(statement *syntax.Stmt) *syntax.Stmt {
	if pipeline := s.pipelines[statement]; pipeline != nil {
		return pipeline
	}
	return statement
}

// endOf returns where a statement ends on its line, before any heredoc's body.
func endOf(statement *syntax.Stmt) (end int) {
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		end = endOf(command.Y)
	case *syntax.TimeClause:
		end = endOf(command.Stmt)
	default:
		end = int(command.End().Offset())
	}
	for _, redirect := range statement.Redirs {
		end = max(end, int(redirect.Word.End().Offset()))
	}
	return end
}

// writing returns "w" or "a" for a redirection that may change a file that is worth keeping, and otherwise "".
func (s *script) writing(redirect *syntax.Redirect, target word) string {
	op := redirect.Op.String()
	descriptor := redirect.Op == syntax.DplOut &&
		(s.shell.dialect == dash || redirect.N != nil || target.known && strings.Trim(target.text, "0123456789-") == "")
	switch {
	case !strings.Contains(op, ">") || descriptor || target.end == 0 || s.fleeting(target):
		return ""
	case strings.Contains(op, ">>"):
		return "a"
	}
	return "w"
}

// fleeting spares agents' wrappers, which write to the temp directory on every call, a guard.
func (s *script) fleeting(target word) bool {
	text := strings.TrimPrefix(s.text[target.start:target.end], `"`)
	if _, substitutes := target.node.Parts[0].(*syntax.ProcSubst); substitutes {
		return true
	}
	temp := os.TempDir()
	if _, assigned := s.programs["TMPDIR"]; !assigned && os.Getenv("TMPDIR") != "" {
		if name, ok := strings.CutPrefix(text, "$TMPDIR/"); ok && !strings.ContainsAny(name, "$`/*?[") {
			target.known, target.text = true, temp+"/"+strings.TrimSuffix(name, `"`)
		}
	}
	dir, _ := filepath.Split(target.text)
	// What a script has moved there is no temporary.
	return target.known && (dir == "/dev/" || dir == "/dev/fd/" || !s.moves &&
		filepath.Clean(dir) == filepath.Clean(temp) && fsx.WorkingDir() != fsx.Real(temp) && !fsx.Exists(temp+"/.git"))
}

// redirections has each file that the statement writes to kept first.
func (s *script) redirections(statement *syntax.Stmt) {
	if !s.overwrites || switchedOff(statement, s) {
		return
	}
	for _, redirect := range statement.Redirs {
		target := s.word(redirect.Word)
		how := s.writing(redirect, target)
		if how == "" {
			continue
		}
		if s.remembers = true; target.start < s.backgroundEnd {
			how += "l"
		}
		whole, kinds := s.whole(statement), s.expansionsIn([]word{target})
		start, end := int(whole.Pos().Offset()), endOf(whole)
		if start > end || end > len(s.text) {
			continue
		}
		text, source := s.text[start:end], s.text[target.start:target.end]
		repeatable := !kinds.commands && !containsAny(source, "\n", "RANDOM", "BASHPID", "SECONDS", "EPOCH", "$?", "$_")
		// What comes before the statement must not change what it sees, nor miss what it changes.
		precedable := !s.unguardable[whole] && !containsAny(text, "PIPESTATUS", "pipestatus", "$_") &&
			(len(kinds.parameters) == 0 || !s.argumentsHaveEffects(statement))
		switch {
		case repeatable && precedable && (!s.strict || kinds.effects):
			s.guardBefore(whole, start, end, s.guard(how, source, kinds.effects))
		case !kinds.effects:
			s.guardInside(statement, target, how, kinds.commands)
		}
	}
}

func switchedOff(statement *syntax.Stmt, s *script) bool {
	call, simple := statement.Cmd.(*syntax.CallExpr)
	return simple && slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool {
		return a.Name != nil && a.Name.Value == "SAFE_SWAP" && a.Value != nil && s.word(a.Value).is("off")
	})
}

func (s *script) argumentsHaveEffects(statement *syntax.Stmt) bool {
	var found expansions
	if call, simple := statement.Cmd.(*syntax.CallExpr); simple {
		s.findExpansions(call, &found)
	}
	return found.effects
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func (s *script) sourceGuard() string {
	file := quote(s.twins.File(guardName))
	return "[ ! -r " + file + " ] || . " + file
}

// guard is commands that expand the target as its redirection will. With
// effects they run in a subshell, so that those happen only once.
func (s *script) guard(how, target string, effects bool) string {
	if s.shell.dialect == bash || s.shell.dialect == zsh && containsAny(target, "*", "?") {
		target = "( " + target + " )" // these also match patterns here
	}
	// Only simple commands: bash prints a substitution anew, and a loop would add lines.
	text := "__ss_how=" + how + " __ss=" + target + "; " + s.sourceGuard()
	if effects {
		return " ( " + text + " ) 2>&- || :; "
	}
	return text + "; "
}

// guardBefore puts a guard ahead of a statement or its pipeline. Only an
// operand of && or || needs braces, which would give a background job another pid.
func (s *script) guardBefore(whole *syntax.Stmt, start, end int, guard string) {
	if s.seesStatus(whole, s.text[start:end]) {
		guard = "__ss_status=$?; " + guard + `eval "unset __ss_status; [ $__ss_status = 0 ] || (exit $__ss_status) && :" && :; `
	}
	if s.operands[whole] {
		guard = "{ " + guard
		s.edits = append(s.edits, edit{offset: end, text: "; }", rank: rankClosing})
	}
	s.edits = append(s.edits, edit{offset: start, text: guard, rank: rankOpening})
}

// seesStatus reports whether the statement may read the $? that it starts with.
func (s *script) seesStatus(statement *syntax.Stmt, text string) (sees bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			name := s.word(call.Args[0])
			sees = sees || !name.known || s.functions[name.text] || name.is("eval", ".", "source", "return", "exit")
		}
		return !sees
	})
	return sees || containsAny(text, "$?", "${?", "$status")
}

// guardInside wraps the target in a substitution that expands it once, keeps
// the file and prints the name. A refusal comes out as a name that cannot be opened.
func (s *script) guardInside(statement *syntax.Stmt, target word, how string, substitutes bool) {
	status := "$?"
	if substitutes && (s.shell.dialect == bash || s.shell.dialect == zsh) {
		status = "0" // there the target's own substitution has set $? already
	}
	if call, simple := statement.Cmd.(*syntax.CallExpr); statement.Cmd == nil || simple && len(call.Args) == 0 {
		status = "0" // without a command, the substitution's status would be the statement's
	}
	before, after := `"$(__ss_status=`+status+` __ss=`, ""
	if s.shell.dialect == bash { // which splits the word, and fails unless that gives one
		before, after = `"$(set -- `+status+` `, `; [ $# = 2 ] || exit; __ss_status=$1 __ss=$2`
	}
	s.edits = append(s.edits, edit{offset: target.start, text: before, rank: rankOpening}, edit{offset: target.end, rank: rankWord,
		text: after + "; __ss_how=" + how + "r; " + s.sourceGuard() + `; printf %s "$__ss"; exit $__ss_status)"`})
}
