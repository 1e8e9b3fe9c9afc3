package agent

import (
	"testing"

	"safeswap/internal/sys/route"
)

func TestWithoutRoutineDropsOnlyWhatIsKnown(t *testing.T) {
	const (
		source  = "exec 3<&- || exit 126; source /h/shell-snapshots/s.sh || true"
		exports = ` && export TMPDIR=/tmp/claude-1 && export GIT_CONFIG_PARAMETERS="${GIT_CONFIG_PARAMETERS:+x }'a=b'"`
		library = ` && { 'eval' 'case ":${LD_LIBRARY_PATH:-/}:" in *) LD_LIBRARY_PATH=;; esac' 2>/dev/null || :; }`
		guard   = ` && { { \builtin test -x /g/rm && /g/rm -f && \builtin export PATH=/g && \builtin shopt -s checkhash; } 2>/dev/null || :; }`
		command = ` && eval 'true && export TMPDIR=/mine' && pwd`
	)
	hook := codex().hookCommand()
	t.Setenv("HOME", "/h")
	hookOfSetup := asSetUp(codex(), "/h").hookCommand()
	shell := route.LastingPath("/data") + "/bash"
	t.Setenv(claudeShellVariable, shell)
	starter := "_srt_sock=/s; socat &\nseccomp " + shell + " -c " + route.Quote(source+command)
	const foreignStarter = "_srt_sock=/s; seccomp /bin/bash -c 'rm a'"
	for text, want := range map[string]string{
		source + exports + library + guard + command: source + command,
		source + " && rm a" + guard + command:        source + " && rm a" + command,
		"source env.sh" + exports + command:          "source env.sh" + exports + command,
		starter:                                      "",
		shell + " -c " + route.Quote(starter):        "",
		foreignStarter:                               foreignStarter,
		hook:                                         "",
		hookOfSetup:                                  "",
		hook + "; rm a":                              hook + "; rm a",
		"other --hook codex":                         "other --hook codex",
	} {
		if got := WithoutRoutine(text); got != want {
			t.Errorf("%s\nbecame %s", text, got)
		}
	}
}
