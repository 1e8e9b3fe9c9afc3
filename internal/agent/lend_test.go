package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"safeswap/internal/testenv"
)

func lend(t *testing.T, program, home string, args ...string) Launch {
	t.Helper()
	store := home + "/.safe-swap"
	launch, err := LendHooks(program, home, store, args)
	testenv.Must(t, err)
	return launch
}

func TestLentVariablesKeepTheUsersValues(t *testing.T) {
	for _, c := range []struct{ program, variable, own, ownPart string }{
		{"claude", "CLAUDE_CODE_PLUGIN_DIRS", "/a:/b", "/a:/b:"},
		{"opencode", "OPENCODE_CONFIG_CONTENT", `{"model":"m","plugin":["mine"]}`, `{"model":"m","plugin":["mine", "file://`},
	} {
		t.Run(c.program, func(t *testing.T) {
			home, _ := newHome(t)
			t.Setenv(c.variable, c.own)
			launch := lend(t, c.program, home, "mcp", "list")
			if !slices.Equal(launch.Args, []string{"mcp", "list"}) || len(launch.Variables) != 1 || launch.Variables[0].Name != c.variable {
				t.Fatalf("%+v", launch)
			}
			testenv.Contains(t, launch.Variables[0].Value, c.ownPart+home+"/.safe-swap/")

			t.Setenv(c.variable, launch.Variables[0].Value)
			if nested := lend(t, c.program, home); !slices.Equal(nested.Variables, launch.Variables) {
				t.Errorf("one --wrap inside another gives %+v", nested)
			}
			setUp(t, mustName(t, c.program), home, false)
			if again := lend(t, c.program, home); again.Variables != nil {
				t.Errorf("beside a set-up: %+v", again)
			}
		})
	}
}

func mustName(t *testing.T, name string) Agent {
	t.Helper()
	a, err := Named(name)
	testenv.Must(t, err)
	return a
}

func TestLentFilesGoToTheTempDirectoryIfTheStoreIsUnusable(t *testing.T) {
	home, _ := newHome(t)
	write(t, home+"/.safe-swap", "no directory")
	dir := lend(t, "claude", home).Variables[0].Value
	hooks, err := os.ReadFile(filepath.Join(dir, "hooks/hooks.json"))
	testenv.Must(t, err)
	testenv.Contains(t, dir, os.TempDir())
	testenv.Contains(t, string(hooks), `"UserPromptSubmit"`, claude().hookCommand())
}

func TestWhatCannotBeLentChangesNothingAndSaysWhy(t *testing.T) {
	home, _ := newHome(t)
	t.Setenv("OPENCODE_CONFIG_CONTENT", `{"plugin": 1}`)
	args := []string{"-c", "hooks.Stop=oops"}
	for program, cause := range map[string]string{"opencode": "cannot use OPENCODE_CONFIG_CONTENT", "codex": "hooks.Stop is not TOML"} {
		launch, err := LendHooks(program, home, home+"/.safe-swap", args)
		if err == nil || !slices.Equal(launch.Args, args) || launch.Variables != nil {
			t.Fatalf("%s: %+v, %v", program, launch, err)
		}
		testenv.Contains(t, err.Error(), "NOT recorded", cause)
	}
}

func TestCodexFlagsForHooksAreFoldedIntoOurs(t *testing.T) {
	const mine = `[{hooks=[{type="command",command="say \"done\"",timeout=5,async=true}]}]`
	for _, flag := range [][]string{
		{"-c", "hooks.Stop=" + mine}, {"--config", "hooks={Stop=" + mine + "}"}, {"-chooks.Stop = " + mine}, {"--config=hooks.Stop=" + mine},
	} {
		home, _ := newHome(t)
		others := []string{"-c", "model=x", "--", "-c", "hooks.Stop=a prompt"}
		launch := lend(t, "codex", home, slices.Concat([]string{"exec"}, flag, others)...)
		if launch.Args[0] != "-c" || !slices.Equal(launch.Args[2:], append([]string{"exec"}, others...)) {
			t.Fatalf("%q", launch.Args)
		}
		type handler struct {
			Command string
			Timeout int
			Async   bool
		}
		var got struct {
			Hooks struct {
				Stop  []struct{ Hooks []handler }
				State map[string]map[string]string
			}
		}
		_, err := toml.Decode(launch.Args[1], &got)
		testenv.Must(t, err)
		stop := got.Hooks.Stop
		if len(stop) != 2 || stop[0].Hooks[0] != (handler{`say "done"`, 5, true}) || stop[1].Hooks[0].Command != codex().hookCommand() {
			t.Errorf("%q gives %+v", flag, stop)
		}
		const place = "/<session-flags>/config.toml:stop:"
		if state := got.Hooks.State; state[place+"0:0"] != nil || state[place+"1:0"] == nil {
			t.Errorf("want trust in our hook alone, got %v", state)
		}
	}
}

func TestCodexIsLentHooksUntilThoseOfItsSetupAreTrusted(t *testing.T) {
	home, _ := newHome(t)
	a := codex()
	setUp(t, a, home, false)
	if launch := lend(t, "codex", home); launch.Args == nil || !review(t, a, home).AwaitsTrust {
		t.Fatalf("before the trust: %+v", launch)
	}
	path := home + "/.codex/config.toml"
	config := []string{filesIn(t, home)[path]}
	for _, sub := range codexHooks().subscriptions(a) {
		config = append(config, "[hooks.state."+sub.event+"]", "trusted_hash = "+jsonString(codexHookHash(sub, asSetUp(a, home).hookCommand())))
	}
	write(t, path, strings.Join(config, "\n"))
	if launch := lend(t, "codex", home); launch.Args != nil || review(t, a, home).AwaitsTrust {
		t.Fatalf("after the trust: %+v", launch)
	}
}

func TestGeminiDefaultsKeepTheSystemsSettings(t *testing.T) {
	home, _ := newHome(t)
	const own = `{"ui": {"theme": "x"}, "hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "audit"}]}]}}`
	write(t, home+"/defaults.json", own)
	settings, err := geminiDefaultsWithHooks(gemini(), home+"/defaults.json")
	testenv.Must(t, err)
	testenv.Contains(t, settings, `"theme": "x"`, `"audit"`, `"BeforeAgent"`, gemini().hookCommand())
	if got := filesIn(t, home)[home+"/defaults.json"]; got != own {
		t.Errorf("the system's file became %s", got)
	}
}
