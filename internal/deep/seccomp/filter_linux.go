//go:build !portable

package seccomp

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"safeswap/internal/sys/sqlite"
)

// A message is an unlinkat with this descriptor and flags that the kernel rejects.
const (
	messageFD    = -0x5afe
	messageShift = 16
)

// Tell sends a message to the listener above this process, and waits until it
// has been dealt with. It reports false if there is none, or it is not watching us.
func Tell(topic Topic, text string) bool {
	for {
		if err := unix.Unlinkat(messageFD, text, int(topic)<<messageShift); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

// trap is a system call that may destroy, and where its arguments are.
type trap struct {
	number uint32
	kind   Kind
	// The indexes of its arguments, counted from 1; 0 if it has none.
	dir, path, toDir, toPath, flags int
}

func traps() []trap {
	return append(olderTraps(),
		trap{number: unix.SYS_OPENAT, kind: Open, dir: 1, path: 2, flags: 3},
		trap{number: unix.SYS_UNLINKAT, kind: Remove, dir: 1, path: 2, flags: 3},
		trap{number: unix.SYS_RENAMEAT, kind: Rename, dir: 1, path: 2, toDir: 3, toPath: 4},
		trap{number: unix.SYS_RENAMEAT2, kind: Rename, dir: 1, path: 2, toDir: 3, toPath: 4, flags: 5},
		trap{number: unix.SYS_OPENAT2, kind: Open, dir: 1, path: 2}, // its flags are in memory
		trap{number: unix.SYS_TRUNCATE, kind: Truncate, path: 1},
		trap{number: unix.SYS_FTRUNCATE, kind: Truncate, dir: 1},
		trap{number: unix.SYS_PWRITE64, kind: Commit, dir: 1},
	)
}

// program returns the filter. It stops the calls of traps, except for an open that only reads or only makes a new file,
// and for a write of any other size than a commit's.
func program() []unix.SockFilter {
	const numberOffset, archOffset, argsOffset = 0, 4, 16 // in the kernel's struct seccomp_data
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, yes, no uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: yes, Jf: no}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	notify := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}
	code := []unix.SockFilter{load(archOffset), jump(unix.BPF_JEQ, auditArch, 1, 0), allow, load(numberOffset)}
	for _, t := range traps() {
		body := []unix.SockFilter{notify}
		if t.kind == Open && t.flags > 0 {
			// The same test as isHarmlessOpen. Each jump's numbers say how many instructions it skips.
			body = []unix.SockFilter{
				load(argsOffset + 8*uint32(t.flags-1)),
				jump(unix.BPF_JSET, unix.O_ACCMODE|unix.O_TRUNC, 0, 4),
				jump(unix.BPF_JSET, unix.O_PATH|unix.O_DIRECTORY, 3, 0),
				jump(unix.BPF_JSET, unix.O_CREAT, 0, 1),
				jump(unix.BPF_JSET, unix.O_EXCL, 1, 0),
				notify, allow,
			}
		}
		if t.kind == Commit {
			const size = 2 // the index of that argument
			body = []unix.SockFilter{load(argsOffset + 8*size), jump(unix.BPF_JEQ, sqlite.FrameHeader, 0, 1), notify, allow}
		}
		code = append(code, jump(unix.BPF_JEQ, t.number, 0, uint8(len(body))))
		code = append(code, body...)
	}
	return append(code, allow)
}

// Install puts the calling thread, and all that it starts, under the filter.
// The thread must be locked, and do nothing else ever after.
func Install() (*Listener, error) {
	// Letting a call carry on came with 5.5. An older kernel would take the filter and then hang every call.
	if kernelIsOlder(5, 5) {
		return nil, errors.New("it needs Linux 5.5 or later")
	}
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("it needs the /proc of this process namespace")
	}
	code := program()
	filter := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW |
		unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	for unprivileged := false; ; {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
		switch {
		case errno == 0:
			// From Linux 6.6 the kernel can hand the processor straight to the listener, which is only faster.
			_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
			return &Listener{fd: fd, traps: traps()}, nil
		case errno == unix.EINVAL && flags&unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV != 0: // before 5.19
			flags &^= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		case errno == unix.EACCES && !unprivileged:
			unprivileged = true
			_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // the next try reports a failure
		case errno == unix.EBUSY:
			return nil, errors.New("another program already listens to these system calls")
		default:
			return nil, fmt.Errorf("the kernel or a sandbox refuses the filter: %w", errno)
		}
	}
}

// kernelIsOlder reports whether the kernel is known to be older than this version.
func kernelIsOlder(major, minor int) bool {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return false
	}
	version := make([]int, 2)
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &version[0], &version[1])
	return err == nil && slices.Compare(version, []int{major, minor}) < 0
}

// Probe returns why the filter cannot be had, or nil.
func Probe() error {
	if Tell(Hello, "") {
		return nil
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that the filtered thread ends with this goroutine
		l, err := Install()
		if err == nil {
			_ = unix.Close(int(l.fd))
		}
		result <- err
	}()
	return <-result
}

// BreaksSetuid reports whether the filter would take from this user what programs like sudo can do now.
func BreaksSetuid() bool {
	if os.Geteuid() == 0 {
		return false
	}
	noNewPrivileges, err := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	// If that flag is set already, it is our doing only under a filter of ours.
	return err != nil || noNewPrivileges == 0 || Tell(Hello, "")
}
