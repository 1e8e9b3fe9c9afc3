package git

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"safeswap/internal/sys/fsx"
)

const packName = "objects.pack"

// HasObjects reports whether the directory of a kept fact holds git objects.
func HasObjects(dir string) bool {
	found, err := fsx.Present(filepath.Join(dir, packName))
	return found || err != nil // in doubt, the user is told that a copy may be there
}

// pack stores the objects that the old value needs, but for those behind HEAD.
// No other ref counts as keeping an object, because a branch may be deleted and a remote's pruned.
func (w *Watch) pack() error {
	r := w.repo
	if !fsx.Exists(r.GitDir) { // a linked work tree has gone
		r = &Repo{GitDir: r.Common, Common: r.Common, Index: r.Index}
		r.pin(w.repo.Client)
	}
	wanted, err := w.topic.objects(w.step.HeldFact)
	wanted = append(wanted, w.alsoPacked...)
	if err != nil || len(wanted) == 0 {
		return err
	}
	list, err := r.feed(strings.Join(wanted, "\n")+"\n",
		"rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin", "--not", "HEAD")
	if err != nil || list == "" {
		return err
	}
	return r.writePack(list, w.step.Dir)
}

// writePack gives the directory of a kept fact the objects that rev-list has listed.
func (r *Repo) writePack(list, dir string) error {
	path := filepath.Join(dir, packName)
	file, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	cmd := r.Command("pack-objects", "--quiet", "--stdout", "--window=0")
	cmd.Stdin = strings.NewReader(list)
	cmd.Stdout = file
	if err = errors.Join(finish(cmd, "pack-objects"), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// unpack gives the repository the objects in the directory of a kept fact.
func (r *Repo) unpack(dir string) error {
	file, err := os.Open(filepath.Join(dir, packName))
	if fsx.Absent(err) {
		return nil // the fact needs no objects
	}
	if err != nil {
		return err
	}
	defer file.Close()
	// Each pack slows every later git, so a small one becomes loose objects, as after a fetch.
	const small = 16 << 10
	name, cmd := "index-pack", r.Command("index-pack", "--stdin")
	if info, err := file.Stat(); err == nil && info.Size() < small {
		name, cmd = "unpack-objects", r.Command("-c", "core.fsync=loose-object", "unpack-objects", "-q")
	}
	cmd.Stdin = file
	return finish(cmd, name)
}
