package scan

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/project/worktree"
	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

const dotGit = ".git"

// zone is what the entries of a directory take over from it.
type zone struct {
	mount *fsx.Info   // the root's
	repo  *repository // of the nearest work tree, if any
	// takesInRepositories says that the root is a git project.
	takesInRepositories bool
	isRoot, isInGitDir  bool
	// besideHead says that the directory is a git directory.
	besideHead bool
	// besideEnvironment says that the directory has a virtual environment among other things.
	besideEnvironment bool
}

func (z zone) flags() tree.Flags {
	if z.isInGitDir {
		return tree.InGitDir
	}
	return 0
}

func (s *scanner) walkRoot(root Root, last *tree.Node) *tree.Node {
	if root.Kind == Carried {
		return last
	}
	info, err := fsx.Lstat(root.Path)
	var n *tree.Node
	switch {
	case fsx.Absent(err):
	case err != nil && root.Kind != SingleFile:
		s.fail("lstat", root.Path, errors.Unwrap(err))
	case err != nil:
		n = last // what cannot be looked at is not known to have changed
	case info.IsDir() && root.Kind == SingleFile:
		n = leftOut(root.Path, info, last, tree.Apart, zone{})
	default:
		z := zone{mount: &info, isRoot: true, isInGitDir: root.Kind == GitDir, takesInRepositories: last.Child(dotGit) != nil}
		n = s.walk(unix.AT_FDCWD, "", root.Path, info, last, z)
	}
	switch {
	case n != nil:
		return n
	case last != nil && !last.Exists():
		return last
	}
	return &tree.Node{Name: root.Path}
}

// walk returns the node for one entry of the open directory at dir, or nil if it is to have none.
func (s *scanner) walk(parent int, dir, name string, info fsx.Info, last *tree.Node, z zone) *tree.Node {
	if info.IsDir() {
		return s.walkDir(parent, tree.Join(dir, name), name, info, last, z)
	}
	stat := statOf(info)
	isDownloaded := last != nil && last.Hold == tree.Dataless && !info.IsDataless
	if last != nil && last.Stat == stat && !s.needsAnotherLook(last, dir, name) && !isDownloaded {
		return last
	}
	path := tree.Join(dir, name)
	n := &tree.Node{Name: name, Stat: stat, Flags: z.flags() | s.racyIf(stat)}
	isLock := z.isInGitDir && strings.HasSuffix(name, ".lock")
	isSocketOrDevice := !info.IsRegular() && !info.IsLink() && info.Type() != unix.S_IFIFO
	switch {
	case isLock || isSocketOrDevice || s.skips(path):
		return leftOut(name, info, last, tree.Disposable, z)
	case info.IsDataless:
		return evicted(n, last)
	case info.IsLink():
		target, err := os.Readlink(path)
		if n.Content = target; err != nil {
			n.Hold = tree.Pending // it has just gone, or its path is too long
		}
	case info.IsRegular():
		n.Hold = tree.Pending
		s.locked(func() {
			s.files = append(s.files, &entry{n, path, last, z})
			s.rulesChanged = s.rulesChanged || (saysWhatIsIgnored(name, z) && (last == nil || last.Stat != stat))
		})
	}
	return n
}

// evicted completes the node of a dataless file. What an earlier scan has read of this very version stays held.
func evicted(n, last *tree.Node) *tree.Node {
	n.Hold, n.Flags = tree.Dataless, n.Flags&^tree.Racy
	if last.IsHeld() && last.IsSameFile(n) && last.Size == n.Size && last.Modified == n.Modified {
		n.Hold, n.Content, n.Flags = last.Hold, last.Content, last.Flags&^(tree.Racy|tree.Torn)
	}
	return n
}

func saysWhatIsIgnored(name string, z zone) bool {
	return name == ".gitignore" || (name == "exclude" && z.isInGitDir)
}

func (s *scanner) needsAnotherLook(last *tree.Node, dir, name string) bool {
	if last.Has(tree.Racy|tree.Torn) || last.Hold == tree.Pending || last.Hold == tree.Purged {
		return true
	}
	return s.Rejudges && (!last.IsHeld() || s.skips(tree.Join(dir, name)))
}

func (s *scanner) skips(path string) bool { return s.Skips != nil && s.Skips(path) }

