package quarantine

import (
	"errors"
	"path/filepath"
	"time"

	"safeswap/internal/fsx"
	"safeswap/internal/record"
)

// Purge deletes for good what a receipt holds. Its manifests stay, as history.
// If it is interrupted, the receipt counts as purged and another Purge frees the rest.
func (h *History) Purge(id string) error {
	r, err := h.own(id)
	if err != nil {
		return err
	}
	defer r.close()
	for _, m := range r.parts {
		line := record.New("purge").WithTime("time", time.Now())
		// A full disk takes the line only once there is room.
		told := m.purged || m.part.append(line) == nil
		names, listing := fsx.Names(m.part.dir)
		err = errors.Join(err, listing)
		for _, name := range names {
			if name != manifestName {
				err = errors.Join(err, fsx.Erase(filepath.Join(m.part.dir, name)))
			}
		}
		if !told {
			err = errors.Join(err, m.part.append(line))
		}
	}
	return err
}
