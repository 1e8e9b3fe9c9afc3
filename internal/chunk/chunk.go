// Package chunk cuts a file where its content says, so that most chunks of one version are also those of the next.
// Checkpoints and receipts cut alike, and so can share them.
package chunk

import (
	"errors"
	"io"

	"github.com/restic/chunker"
)

const (
	// LargestWhole is the size of the largest file that is not cut.
	LargestWhole = 256 << 10
	// A chunk is the least size, and then on average 2 to the power of averageBits more.
	least, largest, averageBits = 32 << 10, 256 << 10, 15
	// polynomial decides where chunks end. Any irreducible one will do, but another would share no chunk with those stored.
	polynomial = chunker.Pol(0x3DA3358B4DC173)
)

// Cut calls take with each chunk of the next size bytes. Its argument is good only until it returns.
func Cut(from io.Reader, size int64, take func(data []byte) error) error {
	chunks := chunker.NewWithBoundaries(io.LimitReader(from, size), polynomial, least, largest)
	chunks.SetAverageBits(averageBits)
	for buffer := make([]byte, largest); size > 0; {
		chunk, err := chunks.Next(buffer)
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		if err == nil {
			err = take(chunk.Data)
		}
		if err != nil {
			return err
		}
		size -= int64(chunk.Length)
	}
	return nil
}

// CutFile is Cut for all of a file, which is one chunk if it is small.
func CutFile(from io.Reader, size int64, take func(data []byte) error) error {
	if size > LargestWhole {
		return Cut(from, size, take)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(from, data); err != nil {
		return err
	}
	return take(data)
}