// leftOut returns a node without content. What happens inside such an entry does not make the tree another.
func leftOut(name string, info fsx.Info, last *tree.Node, why tree.Hold, z zone) *tree.Node {
	if last != nil && last.Hold == why && last.Mode == info.Mode && last.Inode == info.Inode {
		return last
	}
	return &tree.Node{Name: name, Stat: statOf(info), Hold: why, Flags: z.flags()}
}

func (s *scanner) walkDir(parent int, path, name string, info fsx.Info, last *tree.Node, z zone) *tree.Node {
	n := &tree.Node{Name: name, Stat: statOf(info)}
	isJudged := last.IsDir() && last.Hold != tree.Pending && last.Hold != tree.Dataless && !s.Rejudges
	switch {
	case z.isRoot:
	case quarantine.IsNamedLikeSideStore(path) || slices.Contains(s.Omitted, path):
		return nil
	case !info.SameMount(*z.mount) || (z.besideHead && name == "lfs"):
		return leftOut(name, info, last, tree.Apart, z)
	case info.IsDataless && last.IsListed(): // listing it would download its entries
		return last
	case info.IsDataless:
		return leftOut(name, info, last, tree.Dataless, z)
	case z.besideHead && name == "objects":
		return s.walkObjects(path, n, last)
	case isJudged && last.Hold == tree.Disposable && last.IsSameFile(n):
		return last
	case isJudged && last.Hold != tree.Disposable:
	case s.skips(path) || (!z.isInGitDir && regen.Named(name)):
		return leftOut(name, info, last, tree.Disposable, z)
	case s.mustCover(last):
	case z.besideEnvironment && isPartOfEnvironment(name):
		return leftOut(name, info, last, tree.Disposable, z)
	case !z.isInGitDir && z.repo != nil && regen.NamedLikeProducts(name):
		s.locked(func() { s.products = append(s.products, &entry{n, path, last, z}) })
		return n
	}
	s.enter(parent, &entry{n, path, last, z})
	isUnchanged := last != nil && n.Stat == last.Stat && n.Hold == last.Hold && n.Flags == last.Flags
	if isUnchanged && slices.Equal(n.Children, last.Children) {
		return last
	}
	return n
}

func (s *scanner) mustCover(last *tree.Node) bool {
	return s.KeepsCover && last.IsListed() && len(last.Children) > 0
}

// enter fills in the node of a directory. Its name, or else its path, is looked up in parent.
func (s *scanner) enter(parent int, e *entry) {
	e.zone.isInGitDir = e.zone.isInGitDir || e.Name == dotGit
	e.Flags = e.zone.flags() | s.racyIf(e.Stat)
	if !e.last.IsListed() && !e.zone.isRoot && !e.zone.isInGitDir && s.isLate() {
		e.Hold = tree.Pending
		s.locked(func() { s.result.Pending, s.result.Cause = append(s.result.Pending, e.path), ErrNoTime })
		return
	}
	name := e.Name
	if parent == unix.AT_FDCWD {
		name = e.path
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		var names []string
		if names, err = namesIn(fd, e); err == nil && e.takeIn(names, s.mustCover(e.last)) {
			err = s.walkEntries(fd, names, e)
		}
	}
	switch {
	case err == nil:
	case fsx.Absent(err) || errors.Is(err, unix.ELOOP): // it has just been removed or replaced, which the next scan will see
		e.Flags |= tree.Racy
		e.carryOver()
	case !errors.Is(err, os.ErrPermission):
		s.fail("read", e.path, err)
	case e.last.IsListed():
		e.carryOver()
		e.Flags |= tree.Racy // so that it is listed once it can be
		s.locked(func() { s.result.Unreadable = append(s.result.Unreadable, e.path) })
	default:
		s.leaveUnreadable(e.Node, e.path)
	}
}

// carryOver takes a directory that cannot be looked into to hold what it held.
func (e *entry) carryOver() {
	if e.last.IsListed() {
		e.Children, e.Flags = e.last.Children, e.Flags|e.last.Flags&tree.GitDir
	}
}

// namesIn lists an open directory, unless its times show that it has the entries that it had.
func namesIn(fd int, e *entry) (names []string, err error) {
	if e.last.IsListed() && e.last.Stat == e.Stat && !e.last.Has(tree.Racy) {
		names = make([]string, len(e.last.Children))
		for i, child := range e.last.Children {
			names[i] = child.Name
		}
		return names, nil
	}
	for buffer := make([]byte, 8<<10); ; {
		size, err := unix.ReadDirent(fd, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if size <= 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:size], -1, names)
	}
}

