// Package route finds the real programs, and lays out the directory of twins
// that stands before them on PATH.
package route

import (
	"bytes"
	"debug/buildinfo"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/platform"
)

const (
	// DefaultPath is searched when PATH is unset.
	DefaultPath = "/usr/bin:/bin"
	// viaVariable lists the wrappers that a command has already gone through.
	// A wrapper that runs "the next one on PATH" would otherwise loop with us.
	viaVariable = "SAFE_SWAP_VIA"
	mainPackage = "safeswap/cmd/ssh-shell"
)

// Self returns the path of this binary, without links.
func Self() string {
	path, err := os.Executable()
	switch {
	case err != nil: // there is no /proc
		return fsx.WithoutLinks(selfByName())
	case !platform.IsPortable: // the kernel has resolved the links
		return path
	}
	return fsx.WithoutLinks(path)
}

// selfByName finds this binary from argv[0], as a shell would have.
func selfByName() string {
	path := os.Args[0]
	if !strings.Contains(path, "/") {
		for found := range candidates(path, SearchPath()) {
			path = found
			break
		}
	}
	path, _ = filepath.Abs(path) // without a working directory it is empty, and nothing can be started by it
	return path
}

// SearchPath returns PATH, or the default.
func SearchPath() string {
	if path, set := os.LookupEnv("PATH"); set {
		return path
	}
	return DefaultPath
}

// Runnable reports whether path is a file that this user may execute.
func Runnable(path string) bool {
	if unix.Access(path, unix.X_OK) != nil {
		return false
	}
	info, err := fsx.Stat(path)
	return err == nil && info.IsRegular()
}

// IsShim reports whether path leads to this program: this file, a copy, or another version.
func IsShim(path string) bool {
	info, err := fsx.Stat(path)
	// Shells and tools are far smaller than any build of ours, so they cost no reading.
	if err != nil || info.Size < 6<<20 {
		return false
	}
	if self, err := fsx.Stat(Self()); err == nil && self.Same(info) {
		return true
	}
	build, err := buildinfo.ReadFile(path)
	return err == nil && build.Path == mainPackage
}

// candidates yields the programs of this name on a search path, in its order.
func candidates(name, searchPath string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := range strings.SplitSeq(searchPath, ":") {
			if dir == "" {
				dir = "."
			}
			if path := dir + "/" + name; Runnable(path) && !yield(path) {
				return
			}
		}
	}
}

// Find returns the program that name means if this one were not installed, or
// "" if there is none. A name with a slash is a path.
func Find(name, searchPath string) string {
	via := filepath.SplitList(os.Getenv(viaVariable))
	if strings.Contains(name, "/") {
		if Runnable(name) && !IsShim(name) && !slices.Contains(via, name) {
			return name
		}
		return ""
	}
	for path := range candidates(name, searchPath) {
		if !slices.Contains(via, path) && !isTwinDir(filepath.Dir(path)) && !IsShim(path) {
			return path
		}
	}
	return ""
}

// FindBehindTwin is Find for a twin that the PATH led to: what stands before
// the twins has had its turn.
func FindBehindTwin(name string) string {
	dirs := strings.Split(SearchPath(), ":")
	if at := slices.IndexFunc(dirs, isTwinDir); at > 0 && at < len(dirs)-1 {
		if path := Find(name, strings.Join(dirs[at+1:], ":")); path != "" {
			return path
		}
	}
	return Find(name, SearchPath())
}

// OnPath reports whether typing name runs this program.
func OnPath(name string) bool {
	for path := range candidates(name, SearchPath()) {
		return IsShim(path)
	}
	return false
}

// HasCommand reports whether the user's PATH has a command of our name, which may be a launcher.
// It passes over the directories that npm and npx put there only while their program runs.
func HasCommand() bool {
	for path := range candidates(ProgramName, SearchPath()) {
		if !strings.Contains(path, "/node_modules/.bin/") {
			return true
		}
	}
	return false
}

// IsScript reports whether the program at path is text for an interpreter.
func IsScript(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var start [32]byte
	n, _ := unix.Read(fd, start[:])
	return bytes.IndexByte(start[:max(n, 0)], 0) < 0
}

// Through notes in the environment that the wrapper at path is about to run.
func Through(path string) {
	_ = os.Setenv(viaVariable, strings.TrimPrefix(os.Getenv(viaVariable)+":"+path, ":"))
}
