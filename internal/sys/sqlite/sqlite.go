// Package sqlite knows which files make up a SQLite database. They are of use only together.
package sqlite

import (
	"io"
	"strings"

	"safeswap/internal/sys/fsx"
)

// The suffixes of the files that SQLite keeps beside a database.
const (
	Log          = "-wal"
	SharedMemory = "-shm"
	Journal      = "-journal"
)

// FrameHeader is the size of the write that begins each page in a log.
const FrameHeader = 24

const signature = "SQLite format 3\x00"

// UnitOf returns the database that path belongs to by its name, or else path.
func UnitOf(path string) string {
	for _, suffix := range []string{Log, SharedMemory, Journal} {
		if database, isCompanion := strings.CutSuffix(path, suffix); isCompanion {
			return database
		}
	}
	return path
}

// MembersOf returns the paths of a database and its companions.
func MembersOf(unit string) []string {
	return []string{unit, unit + Log, unit + SharedMemory, unit + Journal}
}

// IsDatabase reports whether the file at path is known to begin like one.
func IsDatabase(path string) bool { return fsx.Start(path, len(signature)) == signature }

// IsOpenDatabase is IsDatabase for a file that is open.
func IsOpenDatabase(file io.ReaderAt) bool {
	start := make([]byte, len(signature))
	_, err := file.ReadAt(start, 0)
	return err == nil && string(start) == signature
}

// HasLog reports whether the file at path is a database whose changes go through a write-ahead log.
func HasLog(path string) bool {
	const writeVersion, withLog = 18, 2 // the place of that byte in the header, and its value
	header := fsx.Start(path, writeVersion+1)
	return strings.HasPrefix(header, signature) && len(header) > writeVersion && header[writeVersion] == withLog
}
