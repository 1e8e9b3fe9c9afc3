package view

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"safeswap/internal/sys/proc"
)

// Run runs a program in the view with no input, copies all that it prints to
// out, and returns its exit status. If the context ends first it is killed, with its group, and that is the error.
func (visit *Visit) Run(ctx context.Context, path string, args, env []string, out io.Writer) (int, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer null.Close()
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	runtime.LockOSThread() // the parent-death signal follows the thread
	defer runtime.UnlockOSThread()
	attr := &syscall.ProcAttr{Env: env, Files: []uintptr{null.Fd(), writer.Fd(), writer.Fd()}, Sys: proc.DiesWithParent()}
	attr.Sys.Setsid = true
	pid, err := visit.Spawn(path, args, attr)
	_ = writer.Close() // the child has its own copy
	if err != nil {
		return 0, err
	}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(out, reader) // the deadline below ends it if an escaped process holds the pipe open
		close(copied)
	}()
	spare := context.AfterFunc(ctx, func() { _ = syscall.Kill(-pid, syscall.SIGKILL) })
	var status syscall.WaitStatus
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if !spare() {
		err = ctx.Err()
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL) // what it has left running
	_ = reader.SetReadDeadline(time.Now().Add(time.Second))
	<-copied
	if status.Signaled() {
		return 128 + int(status.Signal()), err
	}
	return status.ExitStatus(), err
}
