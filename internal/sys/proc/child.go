// Package proc runs a program so that its caller cannot tell that another
// process stands in between.
package proc

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"safeswap/internal/sys/platform"
)

// Spec describes a program to run.
type Spec struct {
	Path string
	Args []string
	Env  []string // the caller's if nil

	// Terminal, if set, replaces descriptors 0 to 2 and controls a new session.
	Terminal *os.File
	// Foreground puts the child in a group of its own, in the foreground of descriptor 0.
	Foreground bool
	// Signalling says that the child may send or catch signals at once, so
	// that telling a group's signal from our own cannot wait.
	Signalling bool
	// IsBrief says that the child catches no signal, and is likely to end before that has to be prepared for.
	IsBrief bool
	// LetGo closes our copies of all inherited descriptors but stderr, so that
	// whoever is at their other end sees the child close them.
	LetGo bool
	// Spawn, if set, starts the child in place of a plain fork and exec.
	Spawn func(path string, args []string, attr *syscall.ProcAttr) (int, error)
	// Through, if set, is the path and argv of a helper that starts the child in our place. See Parent.
	Through []string
	// Gate, if set, is the path and argv of a helper that calls PassGate. Without a parent-death signal, only that
	// keeps a child from outliving us if we are killed in the moment of its start.
	Gate []string
	// Suspend, if set, replaces stopping this process when the child has
	// stopped. It returns when the child should go on.
	Suspend func(syscall.Signal)
}

// Child is a running program.
type Child struct {
	spec    Spec
	pid     int
	signals chan os.Signal
	helper  int // the pid of the helper of Spec.Through, or 0
	socket  helperSocket

	mu       sync.Mutex
	ended    bool
	witness  *witness
	watchdog *watchdog
}

func forwarded() []os.Signal {
	wanted := []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGPIPE, syscall.SIGALRM, syscall.SIGTERM, syscall.SIGWINCH,
	}
	if os.Getpid() == 1 {
		wanted = append(wanted, initSignals()...)
	}
	var signals []os.Signal
	for _, s := range wanted {
		if !signal.Ignored(s) { // catching it would undo nohup for the child
			signals = append(signals, s)
		}
	}
	return signals
}

// Exec replaces this process with the program.
func Exec(path string, args []string) error {
	saveCoverage()
	defer lendUmask()()
	err := syscall.Exec(path, args, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) {
		path, args = throughShell(path, args)
		return syscall.Exec(path, args, os.Environ())
	}
	return err
}

// throughShell treats a file without "#!" as shells and execvp do.
func throughShell(path string, args []string) (string, []string) {
	return "/bin/sh", append([]string{"sh", path}, args[1:]...)
}

// Start starts the program. From then on this process passes its signals to
// the child, and takes the child along if it is killed. It no longer shows its
// own arguments to ps. The same goroutine must call Wait.
func Start(spec Spec) (*Child, error) {
	runtime.LockOSThread() // the parent-death signal follows the thread
	if kernelsArgv != nil {
		hideArgv(parentTitle)
		setName(parentTitle)
	}
	c := &Child{spec: spec, signals: make(chan os.Signal, 32)}
	attr := &syscall.ProcAttr{Env: spec.Env, Files: []uintptr{0, 1, 2}, Sys: DiesWithParent()}
	if spec.Env == nil {
		attr.Env = os.Environ()
	}
	if spec.Terminal != nil {
		fd := spec.Terminal.Fd()
		attr.Files = []uintptr{fd, fd, fd}
		attr.Sys.Setsid = true
		attr.Sys.Setctty = true
	}
	attr.Sys.Foreground = spec.Foreground
	// Catching signals takes a round trip between threads for each. Unless the child may need
	// them at once, that happens while it starts up; one that comes before ends us both.
	catch := sync.OnceFunc(func() { signal.Notify(c.signals, forwarded()...) })
	if spec.Signalling || spec.Through != nil || os.Getpid() == 1 {
		catch()
	}
	if spec.Signalling {
		c.witness = startWitness()
	}
	var err error
	restore := lendUmask()
	switch {
	case spec.Through != nil:
		err = c.startThrough(attr)
	case spec.Spawn != nil:
		c.pid, err = spec.Spawn(spec.Path, spec.Args, attr)
	case platform.IsPortable:
		err = c.startGuarded(attr)
	default:
		c.pid, err = forkExec(spec.Path, spec.Args, attr)
	}
	restore()
	if err != nil {
		signal.Stop(c.signals)
		c.witness.stop()
		c.watchdog.stop()
		return nil, err
	}
	go func() {
		catch()
		c.watch()
	}()
	return c, nil
}

