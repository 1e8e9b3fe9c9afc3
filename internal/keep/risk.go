package keep

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
	"safeswap/rules"
)

// method is how one risk is kept.
type method int

const (
	notAtAll    method = iota // nothing of worth is at risk
	asNewFile                 // nothing is there yet, so what comes is the run's own product
	asOutOfView               // the path cannot be looked at, and the program can get there all the same
	byModes
	byEntry    // a link to the file, or a tree of links
	byReplaced // byEntry, and held even if equal data takes the place
	byAbsence
	byRename
	byLength
	byContent // a copy
)

// methodFor decides about one risk. isElevated says that the program can do what we cannot.
func (k *Keeper) methodFor(risk rules.Risk, isElevated bool) method {
	if risk.Effect == rules.Renames {
		return k.methodForRename(risk.From, risk.Path, isElevated)
	}
	if risk.Effect == rules.Relinks {
		return k.methodForReplaced(risk.Path, isElevated)
	}
	if risk.Effect == rules.Displaces {
		return k.methodForDisplaced(risk.Path, isElevated)
	}
	info, err := fsx.Lstat(risk.Path)
	switch {
	case fsx.Absent(err):
		return asNewFile
	case stopsProgramToo(risk.Path, err, isElevated):
		return notAtAll
	case err != nil:
		return asOutOfView
	case !k.isWorthAStep(risk.Path):
		return notAtAll
	case risk.Effect == rules.Removes:
		return byEntry
	case k.isTemporary(risk.Path) && !k.writesToOtherNames(risk, info):
		return notAtAll
	case risk.Effect == rules.SetsModes || risk.Effect == rules.SetsTree:
		return byModes
	case risk.Effect == rules.Replaces:
		return byEntry
	case !info.IsRegular() || (!isElevated && isUnchangeable(risk.Path)):
		return notAtAll
	case k.command == nil && k.run.HasKept(risk.Path, risk.Effect == rules.Appends):
		return notAtAll // a shell asks again for each redirection through a symbolic link
	case risk.Effect == rules.Appends:
		return byLength
	}
	return byContent
}

// writesToOtherNames reports whether a write to a temporary name may reach old data under another one.
func (k *Keeper) writesToOtherNames(risk rules.Risk, info fsx.Info) bool {
	isWrite := risk.Effect == rules.Writes || risk.Effect == rules.Appends
	return isWrite && info.IsRegular() && info.Links > 1 && !k.run.IsNewborn(info)
}

// methodForDisplaced is methodForReplaced for an entry that must not get one more hard link.
func (k *Keeper) methodForDisplaced(path string, isElevated bool) method {
	method := k.methodForReplaced(path, isElevated)
	if info, err := fsx.Lstat(path); err == nil && info.IsRegular() && method == byReplaced {
		return byContent
	}
	return method
}

// stopsProgramToo reports whether err, from a look at path, says that the program cannot get there either.
// A path that is too long as a whole does not: the program may have a shorter way.
func stopsProgramToo(path string, err error, isElevated bool) bool {
	if errors.Is(err, fs.ErrPermission) {
		return !isElevated
	}
	hasOverlongName := errors.Is(err, unix.ENAMETOOLONG) && len(path) < unix.PathMax
	return hasOverlongName || errors.Is(err, unix.ELOOP)
}

// isUnchangeable reports whether the user can neither write to the file nor replace it.
func isUnchangeable(path string) bool {
	return unix.Access(path, unix.W_OK) != nil && fsx.Changeable(filepath.Dir(path)) != nil
}

// methodForReplaced is for a path that other data is moved or linked to.
func (k *Keeper) methodForReplaced(path string, isElevated bool) method {
	if !k.isWorthAStep(path) || k.isTemporary(path) {
		return notAtAll
	}
	if hasContent(path) { // such a directory is never replaced
		return notAtAll
	}
	switch _, err := fsx.Lstat(path); {
	case fsx.Absent(err):
		return byAbsence
	case stopsProgramToo(path, err, isElevated):
		return notAtAll
	}
	return byReplaced
}

// methodForRename is about the move itself, and not what it replaces.
func (k *Keeper) methodForRename(from, to string, isElevated bool) method {
	if _, err := fsx.Lstat(to); stopsProgramToo(to, err, isElevated) {
		return notAtAll
	}
	if k.isRunsProduct(from) {
		return asNewFile
	}
	staysTemporary := k.isTemporary(from) && k.isTemporary(to) && !k.run.Made(to)
	if staysTemporary || k.run.Skips(from) || k.isInStore(from) {
		return notAtAll
	}
	return byRename
}

