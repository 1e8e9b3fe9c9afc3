//go:build !portable

package deep

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

// process is one process, and never a later one with its pid.
type process struct {
	pid   int
	began int64 // in ticks since the machine started
}

// read returns nothing for a process that has ended.
func read(pid int, name string) []byte {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return text
}

func hasEnded(pid int) bool { return fsx.Gone("/proc/" + strconv.Itoa(pid)) }

// statFields returns those that follow the name.
func statFields(stat []byte) []string {
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

func describe(pid int) (p process, parent int) {
	fields := statFields(read(pid, "stat"))
	if len(fields) < 20 {
		return process{}, 0
	}
	parent, _ = strconv.Atoi(fields[1])
	began, _ := strconv.ParseInt(fields[19], 10, 64) // the kernel writes numbers
	return process{pid, began}, parent
}

func (p process) alive() bool {
	now, _ := describe(p.pid)
	return now == p
}

// lineage returns the thread's process, and those above it up to this one.
func lineage(thread int) (chain []process) {
	_, rest, _ := bytes.Cut(read(thread, "status"), []byte("\nTgid:\t"))
	number, _, _ := bytes.Cut(rest, []byte("\n"))
	pid, _ := strconv.Atoi(string(number))
	for pid > 0 && pid != os.Getpid() {
		var p process
		p, pid = describe(pid)
		chain = append(chain, p)
	}
	return chain
}

func commandOf(thread int) string { return note.Command(proc.ArgvOf(thread)) }

func switchedOff(thread int) bool {
	return bytes.Contains(bytes.ToLower(append([]byte{0}, read(thread, "environ")...)), []byte("\x00safe_swap=off\x00"))
}

// program is what a thread runs.
type program struct {
	name          string
	isOurs, isGit bool
}

// programs remembers them by their files. Only the receiver uses it.
type programs map[[2]uint64]program

func (known programs) of(thread int) program {
	link := "/proc/" + strconv.Itoa(thread) + "/exe"
	info, err := fsx.Stat(link)
	if err != nil {
		return program{name: strings.TrimSpace(string(read(thread, "comm")))}
	}
	key := [2]uint64{info.Inode, info.Device ^ uint64(info.Changed.UnixNano())}
	p, isKnown := known[key]
	if !isKnown {
		path, _ := os.Readlink(link) // the thread has just been killed, and its call is of no matter
		name := filepath.Base(strings.TrimSuffix(path, " (deleted)"))
		p = program{name: note.Word(name), isOurs: route.IsShim(link), isGit: name == "git" || strings.HasPrefix(name, "git-")}
		known[key] = p
	}
	return p
}
