//go:build !portable

package deep

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"safeswap/internal/deep/seccomp"
	"safeswap/internal/keep"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/rules"
)

// work is what has to be done before a stopped call is answered. It reports whether the call may go on.
type work func() (isAllowed bool)

// both joins two works, of which either may be nil.
func both(first, second work) work {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func() bool { return first() && second() }
}

// consider returns nil for a call that can go on at once. Most calls are about new files, so those cost least.
func (s *server) consider(call seccomp.Call) work {
	// Most opens are of new files, so one that cannot be read counts only if it truncates.
	isPlainOpen := (call.Kind == seccomp.Open || call.Kind == seccomp.Append) && !call.Empties
	switch {
	case call.Kind == seccomp.Message:
		return func() bool { return s.hear(call) }
	case call.Kind == seccomp.Commit && !s.watchesCommits():
		return nil
	case errors.Is(call.Err, fs.ErrPermission) && !isPlainOpen:
		return s.considerHidden(call)
	case call.Err != nil || call.Kind == seccomp.Harmless || call.Path.Text == "/dev/null":
		return nil
	}
	place, err := call.Path.Resolve()
	if err != nil { // the kernel will say so
		return nil
	}
	defer place.Close()
	switch call.Kind {
	case seccomp.Rename, seccomp.Exchange:
		return s.considerRename(call, place)
	case seccomp.Remove, seccomp.RemoveDir:
		if isKeepable(place) && place.IsDir() == (call.Kind == seccomp.RemoveDir) {
			return s.considerChange(change{call: call, effect: rules.Removes, place: place})
		}
	case seccomp.Commit:
		return s.considerCommit(call, place, sqlite.Log)
	case seccomp.Append:
		if place.IsRegular() {
			return s.considerChange(change{call: call, effect: rules.Appends, place: place})
		}
	default:
		var write work
		isNewDatabaseLog := !place.Exists && strings.HasSuffix(place.Name(), sqlite.Log)
		if place.IsRegular() || isNewDatabaseLog {
			write = s.considerChange(change{call: call, effect: rules.Writes, place: place})
		}
		return both(s.considerCommit(call, place, sqlite.Journal), write)
	}
	return nil
}

// isKeepable is false for sockets and devices.
func isKeepable(place seccomp.Place) bool {
	return place.Exists && slices.Contains([]uint32{unix.S_IFDIR, unix.S_IFREG, unix.S_IFLNK, unix.S_IFIFO}, place.Type())
}

func (s *server) considerRename(call seccomp.Call, from seccomp.Place) work {
	to, err := call.To.Resolve()
	if err != nil { // the kernel will say so
		return nil
	}
	defer to.Close()
	if call.Kind == seccomp.Exchange && from.Exists && to.Exists { // each is replaced
		return both(
			s.considerChange(change{call: call, effect: rules.Renames, place: from}),
			s.considerChange(change{call: call, effect: rules.Renames, place: to}),
		)
	}
	cannotReplace := call.Keeps || to.Same(from.Info) || to.IsDir() != from.IsDir()
	if !from.Exists || (to.Exists && cannotReplace) {
		return nil
	}
	return s.considerChange(change{call: call, effect: rules.Renames, place: to, from: &from})
}

func (s *server) watchesCommits() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.databases) > 0
}

// considerCommit is for a call that begins a commit if its file is a database's with that suffix.
func (s *server) considerCommit(call seccomp.Call, place seccomp.Place, suffix string) work {
	if !strings.HasSuffix(place.Name(), suffix) || !s.watchesCommits() {
		return nil
	}
	path, _ := place.Path() // one that our mounts lack is not among those watched
	database := strings.TrimSuffix(path, suffix)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.databases[database] == 0 {
		return nil
	}
	origin := s.originOf(call.Thread)
	pending := keep.Syscall{
		Risk: rules.Risk{Effect: rules.Writes, Path: database}, Thread: call.Thread, Program: s.programs.of(call.Thread).name,
		IsOver: s.flights.follow(call), IsProtected: s.exempt.protected.Covers(database),
	}
	return func() (isAllowed bool) {
		if origin.isUnwatched || switchedOff(call.Thread) {
			return true
		}
		s.within(origin.watch, call.Thread, func(w *keep.Watcher) { isAllowed = w.Commit(pending) })
		return isAllowed
	}
}

// considerHidden is for a program that forbids reading its memory, as those do that hold keys. What they mostly
// remove is their socket and its directory.
func (s *server) considerHidden(call seccomp.Call) work {
	const why = "it does not let deep mode see its paths"
	switch call.Kind {
	case seccomp.RemoveDir: // which has to be empty
		return nil
	case seccomp.Remove:
		sockets := boundSockets(call.Thread)
		return s.unseen(call, why, func() bool { return slices.ContainsFunc(sockets, fsx.Gone) })
	}
	return s.unseen(call, why, nil)
}

// unseen is the work for a call whose target is not known. wasHarmless is as for Watcher.Unseen.
func (s *server) unseen(call seccomp.Call, why string, wasHarmless func() bool) work {
	isOver := s.flights.follow(call)
	return func() (isAllowed bool) {
		s.mu.Lock()
		origin := s.originOf(call.Thread)
		s.mu.Unlock()
		if origin.isUnwatched {
			return true
		}
		pending := keep.Syscall{Program: commandOf(call.Thread), IsOver: isOver}
		s.within(origin.watch, call.Thread, func(w *keep.Watcher) { isAllowed = w.Unseen(pending, why, wasHarmless) })
		return isAllowed
	}
}

func (s *server) failed(call seccomp.Call, cause any) work {
	return s.unseen(call, fmt.Sprintf("internal error: %v", cause), nil)
}
