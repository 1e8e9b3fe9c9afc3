package view

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
)

// Visit is one use of the view. The view cannot be discarded or removed until the visit is closed.
type Visit struct {
	*View
	// Network leaves the network on, and Extra are more paths that may really be written.
	Network bool
	Extra   []string
	// Cwd is where a program starts, as a path in the project or outside it.
	Cwd string

	root       string // where this process finds the view's files
	held       []*os.File
	namespaces []*os.File // user, mount and network
}

// Enter makes the view ready for programs to be started in it.
func (v *View) Enter(cwd string) (*Visit, error) {
	gate, err := v.lock(gateName, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer gate.Close()
	users, err := v.lock(usersName, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	visit := &Visit{View: v, Cwd: cwd, held: []*os.File{users}}
	if v.Copy {
		visit.root = v.Files()
		_, err = fsx.Lstat(v.Files())
		if fsx.Within(cwd, v.Project) {
			visit.Cwd = v.Files() + strings.TrimPrefix(cwd, v.Project)
		}
	} else {
		err = visit.join()
	}
	if err != nil {
		visit.Close()
		return nil, err
	}
	return visit, nil
}

// Close ends the visit, and may be called again. What the visit has started may go on.
func (visit *Visit) Close() {
	for _, f := range slices.Concat(visit.namespaces, visit.held) {
		_ = f.Close()
	}
	visit.namespaces, visit.held = nil, nil
}

// Spawn is a fork and exec into the view. If that cannot be entered, nothing runs.
func (visit *Visit) Spawn(path string, args []string, attr *syscall.ProcAttr) (int, error) {
	if visit.Copy {
		attr.Dir = visit.Cwd
		attr.Env = withVariable(attr.Env, "PWD", visit.Cwd)
		return syscall.ForkExec(path, args, attr)
	}
	// Many tools fail outright on a cache that they cannot write.
	cache := fsx.DirFrom("XDG_CACHE_HOME", os.Getenv("HOME"), ".cache")
	if !visit.MayWrite(fsx.Real(cache)) && fsx.PrivateDir(route.TempDir()) == nil {
		attr.Env = withVariable(attr.Env, "XDG_CACHE_HOME", filepath.Join(route.TempDir(), "cache"))
	}
	return visit.spawn(path, args, attr)
}

func withVariable(env []string, name, value string) []string {
	others := slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	return append(others, name+"="+value)
}

// MayWrite reports whether a command in the view can write at path.
func (v *View) MayWrite(path string) bool {
	for dir := range fsx.Upward(path) {
		if dir == v.Project || dir == "/dev" || slices.Contains(v.Writable, dir) {
			return true
		}
		if slices.Contains(v.Closed, dir) {
			return false
		}
	}
	return false
}

// Try returns why the view cannot be entered, or nil.
func (v *View) Try() error {
	visit, err := v.Enter(v.Project)
	if err == nil {
		visit.Close()
	}
	return err
}
