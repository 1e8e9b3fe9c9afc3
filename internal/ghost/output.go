package ghost

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"safeswap/internal/git"
	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
)

// products are the files that a build leaves beside its sources.
const products = "*.o *.obj *.a *.so *.dylib *.d *.class *.jar *.pyc *.map *.tsbuildinfo *.log *.out *.exe *.test *.egg-info .coverage"

// Output says for the id of each change whether that is only build output. It goes by the real project's rules
// for what git ignores, so that nothing which is done in the view can hide a change.
func (r Review) Output() map[string]bool {
	files := slices.DeleteFunc(r.Under(), func(c Change) bool { return c.Kind == Commits || c.Kind == Renamed })
	var paths []string
	for _, c := range files {
		paths = append(paths, c.Path)
	}
	isCheckout := fsx.Exists(filepath.Join(r.View.Project, ".git"))
	var ignored map[string]bool
	if isCheckout && len(paths) > 0 {
		ignored, _ = git.Ignored(r.View.Project, paths, time.Now().Add(10*time.Second)) // without an answer, all is shown
	}
	output := map[string]bool{}
	for _, c := range r.Changes {
		output[c.ID] = false
	}
	for _, c := range files {
		dirs := strings.Split(filepath.Dir(c.Path), "/")
		isDependency := slices.ContainsFunc(dirs, regen.Named) && (ignored[c.Path] || !isCheckout)
		isProduct := (c.Kind == Added && matches(products, c.Path)) || slices.ContainsFunc(dirs, regen.NamedLikeProducts)
		// A compiler makes programs, but any other high risk has to be seen.
		isHarmless := c.Risk != High || c.Reason == newlyExecutable || c.Kind == Deleted
		output[c.ID] = isDependency || (ignored[c.Path] && isProduct && isHarmless && !c.Conflict && !isSecretFile(c.Path))
	}
	return output
}
