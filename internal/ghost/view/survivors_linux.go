//go:build !portable

package view

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
)

// When a holder is killed, its mount lives on for as long as any process is in it. Mounting
// the layers again would break that process's writes, so a new holder joins it instead.

var errStranded = errors.New("its helper was killed, and a program that was started with --ghost run is still in it")

// survivors returns the processes that a killed holder has left in the overlay.
func (v *View) survivors() (pids []string, err error) {
	own, err := os.Readlink("/proc/self/ns/user")
	if err != nil {
		return nil, err
	}
	names, err := fsx.Names("/proc")
	for _, name := range names {
		if isProcess := name[0] <= '9'; !isProcess {
			continue
		}
		// The link costs far less than the table of mounts.
		if theirs, err := os.Readlink("/proc/" + name + "/ns/user"); err == nil && theirs != own && v.isMountedFor(name) {
			pids = append(pids, name)
		}
	}
	return pids, err
}

// hasSurvivors is also true if that cannot be told.
func (v *View) hasSurvivors() bool {
	pids, err := v.survivors()
	return len(pids) > 0 || err != nil
}

// adoptSurvivors starts a holder in the namespaces of the one that was killed, and reports false if nobody is left there.
func (v *View) adoptSurvivors() (bool, error) {
	last, err := v.lastHolder()
	if err != nil || last.pid == "" {
		return false, err
	}
	pids, err := v.survivors()
	if err != nil || len(pids) == 0 {
		return false, err
	}
	for _, last.pid = range pids {
		// One that has more to write to, or has the network, is no way in for others.
		visit := &Visit{View: v, Cwd: "/"}
		if visit.openNamespaces(last) != nil {
			visit.Close()
			continue
		}
		defer visit.Close()
		return true, visit.startHolderInside(last)
	}
	if v.hasSurvivors() {
		return false, errStranded
	}
	return false, nil // they have just ended
}

// startHolderInside writes the new holder's name for it, since the store is read-only in there.
func (visit *Visit) startHolderInside(h holder) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{null.Fd(), writer.Fd(), null.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true}}
	pid, err := visit.spawn(route.Self(), []string{route.HelperName, "view", visit.Dir}, attr)
	_ = writer.Close() // the child has its own copy
	if err != nil {
		return err
	}
	go syscall.Wait4(pid, nil, 0, nil) //nolint:errcheck // only to collect it, if we last that long
	answer, _ := io.ReadAll(reader)    // an answer that is cut short is not the word for success
	var isReady bool
	if h.pid, isReady = strings.CutPrefix(string(answer), ready+" "); !isReady {
		return holderFailure(answer)
	}
	return visit.nameHolder(h)
}
