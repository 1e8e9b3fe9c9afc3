package quarantine

import (
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"safeswap/internal/sys/fsx"
)

// The names of stores, and of what this package keeps in them.
const (
	homeStoreName = ".safe-swap"
	sidePrefix    = homeStoreName + "-"
	gitStoreName  = "safe-swap"

	trashName    = "trash"
	addedName    = "added"  // ids, in the order that they arrived
	registryName = "stores" // the side stores that the home store knows of
	manifestName = "manifest"
	piecesName   = "pieces" // in a part, for its backdated steps
	chunksName   = "chunks" // in a part, for the others that are packed
	ignoreName   = ".gitignore"
)

// An Area is a file or directory in a store. All but ReceiptsArea hold other packages' data.
type Area string

// The areas of a store.
const (
	ReceiptsArea  Area = trashName
	TwinsArea     Area = "twins"    // directories of twins, where none can be beside the binary
	ViewsArea     Area = "ghost"    // ghost mode's views
	ApprovalsArea Area = "approved" // the test commands that the user has approved
	AgentsArea    Area = "agents"   // when each agent last came through
	UsageArea     Area = "usage"    // an estimate of the stores' size
	CollectorArea Area = "gc.lock"  // held by an automatic collection
	// CheckpointsArea holds the states of projects, and their content.
	CheckpointsArea Area = "checkpoints"

	// objectsArea holds that content, in files that are named by their SHA-256. It is only read here.
	objectsArea = CheckpointsArea + "/objects"
)

// In returns the area's path in the store at dir.
func (a Area) In(dir string) string { return filepath.Join(dir, string(a)) }

// Glob patterns by which other programs are told to leave stores alone.
const (
	// NamePattern matches the name of the default home store, and of a side store outside a git directory.
	NamePattern = homeStoreName + "*"
	// GitPattern matches the end of the path of a side store in a git directory.
	GitPattern = ".git/" + gitStoreName
)

// DefaultHome returns the home store of a user who has chosen no other.
func DefaultHome(userHome string) string { return filepath.Join(userHome, homeStoreName) }

// SideStoreIn returns the place of a user's side store in dir.
func SideStoreIn(dir string, uid int) string { return filepath.Join(dir, sidePrefix+strconv.Itoa(uid)) }

// GitStoreOf returns the place of the side store in the git directory of the work tree at top.
func GitStoreOf(top string) string { return filepath.Join(top, ".git", gitStoreName) }

// PrepareSideStore makes the side store at dir, without a place for receipts. It fails if the one that is there
// cannot be trusted.
func PrepareSideStore(dir string) error {
	s, isNamed := sideStore(dir)
	if !isNamed {
		return fs.ErrInvalid
	}
	return s.prepare()
}

// IsNamedLikeSideStore reports whether dir would be a side store, whatever it holds.
func IsNamedLikeSideStore(dir string) bool {
	_, isNamed := sideStore(dir)
	return isNamed
}

// IsSideStore reports whether dir is a store that lives beside the data.
func IsSideStore(dir string) bool {
	if _, named := sideStore(dir); !named {
		return false
	}
	// The one in the temp directory may hold only twins, which matter as much as receipts.
	return fsx.Exists(ReceiptsArea.In(dir)) || fsx.Exists(TwinsArea.In(dir))
}

// HasReservedName reports whether the last part of path is a name that belongs to a store, or to a
// temporary file of this program's. It does not look at the disk.
func HasReservedName(path string) bool {
	name := filepath.Base(path)
	inGitDir := filepath.Base(filepath.Dir(path)) == ".git"
	return strings.HasPrefix(name, sidePrefix) || (inGitDir && name == gitStoreName)
}

// MayBeInReceipts reports whether path is spelled like one among the receipts of some store, this user's
// or another's. It does not look at the disk.
func MayBeInReceipts(path string) bool {
	return strings.Contains(path, gitStoreName) && strings.Contains(path+"/", "/"+trashName+"/")
}
