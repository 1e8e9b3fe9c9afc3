// Package interp is the shell: it reads a shell's argv, has the script spliced so
// that destructive commands reach their twins, runs the real shell, and prints
// the notes when that ends. The real shell does all expansion.
package interp

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"safeswap/internal/agent"
	"safeswap/internal/agent/detect"
	"safeswap/internal/agent/handover"
	"safeswap/internal/config"
	"safeswap/internal/run"
	"safeswap/internal/shell"
	"safeswap/internal/splice"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

// Main acts as the real shell would with this argv. It does not return.
func Main(args []string) {
	settings := config.Load()
	name, isLinked := route.CalledAs(args[0])
	chosen := os.Getenv("SAFE_SWAP_SHELL")
	if !isLinked {
		name = args[0]
	} else if shell.Name(chosen) != name { // on PATH, bash has to be bash
		chosen = ""
	}
	sh, problems := findShell(chosen, name, settings)
	settings.Problems = append(settings.Problems, problems...)
	l := newLaunch(sh, append([]string{sh.Argv0(args[0])}, args[1:]...))
	l.isDiverted = isLinked
	l.begin(settings)
}

// ShellName returns the shell that a program name stands for, or "" for this
// program's own names. Under a shell's name there are no verbs.
func ShellName(argv0 string) string { return shell.Name(argv0) }

// findShell exits if there is no real shell at all.
func findShell(chosen, argv0 string, settings config.Settings) (shell.Shell, []string) {
	sh, problems := shell.Find(chosen, argv0, settings.Shell)
	if sh.Path == "" {
		note.Print(os.Stderr, problems...)
		os.Exit(127)
	}
	return sh, problems
}

// ownShell, in run.OwnVariable, says that the command's own text starts this shell.
const ownShell = "sh"

// begin runs the shell, in a run of its own or the one around it. It does not return.
func (l *launch) begin(settings config.Settings) {
	if route.IsScript(l.shell.Path) {
		route.Through(l.shell.Path)
	}
	if l.Source == shell.FromArgument {
		handover.GiveBack(l.original[l.At])
	}
	isOwn := os.Getenv(run.OwnVariable) == ownShell
	unsetenv(run.OwnVariable)
	// This comes before SAFE_SWAP=off, which an agent can set.
	visit := l.enterGhostView(settings)
	defer runtime.KeepAlive(visit) // it holds a lock, which the garbage collector would drop
	if config.Off() || (l.Inert && !l.Interactive) {
		l.replaceUs(nil)
	}
	outer, isPartOfOuter := outerRun()
	if isPartOfOuter {
		if l.isDiverted && !isOwn {
			setenv(run.NestedVariable, outer.Token)
		}
		l.protect(outer.Settings)
		l.replaceUs(outer)
	}
	unsetenv(run.RefVariable)
	unsetenv(run.SeenVariable)
	survey := l.survey()
	l.onlyRemoves = survey.Effect == splice.OnlyRemoves
	if !needsRun(survey, settings) {
		agent.Stamp(settings.Store, l.command())
		note.Print(os.Stderr, settings.Problems...)
		l.replaceUs(nil)
	}
	l.protect(settings)
	// A script that finds us on PATH may be what starts the agent.
	mayStartAgent := l.Source == shell.FromFile && l.isDiverted
	if l.Source == shell.FromStdin || mayStartAgent {
		note.Print(os.Stderr, settings.Problems...)
		l.replaceUs(nil)
	}
	command := l.command()
	agent.Stamp(settings.Store, command)
	settings.SandboxTemps = agent.SandboxTemps()
	if visit == nil {
		agent.NoticePrompt(settings, fsx.WorkingDir())
	}
	r := run.New(settings, command)
	r.Callers, r.Origin = agent.Running(), agent.OriginOf(settings, r.Dir, command)
	if visit == nil { // a view is thrown away or applied as a whole
		l.beginCheckpoints(r, survey, outer)
	}
	ending := l.supervise(r)
	tellUnkept(r)
	note.Print(os.Stderr, r.End()...)
	ending.Reproduce()
}

// outerRun returns the run that this shell descends from, or nil. It is part of that if the run's script has started it. An
// agent that a run has started is no part of it: that signs its commands, or gives each a session of its own.
func outerRun() (outer *run.Run, isPart bool) {
	outer, err := run.Join()
	if err != nil {
		return nil, false
	}
	return outer, outer.Session == session() && outer.Callers == agent.Running()
}

// joinableSession returns the session in which other shells join the run of the shim
// with this pid. None joins the program that --wrap started: each is a command.
func joinableSession(shim int) int {
	if detect.Wrap().Pid == shim {
		return -1
	}
	return session()
}

func session() int {
	id, _ := unix.Getsid(0) // it cannot fail for this process
	return id
}
