package checkpoint

import (
	"path/filepath"
	"slices"

	"safeswap/internal/config"
	"safeswap/internal/project"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/quarantine"
)

// A text may name any number of things, and each costs time.
const (
	mostProjects = 8
	mostFiles    = 64
)

// Scope is what a run's checkpoints look at.
type Scope struct {
	// Projects are their roots. The first is the one that the run begins in, if that is any.
	Projects []string
	// Files are those outside them. They need not exist.
	Files []string
	// HasStrays says that inline code names something that is in neither.
	HasStrays bool
}

// Named are the absolute paths that a run's text names. They may have links, and need not exist.
type Named struct {
	// Places are the directories that it enters, and the paths in commands that may write.
	Places []string
	// Arguments are those of programs that no twin knows, and InCode are the strings in inline code.
	Arguments, InCode []string
	// Written are the files that an agent's tool is about to write.
	Written []string
}

// ScopeOf returns the scope of a run that begins in dir.
func ScopeOf(settings config.Settings, dir string, named Named) (scope Scope) {
	finder := project.NewFinder(settings.Home, config.PasswdHome())
	isOurs := func(path string) bool {
		isInHomeStore := settings.Store != "" && fsx.Within(path, fsx.Real(settings.Store))
		return isInHomeStore || slices.ContainsFunc(slices.Collect(fsx.Upward(path)), quarantine.IsNamedLikeSideStore)
	}
	isLeftAlone := func(path string) bool {
		return isOurs(path) || settings.Skips(path) || fsx.PathSet{"/dev": true, "/proc": true, "/sys": true}.Covers(path)
	}
	isTemporary := func(path string) bool { return fsx.IsTemporary(path) && !fsx.Within(path, fsx.Real(settings.Home)) }
	var projects []project.Project
	isHeld := func(path string) bool {
		return slices.ContainsFunc(projects, func(p project.Project) bool { return finder.Holds(p, path) })
	}
	add := func(p project.Project) {
		if p.Kind != project.None && !isOurs(p.Root) && !settings.Skips(p.Root) && !isHeld(p.Root) && len(projects) < mostProjects {
			projects = append(slices.DeleteFunc(projects, func(inner project.Project) bool { return finder.Holds(p, inner.Root) }), p)
		}
	}
	add(finder.Of(dir))
	for _, path := range slices.Concat(named.Places, named.Arguments, named.InCode) {
		add(finder.WorkTree(fsx.Real(path)))
	}
	for _, p := range projects {
		scope.Projects = append(scope.Projects, p.Root)
	}
	watch := func(path string) {
		if !isHeld(path) && !isLeftAlone(path) && !slices.Contains(scope.Files, path) {
			scope.Files = append(scope.Files, path)
		}
	}
	for _, path := range settings.Checkpoint.Also {
		watch(filepath.Join(fsx.Real(filepath.Dir(path)), filepath.Base(path)))
		watch(fsx.Real(path)) // start-up files are often links
	}
	for _, path := range named.Written {
		if !isTemporary(path) {
			watch(path)
		}
	}
	limit := len(scope.Files) + mostFiles
	for n, path := range slices.Concat(named.InCode, named.Arguments) {
		path = fsx.Real(path)
		info, err := fsx.Lstat(path)
		isInCode := n < len(named.InCode)
		switch {
		case err != nil || path == "/" || isHeld(path) || isLeftAlone(path):
		case info.IsRegular() && len(scope.Files) < limit && (isInCode || !isTemporary(path)):
			watch(path)
			if sqlite.UnitOf(path) == path && slices.ContainsFunc(sqlite.MembersOf(path)[1:], fsx.Exists) {
				for _, companion := range sqlite.MembersOf(path) {
					watch(companion)
				}
			}
		case isInCode && !fsx.IsTempRoot(path):
			scope.HasStrays = true
		}
	}
	return scope
}

// Reaches reports whether the checkpoints of a project, or of a file outside, show what happens at path.
func Reaches(settings config.Settings, covered, path string) bool {
	if path == covered || !fsx.Below(path, covered) {
		return path == covered
	}
	finder := project.NewFinder(settings.Home, config.PasswdHome())
	root, rootErr := fsx.Lstat(covered)
	here, err := fsx.Lstat(path)
	if fsx.Absent(err) {
		here, err = fsx.Lstat(filepath.Dir(fsx.FirstAbsent(path)))
	}
	return rootErr == nil && err == nil && here.SameMount(root) && finder.Holds(finder.Of(covered), path)
}
