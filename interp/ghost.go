package interp

import (
	"os"

	"safeswap/internal/agent"
	"safeswap/internal/config"
	"safeswap/internal/ghost"
	"safeswap/internal/ghost/view"
	"safeswap/internal/run"
	"safeswap/internal/shell"
	"safeswap/internal/splice"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
	"safeswap/internal/text/note"
)

// enterGhostView runs the shell in the project's view, if ghost mode is on there, and then does not return.
// A view that is a copy enforces nothing, so there it only changes directory, and the twins go on too.
func (l *launch) enterGhostView(settings config.Settings) *view.Visit {
	dir, text := fsx.WorkingDir(), ""
	if l.Source == shell.FromArgument {
		text = l.command()
	}
	v, err := view.Find(settings.Store, dir, text)
	l.refuseWithoutView(err)
	if v == nil || (v.Copy && v.Holds(dir)) {
		return nil
	}
	notes := ghost.RecordAttempts(v, text, dir, func(path string) bool { return agent.Knowledge{}.IsSnapshot(settings.Home, path) })
	if v.Entered() {
		note.Print(os.Stderr, notes...)
		l.replaceUs(nil)
	}
	if !v.Copy && l.survey().Effect != splice.OnlyReads {
		ghost.RememberProject(settings, v.Project)
	}
	visit, err := v.Enter(dir)
	l.refuseWithoutView(err)
	if v.Copy {
		l.refuseWithoutView(os.Chdir(visit.Cwd))
		setenv("PWD", visit.Cwd)
		return visit
	}
	l.admit(true)
	child, err := proc.Start(proc.Spec{Path: l.shell.Path, Args: l.args, Signalling: l.mayUseSignals(), LetGo: true, Spawn: visit.Spawn})
	l.refuseWithoutView(err)
	ending := child.Wait()
	visit.Close()
	note.Print(os.Stderr, notes...)
	ending.Reproduce()
	return nil
}

// refuseWithoutView exits on an error, because the command would otherwise change the real files.
func (l *launch) refuseWithoutView(err error) {
	if err != nil {
		l.refuse(126, "ghost mode is on, and this directory cannot be entered in its view: "+note.Cause(err),
			"nothing ran; ask the user to look at "+run.Program()+" --ghost status")
	}
}
