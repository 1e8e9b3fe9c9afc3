package proc

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hasParentDeathSignal = false

func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

func restoreDefault(s syscall.Signal) {
	var action [4]uint64 // SIG_DFL, no flags
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action)), 0)
}

// witness has no process here, because macOS allows no bare fork. It knows
// only the signals that a terminal sends to its whole foreground group.
type witness struct{}

func startWitness() *witness { return &witness{} }

func (*witness) stop() {}

func (*witness) saw(s syscall.Signal) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT && s != syscall.SIGWINCH {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