// takeIn reports whether a directory with these entries is part of the project, and works out their zone.
func (e *entry) takeIn(names []string, mustCover bool) bool {
	has := func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
	z := &e.zone
	isRoot := z.isRoot
	z.isRoot = false
	z.besideHead = z.isInGitDir && (has("HEAD") || has("head")) // some disks list every name in lower case
	if z.besideHead && has("objects") && has("refs") {
		e.Flags |= tree.GitDir
	}
	isVirtualEnvironment := has("pyvenv.cfg") && strings.Contains(strings.ToLower(e.Name), "env")
	z.besideEnvironment = isVirtualEnvironment && !isRoot
	isOnlyEnvironment := isVirtualEnvironment && !slices.ContainsFunc(names, func(name string) bool { return !isPartOfEnvironment(name) })
	switch {
	case z.isInGitDir:
	case isRoot && has(dotGit):
		z.takesInRepositories, z.repo = true, &repository{e.path}
	case isRoot:
	case has(dotGit) && !mustCover && (!z.takesInRepositories || worktree.IsLinked(e.path)):
		e.Hold = tree.Apart
	case has(dotGit):
		z.repo = &repository{e.path}
	case mustCover:
	case isOnlyEnvironment || (has(regen.Tag) && regen.Tagged(e.path)):
		e.Hold = tree.Disposable
	}
	return e.Hold == tree.Whole
}

// isPartOfEnvironment reports whether Python's tools put an entry of this name at the top of a virtual environment.
func isPartOfEnvironment(name string) bool {
	return slices.Contains([]string{"pyvenv.cfg", "bin", "lib", "lib64", "include", "share", "etc", "man", ".gitignore", ".lock", regen.Tag}, name)
}

func (s *scanner) walkEntries(fd int, names []string, e *entry) error {
	s.entries.Add(int64(len(names)))
	var lastEntries []*tree.Node
	if e.last.IsListed() {
		lastEntries = e.last.Children
	}
	children := make([]*tree.Node, len(names))
	var walking sync.WaitGroup
	var gone []*tree.Node
	var failure error
	for i, name := range names {
		for len(lastEntries) > 0 && lastEntries[0].Name < name {
			gone, lastEntries = append(gone, lastEntries[0]), lastEntries[1:]
		}
		var last *tree.Node
		if len(lastEntries) > 0 && lastEntries[0].Name == name {
			last, lastEntries = lastEntries[0], lastEntries[1:]
		}
		info, err := fsx.LstatAt(fd, name)
		switch {
		case fsx.Absent(err):
		case err != nil:
			failure = err
		case info.IsDir() && s.takeHelper():
			walking.Go(func() {
				defer func() { <-s.helpers }()
				children[i] = s.walk(fd, e.path, name, info, last, e.zone)
			})
		default:
			children[i] = s.walk(fd, e.path, name, info, last, e.zone)
		}
	}
	walking.Wait()
	if gone = append(gone, lastEntries...); len(gone) > 0 {
		s.locked(func() {
			s.gone = append(s.gone, gone...)
			s.rulesChanged = s.rulesChanged || slices.ContainsFunc(gone, func(n *tree.Node) bool { return saysWhatIsIgnored(n.Name, e.zone) })
		})
	}
	if failure == nil {
		e.Children = slices.DeleteFunc(children, func(n *tree.Node) bool { return n == nil })
	}
	return failure
}

func (s *scanner) takeHelper() bool {
	select {
	case s.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

// judgeProducts leaves out the directories of products that git ignores, and walks the others.
func (s *scanner) judgeProducts() {
	for len(s.products) > 0 {
		products := s.products
		s.products = nil
		ignored := s.ignoredAmong(products)
		for _, e := range products {
			if ignored[e] {
				e.Hold = tree.Disposable
			} else {
				s.enter(unix.AT_FDCWD, e)
			}
		}
	}
}

// MayLeaveOut reports whether a scan may pass over an entry for its path in a project, or for being a program.
func MayLeaveOut(sub string, info fsx.Info) bool {
	isProduct := func(name string) bool {
		return regen.Named(name) || regen.NamedLikeProducts(name) || regen.NamedLikeCompiled(name) || strings.HasSuffix(name, "venv")
	}
	return slices.ContainsFunc(strings.Split(sub, "/"), isProduct) || (info.IsRegular() && info.Mode&0o111 != 0)
}
