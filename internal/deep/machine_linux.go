//go:build !portable

package deep

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"safeswap/internal/keep"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/sqlite"
)

// machine is keep.Processes for one watch.
type machine struct {
	server *server
	// shim is that of a run inside the helper's own. What was there before it is not the run's.
	shim process
}

// WatchCommits implements keep.Processes.
func (m machine) WatchCommits(path string) (stop func()) {
	count := func(change int) {
		m.server.mu.Lock()
		defer m.server.mu.Unlock()
		if m.server.databases[path] += change; m.server.databases[path] == 0 {
			delete(m.server.databases, path)
		}
	}
	count(1)
	return func() { count(-1) }
}

// WatchLog implements keep.Processes.
func (m machine) WatchLog(path string) {
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	m.server.othersLogs[path+sqlite.Log] = true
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
	writers := map[inode]keep.Writers{}
	mapped := map[string]bool{} // by our processes
	areOursHidden := false
	for _, name := range fsx.SomeNames("/proc", -1) { // without it, no writer is seen
		pid, notProcess := strconv.Atoi(name)
		if notProcess != nil || pid == os.Getpid() {
			continue
		}
		files, err := openForWritingIn(pid)
		isOurs := m.isOurs(pid)
		for _, file := range files {
			writers[file] = keep.Writers{AreOurs: writers[file].AreOurs || isOurs, AreOthers: writers[file].AreOthers || !isOurs}
		}
		if isOurs {
			addMapped(mapped, pid)
			areOursHidden = areOursHidden || (err != nil && !fsx.Absent(err) && len(proc.ArgvOf(pid)) > 0)
		}
	}
	return func(file fsx.Info) keep.Writers {
		found := writers[inodeOf(file)]
		found.AreOurs = found.AreOurs || areOursHidden || mapped[strconv.FormatUint(file.Inode, 10)]
		return found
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

// addMapped adds the numbers of the inodes that a process has mapped. Their devices are of no use, since an overlay shows another here.
func addMapped(inodes map[string]bool, pid int) {
	const number = 4 // the place of that field
	for line := range strings.Lines(string(read(pid, "maps"))) {
		if fields := strings.Fields(line); len(fields) > number {
			inodes[fields[number]] = true
		}
	}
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
