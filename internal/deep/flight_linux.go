//go:build !portable

package deep

import (
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"safeswap/internal/deep/seccomp"
)

// flights follows the calls for which something has been kept. The kernel does not say when a call that was let go
// has been made, and no length of time proves it.
type flights struct {
	listener *seccomp.Listener

	mu       sync.Mutex
	byThread map[int]*flight
	pruned   int // how many there were after the last prune
}

// flight is a thread's latest call.
type flight struct {
	call   seccomp.Call
	isOver atomic.Bool
	// userTicks is the thread's time outside the kernel when that was first looked at, or -1.
	userTicks atomic.Int64
}

// land is for each call that is received: the thread's last one is over.
func (all *flights) land(thread int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f := all.byThread[thread]; f != nil {
		f.isOver.Store(true)
		delete(all.byThread, thread)
	}
}

// follow returns keep.Syscall's IsOver for a call that has not been answered yet.
func (all *flights) follow(call seccomp.Call) func() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	f := all.byThread[call.Thread]
	if f == nil {
		all.prune()
		f = &flight{call: call}
		f.userTicks.Store(-1)
		all.byThread[call.Thread] = f
	}
	return func() bool {
		if !f.isOver.Load() && all.hasMovedOn(f) {
			all.forget(f)
		}
		return f.isOver.Load()
	}
}

// prune now and then forgets the threads that have ended without another call. It needs all.mu.
func (all *flights) prune() {
	if len(all.byThread) > 2*all.pruned+1000 {
		maps.DeleteFunc(all.byThread, func(thread int, _ *flight) bool { return hasEnded(thread) })
		all.pruned = len(all.byThread)
	}
}

func (all *flights) forget(f *flight) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f.isOver.Store(true); all.byThread[f.call.Thread] == f {
		delete(all.byThread, f.call.Thread)
	}
}

// hasMovedOn reports whether the thread has ended, waits for something else, or has run code of its own again.
func (all *flights) hasMovedOn(f *flight) bool {
	thread := f.call.Thread
	if all.listener.Waiting(f.call) {
		return false
	}
	const state, userTime = 0, 11 // the places of those fields
	fields := statFields(read(thread, "task/"+strconv.Itoa(thread)+"/stat"))
	if len(fields) <= userTime {
		return hasEnded(thread)
	}
	waitsIn, _, _ := strings.Cut(string(read(thread, "syscall")), " ")
	number, notWaiting := strconv.Atoi(waitsIn)
	isAsleep := waitsIn == "" && fields[state] == "S" // in a program that does not show its calls
	if fields[state] == "Z" || isAsleep || (notWaiting == nil && !all.listener.Traps(number)) {
		return true
	}
	ticks, _ := strconv.ParseInt(fields[userTime], 10, 64) // the kernel writes a number
	f.userTicks.CompareAndSwap(-1, ticks)
	return ticks > f.userTicks.Load()+1 // one tick may be rounding
}
