package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

// setupWorld has a passwd entry with bash, which Codex goes by. On a Mac, the user's own entry counts.
func setupWorld(t *testing.T) *World {
	w := project(t)
	uid := strings.TrimSpace(w.Sh("id -u"))
	Must(t, os.WriteFile(w.Root+"/passwd", fmt.Appendf(nil, "dev:x:%s:%s::%s:%s\n", uid, uid, w.Home, Need(t, "bash")), 0o644))
	w.Sh("rm .env")
	if w.Guard(); w.Jail != nil {
		w.Jail = append(w.Jail, "--ro-bind", w.Root+"/passwd", "/etc/passwd")
	}
	return w
}

func write(w *World, path, text string) {
	w.Stdin = text
	w.Sh("mkdir -p " + filepath.Dir(path) + "; cat >" + path)
	w.Stdin = ""
}

func TestSetupIsProvedIdempotentAndReversible(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ agent, file, text string }{
		"claude, new":     {"claude", "", ""},
		"claude":          {"claude", "~/.claude/settings.json", "{\n\t\"env\": {\n\t\t\"A\": \"1\",\n\t\t\"CLAUDE_CODE_SHELL\": \"/bin/bash\"\n\t},\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\"matcher\": \"Bash\", \"hooks\": []}\n\t\t]\n\t}\n}\n"},
		"codex, new":      {"codex", "", ""},
		"codex":           {"codex", "~/.codex/config.toml", "# mine\nmodel = \"x\" # why\n\n[shell_environment_policy]\nset = { BASH_ENV = \"~/rc\" }\n"},
		"gemini, new":     {"gemini", "", ""},
		"gemini":          {"gemini", "~/.gemini/.env", "# key\nGEMINI_API_KEY=k\n"},
		"gemini, comment": {"gemini", "~/.gemini/settings.json", "{\n  // dark\n  \"ui\": {} // why\n}\n"},
		"opencode, new":   {"opencode", "", ""},
		"opencode":        {"opencode", "~/.config/opencode/opencode.jsonc", "\ufeff{\r\n  /* mine */\r\n  \"theme\": \"x\",\r\n}\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := setupWorld(t)
			if c.file != "" {
				write(w, c.file, c.text)
			}
			files := func() string {
				return w.Sh(`cd; find . -type f ! -name '*backup*' ! -path './.safe-swap/*' -exec cksum {} + | sort`)
			}
			before := files()
			if planned := succeeds(w, "--setup", c.agent, "--dry-run"); !strings.Contains(planned, "/safe-swap/bin") || files() != before {
				t.Fatal(planned)
			}
			Contains(t, succeeds(w, "--setup", c.agent), "+++ ~/", "is set up")
			if c.file != "" && w.Sh("cat "+c.file+".safe-swap-backup") != c.text {
				t.Fatal("the backup differs")
			}
			after := w.State(FileTimes)
			Contains(t, succeeds(w, "--setup", c.agent), "already")
			for name := range after {
				if strings.Contains(name, "safe-swap/bin") {
					delete(after, name)
				}
			}
			if lines := after.Differences(w.State(FileTimes), false); len(lines) > 0 {
				t.Fatal(lines)
			}
			Contains(t, succeeds(w, "--doctor"), "deleted and undone by ~/.")
			succeeds(w, "--setup", c.agent, "--remove")
			succeeds(w, "--setup", "shells", "--remove")
			if now := files(); now != before {
				t.Fatalf("want\n%s\ngot\n%s", before, now)
			}
			Contains(t, succeeds(w, "--setup", c.agent, "--remove"), "not set up")
		})
	}
}

func TestSetupLeavesAloneWhatItCannotUse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ agent, file, text, cause string }{
		{"claude", "~/.claude/settings.json", "{\n\"a\": 1 \"b\"}", "line 2"},
		{"claude", "~/.claude/settings.json", `{"env": []}`, `"env" is not an object`},
		{"claude", "~/.claude/settings.json", `{"hooks": {"PreToolUse": {}}}`, "another type"},
		{"claude", "~/.claude/settings.json/x", "", "not a regular file"},
		{"codex", "~/.codex/config.toml", "a = 1\nb =\n", "line 2"},
		{"codex", "~/.codex/hooks.json", "\xff\xfe{\x00}\x00", "UTF-16"},
		{"codex", "~/.codex/config.toml", "[shell_environment_policy]\ninclude_only = [\"PATH\"]\n", "include_only"},
		{"gemini", "~/.env", "KEY=1\n", "would hide"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			w := setupWorld(t)
			write(w, c.file, c.text)
			before := w.State(FileTimes)
			if r := w.Shim("--setup", c.agent); r.Status != 1 || !strings.Contains(r.Notes, c.cause) {
				t.Fatalf("%+v", r)
			}
			w.Expect(before, FileTimes)
		})
	}
}

