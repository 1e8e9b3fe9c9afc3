//go:build real

package packaging

import (
	"os"
	"os/exec"
	"testing"

	. "safeswap/internal/testenv"
)

// buildFirstRelease builds it from this repository's history, into path.
func buildFirstRelease(t *testing.T, path string) {
	const commit = "d491453"
	if exec.Command("git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
		Skip(t, "this clone's history lacks "+commit)
	}
	build := exec.Command("sh", "-ec", `git -C .. archive "$0" | tar -x -C "$1"; cd "$1"; go build -trimpath -o "$2" ./cmd/ssh-shell`, commit, t.TempDir(), path)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestRealFirstReleasesSetup(t *testing.T) {
	first := dist + "/first"
	buildFirstRelease(t, first)
	installer, err := os.ReadFile("../install.sh")
	Must(t, err)
	const configs = "cd; find .claude .codex .gemini .config -type f ! -name '*backup*' -exec cksum {} + | sort"
	setUp := func(t *testing.T) (w *World, before, receipt string) {
		w = newUser(t)
		w.Guard()
		w.Sh("rm .env; mkdir -p ~/.local/bin ~/.codex ~/.gemini ~/.config/opencode; cp " + first + " ~/.local/bin/safe-swap-sh")
		w.Sh(`printf '{\n  "theme": "dark"\n}\n' >~/.claude/settings.json`) // that release breaks up an object that is on one line
		before = w.Sh(configs)
		w.Sh("for agent in claude codex gemini opencode; do ~/.local/bin/safe-swap-sh --setup $agent; done")
		return w, before, w.ID(w.Run(readSettings(w).Env["CLAUDE_CODE_SHELL"], "-c", "rm b.txt"))
	}
	expectConfigs := func(w *World, want string) {
		if got := w.Sh(configs); got != want {
			w.T.Errorf("want\n%s\ngot\n%s", want, got)
		}
	}

	t.Run("is upgraded by npm's", func(t *testing.T) {
		w, before, receipt := setUp(t)
		installBuiltFiles(w)
		w.Sh("safe-swap-sh --setup --yes; rm -r ~/.local/bin; safe-swap-sh --undo " + receipt + "; test -e b.txt")
		expectProtection(w, "safe-swap-sh")
		w.Sh("safe-swap-sh --setup --remove")
		expectConfigs(w, before)
	})
	t.Run("goes on working when the binary is replaced", func(t *testing.T) {
		w, _, _ := setUp(t)
		w.Sh("tar -xzf " + archive(newer) + " -C ~/.local --strip-components 1")
		prompt(w, "rm a.txt")
		Contains(t, w.Sh("~/.local/bin/safe-swap-sh --undo last; ~/.local/bin/safe-swap-sh --doctor"), "restored a.txt", "its set-up is out of date", "have no shell if that goes")
	})
	t.Run("is what a downgrade settles on", func(t *testing.T) {
		w, _, _ := setUp(t)
		w.Sh("tar -xzf " + archive(newer) + " -C ~/.local --strip-components 1; ~/.local/bin/safe-swap-sh --setup claude")
		w.Sh("cp " + first + " ~/older; mv ~/older ~/.local/bin/safe-swap-sh")
		prompt(w, "rm a.txt")
		w.Sh("test ! -L ~/.local/share/safe-swap/source")
	})
	t.Run("is taken away by the uninstaller", func(t *testing.T) {
		w, before, _ := setUp(t)
		w.Sh("mkdir -p ~/second/bin; cp ~/.local/bin/safe-swap-sh ~/second/bin")
		for _, c := range [][2]string{{"/second", "belong to another installation"}, {"/.local", "Claude Code is no longer protected"}} {
			r := w.Run("sh", "-c", string(installer), "install.sh", "--uninstall", "--prefix", w.Home+c[0])
			Contains(t, r.Stdout, c[1], "Uninstalled")
		}
		expectConfigs(w, before)
	})
}
