// Package run connects a shim with the twins that its command starts.
//
// The shim holds a private file for as long as the run lasts. Its first line
// describes the run, and twins append markers to it. The variable
// SAFE_SWAP_RUN leads to it, and proves nothing by itself: a twin that finds
// the run ended makes a receipt and a note of its own.
package run

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/config"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/internal/text/record"
	"safeswap/quarantine"
)

// Variables that the shim sets for twins.
const (
	RefVariable = "SAFE_SWAP_RUN"
	// OwnVariable names the program that the command's own text runs, as
	// opposed to one that some script of its runs.
	OwnVariable = "SAFE_SWAP_OWN"
	// NestedVariable holds the run's token below a shell that some program of
	// the run started: that shell's text is not the command's own.
	NestedVariable = "SAFE_SWAP_NESTED"
	// InputVariable carries the lines of a heredoc that bear on a plan.
	InputVariable = "SAFE_SWAP_INPUT"
)

const longestCommand, longestHead = 8 << 10, 2 << 20

// Run is one -c invocation or script file, or one twin that has neither.
type Run struct {
	config.Settings
	ID      string
	Began   time.Time
	Dir     string
	Command string
	Token   string // marks this run's lines in a pty stream
	Session int    // of the run's shell; known only to those who joined
	Callers string // the agents that it runs under
	Tool    string // the agent's own tool that it stands for, if it is no command
	Origin  quarantine.Origin

	pty     string // where markers go instead of the file
	file    *os.File
	path    string
	joined  bool
	watched bool            // this process watches its system calls
	seen    string          // the directory of seen files
	shim    int             // its pid
	shells  []string        // fingerprints of its shell's argv
	markers []record.Record // those that did not go to the file
	old     oldData
	spent   spending

	checkpoints *checkpoint.Watch // the shim's, if the run has any
	covered     []string          // the projects and files that they are of
	hasStrays   bool
	cover       *checkpoint.Cover // once deep mode has asked
	disowned    fsx.PathSet
}

// New returns a run that no other process can join yet.
func New(settings config.Settings, command string) *Run {
	return &Run{
		Settings: settings, ID: quarantine.NewID(settings.Store), Began: time.Now(), Dir: fsx.WorkingDir(),
		Command: note.Shorten(command, longestCommand), Token: fmt.Sprintf("%016x", rand.Uint64()),
	}
}

// Open lets twins join. If pty is not empty, they report through that terminal.
func (r *Run) Open(pty string) (err error) {
	if r.file, r.path, err = fsx.Anonymous("safe-swap-run"); err != nil {
		if err = fsx.PrivateDir(route.TempDir()); err != nil {
			return err
		}
		r.path = filepath.Join(route.TempDir(), "run-"+r.Token)
		if r.file, err = os.OpenFile(r.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
	}
	head := record.New("run").With("token", r.Token).With("id", r.ID).WithTime("time", r.Began).
		With("dir", r.Dir).With("home", r.Home).With("store", r.Store).With("config", r.ConfigFile).With("pty", pty).
		WithInt("shim", int64(os.Getpid())).With("shells", strings.Join(r.shells, ",")).With("seen", r.seen).
		With("callers", r.Callers).With("command", r.Command).WithBool("strays", r.hasStrays)
	head = head.With("agent", r.Origin.Agent).With("session", r.Origin.Session).With("prompt", r.Origin.Prompt)
	for _, path := range r.covered {
		head = head.With("covered", path)
	}
	_, err = r.file.Write(record.Lines(head))
	return errors.Join(err, fsx.Flock(r.file, syscall.LOCK_EX))
}

// Ref returns the value of RefVariable, but for the shell's session. See InSession.
func (r *Run) Ref() string { return fmt.Sprintf("%d:%s:%s", os.Geteuid(), r.Token, r.path) }

// InSession completes a ref.
func InSession(ref string, session int) string { return strconv.Itoa(session) + ":" + ref }

// Join returns the run that the environment leads to, if it is still going.
func Join() (*Run, error) { return join(os.Getenv(RefVariable)) }

// Watch is Join for deep mode, which has the ref from a process that may be in another pid namespace.
func Watch(ref string, pid int) (*Run, error) {
	if before, fd, ok := strings.Cut(ref, "/fd/"); ok && pid > 0 {
		ref = before[:strings.LastIndexByte(before, '/')+1] + strconv.Itoa(pid) + "/fd/" + fd
	}
	r, err := join(ref)
	if err == nil {
		r.watched, r.pty = true, "" // the terminal goes before we are done
	}
	return r, err
}

// looseTool is the Tool of a Loose run.
const looseTool = "deep"

// Loose returns a run for what deep mode sees outside any other.
func Loose(settings config.Settings, command, dir string) *Run {
	r := New(settings, command)
	r.watched, r.Tool, r.Dir, r.Problems = true, looseTool, dir, nil
	return r
}

func join(text string) (*Run, error) {
	ref := strings.SplitN(text, ":", 4)
	if len(ref) != 4 {
		return nil, os.ErrNotExist
	}
	if err := checkUser(ref[1]); err != nil {
		return nil, err
	}
	r := &Run{Token: ref[2], path: ref[3], joined: true}
	r.Session, _ = strconv.Atoi(ref[0])
	// The path of a run that has ended may by now lead to anything.
	info, err := fsx.Stat(r.path)
	if err != nil || !info.IsRegular() {
		return nil, os.ErrNotExist
	}
	if r.file, err = os.OpenFile(r.path, os.O_RDWR|os.O_APPEND, 0); err != nil {
		return nil, err
	}
	// A first line that is not whole has no token.
	line, _ := bufio.NewReader(io.LimitReader(r.file, longestHead)).ReadString('\n')
	head, _ := record.Parse(strings.TrimSuffix(line, "\n"))
	if head.Get("token") != r.Token || r.Token == "" || !r.going() {
		return nil, errors.Join(os.ErrNotExist, r.file.Close())
	}
	r.Settings = config.LoadFrom(head.Get("home"), head.Get("config"))
	r.Problems = nil // the shim tells them
	r.ID, r.Began, r.Dir, r.Command = head.Get("id"), head.Time("time"), head.Get("dir"), head.Get("command")
	r.Store, r.pty, r.seen, r.Callers = head.Get("store"), head.Get("pty"), head.Get("seen"), head.Get("callers")
	r.shim, r.shells = int(head.Int("shim")), strings.Split(head.Get("shells"), ",")
	r.Origin = quarantine.Origin{Agent: head.Get("agent"), Session: head.Get("session"), Prompt: head.Get("prompt")}
	r.ExpectCheckpoints(head.All("covered"), head.Bool("strays"))
	return r, nil
}

// Leave closes the run's file, for a process that goes on long after.
func (r *Run) Leave() {
	if r.file != nil {
		_ = r.file.Close() // appends are not buffered
	}
}

// Joined reports whether the run is another process's.
func (r *Run) Joined() bool { return r.joined }

// Going reports whether the run is another process's, and has not ended.
func (r *Run) Going() bool { return r.joined && r.going() }

func (r *Run) going() bool {
	if err := fsx.Flock(r.file, syscall.LOCK_SH|syscall.LOCK_NB); err != nil {
		return errors.Is(err, syscall.EWOULDBLOCK)
	}
	_ = fsx.Flock(r.file, syscall.LOCK_UN)
	return false
}
