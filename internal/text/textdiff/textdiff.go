// Package textdiff compares two versions of a file for people.
package textdiff

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
)

// Largest is the size past which a file is compared like a binary one.
const Largest = 4 << 20

// Version is what is at a path.
type Version struct {
	fsx.Info
	Exists bool
	// Text is the content of a text file, or the target of a link.
	Text   string
	Binary bool // or too large, unreadable or special
	// Data is the content of a binary file, if that has been read.
	Data []byte
}

// Read returns the version at path. It follows no link, and content that cannot be read counts as binary.
func Read(path string) Version {
	info, err := fsx.Lstat(path)
	if err != nil {
		return Version{}
	}
	v := Describe(info, "")
	switch {
	case info.IsLink():
		target, err := os.Readlink(path)
		v = Describe(info, target)
		v.Binary = err != nil
	case info.IsRegular() && info.Size <= Largest:
		if content, err := readRegular(path, info.Size); err == nil {
			v = v.WithContent(content)
		}
	}
	return v
}

// Describe returns a version whose content has not been read. target is that of a link.
func Describe(info fsx.Info, target string) Version {
	if info.IsLink() {
		return Version{Info: info, Exists: true, Text: "link to " + target + "\n"}
	}
	return Version{Info: info, Exists: true, Binary: !info.IsDir()}
}

// WithContent returns the version of a regular file with these bytes. As for git, it is text unless it has a NUL, whatever its encoding.
func (v Version) WithContent(content []byte) Version {
	if v.Binary = bytes.IndexByte(content, 0) >= 0; v.Binary {
		v.Data = content
	} else {
		v.Text = string(content)
	}
	return v
}

// UnlessDir lets a directory count as no file.
func (v Version) UnlessDir() Version {
	if v.IsDir() {
		return Version{}
	}
	return v
}

// readRegular neither hangs nor reads without end if the file has just been replaced by something else.
func readRegular(path string, size int64) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(f, Largest))
	return content.Bytes(), err
}

func (v Version) size() string {
	if !v.Exists {
		return "absent"
	}
	return note.Count(v.Size, "byte")
}

// Lines returns the hunks of a unified diff, or for binary files a line with their sizes.
func Lines(old, now Version) (lines []string) {
	if old.Exists && now.Exists && old.Mode != now.Mode {
		lines = append(lines, fmt.Sprintf("mode %o -> %o", old.Mode, now.Mode))
	}
	switch {
	case old.Binary || now.Binary:
		return append(lines, "binary: "+old.size()+" -> "+now.size())
	case old.Text == now.Text && old.Exists != now.Exists && old.IsDir() == now.IsDir():
		return append(lines, "an empty file")
	}
	hunks := strings.Split(strings.TrimSuffix(udiff.Unified("", "", old.Text, now.Text), "\n"), "\n")
	return append(lines, hunks[min(2, len(hunks)):]...) // without the names
}

// Edited returns the lines that Lines shows as added and as removed, each with a line break. It costs far less.
func Edited(old, now Version) (added, removed string) {
	whole := func(lines string) string {
		if lines == "" || strings.HasSuffix(lines, "\n") {
			return lines
		}
		return lines + "\n"
	}
	switch {
	case old.Binary || now.Binary:
		return "", ""
	case old.Text == "" || now.Text == "":
		return whole(now.Text), whole(old.Text)
	}
	var came, went strings.Builder
	for _, edit := range udiff.Lines(old.Text, now.Text) {
		came.WriteString(whole(edit.New))
		went.WriteString(whole(old.Text[edit.Start:edit.End]))
	}
	return came.String(), went.String()
}
