package content

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/chunk"
	"safeswap/internal/testenv"
)

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func put(t *testing.T, o *Objects, data []byte) *tree.Node {
	t.Helper()
	ref, err := o.Put(nil, bytes.NewReader(data), int64(len(data)), func() error { return nil })
	testenv.Must(t, err)
	return &tree.Node{Stat: tree.Stat{Mode: syscall.S_IFREG, Size: int64(len(data))}, Hold: ref.Hold, Content: ref.Content}
}

func TestContentOfAnySizeComesBack(t *testing.T) {
	o := &Objects{Dir: t.TempDir()}
	for _, size := range []int{0, 1, chunk.LargestWhole, chunk.LargestWhole + 1, 3_000_000} {
		data := random(size)
		n := put(t, o, data)
		var back bytes.Buffer
		if err := o.WriteTo(&back, n); err != nil || !bytes.Equal(back.Bytes(), data) || !o.IsContent(n, bytes.NewReader(data)) {
			t.Errorf("%d bytes: %v", size, err)
		}
		if size > 0 && o.IsContent(n, bytes.NewReader(append(data[:size-1:size-1], ^data[size-1]))) {
			t.Errorf("%d bytes pass for others", size)
		}
	}
}

func TestAnInsertionCostsAFewChunksOfAbout64KiB(t *testing.T) {
	o, data := &Objects{Dir: t.TempDir()}, random(8<<20)
	pieces, err := o.Pieces(put(t, o, data))
	if average := len(data) / len(pieces); err != nil || average < 48<<10 || average > 80<<10 {
		t.Errorf("a chunk has %d bytes: %v", average, err)
	}
	before := o.Added.Load()
	put(t, o, slices.Insert(data, 4<<20, 'x'))
	if added := o.Added.Load() - before; added > 2*chunk.LargestWhole {
		t.Errorf("%d bytes were added", added)
	}
}

func TestAFileThatHasShrunkIsNotStored(t *testing.T) {
	o := &Objects{Dir: t.TempDir()}
	for _, size := range []int{100, 1_000_000} {
		if _, err := o.Put(nil, bytes.NewReader(random(size-1)), int64(size), func() error { return nil }); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestDamageIsFoundAndMendedByWhoDistrusts(t *testing.T) {
	o, data := &Objects{Dir: t.TempDir()}, random(1_000_000)
	n := put(t, o, data)
	paths, err := o.CheckedPaths(n)
	testenv.Must(t, err)
	info, err := os.Stat(paths[1])
	testenv.Must(t, errors.Join(err, os.Remove(paths[1])))
	testenv.Must(t, os.WriteFile(paths[1], make([]byte, info.Size()), 0o400))
	if _, err := o.CheckedPaths(n); !errors.Is(err, ErrDamaged) {
		t.Fatal(err)
	}
	o.Distrusts = true
	_, err = o.CheckedPaths(put(t, o, data))
	testenv.Must(t, err)
}
