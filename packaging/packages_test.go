//go:build real

// Package packaging holds what release.sh puts into the packages. Its tests install them, outside the checkout.
package packaging

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"safeswap/internal/sys/fsx"
	. "safeswap/internal/testenv"
)

// The two releases that the tests build, and the address that their formulas are given.
const (
	older, newer = "7.0.0", "7.0.1"
	address      = "https://downloads.example/v7"
)

// dist has a directory for each of the releases.
var dist string

func TestMain(m *testing.M) {
	if err := buildReleases(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	os.RemoveAll(dist)
	os.Exit(status)
}

func buildReleases() (err error) {
	if dist, err = os.MkdirTemp("", "safe-swap-dist-"); err != nil {
		return err
	}
	for _, version := range []string{older, newer} {
		release := exec.Command("../release.sh", "--url", address+"/", "--version="+version, dist+"/"+version)
		release.Env = append(os.Environ(), "TARGETS=linux/"+runtime.GOARCH)
		if out, err := release.CombinedOutput(); err != nil {
			return fmt.Errorf("release.sh: %w\n%s", err, out)
		}
	}
	return exec.Command("chmod", "-R", "a+rX", dist).Run() // commands may run as another user
}

func archive(version string) string {
	return fmt.Sprintf("%s/%s/safe-swap-sh_%s_linux_%s.tar.gz", dist, version, version, runtime.GOARCH)
}

// newUser returns a world with a project, in which Claude Code seems to be installed. A node on its PATH fails the test if it is started.
func newUser(t *testing.T) *World {
	t.Parallel()
	w := New(t)
	w.Env["PATH"] = w.Home + "/prefix/bin:" + w.Env["PATH"]
	w.Sh(Files + Repository + `mkdir ~/.claude; echo '{"theme": "dark"}' >~/.claude/settings.json
		printf '#!/bin/sh\ntouch "$OTHER/node"; exit 1' >"$BIN/node"; chmod +x "$BIN/node"`)
	t.Cleanup(func() {
		if fsx.Exists(w.Root + "/other/node") {
			t.Error("something has waited for Node")
		}
	})
	return w
}

// claudeSettings is the part of Claude Code's settings that a set-up writes.
type claudeSettings struct {
	Env   map[string]string
	Hooks map[string][]struct{ Hooks []struct{ Command string } }
}

func readSettings(w *World) (settings claudeSettings) {
	w.T.Helper()
	Must(w.T, json.Unmarshal([]byte(w.Sh("cat ~/.claude/settings.json")), &settings))
	return settings
}

// prompt plays a prompt with one command, by the shell and the hooks that the settings name.
func prompt(w *World, command string) {
	w.T.Helper()
	settings := readSettings(w)
	tell := func(event string) {
		w.Stdin = fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%q,"prompt":"Tidy up"}`, event, w.Project)
		for _, group := range settings.Hooks[event] {
			w.Sh(group.Hooks[0].Command)
		}
		w.Stdin = ""
	}
	tell("UserPromptSubmit")
	r := w.Run("env", "CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID=s", settings.Env["CLAUDE_CODE_SHELL"], "-c", command)
	if w.ID(r); r.Status != 0 {
		w.T.Fatalf("%+v", r)
	}
	tell("Stop")
}

// expectProtection has a prompt delete a directory and a program write to a file, and then has program rewind that and examine itself.
func expectProtection(w *World, program string) {
	w.T.Helper()
	const describe = "find . -path ./.git -prune -o -type f -exec cksum {} + | sort"
	before := w.Sh(describe)
	prompt(w, `rm -r src; perl -e 'open F, ">", "a" . ".txt"; print F "lost"'`)
	if fsx.Exists(w.Project+"/src") || w.Sh("cat a.txt") != "lost" {
		w.T.Fatal("the prompt has done no damage")
	}
	Contains(w.T, w.Sh(program+" --rewind prompt"), "Tidy up")
	if now := w.Sh(describe); now != before {
		w.T.Fatalf("want\n%s\ngot\n%s", before, now)
	}
	report := w.Sh(program + " --doctor")
	if Contains(w.T, report, "deleted and undone by ~/.claude/settings.json"); regexp.MustCompile("out of date|another build").MatchString(report) {
		w.T.Fatal(report)
	}
}

const copyOfProgram = "~/.local/share/safe-swap/safe-swap-sh"

func TestRealFormulaNamesTheArchiveAndItsFiles(t *testing.T) {
	w := New(t)
	path := dist + "/" + older + "/safe-swap-sh.rb"
	Contains(t, w.Sh(Need(t, "ruby")+" -c "+path), "Syntax OK")
	formula, sum := w.Sh("cat "+path), strings.Fields(w.Sh("sha256sum " + archive(older)))[0]
	Contains(t, formula, `version "`+older+`"`, `url "`+address+"/"+filepath.Base(archive(older))+"\"\n      sha256 \""+sum+`"`)
	w.Sh("tar -xzf " + archive(older) + " --strip-components 1; cd " + filepath.Dir(path) + "; sha256sum -c SHA256SUMS")
	installed := regexp.MustCompile(`\.install (?:Dir\[)?"([^"]+)"`).FindAllStringSubmatch(formula, -1)
	for _, match := range installed {
		w.Sh("ls " + match[1])
	}
	if len(installed) < 5 {
		t.Fatal(formula)
	}
}

