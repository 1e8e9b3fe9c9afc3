//go:build !portable

package view

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/route"
)

// An overlay may be mounted only once, so all commands share one mount. A
// holder owns its namespaces for as long as any process is in them.

const ready = "ready"

func (v *View) source() string { return "safe-swap-ghost-" + filepath.Base(v.Dir) }

// Entered reports whether this process sees the overlay.
func (v *View) Entered() bool { return v.isMountedFor("self") }

func (v *View) isMountedFor(pid string) bool {
	table, _ := os.ReadFile("/proc/" + pid + "/mountinfo") // without it a process counts as outside, and commands enter or are refused
	return strings.Contains(string(table), " - overlay "+v.source()+" ")
}

// Opaque reports whether a directory of the upper layer hides the real one.
func Opaque(dir string) bool {
	var value [1]byte
	// Most directories lack the attribute. One whose attributes cannot be read cannot be listed either, which a review reports.
	n, _ := unix.Lgetxattr(dir, "user.overlay.opaque", value[:])
	return n == 1 && value[0] == 'y'
}

// CopiedUp reports whether a file of the upper layer began as a real one.
func CopiedUp(path string) bool {
	_, err := unix.Lgetxattr(path, "user.overlay.origin", nil)
	return err == nil
}

// holder says where commands find the namespaces, and how they recognise them.
type holder struct{ pid, mounts, network string }

// lastHolder has no pid if there has never been one.
func (v *View) lastHolder() (holder, error) {
	text, err := v.readLog(holderName)
	words := append(strings.Fields(string(text)), "", "", "")
	return holder{words[0], words[1], words[2]}, err
}

func (v *View) nameHolder(h holder) error {
	return os.WriteFile(v.file(holderName), []byte(h.pid+" "+h.mounts+" "+h.network), 0o600)
}

// join opens the holder's namespaces, and starts it if there is none. The caller has the gate.
func (visit *Visit) join() error {
	if !visit.locked(holderName) {
		isAdopted, err := visit.adoptSurvivors()
		if err == nil && !isAdopted {
			err = visit.startHolder()
		}
		if err != nil {
			return err
		}
	}
	h, err := visit.lastHolder()
	if err != nil {
		return err
	}
	return visit.openNamespaces(h)
}

func (visit *Visit) openNamespaces(h holder) error {
	for _, namespace := range []struct{ kind, identity string }{{"user", ""}, {"mnt", h.mounts}, {"net", h.network}} {
		f, err := os.Open("/proc/" + h.pid + "/ns/" + namespace.kind)
		if err != nil {
			return err
		}
		visit.namespaces = append(visit.namespaces, f)
		// From another pid namespace, that number is some other process.
		found, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(f.Fd())))
		if err != nil || (namespace.identity != "" && found != namespace.identity) {
			return errors.New("its helper cannot be reached from here")
		}
	}
	visit.root = "/proc/" + h.pid + "/root" + visit.Project
	return nil
}

func (v *View) startHolder() error {
	// While nothing has been written, nothing can conflict, so the view begins afresh.
	// A layer that we cannot list may hold work and stays: the overlay can still use it.
	names, err := fsx.Names(v.Files())
	mayGetWorkBack := fsx.Exists(v.file(settledName)) // by an undo, which needs the old moments
	if fsx.Absent(err) || (err == nil && len(names) == 0 && !mayGetWorkBack) {
		if err := v.renewUpper(); err != nil {
			return err
		}
	}
	_ = v.RecordMount() // without it, more counts as a conflict
	if err := makeEmptyDir(v.file(workName)); err != nil {
		return err
	}
	for _, ids := range idMappings() {
		holder := v.holderCommand(ids)
		var out io.ReadCloser
		if out, err = holder.StdoutPipe(); err == nil {
			err = holder.Start()
		}
		if err != nil {
			err = fmt.Errorf("no user namespace: %w", errors.Unwrap(err))
			continue
		}
		answer, _ := io.ReadAll(out) // an answer that is cut short is not the word for success
		go holder.Wait()             //nolint:errcheck // only to collect it, if we last that long
		if string(answer) != ready {
			return holderFailure(answer)
		}
		return nil
	}
	return err
}

