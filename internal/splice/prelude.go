package splice

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"safeswap/internal/run"
	"safeswap/internal/shell"
	"safeswap/internal/sys/route"
)

// preludeText is what a shell sources before it opens the file $__ss. It starts the helper only for a regular
// file that the run has not dealt with. $__ss_how is w or a, and then the helper's flags. With the flag r, a
// refusal leaves a name in $__ss that cannot be opened.
//
// A shell parses a file as it goes, so a loop's later turns pay only for the first line. The helper's output is
// held back, because one that cannot start prints a trace of Go's.
const preludeText = `{ __ss=${__ss-}; __ss_mark=${@SEEN@:-/dev/null}/m${__ss##*/}; ` +
	`@IF@ -f "$__ss_mark" @FI@ && IFS= @DO@ read -r __ss_seen <"$__ss_mark" && case $__ss_how:$__ss_seen in ` +
	`([wa]:[nw]"${PWD-}/$__ss" | a:a"${PWD-}/$__ss") @SPECIAL@unset __ss __ss_how __ss_mark __ss_seen; @SPECIAL@return 0;; esac || @NOTHING@; } 2>&-
{
__ss_file=${__ss-} __ss_seen= __ss_said= __ss_end=0
__ss_key=$__ss_file __ss_mark=${@SEEN@:-/dev/null}/m${__ss_file##*/}
case $__ss_file in (/*) ;; (*) __ss_key=${PWD-}/$__ss_file;; esac
@IF@ ! -f "$__ss_mark" @FI@ || IFS= @DO@ read -r __ss_seen <"$__ss_mark" || @NOTHING@
case $__ss_how:$__ss_seen in
(*:[nw]"$__ss_key" | a*:a"$__ss_key") __ss_file= ;;
(*) @IF@ -e "$__ss_file" @FI@ || { @DO@ printf '%s\0' "$__ss_key" >>"${@SEEN@:-/dev/null}/@LIST@" &&
	@DO@ printf '%s\n' "n$__ss_key" >|"$__ss_mark"; } || @NOTHING@ ;;
esac
if @IF@ -f "$__ss_file" @FI@; then
	@MAYFORK@ && __ss_said=$(GOMEMLIMIT=off @HELPER@ redirect "$__ss_how" "$__ss_file" "$__ss_key" 2>&1) || __ss_end=$?
	case $__ss_end in
	(0) ;;
	(3) __ss=$__ss_file/ ;;
	(*) __ss_said= __ss_seen='>'
		case $__ss_how in (a*) __ss_seen='>>';; esac
		@IF@ -d "${@SEEN@-}" @FI@ && @DO@ printf '%s\0' 3 "${PWD-}" "$__ss_seen" "$__ss_file" >>"$@SEEN@@UNKEPT@" ||
			__ss_said="@NOTE@$__ss_seen $__ss_file" ;;
	esac
fi
} 2>&-
case $__ss_said in (?*) @DO@ printf '%s\n' "$__ss_said" >&2 || @NOTHING@;; esac
{
case $__ss_how in (*r) ;; (*) @SPECIAL@unset __ss;; esac
@SPECIAL@unset __ss_how __ss_file __ss_key __ss_mark __ss_seen __ss_said __ss_end
} 2>&-
`

