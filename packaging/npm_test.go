//go:build real

package packaging

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

// npm runs a command line of npm's or npx's, which alone may find the real Node. It goes to no registry but the world's own.
func npm(w *World, line string) string {
	w.T.Helper()
	node, err := exec.LookPath("node")
	Must(w.T, err)
	if w.Env["npm_config_registry"] == "" {
		w.Env["npm_config_offline"] = "true"
	}
	return w.Sh("export PATH=" + filepath.Dir(node) + ":$PATH npm_config_prefix=~/prefix npm_config_{audit,fund,update_notifier}=false; " + line)
}

// serveRegistry gives the world a registry on loopback that has the built packages, and nothing else.
func serveRegistry(w *World) {
	routes := http.NewServeMux()
	routes.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(dist))))
	routes.HandleFunc("/{name}", func(reply http.ResponseWriter, request *http.Request) {
		name, versions := request.PathValue("name"), map[string]json.RawMessage{}
		for _, version := range []string{older, newer} {
			file := fmt.Sprintf("%s/%s-%s.tgz", version, name, version)
			manifest, err := exec.Command("tar", "-xzOf", dist+"/"+file, "package/package.json").Output()
			if err != nil {
				http.NotFound(reply, request)
				return
			}
			versions[version] = fmt.Appendf(nil, `{"dist":{"tarball":"http://%s/files/%s"},%s`, request.Host, file, manifest[1:])
		}
		listed, _ := json.Marshal(versions)
		fmt.Fprintf(reply, `{"name":%q,"dist-tags":{"latest":%q},"versions":%s}`, name, newer, listed)
	})
	server := httptest.NewServer(routes)
	w.T.Cleanup(server.Close)
	w.Env["npm_config_registry"] = server.URL
}

func installBuiltFiles(w *World, flags ...string) {
	npm(w, "npm install --global "+strings.Join(flags, " ")+" "+dist+"/"+older+"/*.tgz")
}

func TestRealNpmInstallsTheBuiltFilesAlone(t *testing.T) {
	w := newUser(t)
	page, err := os.ReadFile("../docs/install.md")
	Must(t, err)
	documented := regexp.MustCompile(`(?m)^npm install .*`).FindString(string(page))
	documented = strings.Replace(regexp.MustCompile(`\d+\.\d+\.\d+`).ReplaceAllString(documented, older), "x64", "*", 1)
	w.Guard() // which has no network
	npm(w, "cd; ln -s "+dist+"/"+older+" dist; "+documented)
	Contains(t, w.Sh("head -c 4 ~/prefix/bin/safe-swap-sh"), "\x7fELF")
	for _, command := range []string{"rm b.txt", "perl -e 'unlink q(b) . q(.txt)'"} {
		Contains(t, w.Run("env", "safe-swap-sh", "-c", command).Notes, "safe-swap-sh --undo")
		Contains(t, w.Sh("safe-swap-sh --undo last"), "restored b.txt", "this: safe-swap-sh --undo")
	}
	w.Sh("safe-swap-sh --setup --yes")
	expectProtection(w, "safe-swap-sh")
}

func TestRealNpmLauncherServesWithoutInstallScripts(t *testing.T) {
	w := newUser(t)
	installBuiltFiles(w, "--ignore-scripts")
	Contains(t, w.Sh("head -n 1 ~/prefix/bin/safe-swap-sh"), "#!/bin/sh")
	if r := w.Run("env", "safe-swap-sh", "-c", `printf '%s|' "$@"; exit 3`, "name", "a b", ""); r != (Result{Status: 3, Stdout: "a b||"}) {
		t.Errorf("%+v", r)
	}
	w.Sh("safe-swap-sh --setup claude")
	expectProtection(w, "safe-swap-sh")
	w.Sh("rm -r ~/prefix/lib/node_modules/safe-swap-sh-linux-*")
	if r := w.Run("env", "safe-swap-sh", "--version"); r.Status != 127 || !strings.Contains(r.Stderr, "is missing") {
		t.Errorf("%+v", r)
	}
}

func TestRealNpmSetupOutlastsAnUpgradeAndASwitchOfNode(t *testing.T) {
	w := newUser(t)
	serveRegistry(w)
	npm(w, "npm install --global safe-swap-sh@"+older)
	w.Sh("safe-swap-sh --setup claude")
	settings := w.Sh("cat ~/.claude/settings.json")
	npm(w, "npm install --global safe-swap-sh@latest")
	prompt(w, "rm b.txt")
	Contains(t, w.Sh(copyOfProgram+" --version"), newer)
	expectProtection(w, "safe-swap-sh")
	// Each version of Node has its own global packages, so another one has none.
	npm(w, "npm uninstall --global safe-swap-sh")
	expectProtection(w, copyOfProgram)
	if now := w.Sh("cat ~/.claude/settings.json"); now != settings {
		t.Errorf("the settings became\n%s", now)
	}
	w.Sh(copyOfProgram + " --setup --remove")
	Contains(t, w.Sh("cat ~/.claude/settings.json; ls ~/.local/share/safe-swap"), "{\"theme\": \"dark\"}\nbin\n")
}

func TestRealNpxSetupOutlastsItsCache(t *testing.T) {
	w := newUser(t)
	serveRegistry(w)
	Contains(t, npm(w, "npx --yes safe-swap-sh --setup claude"), "Check it: "+copyOfProgram+" --doctor")
	w.Sh("rm -r ~/.npm")
	expectProtection(w, copyOfProgram)
}

func TestRealNpmWrappedAgentOutlastsItsPackage(t *testing.T) {
	w := newUser(t)
	installBuiltFiles(w)
	r := w.Run("env", "safe-swap-sh", "--wrap", "perl", "-MFile::Path=rmtree", "-e", `rmtree "$ENV{HOME}/prefix"; exec $ENV{SHELL}, "-c", "rm b.txt"`)
	if Contains(t, r.Notes, "moved to quarantine"); r.Status != 0 {
		t.Errorf("%+v", r)
	}
}
