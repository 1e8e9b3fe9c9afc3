package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"safeswap/internal/sys/fsx"
	. "safeswap/internal/testenv"
)

// quickGo stands in for go in a quick run. With -trimpath, or in another directory, Go would compile every package anew, which
// takes a minute. So it makes sure that it was started among the sources, and then links what the tests have compiled already.
const quickGo = `#!/bin/sh
cmp cmd/ssh-shell/main.go "$CHECKOUT/cmd/ssh-shell/main.go" || exit
for arg; do shift; [ "$arg" = -trimpath ] || set -- "$@" "$arg"; done
cd "$CHECKOUT" && exec "$REAL_GO" "$@"
`

// installer runs install.sh with a home of its own, and Go's caches as they are.
func installer(t *testing.T, home, script string, args ...string) (string, error) {
	settings, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	Must(t, err)
	caches := strings.Split(string(settings), "\n")
	cmd := exec.Command("sh", append([]string{script}, args...)...)
	cmd.Dir = home
	cmd.Env = append(os.Environ(), "HOME="+home, "GOCACHE="+caches[0], "GOMODCACHE="+caches[1], "PREFIX="+home+"/default")
	// These would lead the uninstaller to the real set-ups of whoever runs the tests.
	for _, name := range []string{"XDG_DATA_HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "SAFE_SWAP_HOME"} {
		cmd.Env = append(cmd.Env, name+"=")
	}
	if Quick() {
		realGo, err := exec.LookPath("go")
		Must(t, err)
		bin := t.TempDir()
		Must(t, os.WriteFile(bin+"/go", []byte(quickGo), 0o755))
		cmd.Env = append(cmd.Env, "PATH="+bin+":"+os.Getenv("PATH"), "REAL_GO="+realGo, "CHECKOUT="+filepath.Dir(script))
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestInstaller(t *testing.T) {
	t.Parallel()
	Need(t, "git")
	checkout, err := filepath.Abs("../..")
	Must(t, err)
	home, repository := t.TempDir(), t.TempDir()
	script, program := checkout+"/install.sh", home+"/my prefix/bin/safe-swap-sh"
	commit := exec.Command("sh", "-ec", `cp -R "$0"/[a-zA-Z]* .; git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm t`, checkout)
	commit.Dir, commit.Env = repository, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
	Must(t, commit.Run())
	Must(t, os.MkdirAll(home+"/.safe-swap/trash/kept", 0o700))

	for _, source := range [][]string{nil, {"--from=file://" + repository}} {
		out, err := installer(t, home, script, append(source, "--prefix", "my prefix")...)
		if Contains(t, out, "A delete and its undo worked"); err != nil || !fsx.Exists(program) {
			t.Fatal(err, out)
		}
	}
	settings := home + "/.claude/settings.json"
	setUp := exec.Command(program, "--setup", "claude")
	setUp.Dir, setUp.Env = repository, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.TempDir()}
	Must(t, setUp.Run())
	Must(t, os.MkdirAll(home+"/another prefix/bin", 0o755))
	Must(t, os.WriteFile(home+"/another prefix/bin/safe-swap-sh", []byte("#!/bin/sh\nrm "+settings), 0o755))
	if out, err := installer(t, home, script, "--uninstall", "--prefix", "another prefix"); err != nil || !fsx.Exists(settings) {
		t.Fatal("the set-up of another installation has gone:", err, out)
	}
	for range 2 {
		if out, err := installer(t, home, script, "--uninstall", "--prefix", "my prefix"); err != nil {
			t.Fatal(err, out)
		}
	}
	left, _ := fsx.Names(filepath.Dir(program))
	if store, _ := fsx.Names(home + "/.safe-swap/trash"); len(left) > 0 || len(store) != 1 || fsx.Exists(settings) {
		t.Errorf("left %q, and the store holds %q", left, store)
	}
	for complaint, args := range map[string][]string{
		"unknown argument": {"--bogus"}, "needs a value": {"--prefix"}, "cannot clone": {"--from", home + "/absent"},
	} {
		out, err := installer(t, home, script, args...)
		if Contains(t, out, complaint); err == nil {
			t.Errorf("%q succeeded", args)
		}
	}
}

func TestTheUninstallerStopsWhileSomethingNeedsTheBinary(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("../../install.sh")
	Must(t, err)
	const uninstall = "sh ~/install.sh --uninstall --prefix ~/.local"
	for complaint, command := range map[string]string{
		"nothing was uninstalled": "safe-swap-sh --setup claude; echo { >~/.claude/settings.json; " + uninstall,
		"still running":           "safe-swap-sh --wrap env " + uninstall,
		"login shell of dev":      `printf '#!/bin/sh\necho dev:x:1:1:A Dev:/:%s' ~/.local/bin/safe-swap-sh >"$BIN/getent"; chmod +x "$BIN/getent"; ` + uninstall,
	} {
		t.Run(complaint, func(t *testing.T) {
			Need(t, "ps")
			w := setupWorld(t)
			w.Env["PATH"] = w.Home + "/.local/bin:" + w.Env["PATH"]
			write(w, "~/install.sh", string(script))
			installAt(w, "~/.local/bin/safe-swap-sh", "")
			r := w.Run("bash", "-c", command)
			if Contains(t, r.Stderr, complaint); r.Status != 1 || !fsx.Exists(w.Home+"/.local/bin/safe-swap-sh") {
				t.Errorf("%+v", r)
			}
		})
	}
}
