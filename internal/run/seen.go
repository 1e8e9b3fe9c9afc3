package run

import (
	"os"
	"path/filepath"
	"strings"

	"safeswap/internal/fsx"
	"safeswap/internal/route"
)

// SeenVariable names a directory in which a run remembers the files that it has
// dealt with, so that a loop of redirections need not start a process each turn.
// The shell reads and writes it too. For a file, "m" and its base name there
// hold one line: a Sighting and the file's path as the shell spells it.
const SeenVariable = "SAFE_SWAP_SEEN"

// Sighting says what a run has done about a file.
type Sighting string

// The sightings.
const (
	SeenNew    Sighting = "n" // the run made it
	SeenWhole  Sighting = "w" // its content needs no more keeping
	SeenLength Sighting = "a" // its length has been kept
)

// Remember makes the directory of sightings. Without it, all is kept each time.
func (r *Run) Remember() {
	dir := filepath.Join(route.TempDir(), "seen-"+r.Token)
	for range 2 { // another run may remove the parent as empty
		if fsx.PrivateDir(filepath.Dir(dir)) == nil && os.Mkdir(dir, 0o700) == nil {
			r.seen = dir
			_ = os.Setenv(SeenVariable, dir)
			return
		}
	}
}

func (r *Run) sightingFile(path string) string {
	if r.seen == "" {
		return filepath.Join(os.DevNull, "none")
	}
	return r.seen + "/m" + path[strings.LastIndexByte(path, '/')+1:]
}

// Saw records a sighting of the file at the absolute path.
func (r *Run) Saw(path string, what Sighting) {
	_ = os.WriteFile(r.sightingFile(path), []byte(string(what)+path+"\n"), 0o600) // it only saves work
}

// Made reports whether the run made the file at path, which has no link in its directory part.
func (r *Run) Made(path string) bool {
	line, _ := os.ReadFile(r.sightingFile(path))
	spelled, isNew := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), string(SeenNew))
	if !isNew {
		return false
	}
	located, _ := fsx.Locate("/", spelled)
	return located == path
}

// Forget is for a path that now leads to other data. With below, so may any other.
func (r *Run) Forget(path string, below bool) {
	_ = os.Remove(r.sightingFile(path))
	if below && r.seen != "" {
		names, _ := fsx.Names(r.seen)
		for _, name := range names {
			_ = os.Remove(filepath.Join(r.seen, name))
		}
	}
}