// preludeFile spells preludeText for a shell. The gate is no function while it runs.
func preludeFile(v vocabulary, d route.Dir) route.File {
	opening, closing, special := `\[`, "]", `\`
	if v.isExtended() {
		opening, closing, special = "[[", "]]", v.direct("")
	}
	mayFork := v.nothing
	if d.IsCareful {
		mayFork = v.mayFork()
	}
	text := preludeText
	if v.dialect == shell.Zsh { // which complains later of a message that it could not write
		text = eachTargetInZsh + strings.ReplaceAll(text, "2>&-", "2>/dev/null")
	}
	return route.File{Name: v.preludeName(), Text: strings.NewReplacer(
		"@SELF@", route.Quote(d.File(v.preludeName())),
		"@IF@", opening, "@FI@", closing, "@DO@ ", v.direct(""), "@SPECIAL@", special, "@NOTHING@", v.nothing, "@MAYFORK@", mayFork,
		"@SEEN@", run.SeenVariable, "@LIST@", run.SeenList, "@HELPER@", route.Quote(d.Helper()), "@UNKEPT@", unkeptSuffix, "@NOTE@", unkeptNote,
	).Replace(text)}
}

func (v vocabulary) preludeName() string {
	switch v.dialect {
	case shell.Bash:
		return ".redirect-bash"
	case shell.Zsh:
		return ".redirect-zsh"
	}
	return ".redirect"
}

// prelude returns the commands that expand the target as its redirection will, and keep the file. If the
// expansion has effects they run in a subshell, so that those happen only once.
// A prelude in a loop or function first looks for the link that says that the file has been kept.
func (s *script) prelude(how, target string, effects, repeated bool) string {
	v := s.vocabulary()
	if v.isExtended() {
		target = "( " + notAnIndex(target) + target + " )" // these also match patterns and expand braces here
	}
	// Only simple commands: bash prints a substitution anew, and a loop would add lines.
	text := "__ss_how=" + how + " __ss=" + target + "; "
	if repeated {
		link := `"${` + run.SeenVariable + `:-/dev/null}/` + how + `.${__ss+${__ss##*/}}"`
		text += v.test(link+` -ef "${__ss-}"`) + " && " + v.call("unset __ss __ss_how") + " || "
	}
	text += v.sourceFile(s.twins.File(v.preludeName()), v.call)
	if effects {
		return " ( " + text + " ) 2>&- || " + v.nothing
	}
	return text
}

// notAnIndex returns what has to go before a word in an array, so that a pattern is not taken for an index.
func notAnIndex(word string) string {
	if strings.HasPrefix(word, "[") {
		return `""`
	}
	return ""
}

// insertPreludeBefore puts a prelude ahead of a statement or its pipeline.
func (s *script) insertPreludeBefore(whole *syntax.Stmt, start, end int, prelude string) {
	if s.seesStatus(whole, s.text[start:end]) {
		prelude = s.vocabulary().keepingStatus(prelude)
	}
	s.insertBefore(whole, start, end, prelude+"; ")
}

// insertBefore puts commands ahead of a statement. Only an operand of && or || needs braces, which would
// give a background job another pid.
func (s *script) insertBefore(whole *syntax.Stmt, start, end int, commands string) {
	if s.operands[whole] {
		commands = "{ " + commands
		s.edits = append(s.edits, edit{offset: end, text: "; }", rank: rankClosing})
	}
	s.edits = append(s.edits, edit{offset: start, text: commands, rank: rankOpening})
}

// seesStatus reports whether the statement may read the $? that it starts with.
func (s *script) seesStatus(statement *syntax.Stmt, text string) (sees bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			name := s.word(call.Args[0])
			mayRunShellCode := !name.known || s.functions[name.Text] || name.is("eval", ".", "source")
			sees = sees || mayRunShellCode || name.is("return", "exit")
		}
		return !sees
	})
	return sees || containsAny(text, "$?", "${?", "$status")
}

// insertPreludeInside wraps the target in a substitution that expands it once, keeps
// the file and prints the name. A refusal comes out as a name that cannot be opened.
func (s *script) insertPreludeInside(statement *syntax.Stmt, target word, how string, substitutes bool) {
	status := "$?"
	if substitutes && (s.shell.Dialect == shell.Bash || s.shell.Dialect == shell.Zsh) {
		status = "0" // there the target's own substitution has set $? already
	}
	if call, isSimple := statement.Cmd.(*syntax.CallExpr); statement.Cmd == nil || (isSimple && len(call.Args) == 0) {
		status = "0" // without a command, the substitution's status would be the statement's
	}
	v := s.vocabulary()
	before, after := `"$(__ss_status=`+status+` __ss=`, "; "+v.clearGate
	if s.shell.Dialect == shell.Bash { // which splits the word, and fails unless that gives one
		before += "( " + notAnIndex(s.text[target.start:target.end])
		after = " )" + after + "; " + v.test("${#__ss[@]} = 1") + " || " + v.direct("exit 1")
	}
	names, closing := `"$__ss"`, `)"`
	if s.shell.Dialect == shell.Zsh { // which writes to each file that the word gives
		before, after = `"${(@0)`+before[1:]+"( "+notAnIndex(s.text[target.start:target.end]), " )"+after
		after += "; [[ -o multios ]] || __ss=( \"${(j: :)__ss[@]}\" )"
		names, closing = `"${(pj:\0:)__ss[@]}"`, `)}"`
	}
	after += "; __ss_how=" + how + "r; " + v.sourceFile(s.twins.File(v.preludeName()), v.direct) + "; " +
		v.direct("printf %s "+names) + "; " + v.direct("exit $__ss_status") + closing
	s.edits = append(s.edits,
		edit{offset: target.start, text: before, rank: rankOpening},
		edit{offset: target.end, text: after, rank: rankWord})
}
