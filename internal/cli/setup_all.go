package cli

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"safeswap/internal/agent"
	"safeswap/internal/agent/confedit"
	"safeswap/internal/agent/handover"
	"safeswap/internal/config"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
)

// offerAll finds the installed agents, and offers to set each one up, and then to switch retention.auto on.
func (s *setupCall) offerAll() error {
	found := slices.DeleteFunc(agent.All(), func(a agent.Agent) bool { return !a.Present(s.Home) })
	if len(found) == 0 {
		return fail("found none of these agents: "+strings.Join(agent.Names(), ", "),
			"To set one up all the same: "+s.program+" --setup "+agent.Names()[0], "Any other starts with: "+s.program+" --wrap PROGRAM")
	}
	var titles []string
	for _, a := range found {
		titles = append(titles, a.Title)
	}
	s.say("Found " + strings.Join(titles, ", ") + ".")
	asks := !s.yes && !s.dryRun
	if asks && !canAsk() {
		return &failure{statusUsage, "nothing was changed: --setup asks only on a terminal",
			[]string{"To set up all of them: " + s.program + " --setup --yes", "Or one: " + s.program + " --setup " + found[0].Name}}
	}
	var failed int64
	for _, a := range found {
		if asks && !s.wants(a) {
			continue
		}
		if err := s.setUp(a); err != nil { // one broken config does not leave the other agents unprotected
			failed++
			s.tell(a.Title + " is NOT set up: " + err.Error())
		}
	}
	if err := s.offerCollection(asks); err != nil {
		return err
	}
	if failed > 0 {
		return fail(note.Count(failed, "agent") + " could not be set up")
	}
	return nil
}

// wants asks whether to set an agent up. A set-up that is there already is renewed without a question.
func (s *setupCall) wants(a agent.Agent) bool {
	if _, err := a.Route(s.Home, ""); err == nil {
		return true
	}
	return s.confirm("Set up " + a.Title + "? That edits its settings, with a backup, and adds a skill.")
}

// offerCollection offers retention.auto. Since that deletes for good, only the user's own answer switches it on, and never --yes.
func (s *setupCall) offerCollection(asks bool) error {
	if s.AutoCollect || s.ConfigFile == os.DevNull {
		return nil
	}
	s.say("")
	s.sayFolded("", "What agents delete goes on taking disk space. It can be freed automatically (retention.auto): what was kept over "+note.Age(s.OlderThan)+
		" ago is then deleted for good once the store passes "+note.Bytes(s.Budget)+".", 0)
	path := cmp.Or(s.ConfigFile, config.UsersFile(s.Home))
	change, err := s.withCollection(path)
	if err == nil && asks && s.confirm("Switch that on in "+s.wholePath(path)+"?") {
		if err := s.apply(change); err != nil {
			return err
		}
		s.say("retention.auto is on.")
		return nil
	}
	s.say("To switch it on, put auto = true under [retention] in " + s.wholePath(path))
	if err != nil && asks {
		s.tell("that file cannot be edited from here: " + note.Cause(err))
	}
	return nil
}

// withCollection returns the change to the config at path that switches retention.auto on.
func (s *setupCall) withCollection(path string) (change agent.Change, err error) {
	change.Path = path
	if path == config.SystemFile {
		return change, errors.New("it is every user's")
	}
	if change.Before, err = fsx.ReadRegular(fsx.Real(path)); err != nil && !fsx.Absent(err) {
		return change, err
	}
	if change.After, err = confedit.SwitchOn(change.Before, "retention", "auto"); err != nil {
		return change, err
	}
	_, earlier := config.Parse(change.Before, path, s.Home)
	if edited, problems := config.Parse(change.After, path, s.Home); !edited.AutoCollect || len(problems) > len(earlier) {
		return change, errors.New("it has that key in another spelling")
	}
	return change, change.Writable()
}

// removeAll takes every set-up away, and only then the copy of the binary that they use.
func (s *setupCall) removeAll() error {
	agents, err := agent.SetUp(s.Home)
	if err != nil {
		return fail(err.Error(), "Nothing was changed.")
	}
	var failed int64
	for _, a := range agents {
		if err := s.setUp(a); err != nil {
			failed++
			s.tell(a.Title + " is still set up: " + err.Error())
		}
	}
	if failed > 0 {
		return fail(note.Count(failed, "set-up")+" could not be taken away", "Correct that, and run this again before you uninstall.")
	}
	if len(agents) == 0 {
		s.say("No agent is set up.")
	}
	shells := handover.LastingAt(s.Home).Path
	if s.dryRun {
		if fsx.Exists(shells) {
			s.say(s.wholePath(shells) + " would lead to the real shells, so whatever names it would no longer be protected.")
		}
		return nil
	}
	if err := handover.Retire(s.Home); err != nil {
		return fail("cannot clear " + note.Word(shells) + ": " + note.Cause(err))
	}
	if fsx.Exists(shells) {
		s.say(s.wholePath(shells) + " now leads to the real shells, for whatever still names it.")
	}
	return nil
}
