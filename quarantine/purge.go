package quarantine

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// ErrPinned says that nothing was deleted, because the receipt is pinned.
var ErrPinned = errors.New("it is pinned")

// Pin protects a receipt from every kind of deletion. With false it takes that protection away.
func (h *History) Pin(id string, pinned bool) error {
	r, err := h.openExclusive(id)
	if err != nil {
		return err
	}
	defer r.close()
	kind := "unpin"
	if pinned {
		kind = "pin"
	}
	line := record.New(kind).WithTime("time", time.Now())
	for _, m := range r.parts {
		if m.pinned != pinned {
			err = errors.Join(err, m.part.append(line))
		}
	}
	return err
}

// whileUnpinned runs do on a receipt that nobody else can use or pin meanwhile.
func (h *History) whileUnpinned(id string, do func(*receipt) error) error {
	r, err := h.openExclusive(id)
	if err != nil {
		return err
	}
	defer r.close()
	if r.summary().Pinned {
		return ErrPinned
	}
	return do(r)
}

// Purge deletes for good what a receipt holds. Its manifests stay, as history.
// If it is interrupted, the receipt counts as purged and another Purge frees the rest.
func (h *History) Purge(id string) error {
	return h.whileUnpinned(id, func(r *receipt) error { return r.purge(record.New("purge").WithTime("time", time.Now())) })
}

func (r *receipt) purge(line record.Record) (err error) {
	r.wipeMemory()
	for _, m := range r.parts {
		// A full disk takes the line only once there is room.
		recorded := m.purged || m.part.append(line) == nil
		err = errors.Join(err, m.part.eraseEntries())
		if !recorded {
			err = errors.Join(err, m.part.append(line))
		}
	}
	return err
}

// eraseEntries deletes all but the manifest.
func (p *part) eraseEntries() error {
	names, err := fsx.Names(p.dir)
	for _, name := range names {
		if name != manifestName {
			err = errors.Join(err, fsx.Erase(filepath.Join(p.dir, name)))
		}
	}
	return err
}

// PurgePaths deletes for good the files that a receipt holds at and below
// paths. The rest of it can still be undone.
func (h *History) PurgePaths(id string, paths ...string) error {
	return h.whileUnpinned(id, func(r *receipt) error { return r.purgePaths(paths) })
}

func (r *receipt) purgePaths(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	if _, err := r.narrow(Selection{Paths: paths}, false); err != nil {
		return err
	}
	r.wipeMemory()
	// Until the split is recorded, an undo would bring back a tree with a hole and not say so.
	splitRecorded := r.recordSplits() == nil
	var postponed []func() error // a full disk takes the lines only once there is room
	var err error
	for _, i := range r.pending() {
		// A rename stays unless what it would move back is among what goes.
		if i.how == howRename && (!fsx.Gone(i.path) || !withinAny(i.path, paths)) {
			continue
		}
		held := i.amount()
		i.released, i.purged = true, true
		line := withAmount(i.backLine(), Amount{Files: held.Files, Bytes: held.Bytes}).WithBool("purged", true)
		appendLine := func() error { return i.manifest.part.append(line) }
		if !splitRecorded || appendLine() != nil {
			postponed = append(postponed, appendLine)
		}
		err = errors.Join(err, i.unlocked(func() error { return fsx.Erase(i.source()) }))
	}
	err = errors.Join(err, r.repack())
	if !splitRecorded {
		err = errors.Join(err, r.recordSplits())
	}
	for _, appendLine := range postponed {
		err = errors.Join(err, appendLine())
	}
	return err
}

// Forget takes a receipt that holds nothing out of the history.
func (h *History) Forget(id string) error {
	return h.whileUnpinned(id, func(r *receipt) (err error) {
		if len(r.pending()) > 0 {
			return fmt.Errorf("receipt %s still holds something", id)
		}
		for _, m := range r.parts {
			// The manifest goes last: without it, what is left would never be found again.
			if failed := m.part.eraseEntries(); failed != nil {
				return failed
			}
			err = errors.Join(err, fsx.Erase(m.part.dir))
			m.part.store.removeIfEmpty()
		}
		return err
	})
}
