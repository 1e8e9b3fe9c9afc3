package testenv

import (
	"testing"

	"golang.org/x/sys/unix"

	"safeswap/internal/sys/fsx"
)

func TestPrivateMountsAreHiddenFromOtherTests(t *testing.T) {
	t.Parallel()
	w := New(t)
	PrivateMounts(t)
	Must(t, unix.Mount("none", w.Project, "tmpfs", 0, ""))
	t.Cleanup(func() { Must(t, unix.Unmount(w.Project, unix.MNT_DETACH)) })
	w.Sh("touch mounted")
	if !fsx.Exists(w.Project + "/mounted") {
		t.Fatal("the test and its programs see different mounts")
	}
	t.Run("another test", func(t *testing.T) {
		if fsx.Exists(w.Project + "/mounted") {
			t.Error("the mount is in plain view")
		}
	})
}