// Homebrew itself does not run here. This lays out what it does: a directory for each version, and links to the current one.
func TestRealSetupOutlastsWhatHomebrewDoes(t *testing.T) {
	w := newUser(t)
	pour := func(version string) {
		w.Sh(`mkdir -p ~/prefix/{bin,opt} ~/prefix/Cellar/safe-swap-sh/` + version + `; cd ~/prefix
			tar -xzf ` + archive(version) + ` -C Cellar/safe-swap-sh/` + version + ` --strip-components 1
			ln -sfn ../Cellar/safe-swap-sh/` + version + ` opt/safe-swap-sh
			ln -sf ../Cellar/safe-swap-sh/` + version + `/bin/safe-swap-sh bin`)
	}
	pour(older)
	w.Sh("safe-swap-sh --setup claude")
	pour(newer)
	w.Sh("rm -r ~/prefix/Cellar/safe-swap-sh/" + older)
	prompt(w, "rm b.txt")
	Contains(t, w.Sh(copyOfProgram+" --version"), newer)
	expectProtection(w, "safe-swap-sh")
	w.Sh("rm -r ~/prefix")
	expectProtection(w, copyOfProgram)
}

func TestRealLinuxPackagesInstall(t *testing.T) {
	for format, install := range map[string]string{
		"deb": Need(t, "dpkg-deb") + ` --extract "$package" ~/root`, // .ci/run installs it with dpkg, which takes root
		"rpm": Need(t, "rpm") + ` --dbpath ~/rpm --nodeps --noscripts --badreloc --relocate /usr="$HOME/root/usr" -i "$package"`,
	} {
		t.Run(format, func(t *testing.T) {
			w := newUser(t)
			w.Guard()
			w.Sh("package=$(echo " + dist + "/" + older + "/*." + format + "); " + install)
			w.Sh("~/root/usr/bin/safe-swap-sh --setup claude; ls ~/root/usr/share/man/man1/safe-swap-sh.1")
			expectProtection(w, "~/root/usr/bin/safe-swap-sh")
			w.Sh("rm -r ~/root")
			expectProtection(w, copyOfProgram)
		})
	}
}

func TestRealLinuxPackagesStayWhileSomethingNeedsThem(t *testing.T) {
	script, err := os.ReadFile("preremove.sh")
	Must(t, err)
	for _, c := range []struct{ shell, before, action, complaint string }{
		{"bash", "", "remove", ""},
		{"safe-swap-sh", "", "remove", "login shell of dev"},
		{"safe-swap-sh", "", "0", "login shell of dev"},
		{"safe-swap-sh", "", "upgrade", ""},
		{"safe-swap-sh", "", "1", ""},
		{"bash", "safe-swap-sh --setup claude >/dev/null;", "remove", ""},
		{"bash", "safe-swap-sh --wrap env", "remove", "still running"},
		{"bash", "ln -sf ~/prefix/bin/safe-swap-sh $(safe-swap-sh --setup shells)/safe-swap-splice;", "remove", "run it directly"},
	} {
		t.Run(c.shell+" "+c.before+c.action, func(t *testing.T) {
			w := newUser(t)
			Must(t, os.WriteFile(w.Root+"/passwd", fmt.Appendf(nil, "dev:x:1:1::%s:%[1]s/prefix/bin/%[2]s\n", w.Home, c.shell), 0o644))
			moved := strings.NewReplacer("/usr/bin/", w.Home+"/prefix/bin/", "/etc/passwd", w.Root+"/passwd").Replace(string(script))
			Must(t, os.WriteFile(w.Root+"/preremove", []byte(moved), 0o644))
			w.Sh("mkdir ~/prefix; tar -xzf " + archive(older) + " -C ~/prefix --strip-components 1")
			r := w.Run("bash", "-c", c.before+" sh "+w.Root+"/preremove "+c.action)
			if Contains(t, r.Stderr, c.complaint); (r.Status == 0) != (c.complaint == "") {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestRealReleaseRejectsBadInput(t *testing.T) {
	out := t.TempDir() + "/dist"
	for complaint, args := range map[string][]string{
		"must begin with": {"--url", "downloads.example"}, "no space, quote": {"--url", `https://a.example/#{x}`},
		"like 1.2.3": {"--version", "v1"}, "needs a value": {"--url"}, "unknown option": {"--bogus"}, "only one DIR": {"other"},
	} {
		printed, err := exec.Command("../release.sh", append([]string{out}, args...)...).CombinedOutput()
		if Contains(t, string(printed), complaint); err == nil || fsx.Exists(out) {
			t.Errorf("%q went ahead", args)
		}
	}
}
