package handover

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
)

// Agents' configs name a copy of the binary, and never the installed one. A package manager may move or delete that at any time,
// and tells nobody. A link beside the copy leads to the installed binary, so that the copy can follow its upgrades.
const sourceLink = "source"

// Program returns the path of that copy.
func Program(home string) string { return programIn(dataDir(home)) }

// IsTheCopy reports whether this binary is the copy of some set-up.
func IsTheCopy() bool {
	self := route.Self()
	data := filepath.Dir(filepath.Dir(self))
	return programIn(data) == self && fsx.Exists(filepath.Join(route.LastingPath(data), route.HelperName))
}

// dataDir is where the user's programs keep their data. If no variable says so, as under an agent that drops it, the copy goes by its own place.
func dataDir(home string) string {
	dir := fsx.DirFrom("XDG_DATA_HOME", home, ".local/share")
	if os.Getenv("XDG_DATA_HOME") != "" || !IsTheCopy() {
		return dir
	}
	own := filepath.Dir(filepath.Dir(route.Self()))
	if own == fsx.WithoutLinks(dir) || fsx.Changeable(filepath.Dir(route.Self())) != nil { // an image's copy is for all its users
		return dir
	}
	return own
}

// ProgramFor returns the path of the copy that belongs to a shell or a start-up file in a directory of Lasting.
func ProgramFor(file string) string {
	return filepath.Join(filepath.Dir(filepath.Dir(file)), route.ProgramName)
}

func programIn(dataDir string) string {
	return filepath.Join(filepath.Dir(route.LastingPath(dataDir)), route.ProgramName)
}

func sourceOf(program string) string { return filepath.Join(filepath.Dir(program), sourceLink) }

// Lasting copies this binary, and returns the directory that agents' configs name. With follows, the copy will follow its upgrades.
func Lasting(home string, follows bool) (Dir, error) {
	self, program := route.Self(), Program(home)
	if isThatCopy := self == filepath.Join(fsx.WithoutLinks(filepath.Dir(program)), route.ProgramName); !isThatCopy {
		if err := route.CopyProgram(self, program); err != nil {
			return Dir{}, err
		}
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
	if err := renew.Run(); err != nil {
		return err
	}
	if target, err := os.Readlink(LastingAt(home).Helper()); err == nil && target != program {
		return os.Remove(source) // it was a downgrade, to a release that has no copy and has led the links to itself
	}
	return nil
}

// Erase deletes the copy and the directory of Lasting.
func Erase(home string) error {
	d := LastingAt(home)
	return errors.Join(fsx.Erase(d.Path), d.eraseProgram())
}

// Retire deletes the copy, and leaves of the directory of Lasting only links to the real shells. An agent that is running, or a
// config that the user has written by hand, may still start those. Whatever else the user has put there stays.
func Retire(home string) error {
	d := LastingAt(home)
	links, err := d.Links()
	if err != nil {
		return err
	}
	for _, name := range links {
		var shell string
		if slices.Contains(shellNames(), name) {
			shell = route.Find(name, route.SearchPath()+":"+route.DefaultPath)
		}
		if filepath.IsAbs(shell) {
			err = route.Relink(d.File(name), shell)
		} else {
			err = os.Remove(d.File(name))
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(fsx.Erase(fsx.Real(d.Path)+"/"+bashFile), fsx.Erase(fsx.Real(d.Path)+"/"+zshFile), d.eraseProgram())
}

func (d Dir) eraseProgram() error {
	program := ProgramFor(d.Helper())
	return errors.Join(fsx.Erase(sourceOf(program)), fsx.Erase(route.TwinsBeside(program)), fsx.Erase(program))
}
