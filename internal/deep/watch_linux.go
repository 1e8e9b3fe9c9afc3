//go:build !portable

package deep

import (
	"fmt"
	"sync"
	"time"

	"safeswap/internal/agent"
	"safeswap/internal/keep"
	"safeswap/internal/run"
	"safeswap/internal/text/note"
)

// A loose receipt ends when nothing has been kept for a while, or at the latest after longest.
const (
	pause   = 2 * time.Second
	longest = time.Minute
)

// A watcher is tended soon after a call, and then ever more seldom.
const soonestTending, latestTending = 20 * time.Millisecond, time.Second

// watch is a keep.Watcher that any goroutine may use.
type watch struct {
	run *run.Run

	mu      sync.Mutex
	watcher *keep.Watcher // nil once it has ended
	timer   *time.Timer   // of a loose one
	// tending is set while the watcher waits to be tended, after the time that interval has.
	tending            *time.Timer
	interval, shortest time.Duration
}

// newWatch takes the run's shim if that is itself under the filter.
func (s *server) newWatch(r *run.Run, shim process) *watch {
	return &watch{run: r, shortest: soonestTending, watcher: keep.Watch(r, agent.Knowledge{}, machine{s, shim})}
}

// use reports false if the watch has ended.
func (w *watch) use(do func(*keep.Watcher)) bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watcher == nil {
		return false
	}
	do(w.watcher)
	if w.tending == nil || w.interval > w.shortest {
		w.tendAfter(w.shortest)
	}
	if w.timer != nil && time.Since(w.run.Began) < longest {
		w.timer.Reset(pause)
	}
	return true
}

// tendAfter needs w.mu.
func (w *watch) tendAfter(interval time.Duration) {
	if w.tending != nil {
		w.tending.Stop()
	}
	w.interval, w.tending = interval, time.AfterFunc(interval, w.tend)
}

func (w *watch) tend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil { // without a helper, no program could write
			w.run.Report(note.Say(fmt.Sprintf("internal error in deep mode: %v", cause)))
		}
	}()
	began := time.Now()
	w.tending = nil
	needsMore := w.watcher != nil && w.watcher.Tend()
	// Calls wait meanwhile, so it takes no more than a tenth of the time.
	if w.shortest = max(soonestTending, 10*time.Since(began)); needsMore {
		w.tendAfter(max(min(2*w.interval, latestTending), w.shortest))
	}
}

// reopens is Watcher.Reopens for the receiver, which may not wait.
func (w *watch) reopens(call keep.Syscall, inode uint64) bool {
	if w == nil || !w.mu.TryLock() {
		return false
	}
	defer w.mu.Unlock()
	return w.watcher != nil && w.watcher.Reopens(call, inode)
}

func (w *watch) end() {
	w.use(func(watcher *keep.Watcher) {
		watcher.Flush()
		w.watcher, w.timer = nil, nil
		w.run.End() // which seals it if no shim is left to, and has notes that nobody would read
		w.run.Leave()
	})
}

// within runs do in the watch w, or if that has ended in a loose one: for what a
// background job does after its run, and what an agent does by itself.
func (s *server) within(w *watch, thread int, do func(*keep.Watcher)) {
	for !w.use(do) {
		s.mu.Lock()
		if s.loose == nil || s.loose == w {
			fresh := s.newWatch(run.Loose(s.settings, commandOf(thread), s.dir), process{})
			fresh.mu.Lock()
			s.loose, fresh.timer = fresh, time.AfterFunc(pause, fresh.end)
			fresh.mu.Unlock()
		}
		w = s.loose
		s.mu.Unlock()
	}
}
