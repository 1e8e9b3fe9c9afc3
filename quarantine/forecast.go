package quarantine

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"safeswap/internal/sys/fsx"
)

// forecast is the file system as it will be once some items have been undone.
// It is what lets an item be checked before any newer one is touched.
// The nil or zero forecast is the present.
type forecast struct {
	changes  []change               // in the order that they happen
	at       map[string][]int       // their indexes, by path
	inside   map[string]fsx.PathSet // for each directory, the entries in it that lead to such a path
	rewrites map[fileID]version     // the files that are written in place, which shows under each of their names
	written  fsx.PathSet            // the names by which they are written
	facts    map[subject]string
	chunked  map[string]version // the entries that may not have been unpacked, by their paths
}

// change says what comes to a path. With no other field set, nothing does.
type change struct {
	path     string
	entry    string // a file or tree from the store
	from     string // what is at this other path by then
	isNewDir bool   // a directory that is made for something inside
}

type fileID struct{ device, inode uint64 }

func idOf(info fsx.Info) fileID { return fileID{info.Device, info.Inode} }

// version is a regular file as it will be.
type version struct {
	info    fsx.Info
	content content
}

// clone returns a forecast that can be added to by itself.
func (f *forecast) clone() *forecast {
	c := &forecast{}
	if f == nil || f.at == nil {
		return c
	}
	c.prepare()
	c.changes = slices.Clone(f.changes)
	for path, indexes := range f.at {
		c.at[path] = slices.Clip(indexes)
	}
	for dir, entries := range f.inside {
		c.inside[dir] = maps.Clone(entries)
	}
	maps.Copy(c.rewrites, f.rewrites)
	maps.Copy(c.written, f.written)
	maps.Copy(c.facts, f.facts)
	maps.Copy(c.chunked, f.chunked)
	return c
}

func (f *forecast) prepare() {
	if f.at == nil {
		f.at = map[string][]int{}
		f.inside = map[string]fsx.PathSet{}
		f.rewrites = map[fileID]version{}
		f.written = fsx.PathSet{}
		f.facts = map[subject]string{}
		f.chunked = map[string]version{}
	}
}

// add takes the items of one receipt, oldest first.
func (f *forecast) add(items []*item) {
	for _, i := range slices.Backward(items) {
		f.undo(i)
	}
}

// undo does to the forecast what restoring the item does to the file system.
func (f *forecast) undo(i *item) {
	f.prepare()
	if i.recreated || i.isMoot || i.isBackAlready() {
		return
	}
	if i.isChunked() {
		f.chunked[i.source()] = i.chunkedVersion()
	}
	switch i.how {
	case howFact:
		f.facts[i.subject()] = i.fact().Value
	case howAbsent:
		f.record(change{path: i.target()})
	case howEntry:
		f.place(change{path: i.target(), entry: i.source()})
	case howRename:
		f.place(change{path: i.from, from: i.path})
		f.record(change{path: i.path})
	case howWrite:
		f.writeBack(i)
	case howAppend:
		f.cutBack(i)
	}
}

func (f *forecast) writeBack(i *item) {
	now, err := f.lstat(i.path)
	kept, keptErr := f.stored(i.source())
	if err != nil || keptErr != nil || !i.isWrittenFile(now) {
		f.place(change{path: i.path, entry: i.source()})
		return
	}
	now.Mode, now.Size, now.Modified = kept.info.Mode, kept.info.Size, kept.info.Modified
	f.rewrite(i.path, version{now, kept.content})
}

// stored describes what is at a path now, or would be if its step were unpacked.
func (f *forecast) stored(path string) (version, error) {
	info, err := fsx.Lstat(path)
	if f != nil && fsx.Absent(err) {
		if v, isChunked := f.chunked[path]; isChunked {
			return v, nil
		}
	}
	return version{info, content{{path, info.Size}}}, err
}

func (f *forecast) cutBack(i *item) {
	now, err := f.version(i.path)
	if err != nil {
		return
	}
	now.content = now.content.upTo(i.line.Int("length"))
	if tail, err := fsx.Lstat(i.source()); err == nil { // only the redo of an append has an entry
		now.content = append(now.content, piece{i.source(), tail.Size})
	}
	now.info.Size, now.info.Modified = now.content.size(), i.line.Time("modified")
	f.rewrite(i.path, now)
}

func (f *forecast) rewrite(path string, to version) {
	f.rewrites[idOf(to.info)] = to
	f.written[path] = true
	f.addWayTo(path)
}

// place records a change that needs the directories above its path.
func (f *forecast) place(c change) {
	for _, dir := range dirsAbove(c.path) {
		if f.isDirectory(dir) {
			continue
		}
		f.record(change{path: dir, isNewDir: true})
	}
	f.record(c)
}

// isDirectory gives a directory that cannot be looked at the benefit of the doubt. The check of the way reports it.
func (f *forecast) isDirectory(path string) bool {
	info, err := f.lstat(path)
	return info.IsDir() || (err != nil && !fsx.Absent(err))
}