func TestSetupKeepsZshLinksAndModes(t *testing.T) {
	w := setupWorld(t)
	w.Env["SHELL"] = Need(t, "zsh")
	w.Sh(`mkdir ~/.claude ~/dotfiles; echo '{}' >~/dotfiles/claude; chmod 640 ~/dotfiles/claude; ln -s ../dotfiles/claude ~/.claude/settings.json`)
	succeeds(w, "--setup", "claude")
	Contains(t, w.Sh(`test -L ~/.claude/settings.json; ls -l ~/dotfiles; cat ~/dotfiles/claude`), "-rw-r-----", `safe-swap/bin/zsh"`)
}

func TestDoctorNamesEachFailureWithItsFix(t *testing.T) {
	t.Parallel()
	for breakage, want := range map[string][]string{
		"rm ~/.local/share/safe-swap/bin/bash":                                                     {"Claude Code", "did not run", "--setup claude"},
		"echo 'unset BASH_ENV' >~/.profile":                                                        {"Codex", "NOT kept", "profile"},
		`mkdir .claude; echo '{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}' >.claude/settings.json`: {"in this directory", "wins"},
		SedInPlace() + ` '1s/{/{"disableAllHooks": true,/' ~/.claude/settings.json`:                {"hooks are off", "disableAllHooks"},
		SedInPlace() + ` 's/"env": {/&"SAFE_SWAP": "off",/' ~/.claude/settings.json`:               {"SAFE_SWAP to off"},
		"rm ~/.codex/hooks.json":                                                                   {"hook is missing", "--setup codex"},
		"echo { >~/.claude/settings.json":                                                          {"cannot use", "correct that file"},
		`printf '[rules]\nrm = false\n' >"$SAFE_SWAP_CONFIG"`:                                      {"NOT kept", "rules.rm"},
		`echo 'strikt = true' >"$SAFE_SWAP_CONFIG"`:                                                {"config.toml:1", "unknown key"},
		`printf '#!/bin/sh\necho git version 2.20.1' >"$BIN/git"; chmod +x "$BIN/git"`:             {"too old", "2.30"},
	} {
		t.Run(want[0], func(t *testing.T) {
			w := setupWorld(t)
			if strings.Contains(breakage, "BASH_ENV") { // only there can the login shell be made bash
				Require(t, Linux)
			}
			if OnMac { // where the passwd entry may have zsh
				w.Env["SHELL"] = Need(t, "bash")
			}
			w.Env["SAFE_SWAP_CONFIG"] = w.Home + "/config.toml"
			w.Sh(`touch "$SAFE_SWAP_CONFIG"; "$SHIM" --setup claude; "$SHIM" --setup codex; "$SHIM" --doctor; ` + breakage)
			before := w.State(Content)
			r := w.Shim("--doctor")
			if Contains(t, r.Stdout, append(want, "FAIL", "Fix: ")...); r.Status != 1 || succeeds(w, "--list", "--all", "--json") != "" {
				t.Fatalf("%+v", r)
			}
			w.Expect(before, Content)
		})
	}
}

func TestDoctorSaysWhoCameThroughAndWhereRemovalGoes(t *testing.T) {
	w := setupWorld(t)
	w.Sh(`"$SHIM" --setup claude; "$SHIM" --setup gemini; CLAUDECODE=1 "$SHIM" -c true`)
	for line := range strings.Lines(succeeds(w, "--doctor", "--json")) {
		if strings.Contains(line, "Claude Code") != strings.Contains(line, "Its last command came through") {
			t.Error(line)
		}
	}
	w.Confine(w.Project, w.Root+"/tmp")
	Contains(t, w.Shim("--doctor").Stdout, "a rename into ~/project/.safe-swap-", "beside the data")
}

func TestRemoveTakesOnlyWhatThatSetupAdded(t *testing.T) {
	w := setupWorld(t)
	write(w, "~/work/settings.json", `{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}`)
	write(w, "~/.claude/settings.json", `{"env": {"CLAUDE_CODE_SHELL": "/usr/bin/bash", "API_TOKEN": "hunter2"}}`)
	shown := w.Sh(`"$SHIM" --setup claude; CLAUDE_CONFIG_DIR=~/work "$SHIM" --setup claude
		` + SedInPlace() + ` 's/"hooks": *\[/&{"type": "prompt", "prompt": "mine"},/' ~/.claude/settings.json
		"$SHIM" --setup claude | grep already
		"$SHIM" --setup claude --remove; CLAUDE_CONFIG_DIR=~/work "$SHIM" --setup claude --remove`)
	left := w.Sh("cat ~/.claude/settings.json ~/work/settings.json")
	if Contains(t, left, `"mine"`, `"/usr/bin/bash"`, `"/bin/bash"`); strings.Contains(left, "safe-swap") || strings.Contains(shown, "hunter2") {
		t.Fatal(shown, left)
	}
}
