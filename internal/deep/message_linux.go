//go:build !portable

package deep

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"safeswap/internal/deep/seccomp"
	"safeswap/internal/keep"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// claim is what a twin has dealt with, for itself and its descendants.
type claim struct {
	paths     fsx.PathSet
	coversGit bool
}

// origin is the run that a thread belongs to, and what the twins above it have dealt with.
type origin struct {
	watch       *watch
	isUnwatched bool
	claims      []*claim
}

// originOf needs s.mu.
func (s *server) originOf(thread int) origin {
	o := origin{watch: s.base}
	if len(s.inner)+len(s.claims) == 0 {
		return o
	}
	for _, p := range slices.Backward(lineage(thread)) {
		if w, isShim := s.inner[p]; isShim {
			o = origin{watch: w, isUnwatched: w == nil}
		}
		if c := s.claims[p]; c != nil {
			o.claims = append(o.claims, c)
		}
	}
	return o
}

// hear deals with a message. It reports false if the sender is not watched.
func (s *server) hear(call seccomp.Call) bool {
	chain := lineage(call.Thread)
	if len(chain) == 0 {
		return false
	}
	sender, text := chain[0], call.Path.Text
	s.mu.Lock()
	o := s.originOf(call.Thread)
	loose := s.loose
	if call.Topic == seccomp.Claim || call.Topic == seccomp.Git {
		s.claim(sender, text)
	}
	if call.Topic == seccomp.Moving {
		s.hasMovedOld = true
		if moving, err := fsx.Lstat(text); err == nil {
			s.moved[inodeOf(moving)] = moving.Born
		}
	}
	s.mu.Unlock()
	switch call.Topic {
	case seccomp.Begin:
		return s.begin(sender, text)
	case seccomp.End:
		s.end(sender)
	case seccomp.Claim:
		cmp.Or(o.watch, loose).use(func(w *keep.Watcher) { w.Yield(text) })
	case seccomp.Flush:
		if !o.watch.use((*keep.Watcher).Flush) {
			loose.end()
		}
	case seccomp.Whole, seccomp.Length:
		if !o.isUnwatched {
			s.within(o.watch, call.Thread, func(w *keep.Watcher) { w.Note(text, call.Topic == seccomp.Whole) })
		}
	}
	return !o.isUnwatched
}

// claim takes an empty path for git. It needs s.mu.
func (s *server) claim(sender process, path string) {
	if s.claims[sender] == nil {
		maps.DeleteFunc(s.claims, func(p process, _ *claim) bool { return !p.alive() })
		s.claims[sender] = &claim{paths: fsx.PathSet{}}
	}
	if c := s.claims[sender]; path == "" {
		c.coversGit = true
	} else {
		c.paths[path] = true
	}
}

func (s *server) begin(shim process, ref string) bool {
	var w *watch
	if ref != "" {
		r, err := run.Watch(ref, shim.pid)
		if err != nil {
			return true // its calls then count as those of the run around it
		}
		w = s.newWatch(r, shim)
	}
	s.mu.Lock()
	killed := maps.Clone(s.inner)
	maps.DeleteFunc(killed, func(p process, _ *watch) bool { return p.alive() })
	maps.DeleteFunc(s.inner, func(p process, _ *watch) bool { return !p.alive() })
	s.inner[shim], s.newest = w, time.Now()
	loose := s.loose
	s.mu.Unlock()
	for _, w := range killed {
		w.end()
	}
	loose.end() // what an agent has done by itself comes before its next command
	return true
}

func (s *server) end(shim process) {
	s.mu.Lock()
	w := s.inner[shim]
	delete(s.inner, shim)
	s.mu.Unlock()
	w.end()
	// In a sandbox the shim may be unable to write to the store that we have used.
	theirs, _ := os.Readlink("/proc/" + strconv.Itoa(shim.pid) + "/ns/mnt") // what cannot be read differs
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	if w != nil && ours != theirs {
		_, _ = quarantine.Seal(w.run.Store, w.run.ID, w.run.Stores(), nil) // unsealed, it can still be undone
	}
}
