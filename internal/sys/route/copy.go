package route

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"safeswap/internal/sys/fsx"
)

// ProgramName is the name under which this binary is installed.
const ProgramName = "safe-swap-sh"

// IsManaged reports whether path lies in a package of npm's or Homebrew's. An upgrade deletes such a directory with all that is in it.
func IsManaged(path string) bool {
	return strings.Contains(path, "/node_modules/") || strings.Contains(path, "/Cellar/")
}

// AcrossUpgrades returns the path that will lead to the successor of the binary at path. Homebrew keeps each version in a directory
// of its own, PREFIX/Cellar/NAME/VERSION, and points PREFIX/opt/NAME to the current one.
func AcrossUpgrades(path string) string {
	prefix, inCellar, _ := strings.Cut(path, "/Cellar/")
	name, inFormula, _ := strings.Cut(inCellar, "/")
	_, inVersion, _ := strings.Cut(inFormula, "/")
	if linked := filepath.Join(prefix, "opt", name, inVersion); fsx.WithoutLinks(linked) == path {
		return linked
	}
	return path
}

// IsStale reports whether the binary at source has been replaced since it was copied to path. One that is gone has not.
func IsStale(path, source string) bool {
	original, err := fsx.Stat(source)
	if err != nil {
		return false
	}
	copied, err := fsx.Stat(path)
	if err != nil {
		return true
	}
	return !copied.Same(original) && (copied.Size != original.Size || original.Changed.After(copied.Modified))
}

// CopyProgram puts the binary at source in the place of path, once the copy has proved that it starts. Whoever starts path meanwhile
// gets the old one or the new one. Where programs may not run, as on a noexec mount, path becomes a link to source.
func CopyProgram(source, path string) error {
	if info, err := fsx.Lstat(path); err == nil && info.IsRegular() && Runnable(path) && fsx.SameContent(source, path) {
		if IsStale(path, source) {
			return fsx.SetModified(path, time.Now())
		}
		return nil
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	fresh := path + "." + strconv.Itoa(os.Getpid())
	defer os.Remove(fresh) //nolint:errcheck // it has usually been renamed
	if err := fsx.WriteWhole(fresh, content, 0o755); err != nil {
		return err
	}
	err = exec.Command(fresh, "--version").Run()
	if errors.Is(err, os.ErrPermission) {
		err = errors.Join(os.Remove(fresh), os.Symlink(AcrossUpgrades(source), fresh))
	}
	if err != nil {
		return fmt.Errorf("the copy of %s does not start: %w", source, err)
	}
	return os.Rename(fresh, path)
}
