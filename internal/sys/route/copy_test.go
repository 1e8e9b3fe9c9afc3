package route

import (
	"os"
	"testing"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/testenv"
)

func TestACopyThatDoesNotStartReplacesNothing(t *testing.T) {
	root := fsx.Real(t.TempDir())
	source, path := install(t, root+"/installed/program", 0o755), root+"/data/program"
	testenv.Must(t, CopyProgram(source, path))
	if IsStale(path, source) {
		t.Error("a new copy is stale")
	}
	testenv.Must(t, os.WriteFile(source, []byte("#!/bin/sh\nexit 1\n"), 0o755))
	if err := CopyProgram(source, path); err == nil || !IsStale(path, source) {
		t.Errorf("it was taken: %v", err)
	}
	if names, err := fsx.Names(root + "/data"); len(names) != 1 {
		t.Errorf("left: %q, %v", names, err)
	}
	testenv.Must(t, os.Remove(source))
	if IsStale(path, source) {
		t.Error("a binary that is gone counts as an upgrade")
	}
}

func TestOnlyALinkedKegIsNamedByItsOptPath(t *testing.T) {
	root := fsx.Real(t.TempDir())
	linked, other := install(t, root+"/Cellar/x/2/bin/x", 0o755), install(t, root+"/Cellar/x/1/bin/x", 0o755)
	testenv.Must(t, os.Mkdir(root+"/opt", 0o755))
	testenv.Must(t, os.Symlink("../Cellar/x/2", root+"/opt/x"))
	for path, want := range map[string]string{linked: root + "/opt/x/bin/x", other: other, root + "/bin/x": root + "/bin/x"} {
		if got := AcrossUpgrades(path); got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}
