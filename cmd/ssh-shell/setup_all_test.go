package main

import (
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

const (
	dataDir       = "~/.local/share/safe-swap"
	copyOfProgram = dataDir + "/safe-swap-sh"
	// onlyOurPath keeps the agents that this machine may have out of a test. It holds what a set-up needs.
	onlyOurPath = `ln -s "$(command -v bash)" "$BIN"; PATH=$BIN `
)

func TestSetupOffersEachAgentThatItFindsAndThenCollection(t *testing.T) {
	u := newTerminal(t)
	u.Sh(`mkdir -p ~/.claude ~/.config/opencode`)
	u.enter(`unset SAFE_SWAP_CONFIG; ` + onlyOurPath + `$SHIM --setup`)
	Contains(t, u.expect("Set up Claude Code?"), "Found Claude Code, OpenCode.")
	u.press("y\r")
	Contains(t, u.expect("Set up OpenCode?"), "Claude Code is set up")
	u.press("\r")
	Contains(t, u.expect("Switch that on in ~/"), "7d", "10 GB")
	u.press("yes\r")
	u.expect("PROMPT> ")
	Contains(t, u.command("$SHIM --status --json"), `"auto":true`)
	if left := u.Sh("ls -A ~/.config/opencode"); left != "" {
		t.Errorf("an agent that was declined has %s", left)
	}
}

func TestSetupSwitchesCollectionOnInTheUsersOwnConfig(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"# mine\n[retention]\nauto = false # for now\n": "# mine\n[retention]\nauto = true # for now\n",
		"\ufeffstrict = true\r\n":                       "\ufeffstrict = true\r\n\r\n[retention]\r\nauto = true\r\n",
		"retention.budget = \"1 GB\"":                   "retention.auto = true\nretention.budget = \"1 GB\"",
		"[Retention]\nAuto = false\n":                   "",
		"[retention\n":                                  "",
	} {
		t.Run(config, func(t *testing.T) {
			u := newTerminal(t)
			write(u.World, "~/config.toml", config)
			u.enter(`mkdir ~/.claude; export SAFE_SWAP_CONFIG=~/config.toml; ` + onlyOurPath + `$SHIM --setup`)
			u.expect("Set up Claude Code?")
			u.press("n\r")
			if want == "" {
				u.expect("cannot be edited from here")
				want = config
			} else {
				u.expect("Switch that on in ~/")
				u.press("y\r")
			}
			u.expect("PROMPT> ")
			if got := u.Sh("cat ~/config.toml"); got != want {
				t.Errorf("%q became %q", config, got)
			}
		})
	}
}

func TestSetupWithoutATerminalNeedsYesAndLeavesCollectionOff(t *testing.T) {
	w := setupWorld(t)
	w.Env["SAFE_SWAP_CONFIG"] = ""
	w.Sh(`ln -s "$(command -v bash)" "$BIN"`)
	setup := func(args ...string) Result {
		return w.Run(append([]string{"env", "PATH=" + w.Env["BIN"], Binary, "--setup"}, args...)...)
	}
	Contains(t, setup().Notes, "found none of these agents")
	w.Sh("mkdir ~/.claude ~/.gemini; echo { >~/.claude/settings.json")
	before := w.State(Content)
	if r := setup(); r.Status != 2 || !strings.Contains(r.Stderr, "--setup --yes") {
		t.Errorf("%+v", r)
	}
	Contains(t, setup("--dry-run").Stdout, "+++ ~/.gemini/.env")
	w.Expect(before, Content)
	r := setup("--yes")
	if Contains(t, r.Stdout+r.Notes, "Gemini CLI is set up", "Claude Code is NOT set up", "To switch it on"); r.Status != 1 {
		t.Errorf("%+v", r)
	}
	Contains(t, succeeds(w, "--status", "--json"), `"auto":false`)
}

func TestRemovingAllSetupsLeavesEveryoneAShell(t *testing.T) {
	w := setupWorld(t)
	const own = `{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}`
	write(w, "~/work/settings.json", own)
	w.Sh(`"$SHIM" --setup opencode; "$SHIM" --setup gemini; CLAUDE_CONFIG_DIR=~/work "$SHIM" --setup claude`)

	w.Sh("cp ~/work/settings.json ~/good; echo { >~/work/settings.json")
	if r := w.Shim("--setup", "--remove"); r.Status != 1 || !strings.Contains(r.Notes, "Claude Code is still set up") {
		t.Fatalf("%+v", r)
	}
	w.ID(w.Run("bash", "-c", dataDir+"/bin/bash -c 'rm a.txt'"))

	w.Sh("cp ~/good ~/work/settings.json")
	for range 2 {
		Contains(t, succeeds(w, "--setup", "--remove"), "leads to the real shells")
	}
	if left := w.Sh("cat ~/work/settings.json; find ~/.config ~/.gemini " + dataDir + " -type f ! -name '*backup*'"); left != own {
		t.Errorf("left: %s", left)
	}
	if r := w.Run("bash", "-c", dataDir+"/bin/bash -c 'rm b.txt; echo $BASH_VERSION'"); r.Status != 0 || r.Notes != "" || len(r.Stdout) < 3 {
		t.Errorf("%+v", r)
	}
	succeeds(w, "--setup", "claude")
	Contains(t, succeeds(w, "--doctor"), "deleted and undone by ~/.claude")
}

