package fsx

import (
	"strings"

	"golang.org/x/sys/unix"
)

// Xattr is an extended attribute.
type Xattr struct{ Name, Value string }

// Xattrs returns those of an entry that it can read: many need privileges, and many file systems have none.
func Xattrs(path string) (all []Xattr) {
	list, err := sized(func(buffer []byte) (int, error) { return unix.Llistxattr(path, buffer) })
	if err != nil {
		return nil
	}
	for name := range strings.FieldsFuncSeq(string(list), func(c rune) bool { return c == 0 }) {
		if strings.HasPrefix(name, "user.overlay.") { // an overlay's notes on its own files
			continue
		}
		value, err := sized(func(buffer []byte) (int, error) { return unix.Lgetxattr(path, name, buffer) })
		if err == nil {
			all = append(all, Xattr{name, string(value)})
		}
	}
	return all
}

// SetXattrs gives an entry those that it can.
func SetXattrs(path string, all []Xattr) {
	for _, attribute := range all {
		_ = unix.Lsetxattr(path, attribute.Name, []byte(attribute.Value), 0)
	}
}

// sized calls a system call twice: for the size, and for the data.
func sized(call func([]byte) (int, error)) ([]byte, error) {
	n, err := call(nil)
	if err != nil || n == 0 {
		return nil, err
	}
	buffer := make([]byte, n)
	n, err = call(buffer)
	if err != nil {
		return nil, err
	}
	return buffer[:n], nil
}
