//go:build real

package main

import (
	"os/exec"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

func TestRealFileSystems(t *testing.T) {
	const image = `truncate -s 320M image; `
	for name, mount := range map[string]string{
		"ext4":    image + `mkfs.ext4 -q image; mount -o loop image "$0"; rmdir "$0/lost+found"`,
		"xfs":     image + `mkfs.xfs -q -m reflink=1 image; mount -o loop image "$0"`,
		"tmpfs":   `mount -t tmpfs none "$0"`,
		"overlay": `mkdir upper work; cp -a "$0" lower; mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work "$0"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := project(t)
			PrivateMounts(t)
			w.Sh(Repository)
			prepare := exec.Command("sh", "-ec", `cp -a "$0" saved; `+mount+`; [ -e "$0/project" ] || cp -a saved/. "$0"; chown --reference=saved "$0"`, w.Home)
			prepare.Dir = t.TempDir()
			if out, err := prepare.CombinedOutput(); err != nil {
				Skip(t, "cannot mount: "+string(out))
			}
			t.Cleanup(func() { Must(t, exec.Command("umount", "--lazy", w.Home).Run()) })
			for _, deep := range []string{"off", "on"} {
				w.Env["SAFE_SWAP_DEEP"] = deep
				before := w.State(Content)
				w.Undo(w.Keep(manyLosses + "; git reset -q --hard; rm -r drafts"))
				if lines := before.Differences(w.State(Content), false); len(lines) > 0 {
					t.Fatal(lines)
				}
			}
			// A reflink copies nothing.
			w.WithCheckpoints(false).Configure("max_copy = '1 B'")
			if r := w.Shim("-c", "echo x >a.txt"); strings.Contains(r.Notes, "NOT swapped") == (name == "xfs") {
				t.Fatalf("%+v", r)
			}
		})
	}
}
