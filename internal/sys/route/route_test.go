package route

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/testenv"
)

func install(t *testing.T, path string, mode os.FileMode) string {
	t.Helper()
	testenv.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testenv.Must(t, os.WriteFile(path, []byte("#!/bin/sh\n"), mode))
	return path
}

func noFiles(Dir) []File { return nil }

func TestQuotedTextComesBackFromTheShellAsItWas(t *testing.T) {
	for _, text := range []string{"", "plain/a.b-c_d", "a b", "it's", `"$HOME"`, "`id`", `back\`, "two\nlines", "*", "a=b", "\xff"} {
		script := "printf '%s|' " + Quote(text) + ` "` + InDoubleQuotes(text) + `"`
		if out, err := exec.Command("/bin/sh", "-c", script).Output(); string(out) != text+"|"+text+"|" {
			t.Errorf("%s printed %q, %v", script, out, err)
		}
	}
}

func TestFindPassesOverTwinsAndWrappersThatHaveHadTheirTurn(t *testing.T) {
	root := t.TempDir()
	twins, err := Lasting(root, Self(), []string{"rm"}, noFiles)
	testenv.Must(t, err)
	install(t, root+"/data/rm", 0o644)
	wrapper, program := install(t, root+"/first/rm", 0o755), install(t, root+"/last/rm", 0o755)
	t.Setenv("PATH", root+"/data:"+root+"/first:"+twins.Path+":"+root+"/last")
	t.Setenv(viaVariable, "")
	want := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	want(Find("rm", SearchPath()), wrapper)
	want(Find("mv", SearchPath()), "")
	want(FindBehindTwin("rm"), program)
	want(DirOnPath(), twins.Path)
	Through(wrapper)
	want(Find("rm", SearchPath()), program)
	want(Find(wrapper, SearchPath()), "")
	LeavePath(func(string) bool { return true })
	want(SearchPath(), root+"/data:"+root+"/first:"+root+"/last")
}

func TestATwinAloneIsNoInstalledProgram(t *testing.T) {
	root := t.TempDir()
	twins, err := Lasting(root, Self(), []string{"rm", "git"}, noFiles)
	testenv.Must(t, err)
	install(t, root+"/bin/rm", 0o755)
	t.Setenv("PATH", twins.Path+":"+root+"/bin")
	if got := Installed([]string{"git", "rm"}); !slices.Equal(got, []string{"rm"}) {
		t.Fatalf("%q", got)
	}
}

func TestLastingLeadsOldLinksToThisBinary(t *testing.T) {
	for _, linked := range []bool{false, true} {
		root := t.TempDir()
		dir := LastingPath(root)
		testenv.Must(t, os.MkdirAll(dir, 0o755))
		testenv.Must(t, os.Symlink(root+"/old-binary", dir+"/rm"))
		if linked {
			testenv.Must(t, os.Rename(dir, root+"/moved"))
			testenv.Must(t, os.Symlink(root+"/moved", dir))
		}
		_, err := Lasting(root, Self(), []string{"rm"}, noFiles)
		testenv.Must(t, err)
		if target, err := os.Readlink(dir + "/rm"); target != Self() {
			t.Errorf("linked=%v: rm leads to %q, %v", linked, target, err)
		}
	}
}

func TestADirectoryIsReadyOnlyWhileItIsWhole(t *testing.T) {
	d := Dir{Path: t.TempDir() + "/" + besideName + "/x", Names: []string{"rm"}}
	testenv.Must(t, d.make(Self(), []File{{Name: "env", Text: "text"}}))
	if !d.ready(Self()) || !fsx.Exists(d.File("env")) {
		t.Fatal("it is not ready")
	}
	if d.ready("/another/binary") {
		t.Error("it serves another binary")
	}
	testenv.Must(t, os.Remove(d.File("rm")))
	if d.ready(Self()) {
		t.Error("it is ready without a twin")
	}
}
