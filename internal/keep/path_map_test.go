package keep

import (
	"slices"
	"testing"
)

func TestAPathMapFindsWhatIsInsideADirectory(t *testing.T) {
	var m pathMap[string]
	for _, path := range []string{"/a/b/c", "/a", "/a/bc", "/a/b/d/e", "/x"} {
		m.set(path, path)
	}
	m.remove("/a/b/c")
	m.remove("/a/b") // which has no value of its own
	for dir, want := range map[string][]string{"/a/b": {"/a/b/d/e"}, "/": {"/a", "/a/b/d/e", "/a/bc", "/x"}, "/y": nil} {
		if got := m.within(dir); !slices.Equal(got, want) {
			t.Errorf("%s has %q", dir, got)
		}
	}
	for _, path := range m.within("/") {
		m.remove(path)
	}
	if len(m.inside) > 1 || len(m.inside["/"]) > 0 {
		t.Errorf("an empty map remembers %v", m.inside)
	}
}
