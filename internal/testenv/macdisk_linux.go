package testenv

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"safeswap/internal/sys/fsx"
)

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
