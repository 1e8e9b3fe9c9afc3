package testenv

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// PrivateMounts hides what the test goes on to mount from the rest of the machine. Bubblewrap copies each mount that it
// sees, and fails if one is removed meanwhile, so a mount in plain view now and then fails the jail of some other test.
//
// Only the calling goroutine and the programs that it starts see the mounts. A subtest does not.
func PrivateMounts(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Skip(t, "mounting takes root")
	}
	runtime.LockOSThread() // never unlocked, so that the thread ends with the test and no other goroutine gets it
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		Skip(t, "cannot make a mount namespace: "+err.Error())
	}
	Must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}
