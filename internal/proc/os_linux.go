package proc

import (
	"syscall"
	"unsafe"
)

const hasParentDeathSignal = true

// signalSetSize is the kernel's, not the C library's.
const signalSetSize = 8

func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

func restoreDefault(s syscall.Signal) {
	var action [4]uint64 // SIG_DFL, no flags
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action)), 0, signalSetSize, 0, 0)
}
