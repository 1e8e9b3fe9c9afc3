package web

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

// These tests run the binary, because hooks, commands and the page only meet there.
func TestMain(m *testing.M) { os.Exit(Main(m)) }

// agentScript lets a script play Claude Code: prompt TEXT, run COMMAND, edit FILE SCRIPT, and stop.
const agentScript = `session=7f3a91c2
hook() { printf '{"session_id":"%s","cwd":"%s","hook_event_name":"%s"%s}' "$session" "$PWD" "$1" "${2-}" | "$SHIM" --hook claude >/dev/null; }
prompt() { hook UserPromptSubmit ",\"prompt\":\"$1\""; }
stop() { hook Stop; }
run() { CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=$session "$SHIM" -c "$1" >/dev/null 2>&1 || :; }
edit() {
	calls=$((${calls-0} + 1))
	call=",\"tool_name\":\"Edit\",\"tool_use_id\":\"t$$-$calls\",\"tool_input\":{\"file_path\":\"$PWD/$1\"}"
	hook PreToolUse "$call"; sh -ec "$2"; hook PostToolUse "$call"
}
`

const commitAll = `git config --global user.name Dev; git config --global user.email dev@example.com; git config --global maintenance.auto false
git init -q -b main; git add -A; git commit -qm "First version"
`

// project is a world with the files that setup makes, in a repository.
type project struct{ *World }

func newProject(t testing.TB, setup string) project {
	if t, isTest := t.(*testing.T); isTest {
		t.Parallel()
	}
	Need(t, "git")
	p := project{New(t)}
	p.Sh(setup + "\n" + commitAll)
	Settle()
	Settle()
	return p
}

func ghostProject(t testing.TB, setup string) project {
	p := newProject(t, setup)
	p.Sh(`"$SHIM" --ghost on`)
	return p
}

// agent runs a script in which the functions of agentScript stand for the agent, and all else is the user.
func (p project) agent(script string) { p.T.Helper(); p.Sh(agentScript + script) }

func (p project) inView(command string) string {
	p.T.Helper()
	r := p.Shim("-c", command)
	if r.Status != 0 {
		p.T.Fatalf("%s: %+v", command, r)
	}
	return r.Stdout
}

// expect compares what a script prints, with its lines joined by spaces.
func (p project) expect(script, want string) {
	p.T.Helper()
	if got := strings.Join(strings.Fields(p.Sh(script)), " "); got != want {
		p.T.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

func (p project) serve(args ...string) (address string, server *exec.Cmd) {
	server = p.Command(append([]string{Binary}, args...)...)
	out, err := server.StdoutPipe()
	Must(p.T, err)
	Must(p.T, server.Start())
	p.T.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	address, err = bufio.NewReader(out).ReadString('\n')
	Must(p.T, err)
	return strings.TrimSpace(address), server
}
