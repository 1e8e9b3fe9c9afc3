package fsx_test

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/fsx/fsxtest"
	. "safeswap/internal/testenv"
)

// project returns a world with the usual files, after setup has run in it.
func project(t *testing.T, setup string) *World {
	w := New(t)
	w.Sh(Files + setup)
	return w
}

func TestWithinAndBelow(t *testing.T) {
	for _, c := range []struct {
		path, dir     string
		within, below bool
	}{
		{"/a/b", "/a", true, true},
		{"/a", "/a", true, false},
		{"/ab", "/a", false, false},
		{"/a", "/a/b", false, false},
		{"/a", "/", true, true},
		{"/", "/", true, false},
		{"/a", "", false, false},
	} {
		if fsx.Within(c.path, c.dir) != c.within || fsx.Below(c.path, c.dir) != c.below {
			t.Errorf("%+v", c)
		}
	}
}

func TestPathSets(t *testing.T) {
	if got := slices.Collect(fsx.Upward("/a/b")); !slices.Equal(got, []string{"/a/b", "/a", "/"}) {
		t.Errorf("%q", got)
	}
	set := fsx.PathSet{"/a/b": true}
	if !set.Covers("/a/b/c") || set.Covers("/a") || set.Covers("/a/bc") {
		t.Error("a set covers its paths and what is below them, and nothing else")
	}
	set.AddUpward("/x/y")
	if !set["/x"] || set["/a"] {
		t.Error(set)
	}
}

func TestTreesOverlapWhatIsAboveAndBelowThem(t *testing.T) {
	var trees fsx.Trees
	if trees.Overlaps("/") {
		t.Error("the zero value is not empty")
	}
	trees.Add("/a/b")
	for path, want := range map[string][3]bool{
		"/a": {false, true, true}, "/a/b": {true, true, true}, "/a/b/c": {true, false, true}, "/a/bc": {false, false, false},
	} {
		if got := [3]bool{trees.Covers(path), trees.AnyWithin(path), trees.Overlaps(path)}; got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func TestLocateFollowsAllLinksButTheLast(t *testing.T) {
	w := project(t, "ln -s src/lib deep")
	for word, want := range map[string]string{
		"a.txt": "/a.txt", "absent": "/absent", "link": "/link", "out//": "/out",
		"link/main.c": "/src/main.c", "deep/../main.c": "/src/main.c", w.Project + "/link/lib": "/src/lib",
	} {
		if got, err := fsx.Locate(w.Project, word); got != w.Project+want {
			t.Errorf("%s: %s, %v", word, got, err)
		}
	}
	for _, word := range []string{"", "absent/file"} {
		if _, err := fsx.Locate(w.Project, word); !fsx.Absent(err) {
			t.Errorf("%q: %v", word, err)
		}
	}
	if got := fsx.Real(w.Project + "/link/new/file"); got != w.Project+"/src/new/file" {
		t.Errorf("Real: %s", got)
	}
	if got := fsx.FirstAbsent(w.Project + "/src/new/file"); got != w.Project+"/src/new" {
		t.Errorf("FirstAbsent: %s", got)
	}
}

func TestWhatCannotBeSeenNeitherExistsNorIsGone(t *testing.T) {
	w := project(t, "ln -s nowhere dangling; chmod 0 src")
	fsxtest.DropRoot(t)
	for _, c := range []struct {
		path         string
		exists, gone bool
	}{
		{"a.txt", true, false},
		{"dangling", true, false},
		{"absent", false, true},
		{"a.txt/below", false, true},
		{"src/main.c", false, false},
	} {
		path := w.Project + "/" + c.path
		if fsx.Exists(path) != c.exists || fsx.Gone(path) != c.gone {
			t.Errorf("%+v", c)
		}
		present, err := fsx.Present(path)
		if known := c.exists || c.gone; present != c.exists || (err == nil) != known {
			t.Errorf("%+v: %t, %v", c, present, err)
		}
	}
}

func TestOnlyADirectoryThatWasListedIsEmpty(t *testing.T) {
	w := project(t, "ln -s out/empty shortcut")
	for path, want := range map[string]struct{ empty, fails bool }{
		"out/empty": {empty: true}, "out": {}, "a.txt": {fails: true}, "shortcut": {fails: true}, "absent": {fails: true},
	} {
		if empty, err := fsx.IsEmptyDir(w.Project + "/" + path); empty != want.empty || (err != nil) != want.fails {
			t.Errorf("%s: %t, %v", path, empty, err)
		}
	}
	fsxtest.WithDescriptors(t, 0, func() {
		if empty, err := fsx.IsEmptyDir(w.Project + "/out/empty"); empty || !errors.Is(err, syscall.EMFILE) {
			t.Errorf("%t, %v", empty, err)
		}
	})
}

func TestPrivateDirRefusesWhatOthersCanChange(t *testing.T) {
	dir := t.TempDir()
	Must(t, fsx.PrivateDir(dir+"/own"))
	Must(t, fsx.PrivateDir(dir+"/own"))
	Must(t, errors.Join(os.Symlink("own", dir+"/link"), os.Mkdir(dir+"/open", 0o700), os.Chmod(dir+"/open", 0o770)))
	for _, name := range []string{"link", "open"} {
		if fsx.PrivateDir(dir+"/"+name) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
