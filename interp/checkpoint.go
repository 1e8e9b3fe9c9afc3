package interp

import (
	"os"
	"strings"

	"safeswap/internal/agent"
	"safeswap/internal/agent/detect"
	"safeswap/internal/checkpoint"
	"safeswap/internal/config"
	"safeswap/internal/run"
	"safeswap/internal/shell"
	"safeswap/internal/splice"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
)

// survey reads the command, or the script file. Of a file it may not have seen all, so that always may write.
func (l *launch) survey() splice.Survey {
	text := splice.Text{Dialect: l.shell.Dialect, Extglob: l.hasExtglob()}
	if l.Source != shell.FromArgument {
		text.Script = l.scriptFile()
		survey := splice.SurveyOf(text, fsx.WorkingDir())
		survey.Effect = splice.MayWrite
		return survey
	}
	text.Script, text.Args = agent.WithoutRoutine(l.original[l.At]), l.original[l.At+1:]
	if own, isWrapped := agent.OwnCommand(text.Script, text.Args); isWrapped {
		text.Wrapped = own
	}
	return splice.SurveyOf(text, fsx.WorkingDir())
}

func (l *launch) hasExtglob() bool {
	return l.Extglob || strings.Contains(os.Getenv("BASHOPTS"), "extglob")
}

// needsRun reports whether there is anything to do around the shell. As process 1 there are orphans to reap.
func needsRun(survey splice.Survey, settings config.Settings) bool {
	return survey.Effect != splice.OnlyReads || settings.Pty == config.PtyAlways || os.Getpid() == 1
}

// beginCheckpoints takes a checkpoint if the run needs one. In strict mode it does not return if that fails.
func (l *launch) beginCheckpoints(r *run.Run, survey splice.Survey, outer *run.Run) {
	twinsSuffice := survey.Effect == splice.OnlyRemoves && l.script.Understood
	isAgent := detect.Wrap().Pid == os.Getpid() // each of whose commands has its own
	if !r.Checkpoint.Enabled || survey.Effect == splice.OnlyReads || twinsSuffice || isAgent {
		return
	}
	start := run.Start{IsSwitchedOff: survey.IsSwitchedOff}
	if outer != nil {
		start.Outer = outer.ID
	}
	err := r.BeginCheckpoints(start, checkpoint.Named{Places: survey.Places, Arguments: survey.Arguments, InCode: survey.InCode})
	if err != nil && r.Strict && !survey.IsSwitchedOff {
		r.End() // whose note of the failure the refusal replaces
		cause, _, _ := strings.Cut(note.Cause(err), "\n")
		l.refuseStrictly(r.Settings, "no checkpoint could be taken: "+cause, "ask the user to run "+run.Program()+" --doctor")
	}
}
