//go:build !portable

package seccomp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Kind is what a call does.
type Kind int

// The kinds.
const (
	Harmless Kind = iota
	Remove        // anything but a directory
	RemoveDir
	Rename
	Exchange
	Open // for writing anywhere in the file
	Append
	Truncate
	Commit // a write of the size with which SQLite begins each page in its log
	Message
)

// Listener receives the stopped calls. Each waits until it is answered.
type Listener struct {
	fd    uintptr
	traps []trap
}

// Call is a stopped system call.
type Call struct {
	id       uint64
	Thread   int
	Kind     Kind
	Path, To Name
	// Keeps says that a rename fails rather than replace.
	Keeps bool
	// Empties says that an open also truncates.
	Empties bool
	// Reads says that an open is for reading too.
	Reads bool
	Topic Topic // of a Message, whose text is that of Path
	// Err is why its arguments could not be read.
	Err error
}

// Name is a path as a thread has given it.
type Name struct {
	thread, dir int
	Text        string
	follows     bool // a link at its end is followed
	inDir       bool // dir stands for the root
}

// Follows reports whether a link at the name's end is followed.
func (n Name) Follows() bool { return n.follows }

// The kernel's struct seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id           uint64
		pid, flags   uint32
		number, arch uint32
		pointer      uint64
		args         [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

func (l *Listener) control(request uintptr, argument unsafe.Pointer) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, l.fd, request, uintptr(argument))
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return errno
		}
	}
}

// Receive waits for the next call.
func (l *Listener) Receive() (Call, error) {
	for {
		var n notification
		err := l.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		if err == nil {
			return l.decode(n), nil
		}
		if !errors.Is(err, unix.ENOENT) { // ENOENT says that the call's thread has been killed
			return Call{}, err
		}
	}
}

// Waiting reports whether the call's thread is still the one that made it.
func (l *Listener) Waiting(c Call) bool {
	return l.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// Traps reports whether the filter may stop a call with this number.
func (l *Listener) Traps(number int) bool {
	return slices.ContainsFunc(l.traps, func(t trap) bool { return int(t.number) == number })
}

// Allow lets the kernel carry the call out.
func (l *Listener) Allow(c Call) {
	l.respond(response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

// Answer ends the call with errno, which may be 0.
func (l *Listener) Answer(c Call, errno unix.Errno) {
	l.respond(response{id: c.id, errno: -int32(errno)})
}

func (l *Listener) respond(r response) {
	_ = l.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // the thread may have been killed
}

// decode reads the arguments of a stopped call, and says what it is about to do.
func (l *Listener) decode(n notification) Call {
	t := l.traps[slices.IndexFunc(l.traps, func(t trap) bool { return t.number == n.number })]
	c := Call{id: n.id, Thread: int(n.pid), Kind: t.kind}
	c.Path = c.readName(n, t.dir, t.path)
	c.Path.follows = t.kind == Open || t.kind == Truncate
	flags := c.readFlags(n, t)
	switch t.kind {
	case Remove:
		if c.Path.dir == messageFD {
			c.Kind = Message
			c.Topic = Topic(flags >> messageShift)
		} else if flags&unix.AT_REMOVEDIR != 0 {
			c.Kind = RemoveDir
		}
	case Rename:
		c.To = c.readName(n, t.toDir, t.toPath)
		if flags&unix.RENAME_EXCHANGE != 0 {
			c.Kind = Exchange
		} else {
			c.Keeps = flags&unix.RENAME_NOREPLACE != 0
		}
	case Open:
		c.classifyOpen(flags)
	}
	return c
}

// readName reads a path from the arguments with these indexes, which are as in a trap. A failure goes into c.Err.
func (c *Call) readName(n notification, dir, path int) Name {
	name := Name{thread: c.Thread, dir: unix.AT_FDCWD}
	if dir > 0 {
		name.dir = int(int32(n.args[dir-1]))
	}
	if path == 0 || c.Err != nil {
		return name
	}
	name.Text, c.Err = readText(c.Thread, n.args[path-1])
	if c.Err == nil && name.Text == "" && name.dir != messageFD {
		c.Err = unix.ENOENT
	}
	return name
}

// readFlags returns the call's flags, or 0 if it has none. A failure goes into c.Err.
func (c *Call) readFlags(n notification, t trap) uint64 {
	if t.flags > 0 {
		return uint64(uint32(n.args[t.flags-1]))
	}
	if t.number != unix.SYS_OPENAT2 || c.Err != nil {
		return 0
	}
	const resolveOffset = 16 // in struct open_how, which starts with the flags
	how := make([]byte, unix.SizeofOpenHow)
	_, c.Err = readMemory(c.Thread, n.args[2], how)
	c.Path.inDir = binary.NativeEndian.Uint64(how[resolveOffset:])&unix.RESOLVE_IN_ROOT != 0
	return binary.NativeEndian.Uint64(how)
}

func (c *Call) classifyOpen(flags uint64) {
	if isHarmlessOpen(flags) {
		c.Kind = Harmless
		return
	}
	c.Path.follows = flags&unix.O_NOFOLLOW == 0
	c.Empties = flags&unix.O_TRUNC != 0
	c.Reads = flags&unix.O_ACCMODE == unix.O_RDWR
	// A file that is open for reading too can be mapped, and so written anywhere.
	if flags&(unix.O_APPEND|unix.O_TRUNC|unix.O_RDWR) == unix.O_APPEND {
		c.Kind = Append
	}
}

func isHarmlessOpen(flags uint64) bool {
	onlyReads := flags&(unix.O_ACCMODE|unix.O_TRUNC) == 0
	opensNoContent := flags&(unix.O_PATH|unix.O_DIRECTORY) != 0
	onlyCreates := flags&unix.O_CREAT != 0 && flags&unix.O_EXCL != 0
	return onlyReads || opensNoContent || onlyCreates
}

// readText reads up to the end of a page at a time, because the next may not be there.
func readText(thread int, address uint64) (string, error) {
	const page = 4096
	var text []byte
	for len(text) <= unix.PathMax {
		var buffer [256]byte
		at := address + uint64(len(text))
		n, err := readMemory(thread, at, buffer[:min(len(buffer), int(page-at%page))])
		if end := bytes.IndexByte(buffer[:max(n, 0)], 0); end >= 0 {
			return string(append(text, buffer[:end]...)), nil
		}
		if err != nil {
			return "", err
		}
		text = append(text, buffer[:n]...)
	}
	return "", unix.ENAMETOOLONG
}

func readMemory(thread int, address uint64, into []byte) (int, error) {
	local := []unix.Iovec{{Base: &into[0]}}
	local[0].SetLen(len(into))
	n, err := unix.ProcessVMReadv(thread, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOSYS) {
		return n, err
	}
	// Some containers' profiles forbid that call, and leave this way open.
	memory, err := os.Open("/proc/" + strconv.Itoa(thread) + "/mem")
	if err != nil {
		return 0, err
	}
	defer memory.Close()
	return memory.ReadAt(into, int64(address))
}