// has reports whether something will be at path, by way of directories only.
func (f *forecast) has(path string) bool {
	isNoDirectory := func(dir string) bool { return !f.isDirectory(dir) }
	_, err := f.lstat(path)
	return !fsx.Absent(err) && !slices.ContainsFunc(dirsAbove(path), isNoDirectory)
}

func (f *forecast) record(c change) {
	f.at[c.path] = append(f.at[c.path], len(f.changes))
	f.changes = append(f.changes, c)
	f.addWayTo(c.path)
	if c.from == "" {
		return
	}
	// What was put into a directory moves with it.
	var follow func(dir string)
	follow = func(dir string) {
		for _, entry := range slices.Collect(maps.Keys(f.inside[dir])) {
			f.addWayTo(c.path + strings.TrimPrefix(entry, c.from))
			follow(entry)
		}
	}
	follow(c.from)
}

// addWayTo enters path, and each directory above it, in the directory that holds it.
func (f *forecast) addWayTo(path string) {
	for entry := range fsx.Upward(path) {
		dir := filepath.Dir(entry)
		if dir == entry {
			return
		}
		if f.inside[dir] == nil {
			f.inside[dir] = fsx.PathSet{}
		}
		f.inside[dir][entry] = true
	}
}

// latest returns the index of the last change before limit that is at or above path, or -1.
func (f *forecast) latest(path string, limit int) int {
	last := -1
	for dir := range fsx.Upward(path) {
		if n, _ := slices.BinarySearch(f.at[dir], limit); n > 0 {
			last = max(last, f.at[dir][n-1])
		}
	}
	return last
}

// replaces reports whether path itself, or a directory above it, will change.
func (f *forecast) replaces(path string) bool {
	return f != nil && (f.written[path] || f.latest(path, len(f.changes)) >= 0)
}

// alters reports whether anything at, above or below path will change, also by way of another hard link.
func (f *forecast) alters(path string) bool {
	if f == nil {
		return false
	}
	if f.replaces(path) || f.inside[path] != nil {
		return true
	}
	info, _ := fsx.Lstat(path) // what is not there has an inode that no file has
	_, isRewritten := f.rewrites[idOf(info)]
	return isRewritten
}

// source returns where the entry that will be at path is now. It is "" if none will be, or if that is a new directory.
func (f *forecast) source(path string) (now string, isNewDir bool) {
	if f == nil {
		return path, false
	}
	for n := f.latest(path, len(f.changes)); n >= 0; n = f.latest(path, n) {
		c := f.changes[n]
		inner := strings.TrimPrefix(path, c.path)
		switch {
		case c.from != "":
			path = c.from + inner
		case c.entry != "":
			return c.entry + inner, false
		default:
			return "", c.isNewDir && inner == ""
		}
	}
	return path, false
}

// version describes what will be at path. Its content means something for a regular file only.
func (f *forecast) version(path string) (version, error) {
	now, isNewDir := f.source(path)
	if isNewDir {
		return version{info: fsx.Info{Mode: syscall.S_IFDIR | 0o755}}, nil
	}
	v, err := f.stored(now)
	if f != nil && err == nil {
		if rewritten, found := f.rewrites[idOf(v.info)]; found {
			return rewritten, nil
		}
	}
	return v, err
}

func (f *forecast) lstat(path string) (fsx.Info, error) {
	v, err := f.version(path)
	return v.info, err
}

// names returns at least most of the names in a directory, or all.
func (f *forecast) names(dir string, most int) (names []string, err error) {
	now, isNewDir := f.source(dir)
	if f == nil {
		return fsx.FirstNames(now, most)
	}
	if !isNewDir {
		names, err = fsx.FirstNames(now, most+len(f.inside[dir]))
	}
	if f.inside[dir] == nil {
		return names, err
	}
	for path := range f.inside[dir] {
		names = append(names, filepath.Base(path))
	}
	slices.Sort(names)
	willBeAbsent := func(name string) bool {
		_, err := f.lstat(filepath.Join(dir, name))
		return err != nil && !isTransient(err)
	}
	return slices.DeleteFunc(slices.Compact(names), willBeAbsent), err
}

// agrees reports whether both forecasts certainly have the same types, modes and content at and below path.
func (f *forecast) agrees(other *forecast, path string) bool {
	a, errA := f.version(path)
	b, errB := other.version(path)
	switch {
	case errA != nil || errB != nil || a.info.Mode != b.info.Mode:
		return false
	case a.info.IsRegular():
		return a.content.equal(b.content)
	case !a.info.IsDir():
		sourceA, _ := f.source(path)
		sourceB, _ := other.source(path)
		return fsx.Equal(sourceA, sourceB)
	}
	const all = 1 << 30
	namesA, errA := f.names(path, all)
	namesB, errB := other.names(path, all)
	if errA != nil || errB != nil || !slices.Equal(sortedSet(namesA), sortedSet(namesB)) {
		return false
	}
	return !slices.ContainsFunc(namesA, func(name string) bool { return !f.agrees(other, filepath.Join(path, name)) })
}
