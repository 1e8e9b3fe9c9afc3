package view

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"safeswap/internal/sys/fsx"
	. "safeswap/internal/testenv"
	"safeswap/quarantine"
)

// begin gives the world's project a view. Nothing is mounted until a command enters an overlay.
func begin(w *World, asCopy bool, ignore ...string) *View {
	w.T.Helper()
	w.T.Setenv("HOME", w.Home)
	v := At(w.Store, w.Project)
	v.Copy = asCopy
	Must(w.T, v.Begin(ignore))
	return v
}

func TestFindGoesByTheDirectoryAndByPathsInTheText(t *testing.T) {
	w := New(t)
	begin(w, false)
	for _, c := range []struct {
		dir, text string
		found     bool
	}{
		{w.Project, "", true},
		{w.Project + "/sub", "", true},
		{w.Project + "2", "", false},
		{w.Home, "echo project", false},
		{w.Home, "cd project && make", true},
		{w.Home, "cat project/a", true},
		{w.Root, "cat ~/project/a", true},
		{w.Root, "ls '" + w.Project + "'", true},
		{w.Root, "ls " + w.Project + "2", false},
	} {
		if v, err := Find(w.Store, c.dir, c.text); (v != nil) != c.found || err != nil {
			t.Errorf("%q in %s: got %v, %v", c.text, c.dir, v, err)
		}
	}
}

func TestADamagedViewStopsOnlyItsOwnProject(t *testing.T) {
	w := New(t)
	v := begin(w, true)
	Must(t, os.WriteFile(v.file(stateName), []byte("torn"), 0o600))
	if _, err := Find(w.Store, w.Project, ""); err == nil {
		t.Error("the project passes for having no view")
	}
	if found, err := Find(w.Store, w.Home, ""); found != nil || err != nil {
		t.Errorf("elsewhere: %v, %v", found, err)
	}
	if _, err := List(w.Store); err == nil {
		t.Error("the list passes for complete")
	}
}

func TestViewsThatCannotBeListedAreNotOff(t *testing.T) {
	w := New(t)
	begin(w, true)
	area := quarantine.ViewsArea.In(w.Store)
	Must(t, os.Rename(area, area+".aside"))
	Must(t, os.Symlink(area, area)) // unlike a mode, a loop stops root too
	if _, err := Find(w.Store, w.Project, ""); err == nil {
		t.Error("commands would run on the real files")
	}
	if _, err := List(w.Store); err == nil {
		t.Error("the list passes for complete")
	}
}

func TestACopyLeavesOutWhatIsIgnoredAndSharesNoInode(t *testing.T) {
	w := New(t)
	w.Sh("mkdir node_modules src; echo a >src/a; mkfifo pipe")
	v := begin(w, true, "node_modules")
	names, err := fsx.SortedNames(v.Files())
	if strings.Join(names, " ") != "src" || err != nil {
		t.Fatalf("%q, %v", names, err)
	}
	Must(t, os.WriteFile(v.Files()+"/src/a", []byte("changed"), 0o644))
	if got := w.Sh("cat src/a"); got != "a\n" {
		t.Fatalf("the real file holds %q", got)
	}
}

func TestTheNearestRuleSaysWhetherAPathMayBeWritten(t *testing.T) {
	v := &View{Project: "/tmp/home/app", Writable: []string{"/tmp"}, Closed: []string{"/tmp/home"}}
	for path, want := range map[string]bool{"/tmp/x": true, "/tmp/home/x": false, "/tmp/home/app/x": true, "/dev/null": true, "/etc/x": false} {
		if v.MayWrite(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestRunStartsInTheCopyAndStopsAProgramAtItsLimit(t *testing.T) {
	w := New(t)
	v := begin(w, true)
	visit, err := v.Enter(w.Project)
	Must(t, err)
	defer visit.Close()
	var out strings.Builder
	status, err := visit.Run(t.Context(), "/bin/sh", []string{"sh", "-c", "pwd; exit 7"}, nil, &out)
	if status != 7 || err != nil || out.String() != v.Files()+"\n" {
		t.Fatalf("%d, %v, %q", status, err, &out)
	}
	limit, stop := context.WithTimeout(t.Context(), time.Millisecond)
	defer stop()
	if _, err := visit.Run(limit, Need(t, "sleep"), []string{"sleep", "600"}, nil, &out); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}
