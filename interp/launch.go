package interp

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"

	"safeswap/internal/agent"
	"safeswap/internal/agent/handover"
	"safeswap/internal/config"
	"safeswap/internal/run"
	"safeswap/internal/shell"
	"safeswap/internal/splice"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

// launch is a real shell about to start.
type launch struct {
	shell shell.Shell
	shell.Invocation
	original, args []string // the argv as it came, and with its splices
	// isDiverted says that the caller asked for the real shell, and PATH or a start-up file led here.
	isDiverted bool

	// setsLimits says that the script may keep this binary from starting.
	setsLimits bool
	// onlyRemoves says that it runs nothing but readers and removals.
	onlyRemoves bool

	script splice.Result
	events []note.Event // to report once the shell starts

	through   []string // the helper that starts the shell, if any
	isWatched bool     // a helper above us has been told of the run
}

func newLaunch(sh shell.Shell, args []string) *launch {
	return &launch{shell: sh, Invocation: shell.ReadArgv(args, sh.Dialect), original: args, args: args}
}

// command is what the history shows for the run.
func (l *launch) command() string {
	words := l.original[min(l.At, len(l.original)):]
	if l.Source != shell.FromArgument {
		return strings.Join(route.QuoteAll(words), " ")
	}
	text, positionals := words[0], words[1:]
	if own, isWrapped := agent.OwnCommand(text, positionals); isWrapped || len(positionals) == 0 {
		return own
	}
	return text + " # " + strings.Join(route.QuoteAll(positionals), " ")
}

// shortCommand is what a note shows.
func (l *launch) shortCommand() string { return note.Shorten(l.command(), 72) }

// admit is for a shell that would read the start-up file that hands it over.
func (l *launch) admit(asChild bool) {
	if l.Source == shell.FromArgument && (l.shell.Dialect == shell.Zsh || l.readsBashEnv()) {
		handover.Admit(asChild)
	}
}

func (l *launch) readsBashEnv() bool {
	return l.shell.Dialect == shell.Bash && !l.POSIX && !l.Interactive
}

// start calls begin with the argv. Splices can push a long command past the
// kernel's limit for one argument, and it then runs as it was written.
func (l *launch) start(r *run.Run, begin func(args []string) error) error {
	for _, event := range l.events {
		r.ReportOrPrint(event)
	}
	l.events = nil
	err := begin(l.args)
	if errors.Is(err, syscall.E2BIG) && !slices.Equal(l.args, l.original) {
		r.ReportOrPrint(notParsed("too long to take its splices"))
		l.args = l.original
		err = begin(l.args)
	}
	return err
}

// replaceUs becomes the shell. outer is nil outside a run. It does not return.
func (l *launch) replaceUs(outer *run.Run) {
	l.admit(false)
	err := l.start(outer, func(args []string) error { return proc.Exec(l.shell.Path, args) })
	failedToStart(l.shell.Path, err).Reproduce()
}

func failedToStart(path string, err error) proc.Ending {
	note.Print(os.Stderr, "cannot run "+note.Word(path)+": "+err.Error())
	return proc.NotStarted(err)
}

// refuse exits without having started the shell.
func (l *launch) refuse(status int, why, hint string) {
	note.Print(os.Stderr, note.Compose([]note.Event{{Kind: note.Refused, Why: why, What: l.shortCommand(), Hint: hint}}, "")...)
	os.Exit(status)
}

// refuseStrictly is refuse for strict mode, whose refusals the timeline shows.
func (l *launch) refuseStrictly(settings config.Settings, why, hint string) {
	r := run.New(settings, l.command())
	r.Origin = agent.OriginOf(settings, r.Dir, r.Command)
	r.Report(note.Event{Kind: note.Refused, Why: "strict mode: " + why, What: l.shortCommand(), Hint: hint})
	r.End() // whose notes the refusal replaces
	l.refuse(1, "strict mode: "+why, hint)
}

// supervise runs the shell as a child, and waits for it.
func (l *launch) supervise(r *run.Run) proc.Ending {
	t := l.openPty(r.Pty)
	if l.script.TracksFiles || l.setsLimits {
		r.Remember()
	}
	r.ShellMayBe(l.args)
	r.ShellMayBe(l.original)
	if err := r.Open(t.name()); err != nil {
		r.Report(note.Say("each twin makes its own receipt, because the run has no private file: " + note.Cause(err)))
	}
	l.enterDeep(r)
	defer l.leaveDeep()
	if t != nil {
		if ending, ran := l.underPty(t, r); ran {
			return ending
		}
	}
	setenv(run.RefVariable, run.InSession(r.Ref(), joinableSession(os.Getpid())))
	l.admit(true)
	var child *proc.Child
	err := l.start(r, func(args []string) (err error) {
		child, err = proc.Start(proc.Spec{
			Path: l.shell.Path, Args: args, Signalling: l.mayUseSignals(), IsBrief: l.onlyRemoves, LetGo: true, Through: l.through,
			Gate: []string{route.Self(), route.HelperName, "gate"},
		})
		return err
	})
	if err != nil {
		return failedToStart(l.shell.Path, err)
	}
	return child.Wait()
}

// mayUseSignals reports whether the script may deal in signals from its first instant.
func (l *launch) mayUseSignals() bool {
	return l.Source != shell.FromArgument || slices.ContainsFunc(l.original, func(arg string) bool {
		return strings.Contains(arg, "trap") || strings.Contains(arg, "kill")
	})
}

// setenv cannot fail: the names are ours, and no value holds a NUL.
func setenv(name, value string) { _ = os.Setenv(name, value) }

func unsetenv(name string) { _ = os.Unsetenv(name) }