func holderFailure(answer []byte) error {
	return errors.New(cmp.Or(string(answer), "its helper has died"))
}

// idMapping says which users and groups exist in the view.
type idMapping struct{ users, groups syscall.SysProcIDMap }

// idMappings returns the mappings to try, the best first.
func idMappings() []idMapping {
	uid, gid := os.Geteuid(), os.Getegid()
	own := idMapping{
		users:  syscall.SysProcIDMap{ContainerID: uid, HostID: uid, Size: 1},
		groups: syscall.SysProcIDMap{ContainerID: gid, HostID: gid, Size: 1},
	}
	if uid != 0 {
		return []idMapping{own}
	}
	// Root maps everyone, so that files of every owner can be changed.
	everyone := syscall.SysProcIDMap{Size: math.MaxUint32}
	return []idMapping{{users: everyone, groups: everyone}, own}
}

func (v *View) holderCommand(ids idMapping) *exec.Cmd {
	return &exec.Cmd{Path: route.Self(), Args: []string{route.HelperName, "view", v.Dir}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{
		Setsid:                     true,
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET,
		UidMappings:                []syscall.SysProcIDMap{ids.users},
		GidMappings:                []syscall.SysProcIDMap{ids.groups},
		GidMappingsEnableSetgroups: ids.users.Size > 1,
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH,
			unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID,
		},
	}}
}

// HoldUp is the holder of the view in dir. It mounts, unless it takes a killed one's place, says so on stdout, and returns
// when the view is no longer used.
func HoldUp(dir string) {
	v, err := load(dir)
	if err != nil {
		fmt.Print(err)
		return
	}
	alive, err := v.lock(holderName, syscall.LOCK_EX)
	if err != nil {
		fmt.Print(err)
		return
	}
	defer alive.Close()
	answer, err := v.takeUp()
	if err != nil {
		fmt.Print(err)
		return
	}
	// Commands without our capabilities still have to open our namespaces. If this fails, they say that they cannot.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
	fmt.Print(answer)
	proc.LetGoOfAll()
	for pause := 5 * time.Millisecond; !v.stop(alive); pause = min(2*pause, 500*time.Millisecond) {
		time.Sleep(pause)
	}
}

// takeUp makes this process the holder, and returns the answer for whoever has started it.
func (v *View) takeUp() (answer string, err error) {
	pid, pidErr := os.Readlink("/proc/self")
	mounts, mountsErr := os.Readlink("/proc/self/ns/mnt")
	network, networkErr := os.Readlink("/proc/self/ns/net")
	if err := errors.Join(pidErr, mountsErr, networkErr); err != nil || v.Entered() {
		return ready + " " + pid, err
	}
	if err := v.nameHolder(holder{pid, mounts, network}); err != nil {
		return "", err
	}
	return ready, v.mount()
}

// stop waits for the commands to end, and unmounts unless a background job or a new command is there.
func (v *View) stop(alive *os.File) bool {
	if users, err := v.lock(usersName, syscall.LOCK_EX); err == nil {
		_ = users.Close()
	}
	if othersInside() {
		return false
	}
	gate, err := v.lock(gateName, syscall.LOCK_EX)
	if err != nil {
		return true // the view has been removed
	}
	defer gate.Close()
	if v.locked(usersName) || othersInside() {
		return false
	}
	_ = unix.Unmount(v.Project, unix.MNT_DETACH) // failing that, the mount goes with the namespace
	_ = alive.Close()
	return true
}

// othersInside reports whether another process is in our namespaces. It is also true if that
// cannot be told, because unmounting under a background job would show it the real files.
func othersInside() bool {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return true
	}
	names, err := fsx.Names("/proc")
	if err != nil {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool {
		isProcess := name[0] <= '9'
		if !isProcess || name == self {
			return false
		}
		// This link can be read only for a live process in our user namespace or in one below it.
		_, err := os.Readlink("/proc/" + name + "/ns/mnt")
		return err == nil
	})
}
