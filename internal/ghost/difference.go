package ghost

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/textdiff"
)

// difference is one path at which the view and the project differ.
type difference struct {
	sub          string   // the path, relative to the project
	real, viewed fsx.Info // the mode is 0 where nothing is
	// since is the moment of the real version that the view builds on, and conflict says that the real one has changed after that.
	since    time.Time
	conflict bool
	// isInDoubt says that the real one, or a directory above it, has been touched since then. It may have gone, or
	// another with the same size and time may have taken its place, which only the checkpoints can tell.
	isInDoubt bool
	// base is that version, for a conflict of which the checkpoints know.
	base     *textdiff.Version
	canMerge bool
	// isOnlyUsers says that a directory differs because the real one has got another mode.
	isOnlyUsers bool
	// hasNoPlace says that in the view a file or a link has taken the place of a directory above it.
	hasNoPlace bool
}

func (d difference) inReal() bool { return d.real.Mode != 0 }

func (d difference) inView() bool { return d.viewed.Mode != 0 }

func (d difference) sameType() bool { return d.real.Type() == d.viewed.Type() }

func (d difference) changesOwner() bool {
	return d.sameType() && (d.real.UID != d.viewed.UID || d.real.GID != d.viewed.GID)
}

// isAsIt reports whether neither side has been touched between two scans.
func (d difference) isAsIt(other difference) bool {
	isSame := func(a, b fsx.Info) bool {
		return a.Mode == b.Mode && a.Inode == b.Inode && a.Size == b.Size && a.Changed.Equal(b.Changed)
	}
	return isSame(d.real, other.real) && isSame(d.viewed, other.viewed)
}

// stamp differs once either side has been written.
func (d difference) stamp() string {
	stamp := d.sub + "\x00" + view.Fingerprint(d.real) + " " + view.Fingerprint(d.viewed) + " "
	if d.viewed.IsRegular() {
		return stamp + strconv.FormatInt(d.viewed.Changed.UnixNano(), 10)
	}
	return stamp
}

// gitDir returns the git directory whose bookkeeping this is, or "". Hooks and the config are files like any other.
func (d difference) gitDir() string {
	before, inside, found := strings.Cut("/"+d.sub+"/", "/.git/")
	if !found {
		return ""
	}
	isTop := inside == ""
	wasDir := d.real.IsDir() && (!d.inView() || isTop)
	isDir := d.viewed.IsDir() || wasDir
	if !isDir && (isTop || isUserEdited(inside)) {
		return ""
	}
	return filepath.Join(".", before, ".git")
}

// isUserEdited reports whether a file in a git directory is one that people write. Its path is given with a slash at the end.
func isUserEdited(inside string) bool {
	path := "/" + inside
	inSubmodule := strings.HasPrefix(inside, "modules/") && !strings.Contains(path, "/refs/")
	isAt := func(name string) bool {
		return strings.HasPrefix(path, name) || (inSubmodule && strings.Contains(path, name))
	}
	isHook := isAt("/hooks/") && !strings.HasSuffix(inside, ".sample/")
	return isHook || isAt("/config/") || inside == "info/exclude/"
}

func (d difference) isIndex() bool {
	return d.gitDir() != "" && filepath.Base(d.sub) == "index" && !d.isRef()
}

// isObject reports whether it lies among the objects of a repository or its submodules.
func (d difference) isObject() bool {
	_, inside, _ := strings.Cut("/"+d.sub, "/.git/")
	if strings.HasPrefix(inside, "modules/") {
		return strings.Contains(inside, "/objects/") && !strings.Contains(inside, "/refs/")
	}
	return strings.HasPrefix(inside, "objects/")
}

// isRef reports whether it says where a branch, a tag or HEAD stands.
func (d difference) isRef() bool {
	_, inside, _ := strings.Cut("/"+d.sub, "/.git")
	if strings.Contains(inside, "/logs/") {
		return false
	}
	if name := filepath.Base(inside); name == "HEAD" || name == "packed-refs" {
		return true
	}
	return strings.Contains(inside, "/refs/") || strings.Contains(inside, "/reftable/")
}
