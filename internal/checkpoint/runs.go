package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
	"safeswap/quarantine"
)

// Run is what a checkpoint has to know of a command.
type Run struct {
	ID    string
	Began time.Time
	// Dir is where it began, and Command is its text, with the secrets masked.
	Dir, Command string
	quarantine.Origin
	// Tool is set for what is no command: it names the agent's own tool, or is WholePrompt.
	Tool string
	// Outer is the id of the run that has started its agent, if one has.
	Outer string
	// IsSwitchedOff says that its text sets SAFE_SWAP=off.
	IsSwitchedOff bool
}

// sharesSession takes an agent that tells of no session to have only one.
func (r Run) sharesSession(other Run) bool {
	return r.Agent == other.Agent && r.Session == other.Session
}

func (r Run) line() record.Record {
	return record.New("run").With("id", r.ID).WithTime("time", r.Began).With("dir", r.Dir).With("agent", r.Agent).
		With("session", r.Session).With("prompt", r.Prompt).With("tool", r.Tool).With("outer", r.Outer).WithBool("off", r.IsSwitchedOff).With("command", r.Command)
}

func runFromLine(line record.Record) Run {
	return Run{
		ID: line.Get("id"), Began: line.Time("time"), Dir: line.Get("dir"), Command: line.Get("command"),
		Origin: quarantine.Origin{Agent: line.Get("agent"), Session: line.Get("session"), Prompt: line.Get("prompt")},
		Tool:   line.Get("tool"), Outer: line.Get("outer"), IsSwitchedOff: line.Bool("off"),
	}
}

// openRun is a run between its two checkpoints of one project. Its shim holds the lock of a file that describes it,
// and keeps that file's time a little ahead of the clock.
type openRun struct {
	Run
	// since is the id of the newest log when it began, and first is that state's.
	since, first int64
	files        []string // those outside any project that are watched for it
	outputs      []uint64 // the inodes of the files to which the caller sends its output
	disowned     []string // the files and databases that deep mode has seen it only read
	// hasStopped says that it owns no more changes.
	hasStopped bool

	// file is open and locked if the run is this process's to settle.
	file *os.File
	// aliveUntil is set for a run that was killed.
	aliveUntil time.Time

	words Words // once they have been asked for
}

func (r *openRun) wasKilled() bool { return !r.aliveUntil.IsZero() }

// names reports whether the run's text names the path.
func (r *openRun) names(path string) bool {
	if r.words == nil {
		r.words = WordsOf(r.Command)
	}
	return r.words.Name(path) || slices.Contains(r.files, path)
}

// join makes the run's file. The project is locked.
func (h *history) join(r *openRun) (err error) {
	r.since, r.first = h.state.log, h.state.first
	line := r.line().WithInt("since", r.since).WithInt("first", r.first)
	for _, path := range r.files {
		line = line.With("file", path)
	}
	for _, inode := range r.outputs {
		line = line.With("output", strconv.FormatUint(inode, 10))
	}
	if r.file, err = os.OpenFile(h.path(runsName, r.ID), os.O_RDWR|os.O_CREATE|os.O_APPEND|os.O_TRUNC, 0o600); err != nil {
		return err
	}
	_, err = r.file.Write(record.Lines(line))
	if err = errors.Join(err, fsx.Flock(r.file, syscall.LOCK_EX|syscall.LOCK_NB)); err != nil {
		r.leave()
	}
	return err
}

// beat says that the run will be alive for that long.
func (r *openRun) beat(span time.Duration) {
	until := time.Now().Add(span)
	_ = os.Chtimes(r.file.Name(), until, until) // at worst, its last changes count as another's
}

// stop has the run own nothing from now on.
func (h *history) stop(r *openRun) {
	r.hasStopped = true
	if path := h.path(runsName, r.ID); fsx.Exists(path) {
		_ = appendLines(path, record.New("stopped")) // at worst it goes on owning
	}
}

// leave is for a run that has its receipt, or needs none.
func (r *openRun) leave() {
	_ = os.Remove(r.file.Name()) // if it stays, the run is settled again, to the same result
	_ = r.file.Close()
}

// openRuns returns the project's open runs, oldest first. It takes over those that were killed. The project is locked.
func (h *history) openRuns() (runs []*openRun, err error) {
	ids, err := namesIn(h.path(runsName))
	for _, id := range ids {
		r, readErr := readRun(h.path(runsName, id))
		if r != nil {
			runs = append(runs, r)
		} else if !fsx.Absent(readErr) {
			err = errors.Join(err, readErr)
		}
	}
	slices.SortFunc(runs, func(a, b *openRun) int { return a.Began.Compare(b.Began) })
	return runs, err
}

// readRun returns neither a run nor an error for a file that describes none, which it removes.
func readRun(path string) (*openRun, error) {
	info, err := fsx.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsRegular() {
		return nil, fsx.Erase(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	wasKilled := fsx.Flock(file, syscall.LOCK_EX|syscall.LOCK_NB) == nil
	text, err := os.ReadFile(path) // by its name, since one that has just left is unlocked too
	r := parseRun(text)
	if err != nil || r.ID != filepath.Base(path) {
		if err == nil {
			err = os.Remove(path)
		}
		return nil, errors.Join(err, file.Close())
	}
	if !wasKilled {
		return r, file.Close()
	}
	r.file, r.aliveUntil = file, info.Modified
	return r, nil
}

func parseRun(text []byte) *openRun {
	r := &openRun{}
	for line := range record.Read(text) {
		if line.Kind == "disowned" {
			r.disowned = append(r.disowned, line.Get("path"))
		}
		if line.Kind != "run" {
			r.hasStopped = r.hasStopped || line.Kind == "stopped"
			continue
		}
		r.Run, r.since, r.first, r.files = runFromLine(line), line.Int("since"), line.Int("first"), line.All("file")
		for _, text := range line.All("output") {
			if inode, err := strconv.ParseUint(text, 10, 64); err == nil {
				r.outputs = append(r.outputs, inode)
			}
		}
	}
	return r
}

// ownOutputs returns the inodes of the files that this process's output goes to.
func ownOutputs() (inodes []uint64) {
	for _, fd := range []int{1, 2} {
		var info syscall.Stat_t
		if syscall.Fstat(fd, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFREG {
			inodes = append(inodes, info.Ino)
		}
	}
	return inodes
}

// peekAtRuns reads the open runs without a lock, and so cannot tell which of them were killed.
func (h *history) peekAtRuns() (runs []*openRun) {
	ids, _ := namesIn(h.path(runsName)) // the next checkpoint reports that
	for _, id := range ids {
		text, _ := fsx.ReadRegular(h.path(runsName, id)) // it may just have ended
		if r := parseRun(text); r.ID == id {
			runs = append(runs, r)
		}
	}
	return runs
}
