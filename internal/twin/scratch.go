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

func inTemp(path string) bool { return fsx.Below(path, fsx.Real(os.TempDir())) }
