// Package view is a project's throwaway view: where its state is, and how a
// command gets into it. On Linux it is an overlay at the project's own path;
// otherwise it is a copy.
package view

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/record"
	"safeswap/quarantine"
)

// The names in the store, and in a view's directory there.
const (
	stateName      = "state"
	filesName      = "files" // an overlay's upper layer, or the copy
	workName       = "work"
	attemptsName   = "attempts"
	basesName      = "bases"
	departuresName = "departures"
	settledName    = "settled"   // a file for each conflict that the user has settled
	discardedName  = "discarded" // what was pending, in the receipt of a discard
	gateName       = "gate"      // locked to start or stop the holder, and to change the files from outside
	usersName      = "users"     // locked, shared, by each command
	holderName     = "holder"
)

// RunVariable names the project whose view a whole agent has been put into.
const RunVariable = "SAFE_SWAP_GHOST_RUN"

// View is the throwaway view of one project.
type View struct {
	Project string
	Dir     string // in the store
	Copy    bool
	// Began is when it was last the same as the project.
	Began time.Time
	// Writable is where commands may really write, and Closed where inside that they may not.
	Writable, Closed []string
	// Alias is a link to Dir in the default store, where a command looks if the config that names another is broken.
	Alias string
}

// At describes the view that a project would have.
func At(store, project string) *View {
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(project)))
	return &View{Project: project, Dir: filepath.Join(quarantine.ViewsArea.In(fsx.Real(store)), name)}
}

// Files returns the directory that holds what commands have written.
func (v *View) Files() string { return v.file(filesName) }

// Contents returns the paths that hold the work in the view, and the one with its state.
func (v *View) Contents() (work []string, state string) {
	return []string{v.Files(), v.file(basesName), v.file(attemptsName), v.file(departuresName), v.file(settledName), v.Discarded()}, v.file(stateName)
}

// Discarded returns the file in which a discard lists what it takes away.
func (v *View) Discarded() string { return v.file(discardedName) }

// IsLogOfMounts reports whether path is the file of a view's to which even a command that only reads adds a line.
func IsLogOfMounts(store, path string) bool {
	return filepath.Base(path) == departuresName && filepath.Dir(filepath.Dir(path)) == quarantine.ViewsArea.In(fsx.Real(store))
}

// NameOf says for people what a path in a store is, if it is part of a view.
func NameOf(store, path string) (name string, isInView bool) {
	inside, isInView := strings.CutPrefix(path, quarantine.ViewsArea.In(fsx.Real(store))+"/")
	_, inside, _ = strings.Cut(inside, "/")
	if sub, isWork := strings.CutPrefix(inside, filesName+"/"); isWork {
		return note.Word(sub) + " in the ghost view", isInView
	}
	return "the ghost view", isInView
}

func (v *View) file(name string) string { return filepath.Join(v.Dir, name) }

// Save records the view, and so switches it on.
func (v *View) Save() error {
	state := record.New("view").With("project", v.Project).WithBool("copy", v.Copy).WithTime("began", v.Began)
	for _, path := range v.Writable {
		state = state.With("writable", path)
	}
	for _, path := range v.Closed {
		state = state.With("closed", path)
	}
	if v.Alias != "" && os.MkdirAll(filepath.Dir(v.Alias), 0o700) == nil {
		_ = os.Symlink(v.Dir, v.Alias) // it may be there, and a home may be read-only
	}
	return fsx.WriteWhole(v.file(stateName), record.Lines(state.With("alias", v.Alias)), 0o600)
}

// load reads the view in dir. The error satisfies fsx.Absent if the view is off.
func load(dir string) (*View, error) {
	text, err := os.ReadFile(filepath.Join(dir, stateName))
	if err != nil {
		return nil, err
	}
	for state := range record.Read(text) {
		v := &View{
			Project: state.Get("project"), Dir: fsx.Real(dir), Copy: state.Bool("copy"), Began: state.Time("began"),
			Writable: state.All("writable"), Closed: state.All("closed"), Alias: state.Get("alias"),
		}
		// An empty upper layer is made anew for each mount. Without its birth time the
		// earlier moment stands, which can only make more changes count as conflicts.
		if upper, err := fsx.Lstat(v.Files()); err == nil && !v.Copy && upper.Born.After(v.Began) {
			v.Began = upper.Born
		}
		return v, nil
	}
	return nil, errors.New("its state is damaged")
}

// Holds reports whether this process, working in dir, is in the view. An inherited variable could not be trusted for that.
func (v *View) Holds(dir string) bool { return (v.Copy && fsx.Within(dir, v.Files())) || v.Entered() }

// lock opens one of the view's lock files, and takes it.
func (v *View) lock(name string, how int) (*os.File, error) {
	f, err := os.OpenFile(v.file(name), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := fsx.Flock(f, how); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// Hold keeps new commands out until release is called. idle says that none is in the view either.
func (v *View) Hold() (idle bool, release func(), err error) {
	// The holder of a command that has just ended needs a moment, and the gate, to go.
	for deadline := time.Now().Add(1500 * time.Millisecond); ; time.Sleep(10 * time.Millisecond) {
		gate, err := v.lock(gateName, syscall.LOCK_EX)
		if err != nil {
			return false, nil, err
		}
		idle = !v.locked(usersName) && !v.locked(holderName) && (v.Copy || !v.hasSurvivors())
		if idle || time.Now().After(deadline) {
			return idle, func() { _ = gate.Close() }, nil
		}
		_ = gate.Close()
	}
}

// locked is also true if the lock cannot be tried, so that a view never passes for idle by mistake.
func (v *View) locked(name string) bool {
	f, err := v.lock(name, syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		_ = f.Close()
	}
	return err != nil
}

// Remove switches the view off, and deletes what is left of it.
func (v *View) Remove() error {
	if err := os.Remove(v.file(stateName)); err != nil && !fsx.Absent(err) {
		return err
	}
	if target, err := os.Readlink(v.Alias); err == nil && target == v.Dir {
		_ = os.Remove(v.Alias) // it leads nowhere now
	}
	defer os.Remove(filepath.Dir(v.Dir)) //nolint:errcheck // it stays while it holds other views
	return fsx.Erase(v.Dir)
}
