// Package handover lays out the ways by which an agent's commands reach the shim
// when the agent does not ask SHELL: shells on PATH, and start-up files that
// hand a real bash or zsh over.
package handover

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/rules"
)

// Variable is one entry of an environment.
type Variable struct{ Name, Value string }

// Names returns the names of the variables that this package may have for an agent's config.
func Names() []string {
	return []string{"BASH_ENV", ownBashEnv, "ZDOTDIR", ownZdotdir, "SHLVL", "SAFE_SWAP_SHELL"}
}

// Dir is a directory with the twins, the shells and the start-up files.
type Dir struct{ route.Dir }

func shellNames() []string { return []string{"bash", "sh", "zsh"} }

func programNames() []string { return route.Installed(append(rules.Twins(), shellNames()...)) }

// Temporary returns a directory for one agent's lifetime, wherever there is room.
func Temporary(store string) (Dir, error) {
	d, err := route.Twins(programNames(), store, startupFiles)
	if err != nil {
		return Dir{d}, err
	}
	// A script may have written to $BASH_ENV. A file that cannot be read is written anew too.
	for _, file := range startupFiles(d) {
		if text, _ := os.ReadFile(d.File(file.Name)); string(text) == file.Text {
			continue
		}
		if err := file.WriteInto(d); err != nil {
			return Dir{d}, err
		}
	}
	return Dir{d}, nil
}

// LastingAt describes the directory that Lasting makes, without making it.
func LastingAt(home string) Dir {
	return Dir{route.Dir{Path: route.LastingPath(dataDir(home)), Names: programNames()}}
}

// Shell returns the stand-in for the first of the wishes that is an installed
// bash or zsh, else for bash, else for sh. A wish is a name or a path.
func (d Dir) Shell(wishes ...string) string {
	for _, wish := range append(wishes, "bash") {
		for _, name := range []string{"bash", "zsh"} {
			if strings.Contains(filepath.Base(wish), name) && slices.Contains(d.Names, name) {
				return d.File(name)
			}
		}
	}
	return d.File("sh")
}

// PinShell returns what makes a stand-in run the shell at the path wish, if its name alone would lead to another.
func PinShell(wish string) []Variable {
	name := filepath.Base(wish)
	isBashOrZsh := filepath.IsAbs(wish) && (name == "bash" || name == "zsh")
	if !isBashOrZsh || os.Getenv("SAFE_SWAP_SHELL") != "" {
		return nil
	}
	if route.Find(wish, "") == "" || fsx.Real(wish) == fsx.Real(route.Find(name, route.SearchPath())) {
		return nil
	}
	return []Variable{{"SAFE_SWAP_SHELL", wish}}
}

// BashRoute returns the variables that hand every "bash -c" over. own is the user's BASH_ENV.
func (d Dir) BashRoute(own string) []Variable {
	// The shell expands the value.
	variables := []Variable{{"BASH_ENV", route.InDoubleQuotes(d.File(bashFile))}}
	if own != "" && !IsOurs(own) {
		variables = append(variables, Variable{ownBashEnv, own})
	}
	return variables
}

// ZshRoute returns the variables that hand every "zsh -c" over. own is the user's ZDOTDIR.
func (d Dir) ZshRoute(own string) []Variable {
	variables := []Variable{{"ZDOTDIR", d.Path}}
	if own != "" && !IsOurs(own) {
		variables = append(variables, Variable{ownZdotdir, own})
	}
	return variables
}

// IsOurs reports whether path is a Dir or lies directly in one, of any version.
func IsOurs(path string) bool {
	return filepath.IsAbs(path) && (isOurDir(path) || isOurDir(filepath.Dir(path)))
}

func isOurDir(dir string) bool {
	if strings.HasSuffix(dir, route.LastingPath("/")) {
		return true
	}
	return fsx.Exists(filepath.Join(dir, bashFile)) && fsx.Exists(filepath.Join(dir, route.HelperName))
}

// Environment returns all the ways in that are no particular agent's. shell is a result of Shell.
func (d Dir) Environment(shell string) []Variable {
	variables := []Variable{
		{"PATH", d.Path + ":" + strings.TrimPrefix(route.SearchPath(), d.Path+":")},
		{"SHELL", shell},
	}
	// At level 0, bash takes a socket on stdin for sshd and passes over BASH_ENV.
	if level, _ := strconv.Atoi(os.Getenv("SHLVL")); level < 1 {
		variables = append(variables, Variable{"SHLVL", "1"})
	}
	variables = slices.Concat(variables, PinShell(os.Getenv("SHELL")), d.BashRoute(os.Getenv("BASH_ENV")))
	if slices.Contains(d.Names, "zsh") {
		variables = append(variables, d.ZshRoute(os.Getenv("ZDOTDIR"))...)
	}
	return variables
}