func TestSetupsTouchOnlyTheirOwnLinks(t *testing.T) {
	w := setupWorld(t)
	w.Sh(`mkdir -p ~/bin/sub ` + dataDir + `; ln -s ~/bin ` + dataDir + `/bin; touch ~/bin/script ~/bin/sub/f; ln -s /bin/ls ~/bin/list
		"$SHIM" --setup shells; "$SHIM" --setup --remove; rm -f ~/bin/*sh`)
	if left := w.Sh("cd ~/bin; ls -A . sub; readlink list"); left != ".:\nlist\nscript\nsub\n\nsub:\nf\n/bin/ls\n" {
		t.Errorf("left: %s", left)
	}
}

func TestAnAgentThatTheCopyHasWrappedOutlastsTheSetups(t *testing.T) {
	w := setupWorld(t)
	succeeds(w, "--setup", "shells")
	w.ID(w.Run("bash", "-c", copyOfProgram+` --wrap perl -e 'system $ENV{SHIM}, "--setup", "--remove"; exec $ENV{SHELL}, "-c", "rm a.txt"'`))
}

func TestASetupUnderAnotherDataDirectoryIsStillKnown(t *testing.T) {
	w := setupWorld(t)
	const own = `{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}`
	write(w, "~/.claude/settings.json", own)
	w.Sh(`XDG_DATA_HOME=~/data "$SHIM" --setup claude; "$SHIM" --doctor; ~/data/safe-swap/safe-swap-sh --setup --remove`)
	if left := w.Sh("cat ~/.claude/settings.json; find ~/data -type f"); left != own {
		t.Errorf("left: %s", left)
	}
}

// installAt puts a build of the binary that differs by its tag at path, as an installer would.
func installAt(w *World, path, tag string) {
	w.Sh(`mkdir -p "$(dirname ` + path + `)"; { cat "$SHIM"; echo ` + tag + `; } >"$OTHER/new"; chmod +x "$OTHER/new"; mv "$OTHER/new" ` + path)
}

func TestTheAgentsCopyFollowsOnlyASoundUpgradeInASafePlace(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		path, damage string
		follows      bool
	}{
		"installed":          {path: "~/bin/safe-swap-sh", follows: true},
		"cut short":          {path: "~/bin/safe-swap-sh", damage: "head -c 9000000 $SHIM >~/bin/safe-swap-sh"},
		"removed":            {path: "~/bin/safe-swap-sh", damage: "rm ~/bin/safe-swap-sh"},
		"another one":        {path: "~/bin/safe-swap-sh", damage: "printf '#!/bin/sh\nrm a.txt' >~/bin/safe-swap-sh"},
		"in the project":     {path: "./node_modules/x/safe-swap-sh"},
		"in another project": {path: "~/checkout/safe-swap-sh"},
		"a dependency":       {path: "~/app/node_modules/x/safe-swap-sh"},
		"a global package":   {path: "~/checkout/lib/node_modules/x/safe-swap-sh", follows: true},
		"temporary":          {path: "$TMPDIR/safe-swap-sh"},
	} {
		t.Run(name, func(t *testing.T) {
			w := setupWorld(t)
			w.Sh("git init -q ~/checkout; mkdir ~/app; touch ~/app/package.json")
			installAt(w, c.path, "old")
			w.Sh(c.path + " --setup claude")
			installAt(w, c.path, "new")
			w.Sh(c.damage + "\necho {} | " + copyOfProgram + " --hook claude || :")
			if tag := w.Sh("tail -c 4 " + copyOfProgram); (tag == "new\n") != c.follows {
				t.Errorf("the copy is the %q one", tag)
			}
			w.ID(w.Run("bash", "-c", dataDir+"/bin/bash -c 'rm a.txt'"))
			Contains(t, succeeds(w, "--doctor"), "another build than this one")
		})
	}
}