// startGuarded starts the watchdog, and then the child.
func (c *Child) startGuarded(attr *syscall.ProcAttr) (err error) {
	c.watchdog = startWatchdog()
	if c.spec.Gate != nil {
		if c.pid, err = c.watchdog.startGated(c.spec, attr); err == nil {
			return nil
		}
	}
	if c.pid, err = forkExec(c.spec.Path, c.spec.Args, attr); err == nil {
		c.watchdog.guard(c.pid)
	}
	return err
}

func forkExec(path string, args []string, attr *syscall.ProcAttr) (int, error) {
	defer lendUmask()()
	pid, err := syscall.ForkExec(path, args, attr)
	if errors.Is(err, syscall.ENOEXEC) {
		path, args = throughShell(path, args)
		return syscall.ForkExec(path, args, attr)
	}
	return pid, err
}

// watch passes signals on. Helpers start only once the child has lasted a
// moment, because most commands end before that.
func (c *Child) watch() {
	delay := 5 * time.Millisecond
	if c.spec.IsBrief {
		delay = 30 * time.Millisecond
	}
	timer := time.NewTimer(delay)
	for running := true; running; {
		select {
		case s := <-c.signals:
			running = c.whileRunning(func() { c.forward(s.(syscall.Signal)) })
		case <-timer.C:
			running = c.whileRunning(c.startHelpers)
			delay = min(2*delay, time.Second)
			timer.Reset(delay)
		}
	}
}

// whileRunning calls do unless the child has ended, and reports whether the child still runs.
func (c *Child) whileRunning(do func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended {
		do()
	}
	return !c.ended
}

func (c *Child) startHelpers() {
	if c.spec.LetGo {
		c.spec.LetGo = false
		letGo()
	}
	if c.witness == nil {
		c.witness = startWitness()
	}
	if c.watchdog == nil && c.leadsOwnGroup() {
		c.watchdog = startWatchdog()
		c.watchdog.guard(c.pid)
	}
	c.lendTerminal()
}

// leadsOwnGroup reports whether the child leads a process group of its own.
func (c *Child) leadsOwnGroup() bool {
	group, err := syscall.Getpgid(c.pid)
	return err == nil && group == c.pid
}

// forward passes on a signal unless the child has got it already, as a member of our group.
func (c *Child) forward(s syscall.Signal) {
	switch toGroup := c.witness.saw(s); {
	case !toGroup:
		_ = syscall.Kill(c.pid, s) // it may have just ended
	case c.leadsOwnGroup(): // without us in between, that group would have been the one addressed
		_ = syscall.Kill(-c.pid, s)
	}
}

// Wait returns how the child ended. Signals that come later are dropped, so
// that the caller can finish.
func (c *Child) Wait() Ending {
	status := c.next()
	for ; status.Stopped(); status = c.next() {
		c.stopped(status.StopSignal())
	}
	c.whileRunning(func() {
		c.ended = true
		c.witness.stop()
		c.watchdog.stop()
		c.reclaimTerminal()
	})
	if c.helper != 0 {
		c.releaseHelper()
	}
	if status.Signaled() {
		return Ending{Signal: status.Signal()}
	}
	return Ending{Code: status.ExitStatus()}
}

// next waits until the child stops or ends.
func (c *Child) next() (status syscall.WaitStatus) {
	if c.helper != 0 {
		return c.waitThrough()
	}
	which := c.pid
	if os.Getpid() == 1 { // in a container, every orphan is ours to collect
		which = -1
	}
	for {
		pid, err := syscall.Wait4(which, &status, syscall.WUNTRACED, nil)
		if pid == c.pid {
			return status
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0
		}
	}
}

// stopped follows a child that job control has stopped in a group of its own.
// In our group the same signal has stopped us already.
func (c *Child) stopped(s syscall.Signal) {
	switch {
	case !c.leadsOwnGroup():
		return
	case c.spec.Suspend != nil:
		c.spec.Suspend(s)
	case s == syscall.SIGSTOP: // whoever sent it will continue the child, not us
		return
	default:
		Suspend(0, s)
		c.lendTerminal()
	}
	_ = syscall.Kill(-c.pid, syscall.SIGCONT)
}

// Suspend sends a stop signal to target, which must include this process, and
// returns once it has been continued. In an orphaned group only SIGSTOP stops.
func Suspend(target int, s syscall.Signal) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(target, s)
	select {
	case <-continued: // another thread may take the stop a moment after kill returns
	case <-time.After(200 * time.Millisecond):
	}
}
