package quarantine

import (
	"os"
	"path/filepath"
	"strings"

	"safeswap/internal/sys/fsx"
)

// wipeMemory has a run that is still going forget what it has kept, which is about to leave the store. Otherwise it
// would write to those files again without keeping them. A run that has ended has no memory left.
func (r *receipt) wipeMemory() {
	for _, m := range r.parts {
		dir := m.run.Get("memory")
		info, err := fsx.Lstat(dir)
		if err != nil || !info.IsDir() || !strings.HasSuffix(dir, "-"+r.id) || !IsNamedLikeSideStore(filepath.Dir(dir)) {
			continue
		}
		old := dir + tempSuffix
		if fsx.Erase(old) != nil || os.Rename(dir, old) != nil {
			continue // it is another user's run
		}
		if os.Mkdir(dir, 0o700) == nil { // without it, the run keeps each file every time
			_ = os.Lchown(dir, info.UID, info.GID) // which is needed only by root
		}
		_ = fsx.Erase(old) // a leftover only takes up space
	}
}
