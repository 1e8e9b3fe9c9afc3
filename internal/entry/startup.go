package entry

import (
	"os"
	"strconv"
	"strings"

	"safeswap/internal/route"
)

const (
	bashFile = ".bash_env"
	zshFile  = ".zshenv"

	// These carry the user's own BASH_ENV and ZDOTDIR.
	ownBashEnv = "SAFE_SWAP_BASH_ENV"
	ownZdotdir = "SAFE_SWAP_ZDOTDIR"
	// enteredVariable tells one shell that the shim started it. It names a
	// process, because an inherited variable never means "already protected".
	enteredVariable = "SAFE_SWAP_ENTERED"
)

// Admit keeps the shell that this process is about to start, as its child or in
// its own place, from being handed over again.
func Admit(asChild bool) {
	if os.Getenv("BASH_ENV")+os.Getenv("ZDOTDIR") == "" {
		return
	}
	relation := "self:"
	if asChild {
		relation = "parent:"
	}
	_ = os.Setenv(enteredVariable, relation+strconv.Itoa(os.Getpid())) // it holds no NUL
}

// handOver starts the shell anew through the helper, with its whole argv: while
// start-up files run, $- lacks -e. Without the argv or the helper, the twins
// on PATH are what is left. Nothing here may show in a trace.
const handOver = `if { __ss_argv=()
	case ${` + enteredVariable + `-} in ("self:$$" | "parent:$PPID") ;; (*)
		if [ -z "${@SHELL@_EXECUTION_STRING-}" ] || [ ! -x @HELPER@ ]; then :
		elif [ -r /proc/self/cmdline ]; then
			while IFS= read -r -d '' __ss_word; do __ss_argv+=("$__ss_word"); done </proc/self/cmdline
		else
			eval "__ss_argv=($(@HELPER@ argv $$))"
			[ ${#__ss_argv[@]} != 0 ] || PATH=@DIR@:$PATH
		fi
	esac
	unset ` + enteredVariable + `
	[ ${#__ss_argv[@]} != 0 ] && set +x
} 2>/dev/null; then exec @HELPER@ enter @NAME@ "${__ss_argv[@]}"; fi
`

// bash expands the name of the file.
const readOwnBashEnv = `if { eval "__ss_argv=\"${` + ownBashEnv + `-}\""; [ -f "$__ss_argv" ]; } 2>/dev/null; then . "$__ss_argv"; fi
{ unset __ss_argv; } 2>/dev/null
`

// HasOwnBashEnv reports whether bash will read a BASH_ENV file that is not ours.
func HasOwnBashEnv() bool {
	file := os.Getenv("BASH_ENV")
	return file != "" && (os.Getenv(ownBashEnv) != "" || !IsOurs(file))
}

// The rest of zsh's start-up files are found by ZDOTDIR too, so it goes back for good.
const readOwnZshenv = `if { unset __ss_argv ZDOTDIR
	[ -z "${` + ownZdotdir + `-}" ] || export ZDOTDIR="$` + ownZdotdir + `"
	[ -f "${ZDOTDIR:-$HOME}/.zshenv" ]
} 2>/dev/null; then . "${ZDOTDIR:-$HOME}/.zshenv"; fi
`

func startupFiles(d route.Dir) []route.File {
	text := func(shell string) string {
		return strings.NewReplacer("@HELPER@", route.Quote(d.Helper()), "@DIR@", route.Quote(d.Path),
			"@NAME@", shell, "@SHELL@", strings.ToUpper(shell)).Replace(handOver)
	}
	return []route.File{{Name: bashFile, Text: text("bash") + readOwnBashEnv}, {Name: zshFile, Text: text("zsh") + readOwnZshenv}}
}
