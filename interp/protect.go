package interp

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"safeswap/internal/agent/handover"
	"safeswap/internal/config"
	"safeswap/internal/project"
	"safeswap/internal/shell"
	"safeswap/internal/splice"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

// protect puts the twins on PATH and splices the command. Whatever goes wrong,
// it leaves a shell that can be started.
func (l *launch) protect(settings config.Settings) {
	defer func() {
		if cause := recover(); cause != nil {
			l.args = l.original
			l.tell(fmt.Sprintf("internal error: %v", cause))
		}
	}()
	rewriter, err := splice.New(l.shell, settings)
	if err != nil {
		why := "no place for the twins: " + note.Cause(err)
		mayDestroy := l.Source != shell.FromArgument || splice.MayDestroy(l.command())
		if settings.Strict && mayDestroy {
			l.refuseStrictly(settings, why, "ask the user to make room")
		}
		l.tell(why)
		return
	}
	l.setsLimits = rewriter.ExpectLimits(l.allText(), settings.Store)
	twins := rewriter.Twins()
	leadPath(twins)
	if l.shell.Dialect == shell.Foreign || l.Restricted {
		return
	}
	pathMayChange := l.readsStartupFiles()
	if l.Source == shell.FromArgument {
		l.spliceCommand(rewriter, settings, pathMayChange)
	}
	if pathMayChange && !l.assertOutsideText(twins) && l.Source == shell.FromArgument {
		l.args[l.At] = splice.AssertPath(twins.Path) + "; " + l.args[l.At]
	}
}

func leadPath(twins route.Dir) {
	path, isSet := os.LookupEnv("PATH")
	if !isSet {
		path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" // what shells assume
	}
	if !strings.HasPrefix(path, twins.Path+":") {
		setenv("PATH", twins.Path+":"+path)
	}
}

func (l *launch) spliceCommand(rewriter *splice.Rewriter, settings config.Settings, pathMayChange bool) {
	text := l.original[l.At]
	l.script = rewriter.Rewrite(text, splice.Options{Extglob: l.hasExtglob(), PathMayChange: pathMayChange})
	l.args = slices.Clone(l.original)
	l.args[l.At] = l.script.Text
	if l.script.Limit != nil {
		l.events = append(l.events, notParsed(l.script.Limit.Error()))
	}
	if hidesLoss(l.script.Hidden, settings) {
		if settings.Strict {
			l.refuseStrictly(settings, whyHidden, "write it in plainer shell syntax")
		}
		l.tell(whyHidden)
	}
}

const whyHidden = "part of this script has a syntax that safe-swap-sh does not know, so only checkpoints and the twins on PATH protect it"

// hidesLoss reports whether text that could not be parsed may destroy something that no checkpoint has either.
func hidesLoss(hidden splice.Hidden, settings config.Settings) bool {
	if hidden.RunsProgram || !hidden.Writes {
		return hidden.RunsProgram
	}
	isInProject := project.NewFinder(settings.Home).Of(fsx.WorkingDir()).Kind != project.None
	return hidden.WritesFar || !isInProject || !settings.Checkpoint.Enabled
}

func (l *launch) tell(why string) {
	l.events = append(l.events, note.Event{Kind: note.Unswapped, Why: why, What: l.shortCommand()})
}

func notParsed(why string) note.Event {
	return note.Say("this script is " + why + ", so it was not parsed: only the twins on PATH protect it")
}

// readsStartupFiles reports whether something may reset PATH before line 1.
func (l *launch) readsStartupFiles() bool {
	if l.Login || l.Interactive || l.prompts() {
		return true
	}
	if l.shell.Dialect != shell.Bash {
		return l.shell.Dialect == shell.Zsh
	}
	// bash takes a socket on stdin for a sign of sshd, and then reads .bashrc.
	stdin, err := fsx.Stat("/dev/stdin")
	hasSocket := err == nil && stdin.Type() == syscall.S_IFSOCK
	return hasSocket || os.Getenv("SSH_CLIENT") != "" || handover.HasOwnBashEnv()
}

func (l *launch) prompts() bool {
	return l.Source == shell.FromStdin && (l.Interactive || isTerminal(0))
}

// assertOutsideText has the shell put the twins first again where there is no text to add that to, or where
// bash would quote the addition in a syntax error. It reports whether it did.
func (l *launch) assertOutsideText(twins route.Dir) bool {
	switch {
	case l.script.Understood || l.SkipsStartupFiles:
		return false
	case l.prompts() && l.shell.Dialect == shell.Bash:
		splice.AssertAtEachPrompt(twins)
	case l.prompts() && l.shell.Dialect == shell.Zsh:
		splice.AssertThroughZshenv(twins)
	case l.prompts():
		splice.AssertThroughStartup("ENV", twins)
	case l.readsBashEnv():
		splice.AssertThroughStartup("BASH_ENV", twins)
	default:
		return false
	}
	return true
}
