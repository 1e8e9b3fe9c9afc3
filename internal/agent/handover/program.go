package handover

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
)

// Agents' configs name a copy of the binary, and never the installed one. A package manager may move or delete that at any time,
// and tells nobody. A link beside the copy leads to the installed binary, so that the copy can follow its upgrades.
const sourceLink = "source"

// Program returns the path of that copy.
func Program(home string) string { return programIn(dataDir(home)) }

func programIn(dataDir string) string {
	return filepath.Join(filepath.Dir(route.LastingPath(dataDir)), route.ProgramName)
}

func sourceOf(program string) string { return filepath.Join(filepath.Dir(program), sourceLink) }

// Lasting copies this binary, and returns the directory that agents' configs name. With follows, the copy will follow its upgrades.
func Lasting(home string, follows bool) (Dir, error) {
	self, program := route.Self(), Program(home)
	if err := route.CopyProgram(self, program); err != nil {
		return Dir{}, err
	}
	if isTheCopy := filepath.Dir(self) == fsx.WithoutLinks(filepath.Dir(program)); !isTheCopy {
		if err := noteSource(sourceOf(program), route.AcrossUpgrades(self), follows); err != nil {
			return Dir{}, err
		}
	}
	d, err := route.Lasting(dataDir(home), program, programNames(), startupFiles)
	return Dir{d}, err
}

func noteSource(link, source string, follows bool) error {
	if noted, err := os.Readlink(link); err == nil && follows && noted == source {
		return nil
	}
	if err := os.Remove(link); err != nil && !fsx.Absent(err) {
		return err
	}
	if !follows {
		return nil
	}
	return os.Symlink(source, link)
}

// FollowUpgrade has the installed binary renew the copy and its directory, if it has been upgraded. A failure leaves the old copy at work.
func FollowUpgrade(home string) error {
	data := dataDir(home)
	if above := filepath.Dir(filepath.Dir(route.Self())); programIn(above) == route.Self() {
		data = above // an agent may have dropped the variable that names it
	}
	program := programIn(data)
	source := sourceOf(program)
	if !route.IsStale(program, source) {
		return nil
	}
	if err := fsx.Changeable(filepath.Dir(program)); err != nil {
		return err
	}
	if !route.IsShim(source) {
		return errors.New(fsx.WithoutLinks(source) + " is another program now")
	}
	renew := exec.Command(fsx.WithoutLinks(source), "--setup", "shells")
	renew.Dir, renew.Env = "/", append(os.Environ(), "XDG_DATA_HOME="+data)
	return renew.Run()
}

// Erase deletes the copy and the directory of Lasting.
func Erase(home string) error {
	return errors.Join(fsx.Erase(LastingAt(home).Path), eraseProgram(home))
}

// Retire deletes the copy, and leaves in the directory of Lasting only links to the real shells. An agent that is running, or a
// config that the user has written by hand, may still start those.
func Retire(home string) error {
	d := LastingAt(home)
	names, err := fsx.Names(d.Path + "/.")
	if err != nil && !fsx.Absent(err) {
		return err
	}
	for _, name := range names {
		if err := retireEntry(d, name); err != nil {
			return err
		}
	}
	return eraseProgram(home)
}

func retireEntry(d Dir, name string) error {
	isShell := name == "bash" || name == "sh" || name == "zsh"
	shell := route.Find(name, route.SearchPath()+":"+route.DefaultPath)
	if !isShell || !filepath.IsAbs(shell) {
		return os.Remove(d.File(name))
	}
	if filepath.Dir(shell) == d.Path {
		return nil // it is retired already, and on PATH
	}
	return route.Relink(d.File(name), shell)
}

func eraseProgram(home string) error {
	program := Program(home)
	return errors.Join(fsx.Erase(sourceOf(program)), fsx.Erase(route.TwinsBeside(program)), fsx.Erase(program))
}
