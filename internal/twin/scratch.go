package twin

import (
	"os"
	"time"

	"safeswap/internal/fsx"
)

// scratchAge is how young a file outside the temp directory must be to count as scratch.
const scratchAge = 10 * time.Second

// scratch reports whether path is a nested program's own temporary: all of it
// was born during the run, and it is under the temp directory or very young.
func (t *twin) scratch(path string, seen fsx.Survey) bool {
	if !t.nested() || seen.More || len(seen.Mounts) > 0 || !seen.Oldest.After(t.run.Began) {
		return false
	}
	return time.Since(seen.Oldest) < scratchAge || inTemp(path)
}

// scratchTree is scratch for a caller that has no survey.
func (t *twin) scratchTree(path string) bool {
	info, err := fsx.Lstat(path)
	if err != nil || !t.scratch(path, fsx.Survey{Oldest: info.Born}) {
		return false
	}
	return !info.IsDir() || t.scratch(path, fsx.SurveyTree(path, fsx.SurveyOptions{}))
}

func inTemp(path string) bool { return fsx.Below(path, fsx.Real(os.TempDir())) }
