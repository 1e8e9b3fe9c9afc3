//go:build !portable

package deep

import (
	"maps"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"safeswap/internal/agent"
	"safeswap/internal/config"
	"safeswap/internal/deep/seccomp"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
)

// server answers the calls of everything under one filter.
//
// One goroutine receives, and never waits for a lock of the store's: a twin may
// hold that while one of its own calls is stopped. Keeping happens in others.
type server struct {
	listener *seccomp.Listener
	settings config.Settings
	began    time.Time
	dir      string
	store    string // the home store, without links
	exempt   exemptions
	programs programs
	flights  flights

	mu          sync.Mutex
	base        *watch             // of the run that started us, until that ends
	loose       *watch             // for what happens outside any run
	inner       map[process]*watch // by their shims; nil for a run that is not to be watched
	claims      map[process]*claim
	plainDir    fsx.Info            // the last directory that was found to be in no store
	hasMovedOld bool                // something older than its run has been renamed
	moved       map[inode]time.Time // the births of what twins have moved
	arrivals    fsx.PathSet         // where old data has come to lie in a cache
	databases   map[string]int      // how many watchers want the commits to each
	othersLogs  fsx.PathSet         // those of databases that were live when a run opened them
	newest      time.Time           // when the latest of the runs began
}

// Serve starts the child under the filter, or without it if that is refused,
// and returns when the child and all its descendants have ended.
func Serve(parent *proc.Parent) {
	s := &server{
		settings: config.Load(), began: time.Now(), dir: fsx.WorkingDir(), programs: programs{}, arrivals: fsx.PathSet{}, databases: map[string]int{}, othersLogs: fsx.PathSet{},
		inner: map[process]*watch{}, claims: map[process]*claim{}, moved: map[inode]time.Time{},
	}
	r, err := run.Watch(os.Getenv(run.RefVariable), 0)
	if err == nil {
		s.base, s.began = s.newWatch(r, process{}), r.Began
	}
	s.newest, s.store = s.began, fsx.Real(s.settings.Store)
	s.exempt = newExemptions(s.settings, s.dir, agent.Knowledge{})
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		s.listener, err = seccomp.Install()
		if err != nil && r != nil {
			TellFailure(r, err)
		}
		s.flights.listener, s.flights.byThread = s.listener, map[int]*flight{}
		if s.listener != nil {
			_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
		}
		started <- parent.Start()
		select {} // the child dies with this thread, which is under the filter too
	}()
	if <-started != nil {
		return
	}
	// Out of reach of "pkill safe-swap-sh", after which programs could not write.
	_ = os.WriteFile("/proc/self/comm", []byte("deep-mode"), 0)
	if s.listener != nil {
		go s.receive()
	}
	parent.Serve(func() { s.take(&s.base).end() })
	s.take(&s.loose).end()
	s.mu.Lock()
	killed := maps.Clone(s.inner)
	s.mu.Unlock()
	for _, w := range killed { // whose shims were killed
		w.end()
	}
}

func (s *server) take(which **watch) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := *which
	*which = nil
	return w
}

func (s *server) receive() {
	for {
		call, err := s.listener.Receive()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of memory; the calls wait
			continue
		}
		s.flights.land(call.Thread)
		s.answer(call, func() work { return s.consider(call) })
	}
}

// answer lets the call go on, unless consider returns more work, and that
// refuses. An internal error must not leave a program stopped.
func (s *server) answer(call seccomp.Call, consider func() work) {
	var pending work
	defer func() {
		if cause := recover(); cause != nil {
			pending = s.failed(call, cause)
		}
		if pending == nil {
			s.listener.Allow(call)
			return
		}
		go func() {
			isAllowed := call.Kind != seccomp.Message
			defer func() {
				if cause := recover(); cause != nil && isAllowed {
					s.failed(call, cause)()
				}
				s.reply(call, isAllowed)
			}()
			isAllowed = pending()
		}()
	}()
	pending = consider()
}

func (s *server) reply(call seccomp.Call, isAllowed bool) {
	switch {
	case !isAllowed:
		s.listener.Answer(call, unix.EPERM)
	case call.Kind == seccomp.Message:
		s.listener.Answer(call, 0)
	default:
		s.listener.Allow(call)
	}
}
