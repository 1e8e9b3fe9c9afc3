package interp

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"safeswap/internal/testenv"
)

func TestMarkersAreStrippedHoweverReadsSplitThem(t *testing.T) {
	const start = "\x1e0123abcd "
	testenv.Property(t, 500, func(t *rapid.T) {
		var stream, output string
		var markers, taken []string
		for range rapid.IntRange(0, 8).Draw(t, "pieces") {
			if rapid.Bool().Draw(t, "marker") {
				line := rapid.StringMatching(`[a-z =]{0,9};`).Draw(t, "line")
				stream, markers = stream+start+line+"\r\n", append(markers, line)
			} else {
				text := rapid.SampledFrom([]string{"text", "\r\n", "\x1e", "\x1e0123", "\x1eother \n", "\xff\x00"}).Draw(t, "text")
				stream, output = stream+text, output+text
			}
		}
		f := markerFilter{start: []byte(start), take: func(line string) { taken = append(taken, line) }}
		var got []byte
		for stream != "" {
			n := rapid.IntRange(1, len(stream)).Draw(t, "read")
			got, stream = append(got, f.filter([]byte(stream[:n]))...), stream[n:]
		}
		if got = append(got, f.flush()...); string(got) != output || !slices.Equal(taken, markers) {
			t.Fatalf("got %q and %q, want %q and %q", got, taken, output, markers)
		}
	})
}

func FuzzTheFilterDoesNotDependOnReads(f *testing.F) {
	const start = "\x1eab "
	f.Add([]byte("x\x1eab one\r\ny\x1ea\x1eab two\n\x1eab"), uint8(3))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		through := func(size int) (out []byte, taken []string) {
			filter := markerFilter{start: []byte(start), take: func(line string) { taken = append(taken, line) }}
			for piece := range slices.Chunk(slices.Clone(stream), size) {
				out = append(out, filter.filter(piece)...)
			}
			return append(out, filter.flush()...), taken
		}
		whole, all := through(len(stream) + 1)
		if split, taken := through(int(size) + 1); !bytes.Equal(whole, split) || !slices.Equal(all, taken) ||
			!bytes.Contains(stream, []byte(start)) && !bytes.Equal(whole, stream) {
			t.Fatalf("%q: %q and %q", stream, whole, split)
		}
	})
}
