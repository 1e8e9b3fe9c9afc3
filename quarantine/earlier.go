package quarantine

import (
	"slices"

	"safeswap/internal/sys/fsx"
)

// earlier answers questions about the items that come before another in their receipt, without a search.
type earlier struct {
	place map[*item]int
	// These have the first place of a backdated item that replaces a path, and of a copy of a whole file.
	replacing map[string]int
	whole     map[writtenFile]int
}

// writtenFile is an inode with its path or with its birth, since its number alone may have been used again.
type writtenFile struct {
	inode      int64
	path, born string
}

func (s *step) writtenFiles() []writtenFile {
	inode := s.line.Int("inode")
	return []writtenFile{{inode: inode, path: s.path}, {inode: inode, born: s.line.Get("born")}}
}

// earlierAmong takes the items oldest first.
func earlierAmong(items []*item) earlier {
	e := earlier{place: map[*item]int{}, replacing: map[string]int{}, whole: map[writtenFile]int{}}
	for n, i := range slices.Backward(items) {
		e.place[i] = n
		if i.isBackdated() && len(i.paths()) == 1 { // a rename has two paths, and brings back only what is there now
			e.replacing[i.target()] = n
		}
		if i.how == howWrite {
			for _, file := range i.writtenFiles() {
				e.whole[file] = n
			}
		}
	}
	return e
}

// makesGood reports whether an item before i puts path back as it was before the run, whatever is there.
func (e earlier) makesGood(i *item, path string) bool {
	for dir := range fsx.Upward(path) {
		if n, isThere := e.replacing[dir]; isThere && n < e.place[i] {
			return true
		}
	}
	return false
}

// keepsWhole reports whether an item before i has all the content of the file that i is about.
func (e earlier) keepsWhole(i *item) bool {
	return slices.ContainsFunc(i.writtenFiles(), func(file writtenFile) bool {
		n, isThere := e.whole[file]
		return isThere && n < e.place[i]
	})
}
