package fsx

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// SurveyLimit is the number of entries after which a survey stops, so that
// removing a tree of any size takes a bounded time.
const SurveyLimit = 50_000

// A hurried survey stops after hurriedTime, but not before it has seen hurriedEntries. So what is said of a small
// tree does not depend on the machine's load.
const (
	hurriedTime    = 10 * time.Millisecond
	hurriedEntries = 5_000
)

// Survey is what a bounded walk saw in a tree.
type Survey struct {
	Files, Bytes int64 // everything but directories
	More         bool  // the walk stopped at a limit

	// Oldest is the earliest birth time, and zero if any is unknown.
	Oldest time.Time
	// Obstacles are the entries that a removal would fail on or ask about, and those that could not be read.
	Obstacles []string
	// Mounts are the entries on another mount. They were not entered.
	Mounts []string
	// Found are the directories that SurveyOptions.Find chose. They were not entered.
	Found []string
}

// SurveyOptions say what else a survey looks for.
type SurveyOptions struct {
	// WriteProtected makes an obstacle of each entry that the user cannot write to.
	WriteProtected bool
	// IsHurried also limits the time, for as long as the survey has met nothing but plain entries.
	IsHurried bool
	// Find is asked about each directory below the top.
	Find func(parent, name string) bool
}

type surveyor struct {
	SurveyOptions
	euid    int
	left    atomic.Int64
	began   time.Time
	spare   chan struct{} // holds a token for each busy helper
	mu      sync.Mutex
	total   Survey
	counted bool // total.Oldest has a value
}

// SurveyTree walks path on all processors. It follows no link.
func SurveyTree(path string, options SurveyOptions) Survey {
	// More helpers than processors, because some only wait for their own helpers.
	s := &surveyor{SurveyOptions: options, euid: os.Geteuid(), began: time.Now(), spare: make(chan struct{}, 4*runtime.GOMAXPROCS(0))}
	s.left.Store(SurveyLimit)
	parent, name := filepath.Split(path)
	above, err := Stat(parent)
	if err != nil {
		return Survey{Obstacles: []string{path}}
	}
	s.entries(place{fd: unix.AT_FDCWD, path: filepath.Clean(parent), info: above, prefix: parent}, []string{name})
	return s.total
}

// place is an open directory. Above the top there is none, and a prefix stands in.
type place struct {
	fd           int
	path, prefix string
	info         Info
}

// entries looks at some names of one directory.
func (s *surveyor) entries(dir place, names []string) {
	var seen Survey
	var helpers sync.WaitGroup
	defer helpers.Wait()
	for i, name := range names {
		info, err := statAt(dir.fd, dir.prefix+name, unix.AT_SYMLINK_NOFOLLOW)
		if i == 0 || info.Born.Before(seen.Oldest) {
			seen.Oldest = info.Born
		}
		if err != nil || s.inTheWay(dir, name, info) {
			seen.Obstacles = append(seen.Obstacles, filepath.Join(dir.path, name))
		}
		switch {
		case err != nil:
		case onAnotherMount(info, dir.info):
			seen.Mounts = append(seen.Mounts, filepath.Join(dir.path, name))
		case !info.IsDir():
			seen.Files++
			seen.Bytes += info.Size
		case dir.prefix == "" && s.Find != nil && s.Find(dir.path, name):
			seen.Found = append(seen.Found, filepath.Join(dir.path, name))
		default:
			s.share(&helpers, func() { s.directory(dir, name, info) })
		}
	}
	s.add(seen, true)
}

// onAnotherMount goes by the device where the kernel does not tell the mount. That works for
// directories only: on an overlay, a file has the device of its layer.
func onAnotherMount(info, parent Info) bool {
	if info.Mount != parent.Mount {
		return true
	}
	return info.Mount == 0 && info.IsDir() && info.Device != parent.Device
}

// inTheWay reports whether a removal would fail on the entry, or ask about it.
func (s *surveyor) inTheWay(dir place, name string, info Info) bool {
	sticky := dir.info.Mode&unix.S_ISVTX != 0
	exempt := s.euid == 0 || dir.info.UID == s.euid || info.UID == s.euid
	if info.Locked || (sticky && !exempt) {
		return true
	}
	if !s.WriteProtected || info.IsLink() || s.owned(info, 0o200) {
		return false
	}
	return unix.Faccessat(dir.fd, dir.prefix+name, unix.W_OK, 0) != nil
}

// owned answers the common case without a system call.
func (s *surveyor) owned(info Info, bits uint32) bool {
	return info.UID == s.euid && info.Mode&bits == bits
}

func (s *surveyor) directory(parent place, name string, info Info) {
	if s.left.Load() <= 0 || s.isOutOfTime() {
		s.add(Survey{More: true}, false)
		return
	}
	path := filepath.Join(parent.path, name)
	f, err := openDirAt(parent.fd, parent.prefix+name)
	if err != nil {
		s.add(Survey{Obstacles: []string{path}}, false)
		return
	}
	defer f.Close()
	var helpers sync.WaitGroup
	defer helpers.Wait()
	dir := place{fd: int(f.Fd()), path: path, info: info}
	const batch = 512
	for first := true; ; first = false {
		names, err := f.Readdirnames(batch)
		if err != nil && !errors.Is(err, io.EOF) {
			s.add(Survey{Obstacles: []string{path}}, false)
		}
		if len(names) == 0 {
			return
		}
		if first && !s.owned(info, 0o700) && unix.Faccessat(dir.fd, ".", unix.W_OK|unix.X_OK, 0) != nil {
			s.add(Survey{Obstacles: []string{path}}, false)
		}
		if s.isOutOfTime() {
			s.add(Survey{More: true}, false)
			return
		}
		if left := s.left.Add(-int64(len(names))); left < 0 {
			s.add(Survey{More: true}, false)
			if fit := len(names) + int(left); fit > 0 {
				s.entries(dir, names[:fit])
			}
			return
		}
		if len(names) < batch {
			s.entries(dir, names)
		} else {
			s.share(&helpers, func() { s.entries(dir, names) })
		}
	}
}

func (s *surveyor) isOutOfTime() bool {
	if !s.IsHurried || SurveyLimit-s.left.Load() < hurriedEntries || time.Since(s.began) < hurriedTime {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.total.Obstacles)+len(s.total.Mounts)+len(s.total.Found) == 0
}

// share does work in a helper if one is free, or else here.
func (s *surveyor) share(helpers *sync.WaitGroup, work func()) {
	select {
	case s.spare <- struct{}{}:
		helpers.Go(func() {
			work()
			<-s.spare
		})
	default:
		work()
	}
}

func (s *surveyor) add(seen Survey, hasBirths bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &s.total
	t.Files += seen.Files
	t.Bytes += seen.Bytes
	t.More = t.More || seen.More
	t.Obstacles = append(t.Obstacles, seen.Obstacles...)
	t.Mounts = append(t.Mounts, seen.Mounts...)
	t.Found = append(t.Found, seen.Found...)
	if hasBirths && (!s.counted || seen.Oldest.Before(t.Oldest)) {
		t.Oldest = seen.Oldest
		s.counted = true
	}
}
