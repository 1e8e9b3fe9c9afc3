package interp

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA
)

func readReady(fd int, into []byte) (int, error) { return unix.Read(fd, into) }
