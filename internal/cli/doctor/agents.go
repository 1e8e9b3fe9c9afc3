package doctor

import (
	"errors"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"safeswap/internal/agent"
	"safeswap/internal/agent/detect"
	"safeswap/internal/agent/handover"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
)

func (e examination) checkAgents() {
	for _, a := range agent.All() {
		e.checkAgent(a)
	}
	e.checkCopy()
	if when := detect.LastSeen(e.Store, detect.Unknown); !when.IsZero() {
		e.report(Finding{Passed, "other callers", "the last command came through " + humanize.Time(when), ""})
	}
}

// checkCopy reports that the agents' shells do not lead to a copy of the binary that the user runs.
func (e examination) checkCopy() {
	const subject = "set-ups"
	fix := e.program + " --setup shells"
	program, err := os.Readlink(handover.LastingAt(e.Home).Helper())
	switch {
	case err != nil: // there is no such directory; if an agent needs one, its own check has failed
	case program != handover.Program(e.Home):
		e.report(Finding{Noted, subject, "they run " + e.show(program) + " itself, and have no shell if that goes", fix})
	case !fsx.SameContent(fsx.Real(program), route.Self()):
		e.report(Finding{Noted, subject, "they run " + e.show(program) + ", which is another build than this one", fix})
	}
}

// checkAgent starts a shell as the agent's config says. An agent that is neither set up nor in use gets no line.
func (e examination) checkAgent(a agent.Agent) {
	setUp := e.program + " --setup " + a.Name
	seen := "No command of its has come through yet."
	when := detect.LastSeen(e.Store, a.Name)
	if !when.IsZero() {
		seen = "Its last command came through " + humanize.Time(when) + "."
	}
	r, err := a.Route(e.Home, trial)
	var hindrance *agent.Hindrance
	switch {
	case errors.Is(err, agent.ErrNotSetUp):
		if a.Present(e.Home) || !when.IsZero() {
			e.report(Finding{Noted, a.Title, "NOT set up, so protected only under --wrap. " + seen, setUp})
		}
	case errors.As(err, &hindrance):
		e.report(Finding{Failed, a.Title, hindrance.Cause, hindrance.Fix})
	case err != nil:
		e.report(Finding{Failed, a.Title, err.Error(), "correct that file, then: " + setUp})
	default:
		fix := setUp + "; if that changes nothing, see whether your profile sets BASH_ENV"
		if e.tryRoute(a.Title, "by "+e.show(r.Config)+". "+seen, fix, r.Args, r.Variables...) {
			e.checkGaps(a, r, setUp)
		}
	}
}

// checkGaps reports what leaves an agent unprotected although its route works. setUp is the command that sets it up.
func (e examination) checkGaps(a agent.Agent, r agent.Route, setUp string) {
	if !r.Hooked {
		e.report(Finding{Failed, a.Title, "its hook is missing, so what its file tools change is not kept", setUp})
	} else {
		e.checkCurrency(a, setUp)
	}
	if r.HooksOff != "" {
		e.report(Finding{Failed, a.Title, "its hooks are off, so what its file tools change is not kept", "take out " + r.HooksOff})
	}
	if override, found := a.Override(e.Home, e.dir); found {
		fix := "take the shell's setting out of that file"
		if override.NeedsWrap {
			fix = e.program + " --wrap " + a.Name
		}
		e.report(Finding{Failed, a.Title, "NOT protected in this directory, where " + e.show(override.File) + " wins", fix})
	}
}

// checkCurrency reports a set-up that works, but lacks what this release adds.
func (e examination) checkCurrency(a agent.Agent, setUp string) {
	review, err := a.Review(e.Home)
	if err != nil {
		e.report(Finding{Failed, a.Title, err.Error(), "correct that file, then: " + setUp})
		return
	}
	if len(review.Outdated) > 0 {
		e.report(Finding{Noted, a.Title, "its set-up is out of date: " + strings.Join(review.Outdated, ", "), setUp})
	}
	if review.AwaitsTrust {
		e.report(Finding{Noted, a.Title, "it skips our hooks until you trust them, except under --wrap", "type /hooks there"})
	}
}
