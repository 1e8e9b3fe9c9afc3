package checkpoint

import (
	"bufio"
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"safeswap/internal/checkpoint/session"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// ErrExpired says that the logs do not reach as far back as was asked.
var ErrExpired = errors.New("its checkpoints have expired")

// Reader gives a verb the histories of projects. Nothing expires while it is open.
type Reader struct {
	store *store
	// IsReadOnly says that a sandbox keeps it from taking checkpoints, so that it lacks the newest changes.
	IsReadOnly bool
	// isExclusive says that nobody else takes a checkpoint of a project that it has opened.
	isExclusive bool
	projects    map[string]*Project // by key
}

// Open returns a reader of the home store, or in a sandbox of the store that knows the project. With isExclusive, other
// checkpoints of the projects that it opens wait until it is closed.
func (all Stores) Open(isExclusive bool) (*Reader, error) {
	r := &Reader{isExclusive: isExclusive, projects: map[string]*Project{}}
	home := newStore(all.settings, all.settings.Store)
	isKnownAtHome := all.HasCheckpoint()
	var err error
	if r.store, err = openStore(all.settings, all.Root); isKnownAtHome && (errors.Is(err, errNoPlace) || (err == nil && !r.store.isHome())) {
		r.store.release()
		r.store, r.IsReadOnly, err = home, true, nil
	}
	return r, err
}

// Close may be called more than once.
func (r *Reader) Close() {
	for _, p := range r.projects {
		if p.heldLock != nil {
			_ = p.heldLock.Close() // nothing was written
			p.heldLock = nil
		}
	}
	r.store.release()
}

// Book returns where the sessions are written down.
func (r *Reader) Book() session.Book { return session.In(r.store.Store) }

// Scratch returns a new path in the store. Whatever is left there expires.
func (r *Reader) Scratch() string { return r.store.objects.TempPath() }

// Project is one project's newest checkpoint, and the logs that lead to it.
type Project struct {
	*history
	// Root is empty for the files that are watched outside any project.
	Root string

	files     []string // those that its checkpoints look at, if it has no Root
	logs      []*Log   // those that have been read, newest first
	isCurrent bool     // its checkpoint has been taken
}

func (r *Reader) projectAt(h *history) (*Project, error) {
	if p := r.projects[h.key]; p != nil {
		return p, nil
	}
	var err error
	if r.IsReadOnly {
		h.state, err = readState(h.path(stateName))
	} else {
		err = h.refresh()
	}
	if err != nil && !fsx.Absent(err) {
		return nil, err
	}
	if h.root == "" && h.state != nil {
		h.root = h.state.root
	}
	r.projects[h.key] = &Project{history: h, Root: h.root}
	return r.projects[h.key], nil
}

// Project returns the project at root, brought up to date. Only with mayBegin does it take a project's first checkpoint.
func (r *Reader) Project(root string, mayBegin bool) (*Project, error) {
	p, err := r.Recorded(root)
	if err != nil || (!p.HasCheckpoint() && !mayBegin) {
		return p, err
	}
	return p, r.update(p)
}

// Recorded returns the project at root as its last checkpoint has it.
func (r *Reader) Recorded(root string) (*Project, error) { return r.projectAt(r.store.historyOf(root)) }

func (r *Reader) update(p *Project) (err error) {
	if p.isCurrent || r.IsReadOnly || !p.Checkpoint.Enabled {
		return nil
	}
	if err = p.create(); err == nil && r.isExclusive && p.heldLock == nil {
		p.heldLock, err = lockFile(p.path(lockName), syscall.LOCK_EX, patience)
	}
	if err != nil {
		return err
	}
	p.isCurrent = true
	return p.Retake(nil)
}

// Retake takes another checkpoint. If reversal is set, that has just changed the project.
func (p *Project) Retake(reversal *Reversal) error {
	p.reversal = reversal
	defer func() { p.reversal = nil }()
	err := p.checkpoint(p.deadline(), p.files, func(taken) error { return nil })
	if len(p.logs) > 0 && p.HasCheckpoint() {
		newer, _ := p.logsSince(p.logs[0].ID) // without them, all are read again
		if slices.Reverse(newer); len(newer) > 0 && newer[len(newer)-1].Previous != p.logs[0].ID {
			newer, p.logs = nil, nil
		}
		p.logs = append(newer, p.logs...)
	}
	return err
}

// ProjectsAt returns the projects with a wanted root that may have a log from after a moment, as their last checkpoints have them.
func (r *Reader) ProjectsAt(since time.Time, isWanted func(root string) bool) (projects []*Project, err error) {
	const coarsestClock = 2 * time.Second
	histories, err := r.store.histories()
	for _, h := range histories {
		info, statErr := fsx.Lstat(h.path(logsName))
		if fsx.Absent(statErr) || (statErr == nil && info.Modified.Before(since.Add(-coarsestClock))) || !isWanted(h.storedRoot()) {
			continue
		}
		p, err := r.projectAt(h)
		if err != nil {
			return nil, err
		}
		projects = append(projects, p)
	}
	return projects, err
}

// storedRoot reads only the first line of the state. It is "" if there is none.
func (h *history) storedRoot() string {
	file, err := os.Open(h.path(stateName))
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadString('\n') // a line that is not whole has no root
	head, _ := record.Parse(strings.TrimSuffix(line, "\n"))
	return head.Get("root")
}

// ProjectsWith returns the projects, brought up to date, that have a wanted log from after a moment.
func (r *Reader) ProjectsWith(since time.Time, isWanted func(*Log) bool) (projects []*Project, err error) {
	all, err := r.ProjectsAt(since, func(string) bool { return true })
	for _, p := range all {
		logs, err := p.LogsAfter(since.UnixNano())
		if err != nil && !errors.Is(err, ErrExpired) {
			return nil, err
		}
		if !slices.ContainsFunc(logs, isWanted) {
			continue
		}
		if p.Root == "" {
			p.watchChanged(logs)
		}
		if err := r.update(p); err != nil {
			return nil, err
		}
		projects = append(projects, p)
	}
	return projects, err
}

// watchChanged has the next checkpoint of the files outside look at those that the logs have.
func (p *Project) watchChanged(logs []*Log) {
	for _, log := range logs {
		for _, c := range log.Changes {
			if !slices.Contains(p.files, c.Path) {
				p.files, p.isCurrent = append(p.files, c.Path), false
			}
		}
	}
}

// HasCheckpoint is false for a project in which no command that may write has run, or not for a long time.
func (p *Project) HasCheckpoint() bool { return p.state != nil }

// NewestLog returns the id of the last checkpoint that has found a change, or 0.
func (p *Project) NewestLog() int64 {
	if p.state == nil {
		return 0
	}
	return p.state.log
}

// Top returns the project as the newest checkpoint has it.
func (p *Project) Top() *tree.Node {
	if p.state == nil {
		return tree.Top()
	}
	return p.state.top
}

// Beginning describes the first of the checkpoints that lead to the newest.
type Beginning struct {
	Taken time.Time
	// Written is when a file had last been written before it, and Changed is when anything had last changed, as far as file times show.
	Written, Changed time.Time
}

// Beginning is for a project that has a checkpoint.
func (p *Project) Beginning() Beginning {
	orTaken := func(when int64) time.Time {
		if when == 0 {
			when = p.state.first
		}
		return time.Unix(0, min(when, p.state.first))
	}
	return Beginning{Taken: time.Unix(0, p.state.first), Written: orTaken(p.state.written), Changed: orTaken(p.state.changed)}
}

// WasPartlyCovered reports whether a checkpoint since that moment has had no time to enter some directory.
func (p *Project) WasPartlyCovered(since time.Time) bool {
	return p.state != nil && p.state.partial > since.UnixNano()
}

// Logs yields the logs after the one with this id, newest first. It ends with ErrExpired if one is no longer there.
func (p *Project) Logs(after int64) iter.Seq2[*Log, error] {
	return func(yield func(*Log, error) bool) {
		if p.state == nil {
			return
		}
		for n, id := 0, p.state.log; id > after; n, id = n+1, p.logs[n].Previous {
			if n == len(p.logs) {
				log, err := p.logAt(id)
				if fsx.Absent(err) {
					err = ErrExpired
				}
				if err != nil {
					yield(nil, err)
					return
				}
				p.logs = append(p.logs, log)
			}
			if !yield(p.logs[n], nil) {
				return
			}
		}
	}
}

// LogsAfter returns the same logs oldest first. With an error it returns those that it could read.
func (p *Project) LogsAfter(after int64) (logs []*Log, err error) {
	for log, failed := range p.Logs(after) {
		if err = failed; err == nil {
			logs = append(logs, log)
		}
	}
	slices.Reverse(logs)
	return logs, err
}

// Named returns the tree of a named checkpoint, and when it was taken. The tree is nil if there is none of that name.
func (p *Project) Named(name string) (top *tree.Node, taken time.Time, err error) {
	named, err := readState(p.namedPath(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil, taken, nil
	}
	if err != nil {
		return nil, taken, err
	}
	return named.top, named.taken, nil
}

// Running returns the commands that are under way in the project.
func (p *Project) Running() (runs []Run) {
	for _, r := range p.peekAtRuns() {
		runs = append(runs, r.Run)
	}
	return runs
}
