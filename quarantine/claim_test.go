package quarantine

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"safeswap/internal/sys/fsx/fsxtest"
	. "safeswap/internal/testenv"
	"safeswap/internal/text/record"
)

// removeMany makes that many receipts, each of one file with the name of its id. It returns them newest first.
func removeMany(w *World, count int) (ids []string) {
	for n := range count {
		id := fmt.Sprint("r", n)
		write(w, id, id)
		j := beginRun(w, id)
		put(w, j, id)
		seal(w, j)
		ids = slices.Insert(ids, 0, id)
	}
	return ids
}

func TestAnyNumberOfReceiptsIsCheckedAndUndoneWithFewDescriptors(t *testing.T) {
	w := New(t)
	ids := removeMany(w, 40)
	write(w, "r0", "in the way of the oldest")
	fsxtest.WithDescriptors(t, 20, func() {
		h := Open(w.Store, "")
		if result, err := h.Rewind(ids, Selection{}, UndoOptions{}); !errors.Is(err, ErrConflict) || len(result.Restored) > 0 {
			t.Errorf("%v: %+v", err, result)
		}
		if result, err := h.Rewind(ids, Selection{}, UndoOptions{Force: true}); err != nil || len(result.Restored) != len(ids) {
			t.Errorf("%v: %+v", err, result)
		}
	})
}

func TestAClaimKeepsOthersFromAClosedReceipt(t *testing.T) {
	t.Parallel()
	w := New(t)
	h := Open(w.Store, "")
	claimed, err := h.claimAll(removeMany(w, mostKeptOpen+1), alone)
	Must(t, err)
	if err := h.Purge("r0"); !errors.Is(err, errClaimed) {
		t.Errorf("the purge: %v", err)
	}
	claimed.release()
	Must(t, h.Purge("r0"))
}

func TestAClaimNoticesAPurgeThatIgnoredIt(t *testing.T) {
	t.Parallel()
	w := New(t)
	h := Open(w.Store, "")
	claimed, err := h.claimAll(removeMany(w, mostKeptOpen+1), alone)
	Must(t, err)
	defer claimed.release()
	p, err := openPart(h.stores[0], "r0")
	Must(t, err)
	Must(t, p.append(record.New("purge")))
	p.close()
	if err := claimed.whileOpen(claimed.receipts[mostKeptOpen], func() error { return nil }); !errors.Is(err, errChanged) {
		t.Error(err)
	}
}
