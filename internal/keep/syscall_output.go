package keep

import (
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
)

// output says whether a call is a build's about its own output, which nobody wants a note of.
type output int

const (
	noOutput       output = iota
	ownOutput             // this run has made it, so it is not kept at any age
	compiledOutput        // an earlier build's, which is not kept if a new one takes its place
	likelyOutput          // only its directory's name says so. It is kept, but without a note
)

func (w *Watcher) outputKindOf(call Syscall, info fsx.Info) output {
	isCompiled := info.IsRegular() && regen.IsCompiled(call.Path, info.Mode)
	if call.IsProtected || (!isCompiled && !w.isInBuildDir(call.Path, info)) || !w.processes.IsBuilding(call.Thread) {
		return noOutput
	}
	switch {
	case !isCompiled:
		return likelyOutput
	case info.Born.After(w.keeper.run.Began):
		return ownOutput
	}
	return compiledOutput
}

// isInBuildDir looks only at the names inside the project, which may itself lie in a directory such as ~/build.
func (w *Watcher) isInBuildDir(path string, info fsx.Info) bool {
	dir := path
	if !info.IsDir() {
		dir = filepath.Dir(path)
	}
	isNamedLikeOne := func(dirs string) bool {
		return regen.InNamed(dirs) || slices.ContainsFunc(strings.Split(dirs, "/"), regen.NamedLikeProducts)
	}
	return isNamedLikeOne(dir) && slices.ContainsFunc([]string{w.keeper.run.Dir, w.keeper.source.Dir}, func(start string) bool {
		top := fsx.ProjectOf(start)
		return fsx.Below(dir, top) && isNamedLikeOne(dir[len(top):])
	})
}
