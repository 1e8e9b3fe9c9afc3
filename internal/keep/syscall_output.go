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
	noOutput     output = iota
	ownOutput           // this run has compiled it, so it is not kept at any age
	likelyOutput        // names prove nothing, so it is kept, but without a note
)

func (w *Watcher) outputKindOf(call Syscall, info fsx.Info) output {
	dirs := call.Path
	if !info.IsDir() {
		dirs = filepath.Dir(dirs)
	}
	isCompiled := info.IsRegular() && regen.IsCompiled(call.Path, info.Mode)
	if call.IsProtected || (!isCompiled && !isInBuildDir(dirs)) {
		return noOutput
	}
	// Only the names inside the project count, which may itself lie in a directory such as ~/build.
	isInProject := slices.ContainsFunc([]string{w.keeper.run.Dir, w.keeper.source.Dir}, func(start string) bool {
		top := fsx.ProjectOf(start)
		return fsx.Within(dirs, top) && (isCompiled || isInBuildDir(dirs[len(top):]))
	})
	switch {
	case !isInProject || !w.processes.IsBuilding(call.Thread) || w.keeper.run.WillKeep(call.Path, info): // as it would no product
		return noOutput
	case isCompiled && info.Born.After(w.keeper.run.Began):
		return ownOutput
	}
	return likelyOutput
}

func isInBuildDir(dirs string) bool {
	return regen.InNamed(dirs) || slices.ContainsFunc(strings.Split(dirs, "/"), regen.NamedLikeProducts)
}
