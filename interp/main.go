// Package interp is the shell: it reads a shell's argv, splices the script so
// that destructive commands reach their twins, runs the real shell, and prints
// the notes when that ends. The real shell does all expansion.
package interp

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"safeswap/internal/note"
	"safeswap/internal/proc"
	"safeswap/internal/route"
	"safeswap/internal/run"
)

// Main acts as the real shell would with this argv. It does not return.
func Main(args []string) {
	settings := run.Load()
	sh, problems := findShell(args[0], settings.Shell)
	if sh.path == "" {
		note.Print(os.Stderr, problems...)
		os.Exit(127)
	}
	if route.IsScript(sh.path) {
		route.Through(sh.path)
	}
	settings.Problems = append(settings.Problems, problems...)
	l := newLaunch(sh, append([]string{sh.argv0(args[0])}, args[1:]...))
	_ = os.Unsetenv(run.OwnVariable)
	if run.Off() || l.inert && !l.interactive {
		l.replaceUs(nil)
	}
	// A shell that a run's script starts is part of that run. An agent that it
	// starts is not, and gives each command a session of its own.
	if outer, err := run.Join(); err == nil && outer.Session == session() {
		l.protect(outer.Settings)
		l.replaceUs(outer)
	}
	_ = os.Unsetenv(run.RefVariable)
	_ = os.Unsetenv(run.SeenVariable)
	l.protect(settings)
	if l.source == fromStdin {
		note.Print(os.Stderr, settings.Problems...)
		l.replaceUs(nil)
	}
	r := run.New(settings, l.command())
	ending := l.supervise(r)
	note.Print(os.Stderr, r.End()...)
	ending.Reproduce()
}

func session() int {
	id, _ := unix.Getsid(0)
	return id
}

// reporter sends events to a run that is going on, or else prints them now.
func reporter(outer *run.Run) func(note.Event) {
	if outer != nil {
		return outer.Report
	}
	return func(event note.Event) { note.Print(os.Stderr, note.Compose([]note.Event{event}, "")...) }
}

// replaceUs becomes the shell. It does not return.
func (l *launch) replaceUs(outer *run.Run) {
	err := l.start(reporter(outer), func(args []string) error { return proc.Exec(l.shell.path, args) })
	l.failed(err).Reproduce()
}

func (l *launch) failed(err error) proc.Ending {
	note.Print(os.Stderr, "cannot run "+note.Word(l.shell.path)+": "+err.Error())
	return proc.NotStarted(err)
}

// supervise runs the shell as a child, and waits for it.
func (l *launch) supervise(r *run.Run) proc.Ending {
	t := l.openPty(r.Pty)
	if l.remembers {
		r.Remember()
	}
	r.ShellMayBe(l.args)
	r.ShellMayBe(l.original)
	if err := r.Open(t.name()); err != nil {
		r.Report(note.Say("each twin makes its own receipt, because the run has no private file: " + note.Cause(err)))
	}
	if t != nil {
		if ending, ran := l.underPty(t, r); ran {
			return ending
		}
	}
	setenv(run.RefVariable, run.InSession(r.Ref(), session()))
	var child *proc.Child
	err := l.start(r.Report, func(args []string) (err error) {
		child, err = proc.Start(proc.Spec{Path: l.shell.path, Args: args, Signalling: l.signals(), LetGo: true})
		return err
	})
	if err != nil {
		return l.failed(err)
	}
	return child.Wait()
}

// signals reports whether the script may deal in signals from its first instant.
func (l *launch) signals() bool {
	return l.source != fromArgument || slices.ContainsFunc(l.original, func(arg string) bool {
		return strings.Contains(arg, "trap") || strings.Contains(arg, "kill")
	})
}
