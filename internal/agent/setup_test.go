package agent

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"safeswap/internal/agent/handover"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/testenv"
)

// setUp applies a set-up or its removal, and returns how many files it changed.
func setUp(t *testing.T, a Agent, home string, remove bool) int {
	t.Helper()
	testenv.Need(t, "bash")
	a.hindrance = nil // it may depend on this machine's login shell
	if program := handover.Program(home); remove {
		testenv.Must(t, fsx.Erase(program))
	} else { // it stands in for the copy of the binary, which --setup makes first
		write(t, program, "")
		testenv.Must(t, os.Chmod(program, 0o755))
	}
	changes, err := a.Setup(home, remove)
	testenv.Must(t, err)
	for _, c := range changes {
		testenv.Must(t, c.Writable())
		_, err := c.Apply()
		testenv.Must(t, err)
	}
	return len(changes)
}

func TestEveryAgentIsSetUpOnceAndTakenOutAgain(t *testing.T) {
	for _, a := range All() {
		t.Run(a.Name, func(t *testing.T) {
			home, _ := newHome(t)
			a.hindrance = nil
			setUp(t, a, home, false)
			r, err := a.Route(home, "true")
			if err != nil || !r.Hooked || r.HooksOff != "" {
				t.Fatalf("the route is %+v, %v", r, err)
			}
			if n := setUp(t, a, home, false); n != 0 {
				t.Errorf("a second set-up changed %d files", n)
			}
			setUp(t, a, home, true)
			if _, err := a.Route(home, "true"); !errors.Is(err, ErrNotSetUp) {
				t.Errorf("after the removal: %v", err)
			}
			for _, path := range []string{r.Config, a.ledgerPath(home), filepath.Join(a.configDir(home), skillFile)} {
				if fsx.Exists(path) {
					t.Errorf("%s is left", path)
				}
			}
		})
	}
}

func TestARemovalPutsBackTheUsersValue(t *testing.T) {
	home, _ := newHome(t)
	const text = "{\n  // mine\n  \"env\": {\"CLAUDE_CODE_SHELL\": \"bash\"}\n}\n"
	path := home + "/.claude/settings.json"
	write(t, path, text)
	setUp(t, claude(), home, false)
	setUp(t, claude(), home, true)
	for _, path := range []string{path, path + ".safe-swap-backup"} {
		if got, err := os.ReadFile(path); string(got) != text {
			t.Errorf("%s holds %q, %v", path, got, err)
		}
	}
}

func TestSetupRefusesWhatWouldNotProtect(t *testing.T) {
	for _, c := range []struct {
		agent            Agent
		file, text, want string
	}{
		{claude(), ".claude/settings.json", "{", "cannot use"},
		{claude(), ".claude/settings.json/file", "", "not a regular file"},
		{claude(), ".claude/settings.json", `{"env": {"SAFE_SWAP": "off"}}`, "sets SAFE_SWAP to off"},
		{codex(), ".codex/config.toml", "[shell_environment_policy]\ninclude_only = ['*_ENV', 'Z*']\n", "drops SHLVL"},
		{gemini(), ".env", "KEY=1\n", "would hide"},
	} {
		t.Run(c.want, func(t *testing.T) {
			home, _ := newHome(t)
			write(t, filepath.Join(home, c.file), c.text)
			changes, err := c.agent.Setup(home, false)
			if err == nil || changes != nil {
				t.Fatalf("got %d changes, %v", len(changes), err)
			}
			testenv.Contains(t, err.Error(), c.want)
		})
	}
}

func TestOverrideFindsAProjectsFile(t *testing.T) {
	for _, c := range []struct {
		agent            Agent
		file, text       string
		found, needsWrap bool
	}{
		{claude(), ".claude/settings.json", `{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}`, true, false},
		{claude(), ".claude/settings.json", `{"env": {"OTHER": "1"}}`, false, false},
		{codex(), ".codex/config.toml", "shell_environment_policy.set.SAFE_SWAP = 'off'", true, false},
		{opencode(), "opencode.jsonc", `{"shell": "zsh"}`, true, false},
		{gemini(), ".env", "KEY=1", true, true},
	} {
		t.Run(c.agent.Name, func(t *testing.T) {
			home, project := newHome(t)
			path := filepath.Join(project, c.file)
			write(t, path, c.text)
			o, found := c.agent.Override(home, project+"/src")
			if found != c.found || (found && o != Override{File: path, NeedsWrap: c.needsWrap}) {
				t.Errorf("got %+v, %v", o, found)
			}
		})
	}
}

// asSetUp returns the agent with the hooks that a set-up gives it.
func asSetUp(a Agent, home string) Agent {
	a.program = handover.Program(home)
	return a
}

func TestASetupInADirectoryThatNoLedgerNamesIsAnError(t *testing.T) {
	home, _ := newHome(t)
	write(t, filepath.Dir(handover.Program(home))+"/"+claude().ledgerName("/elsewhere"), "set name=CLAUDE_CODE_SHELL ;\n")
	if agents, err := SetUp(home); err == nil {
		t.Fatalf("it passes for %d set-ups", len(agents))
	}
}