func (k *Keeper) isRunsProduct(path string) bool {
	info, err := fsx.Lstat(path)
	isFile := err == nil && !info.IsDir()
	return (isFile && k.run.Made(path)) || k.isEmptyAndNew(path) || k.isScratchTree(path)
}

// keepRisk carries out methodFor.
func (k *Keeper) keepRisk(risk rules.Risk, isElevated bool) {
	if risk.Effect == rules.Renames {
		k.keepRename(risk.From, risk.Path, isElevated)
		return
	}
	path := risk.Path
	method := k.methodFor(risk, isElevated)
	switch method {
	case asNewFile:
		k.run.Saw(path, run.SeenExpected)
	case asOutOfView:
		k.missOutOfView(path)
	case byModes:
		step, err := k.journal.KeepModes(path, risk.Effect == rules.SetsTree)
		k.add(path, step, err)
	case byEntry, byReplaced:
		k.keepEntry(path, method == byReplaced, isElevated)
	case byAbsence:
		k.keepAbsence(path)
	case byLength:
		step, err := k.journal.KeepLength(path)
		k.add(path, step, err)
	case byContent:
		k.keepContent(path, risk.Effect == rules.Displaces, isElevated)
	}
	k.updateSeen(risk, method)
}

// updateSeen tells the run's shells which files they may go on writing to without asking.
func (k *Keeper) updateSeen(risk rules.Risk, method method) {
	isRedirection := k.command == nil
	switch {
	case risk.Effect == rules.Relinks || risk.Effect == rules.Displaces:
		k.run.Forget("/") // any path that the run has seen may now lead to other data
	case risk.Effect == rules.SetsModes || risk.Effect == rules.SetsTree || method == asNewFile:
	case !k.run.Made(risk.Path):
		if method != notAtAll && !isRedirection {
			k.run.Forget(risk.Path) // an undo of this step expects the file as the program leaves it
		}
	case isRedirection:
		k.run.Saw(risk.Path, run.SeenNew)
	default:
		k.run.Saw(risk.Path, run.SeenExpected) // the program may put a link there
	}
}

// keepContent copies a regular file. isDisplaced says that another entry may take its place.
func (k *Keeper) keepContent(path string, isDisplaced, isElevated bool) {
	info, _ := fsx.Lstat(path) // keeping reports the error
	hasOtherNames := info.Links > 1
	if isDisplaced && !hasOtherNames {
		k.covered[path] = true
		step, err := k.journal.KeepRemoval(quarantine.Removal{Path: path, Replaced: true, Copy: true, Elevated: isElevated})
		k.add(path, step, err)
		return
	}
	step, err := k.journal.KeepContent(path)
	k.add(path, step, err)
	// A file with other names is also kept by a link if it may be replaced. One more makes no difference to the program.
	k.covered[path] = !hasOtherNames
	if isDisplaced {
		k.keepEntry(path, true, isElevated)
	}
}

// keepEntry copies for an elevated program, because a link to another user's file may be forbidden.
func (k *Keeper) keepEntry(path string, isReplaced, isElevated bool) {
	k.covered[path] = true
	k.forgetSeen(path)
	step, err := k.journal.KeepRemoval(quarantine.Removal{Path: path, Replaced: isReplaced, Copy: isElevated, Elevated: isElevated})
	k.add(path, step, err)
}

func (k *Keeper) keepRename(from, to string, isElevated bool) {
	k.claim(from)
	method := k.methodForRename(from, to, isElevated)
	wasAbsent := !fsx.Exists(to)
	if k.methodForReplaced(to, isElevated) == byReplaced {
		k.keepEntry(to, true, isElevated)
	}
	k.forgetSeen(from)
	k.forgetArrival(from, to)
	if method == asNewFile && wasAbsent {
		k.run.Saw(to, run.SeenExpected)
	}
	if method != byRename {
		return
	}
	if fsx.IsTemporary(to) {
		k.run.Shelter(to)
	}
	if k.source.IsWatched {
		k.layers.Deep.Moving(from)
	}
	step, err := k.journal.KeepRename(from, to)
	k.add(from, step, err)
}
