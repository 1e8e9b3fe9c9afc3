package testenv

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"safeswap/internal/sys/fsx"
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

var buildMacDisk = sync.OnceValues(func() (string, error) {
	program := filepath.Join(filepath.Dir(Binary), "macdisk")
	return program, exec.Command("go", "build", "-o", program, "safeswap/internal/testenv/macdisk").Run()
})

func mountMacDisk(t testing.TB, below, point string) {
	t.Helper()
	if !fsx.Exists("/dev/fuse") {
		Skip(t, "a disk that ignores case takes FUSE")
	}
	PrivateMounts(t)
	program, err := buildMacDisk()
	Must(t, err)
	server := exec.Command(program, below, point)
	ready, err := server.StdoutPipe()
	Must(t, err)
	Must(t, server.Start())
	if _, err := bufio.NewReader(ready).ReadString('\n'); err != nil {
		Skip(t, "FUSE does not work here")
	}
	t.Cleanup(func() {
		Must(t, exec.Command("umount", "--lazy", point).Run())
		_ = server.Process.Kill() // it may have ended by itself
		_ = server.Wait()
	})
}
