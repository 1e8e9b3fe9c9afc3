//go:build !portable

package deep

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"safeswap/internal/keep"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
)

// machine is keep.Processes for one watch.
type machine struct {
	server *server
	// shim is that of a run inside the helper's own. What was there before it is not the run's.
	shim process
}

// WatchCommits implements keep.Processes.
func (m machine) WatchCommits(path string) {
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	m.server.liveDatabases[path] = true
}

// IsBuilding implements keep.Processes.
func (m machine) IsBuilding(thread int) bool {
	chain := lineage(thread)
	if at := slices.Index(chain, m.shim); at >= 0 {
		chain = chain[:at]
	}
	return slices.ContainsFunc(chain, func(p process) bool { return isBuildTool(proc.ArgvOf(p.pid)) })
}

// Writers implements keep.Processes. It reads the descriptors of every process that shows them.
func (m machine) Writers() func(fsx.Info) keep.Writers {
	descriptors := map[inode][]int{}
	var ours []int
	areOursHidden := false
	for _, name := range fsx.SomeNames("/proc", -1) { // without it, no writer is seen
		pid, notProcess := strconv.Atoi(name)
		if notProcess != nil || pid == os.Getpid() {
			continue
		}
		files, err := openForWritingIn(pid)
		for _, file := range files {
			descriptors[file] = append(descriptors[file], pid)
		}
		if m.isOurs(pid) {
			ours = append(ours, pid)
			areOursHidden = areOursHidden || (err != nil && !fsx.Absent(err) && len(proc.ArgvOf(pid)) > 0)
		}
	}
	return func(file fsx.Info) (writers keep.Writers) {
		for _, pid := range descriptors[inodeOf(file)] {
			isOurs := slices.Contains(ours, pid)
			writers.AreOurs, writers.AreOthers = writers.AreOurs || isOurs, writers.AreOthers || !isOurs
		}
		writers.AreOurs = writers.AreOurs || areOursHidden || slices.ContainsFunc(ours, func(pid int) bool { return hasMapped(pid, file) })
		return writers
	}
}

func (m machine) isOurs(pid int) bool {
	p, parent := describe(pid)
	for parent > 1 && parent != os.Getpid() {
		_, parent = describe(parent)
	}
	return parent == os.Getpid() && p.began >= m.shim.began
}

func openForWritingIn(pid int) (files []inode, err error) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd"
	names, err := fsx.Names(dir)
	for _, name := range names {
		// The link's own mode says what the descriptor is open for.
		if link, err := fsx.Lstat(dir + "/" + name); err != nil || link.Mode&0o200 == 0 {
			continue
		}
		if file, err := fsx.Stat(dir + "/" + name); err == nil && file.IsRegular() {
			files = append(files, inodeOf(file))
		}
	}
	return files, err
}

// hasMapped goes by the inode's number alone, since an overlay shows another device here.
func hasMapped(pid int, file fsx.Info) bool {
	return bytes.Contains(read(pid, "maps"), fmt.Appendf(nil, " %d ", file.Inode))
}

// boundSockets returns the paths of the sockets in the thread's network that have a file.
func boundSockets(thread int) (paths []string) {
	for line := range strings.Lines(string(read(thread, "net/unix"))) {
		if _, path, hasPath := strings.Cut(line, " /"); hasPath {
			paths = append(paths, "/"+strings.TrimSuffix(path, "\n"))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !fsx.Exists(path) })
}
