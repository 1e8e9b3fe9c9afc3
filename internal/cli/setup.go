package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/pflag"

	"safeswap/internal/agent"
	"safeswap/internal/agent/detect"
	"safeswap/internal/agent/handover"
	"safeswap/internal/project"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
)

// setupCall is one use of --setup.
type setupCall struct {
	*call
	remove, dryRun, yes bool
	// isBrief names the changed configs in place of their diffs, which for several agents would bury all else.
	isBrief bool
}

func setup(c *call, flags *pflag.FlagSet) func([]string) error {
	s := &setupCall{call: c}
	flags.BoolVar(&s.remove, "remove", false, "take the set-up away; without an agent, all of them")
	flags.BoolVar(&s.dryRun, "dry-run", false, aboutDryRun)
	flags.BoolVarP(&s.yes, "yes", "y", false, "set up every agent that is found, without asking")
	return func(args []string) error {
		s.isBrief = len(args) == 0 && !s.dryRun
		switch {
		case len(args) > 1:
			return c.usage("--setup takes one of " + strings.Join(agent.Names(), ", ") + ", or shells")
		case first(args) == "shells":
			return s.setUpShells()
		case c.Home == "":
			return fail("there is no home directory, and so no config to change")
		case len(args) == 0 && s.remove:
			return s.removeAll()
		case len(args) == 0:
			return s.offerAll()
		}
		a, err := agent.Named(args[0])
		if err != nil {
			return c.usage("--setup: " + err.Error() + "; any other agent starts with " + c.program + " --wrap")
		}
		return s.setUp(a)
	}
}

// setUp makes or removes one agent's set-up.
func (s *setupCall) setUp(a agent.Agent) error {
	changes, err := a.Setup(s.Home, s.remove)
	for _, change := range changes {
		err = errors.Join(err, change.Writable())
	}
	if err == nil && !s.remove && !s.dryRun {
		err = s.layOutShells()
		detect.EnableStamps(s.Store)
	}
	if err != nil {
		return fail(err.Error(), "Nothing was changed for "+a.Title+".")
	}
	for _, change := range changes {
		if err := s.apply(change); err != nil {
			return err
		}
	}
	s.concludeFor(a, len(changes) > 0)
	return nil
}

// isExposed reports whether this binary lies in a project or the temp directory. The agents' copy does not follow such a one: a
// sandboxed command may write there, and the hooks would then run its work outside the sandbox.
func (s *setupCall) isExposed() bool {
	self, here := route.Self(), s.placeOf(s.dir)
	dependent, _, isInPackage := strings.Cut(self, "/node_modules/")
	switch {
	case handover.IsTheCopy():
		return false
	case fsx.IsTemporary(self) || (here.Kind != project.None && fsx.Within(self, here.Root)):
		return true
	case isInPackage:
		return fsx.Exists(dependent + "/package.json") // as it is not beside the global packages
	}
	return !route.IsManaged(self) && s.placeOf(filepath.Dir(self)).IsGit() // Homebrew's prefix is a git checkout
}

// layOutShells copies this binary, and lays out the directory that configs name.
func (s *setupCall) layOutShells() error {
	if _, err := handover.Lasting(s.Home, !s.isExposed()); err != nil {
		return fmt.Errorf("cannot lay out %s: %s", note.Word(handover.LastingAt(s.Home).Path), note.Cause(err))
	}
	if !route.HasCommand() { // as under npx, whose cache may be gone by the time that the user types this
		s.program = s.wholePath(handover.Program(s.Home))
	}
	return nil
}

// apply shows a change, and makes it unless this is a dry run.
func (s *setupCall) apply(change agent.Change) error {
	name := s.wholePath(change.Path)
	isEdit := change.Before != nil && change.After != nil && !change.Ours
	switch {
	case s.isBrief && isEdit:
		s.say("Changed " + name)
	case !s.isBrief && !change.Ours:
		for line := range strings.Lines(udiff.Unified(name, name, string(change.Before), string(change.After))) {
			if strings.HasPrefix(line, " ") && strings.HasSuffix(name, ".env") {
				continue // a line of context may hold a secret
			}
			s.say(strings.ReplaceAll(strings.TrimRight(secret.Mask(line), "\r\n"), "\t", "    "))
		}
	case change.After == nil:
		s.say("- " + name)
	default:
		s.say("+ " + name)
	}
	if s.dryRun {
		return nil
	}
	backup, err := change.Apply()
	if backup != "" {
		s.say("The old file is " + s.wholePath(backup))
	}
	if err != nil {
		return fail("cannot write " + name + ": " + note.Cause(err))
	}
	return nil
}

func (s *setupCall) concludeFor(a agent.Agent, changed bool) {
	switch {
	case !changed && s.remove:
		s.say(a.Title + " is not set up. Nothing to change.")
	case !changed:
		s.say(a.Title + " is set up already. Nothing to change.")
	case s.dryRun:
		s.say("Nothing was changed.")
	case s.remove && s.isBrief:
		s.say(a.Title + " is no longer protected. If it is running, restart it.")
	case s.remove:
		s.say(a.Title + " is no longer protected, from its next start.")
	default:
		s.say("")
		s.say(a.Title + " is set up, from its next start. Check it: " + s.program + " --doctor")
		r, _ := a.Route(s.Home, "") // Setup has just made the same checks
		if r.HooksOff != "" {
			s.say("What its file tools change is NOT kept while you have " + r.HooksOff + ".")
		}
		review, _ := a.Review(s.Home) // Setup has just read the same files
		for _, command := range review.Taken {
			s.say("You have a " + command + " of your own, which stays as it is.")
		}
		if s.isExposed() {
			s.say("Run --setup again after an upgrade, because this binary lies in a project or a temporary place.")
		}
		for line := range strings.Lines(a.AfterSetup) {
			s.say(strings.TrimSpace(line))
		}
	}
}

// setUpShells lays out the directory that recipes and images name, or deletes it.
func (s *setupCall) setUpShells() error {
	switch {
	case s.Home == "" && os.Getenv("XDG_DATA_HOME") == "":
		return fail("there is no home directory: name a place with XDG_DATA_HOME")
	case s.dryRun:
	case s.remove:
		agents, err := agent.SetUp(s.Home)
		if err != nil {
			return err
		}
		if len(agents) > 0 {
			return fail(agents[0].Title+" may still use it", "To take every set-up away: "+s.program+" --setup --remove")
		}
		return handover.Erase(s.Home)
	default:
		if err := s.layOutShells(); err != nil {
			return err
		}
	}
	s.say(handover.LastingAt(s.Home).Path)
	return nil
}
