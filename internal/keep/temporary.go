package keep

import (
	"time"

	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
)

// There are two kinds of file that nobody will miss. A temporary file may be overwritten unkept, and scratch
// may also be removed unkept.

// scratchAge is how young a file outside the temp directory must be to count as scratch.
const scratchAge = 10 * time.Second

// IsScratch reports whether a program that the run has started may take the entry at path for its own: it was
// born after the run began, and it is very young or under the temp directory. path may be empty if it is
// not known.
func IsScratch(path string, born, began time.Time) bool {
	if !born.After(began) {
		return false
	}
	return time.Since(born) < scratchAge || (path != "" && fsx.IsTemporary(path))
}

// IsTemporary reports whether path lies under the temp directory, and outside the project of a run that began in dir.
func IsTemporary(path, dir string) bool {
	root := fsx.TempRootOf(path)
	if root == "" {
		return false
	}
	project := fsx.ProjectOf(dir)
	return !fsx.Below(path, project) || !fsx.Within(project, root)
}

// isTemporary adds what the run knows: its own products are temporary anywhere, and what it has moved
// under the temp directory is not.
func (k *Keeper) isTemporary(path string) bool {
	if k.isEmptyAndNew(path) {
		k.run.Saw(path, run.SeenExpected) // as touch or mktemp makes it
		return true
	}
	if k.run.Made(path) || k.layers.Agents.IsSnapshot(k.run.Home, path) {
		return true
	}
	if !IsTemporary(path, k.run.Dir) {
		return false
	}
	// A command may have entered another project. The temp directory itself is none for having been entered.
	project := fsx.ProjectOf(k.source.Dir)
	isInEnteredProject := fsx.Below(path, project) && fsx.IsTemporary(project)
	return !isInEnteredProject && !k.run.Sheltered(path)
}

func (k *Keeper) isEmptyAndNew(path string) bool {
	info, err := fsx.Lstat(path)
	isEmptyFile := err == nil && info.IsRegular() && info.Size == 0
	return isEmptyFile && k.run.Joined() && info.Born.After(k.run.Began) && !k.isStandIn(path)
}

// recordStandIns is for the files that the program has replaced by equal ones, as sed -i does where nothing matches.
// Their steps are dropped, so each is the only copy of old data, and must not pass for the run's product.
func (k *Keeper) recordStandIns() {
	var inodes []uint64
	for _, step := range k.steps {
		info, err := fsx.Lstat(step.path)
		looksNewborn := err == nil && info.IsRegular() && info.Born.After(k.run.Began)
		if looksNewborn && !step.isIncidental && !step.Changed() {
			inodes = append(inodes, info.Inode)
		}
	}
	k.run.RecordStandIns(inodes)
}

func (k *Keeper) isStandIn(path string) bool {
	info, err := fsx.Lstat(path)
	return err == nil && k.run.IsStandIn(info.Inode)
}

// isScratch reports whether all of the surveyed tree at path is a nested program's scratch, or an agent's.
func (k *Keeper) isScratch(path string, seen fsx.Survey) bool {
	if seen.More {
		return false
	}
	if k.isAgentsHousekeeping(path, seen.Oldest) {
		return true
	}
	return k.isNested() && len(seen.Mounts) == 0 && IsScratch(path, seen.Oldest, k.run.Began) && !k.isStandIn(path)
}

// isScratchTree is isScratch for a caller that has no survey. It walks only a directory that is new itself.
func (k *Keeper) isScratchTree(path string) bool {
	info, err := fsx.Lstat(path)
	if err != nil || !k.isScratch(path, fsx.Survey{Oldest: info.Born}) {
		return false
	}
	return !info.IsDir() || k.isScratch(path, fsx.SurveyTree(path, fsx.SurveyOptions{}))
}

// isAgentsHousekeeping reports whether a wrapped agent, outside any command, is
// clearing up after itself. Some agents run the model's commands that way too,
// so it covers only what is the agent's own, outside the project, and new.
func (k *Keeper) isAgentsHousekeeping(path string, born time.Time) bool {
	began, isWrapped := k.layers.Agents.WrappedSince()
	isOutsideCommands := !k.run.Joined() && !k.source.IsOwn
	if !isWrapped || !isOutsideCommands || !born.After(began) {
		return false
	}
	if project := fsx.ProjectOf(k.source.Dir); project != k.run.Home && fsx.Within(path, project) {
		return false
	}
	isInTemp := fsx.IsTemporary(path) && !fsx.Within(path, k.run.Home)
	return isInTemp || k.layers.Agents.WrappedOwns(k.run.Home, path)
}
