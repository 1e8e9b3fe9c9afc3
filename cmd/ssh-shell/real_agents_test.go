//go:build real

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

// realAgent is a client from npm, with what makes it talk to the mock model and nothing else.
type realAgent struct {
	name, variant string
	loginShell    string
	args          []string
	env           map[string]string
	config        string // a script that writes it
	shell, edit   string // tool calls; %s is the command, or the project
}

func realAgents() []realAgent {
	codex := func(variant, sandbox, loginShell string) realAgent {
		return realAgent{
			name: "codex", variant: variant, loginShell: loginShell, env: map[string]string{"MOCK_KEY": "none"},
			// A person trusts the hook by /hooks.
			args: []string{"codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-s", sandbox, "go"},
			config: `mkdir ~/.codex; printf '%s\n' 'model = "gpt-5.5"' 'model_provider = "mock"' 'check_for_update_on_startup = false' \
				'[analytics]' 'enabled = false' '[model_providers.mock]' 'name = "mock"' 'base_url = "http://127.0.0.1:18080/v1"' \
				'env_key = "MOCK_KEY"' 'wire_api = "responses"' >~/.codex/config.toml`,
			shell: `{"name":"exec_command","arguments":{"cmd":%s}}`,
			edit: `{"name":"apply_patch","arguments":"*** Begin Patch\n*** Update File: %s/a.txt\n@@\n-a.txt\n+edited\n` +
				`*** Delete File: b.txt\n*** End Patch\n"}`,
		}
	}
	return []realAgent{
		codex("", "danger-full-access", "bash"), codex("-sandbox", "workspace-write", "bash"), codex("-sandbox-zsh", "workspace-write", "zsh"),
		{
			name: "gemini", args: []string{"gemini", "-m", "gemini-2.5-flash", "--yolo", "-p", "go"}, loginShell: "bash",
			env: map[string]string{"GOOGLE_GEMINI_BASE_URL": "http://127.0.0.1:18080", "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
			config: `rm .env; mkdir ~/.gemini; echo '{"security":{"auth":{"selectedType":"gemini-api-key"}},"privacy":{"usageStatisticsEnabled":false},
				"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false}}' >~/.gemini/settings.json`,
			shell: `{"name":"run_shell_command","arguments":{"command":%s}}`,
			edit:  `{"name":"write_file","arguments":{"file_path":"%s/a.txt","content":"edited\n"}}`,
		},
		{
			name: "opencode", args: []string{"opencode", "run", "go"}, loginShell: "bash",
			env: map[string]string{
				"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD": "1", "npm_config_offline": "true",
				"OPENCODE_CONFIG_CONTENT": `{"model":"mock/m","provider":{"mock":{"npm":"@ai-sdk/openai-compatible",` +
					`"options":{"baseURL":"http://127.0.0.1:18080/v1","apiKey":"none"},"models":{"m":{}}}}}`,
			},
			shell: `{"name":"bash","arguments":{"command":%s,"description":"tidy"}}`,
			edit:  `{"name":"edit","arguments":{"filePath":"%s/a.txt","oldString":"a.txt","newString":"edited"}}`,
		},
	}
}

// agentWorld has its own passwd file, and no network but loopback.
func agentWorld(t *testing.T, a realAgent) *World {
	modules := os.Getenv("SAFE_SWAP_TEST_NODE_MODULES")
	if modules == "" {
		Skip(t, "SAFE_SWAP_TEST_NODE_MODULES does not name the directory with the agents; see .ci/run")
	}
	w := project(t)
	w.Sh("git init -q\n" + a.config)
	for name, value := range a.env {
		w.Env[name] = value
	}
	w.Env["SHELL"] = Need(t, a.loginShell)
	w.Env["PATH"] += ":" + modules + "/.bin:" + modules + "/opencode-linux-x64/bin"
	uid := strings.TrimSpace(w.Sh("id -u"))
	Must(t, os.WriteFile(w.Root+"/passwd", fmt.Appendf(nil, "dev:x:%s:%s::%s:%s\n", uid, uid, w.Home, w.Env["SHELL"]), 0o644))
	w.Build("mockmodel", "safeswap/internal/testenv/mockmodel")
	w.Jail = []string{
		Need(t, "bwrap"), "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-net", "--unshare-pid", "--tmpfs", "/tmp",
		"--ro-bind", modules, modules, "--ro-bind", filepath.Dir(Binary), filepath.Dir(Binary),
		"--ro-bind", w.Root + "/passwd", "/etc/passwd", "--bind", w.Root, w.Root,
	}
	// Codex lets its commands write to all of /tmp, where a real home is not.
	if a.name == "codex" {
		w.Sh(`printf '%s\n' '[sandbox_workspace_write]' 'exclude_slash_tmp = true' >>~/.codex/config.toml`)
	}
	return w
}

// converse has the model make the calls. It returns what the agent printed, and its last request.
func converse(w *World, args []string, calls ...string) (printed, request string) {
	w.T.Helper()
	Must(w.T, os.WriteFile(w.Root+"/calls", []byte("["+strings.Join(calls, ",")+"]"), 0o644))
	r := w.Run(append([]string{w.Root + "/bin/mockmodel", w.Root + "/calls", w.Root + "/requests"}, args...)...)
	log, _ := os.ReadFile(w.Root + "/requests")
	requests := slices.DeleteFunc(strings.Split(string(log), "\n"), func(line string) bool { return !strings.Contains(line, `"tools"`) })
	if r.Status != 0 || len(requests) != len(calls)+1 {
		w.T.Fatalf("%d requests for %d calls: %+v", len(requests), len(calls), r)
	}
	return r.Stdout + r.Stderr + r.Notes, requests[len(calls)]
}

func (a realAgent) command(text string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(a.shell, quoted)
}

func TestRealAgentsComeThrough(t *testing.T) {
	for _, a := range realAgents() {
		for _, way := range []string{"--wrap", "--setup", "--deep"} {
			t.Run(a.name+a.variant+way, func(t *testing.T) {
				w := agentWorld(t, a)
				before, args := inProject(w), a.args
				// No twin on PATH would keep the second, and each part needs the same run.
				commands := []string{"rm -r out", "/bin/rm -r src/lib 2>/dev/null; echo gone >src/main.c; rm 'c d.txt'"}
				calls := []string{a.command(commands[0]), a.command(commands[1])}
				edit := fmt.Sprintf(a.edit, w.Project)
				switch way {
				case "--wrap":
					args = append([]string{Binary, "--wrap"}, args...)
				case "--deep":
					args, calls = append([]string{Binary, "--wrap", "--deep"}, args...), append(calls, edit)
				default:
					succeeds(w, "--setup", a.name)
					calls = append(calls, edit)
				}
				_, request := converse(w, args, calls...)
				Contains(t, request, "[safe-swap] rm -r out: moved to quarantine (2 files")
				if way == "--setup" {
					Contains(t, w.Sh("cat a.txt"), "edited")
					Contains(t, request, "safe-swap/SKILL.md")
				}

				// Nothing else made a receipt, and each shows the model's own command.
				receipts := list(w, "--all")
				if len(receipts) != len(calls) {
					t.Fatalf("want %d receipts, got %+v", len(calls), receipts)
				}
				for i, r := range slices.Backward(receipts) {
					if n := len(receipts) - 1 - i; n < len(commands) && (r.Command != commands[n] || !regexp.MustCompile(`--undo `+r.ID).MatchString(request)) {
						t.Fatalf("want %q and its id at the model, got %+v", commands[n], r)
					}
				}
				for _, r := range receipts {
					w.Undo(r.ID)
				}
				if lines := before.Differences(inProject(w), true); len(lines) > 0 {
					t.Fatal(lines)
				}
				Contains(t, succeeds(w, "--doctor"), "Its last command came through")
			})
		}
	}
}

func inProject(w *World) Snapshot {
	state := w.State(Content)
	for name := range state {
		if !strings.HasPrefix(name, "home/project/") || strings.HasPrefix(name, "home/project/.git") {
			delete(state, name)
		}
	}
	return state
}

func TestRealGeminiIsWarnedWhenAProjectHidesTheRoute(t *testing.T) {
	a := realAgents()[3]
	w := agentWorld(t, a)
	succeeds(w, "--setup", "gemini")
	w.Sh("echo PORT=1 >.env")
	printed, _ := converse(w, a.args, a.command("true 1"), a.command("true 2"), a.command("true 3"), a.command("true 4"))
	if strings.Count(printed, "NOT protected") != 1 {
		t.Fatalf("want one warning in:\n%s", printed)
	}
	Contains(t, w.Shim("--doctor").Stdout, "NOT protected in this directory", "--wrap gemini")
}

func TestRealAgentsInGhostMode(t *testing.T) {
	for _, a := range slices.DeleteFunc(realAgents(), func(a realAgent) bool { return a.variant != "" }) {
		for _, way := range []string{"on", "run"} {
			t.Run(a.name+"-"+way, func(t *testing.T) {
				w := agentWorld(t, a)
				succeeds(w, "--setup", a.name)
				succeeds(w, "--ghost", "on")
				before, args := inProject(w), a.args
				if way == "run" {
					args = append([]string{Binary, "--ghost", "run", "--allow-network"}, args...)
				}
				_, request := converse(w, args, a.command("rm -r out"), fmt.Sprintf(a.edit, w.Project))
				status := succeeds(w, "--ghost", "status")
				if Contains(t, status, "out/app"); strings.Contains(request, "would change the real files") != (way == "on") || strings.Contains(status, "a.txt") != (way == "run") {
					t.Fatal(status)
				}
				if lines := before.Differences(inProject(w), true); len(lines) > 0 {
					t.Fatal(lines)
				}
			})
		}
	}
}
