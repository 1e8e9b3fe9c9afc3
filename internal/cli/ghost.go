package cli

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"safeswap/internal/ghost"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// ghostCall is one use of --ghost.
type ghostCall struct {
	*call
	view *view.View // nil while ghost mode is off here

	inJSON, html, force, open, approve bool
	connected                          bool // --allow-network
}

// ghostAction says what may follow the name of an action.
type ghostAction struct {
	flags    []string
	operands bool
}

func ghostActions() map[string]ghostAction {
	return map[string]ghostAction{
		"on":      {},
		"off":     {},
		"status":  {flags: []string{"json"}},
		"diff":    {flags: []string{"html"}, operands: true},
		"verify":  {flags: []string{"approve", "json"}, operands: true},
		"apply":   {flags: []string{"force", "json"}, operands: true},
		"discard": {},
		"ui":      {flags: []string{"open"}},
		"run":     {flags: []string{"allow-network"}, operands: true},
	}
}

// check returns what is wrong with the flags and operands that have been parsed, or nil.
func (a ghostAction) check(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(a.flags, flag.Name) {
			err = errors.New("it takes no --" + flag.Name)
		}
	})
	if err == nil && flags.NArg() > 0 && !a.operands {
		return errors.New("it takes no " + note.Word(flags.Arg(0)))
	}
	return err
}

func ghostVerb(c *call, flags *pflag.FlagSet) func([]string) error {
	g := &ghostCall{call: c}
	flags.BoolVar(&g.inJSON, "json", false, "with status, verify or apply, print JSON")
	flags.BoolVar(&g.html, "html", false, "with diff, print a page that needs no server")
	flags.BoolVar(&g.force, "force", false, "with apply, also replace real files that have changed")
	flags.BoolVar(&g.open, "open", false, "with ui, open the page")
	flags.BoolVar(&g.approve, "approve", false, "with verify, accept the suggested test command")
	flags.BoolVar(&g.connected, "allow-network", false, "with run, leave the network on")
	flags.SetInterspersed(false) // parsing stops at the action, because what follows run's program is the program's
	return func(args []string) error {
		name := first(args)
		action, known := ghostActions()[name]
		if !known {
			return c.usage("--ghost takes on, off, status, diff, verify, apply, discard, ui or run")
		}
		flags.SetInterspersed(name != "run")
		err := flags.Parse(args[1:])
		if err == nil {
			err = action.check(flags)
		}
		if err != nil {
			return c.usage("--ghost " + name + ": " + err.Error())
		}
		return g.do(name, flags.Args())
	}
}

func (g *ghostCall) do(action string, args []string) (err error) {
	if g.view, err = view.Find(g.Store, g.dir, ""); err != nil {
		return err
	}
	if g.view == nil {
		return g.doWhileOff(action, args)
	}
	onlyLooks := action == "status" || action == "diff"
	if g.view.Holds(g.dir) || (underAgent() && !onlyLooks) {
		return fail("--ghost " + action + " does not run inside the view: ask the user to run it")
	}
	switch action {
	case "run":
		return g.run(args)
	case "on":
		return g.on()
	case "off":
		return g.off()
	case "verify":
		return g.verify(args)
	case "ui":
		return g.serveReview()
	case "discard":
		return g.discard()
	}
	review, err := g.look()
	switch {
	case err != nil:
		repair := note.Word("chmod -R u+rX " + note.Word(g.view.Project))
		return fail("cannot read the view: "+err.Error(), "If a chmod did that: "+g.program+" -c "+repair)
	case action == "status":
		g.status(review)
		return nil
	case action == "diff":
		return g.diff(review, args)
	}
	return g.apply(review, args)
}

func (g *ghostCall) doWhileOff(action string, args []string) error {
	switch action {
	case "run":
		return g.run(args)
	case "on":
		return g.on()
	}
	// Commands go on where the store cannot be searched, but that does not show that ghost mode is off.
	if _, err := fsx.Lstat(quarantine.ViewsArea.In(g.Store)); err != nil && !fsx.Absent(err) {
		return fail("cannot tell whether ghost mode is on: " + err.Error())
	}
	if action != "status" && action != "off" {
		return fail("ghost mode is off here", "Start it: "+g.program+" --ghost on")
	}
	if !g.inJSON {
		g.say("Ghost mode is off here.")
	}
	return nil
}

func (g *ghostCall) look() (ghost.Review, error) {
	g.progress.set("comparing the view with the project")
	return ghost.Look(g.Settings, g.view)
}

func (g *ghostCall) on() (err error) {
	if g.view != nil {
		g.say("Ghost mode is on in " + g.wholePath(g.view.Project) + " already.")
		return nil
	}
	project := fsx.ProjectOf(g.dir)
	if fsx.Within(fsx.Real(g.Home), project) { // a repository of dotfiles is not the project
		project = g.dir
	}
	g.progress.set("preparing the view")
	var noOverlay error
	if g.view, noOverlay, err = ghost.On(g.Settings, project); err != nil {
		return err
	}
	g.sayFolded("", "Ghost mode is on in "+g.wholePath(project)+": shimmed commands there see a throwaway view. "+
		"Review it with "+g.program+" --ghost status.", 0)
	if noOverlay != nil {
		g.sayFolded("", "There is no overlay here ("+noOverlay.Error()+").", 0)
	}
	g.sayEnforcement()
	return nil
}

func (g *ghostCall) sayEnforcement() {
	if g.view.Copy {
		g.sayFolded("", "The view is a copy at "+g.wholePath(g.view.Files())+". NOT enforced: the network is on, writes outside it work, "+
			"and an absolute path leads to the real files.", 0)
	} else {
		g.sayFolded("", "The network is off, and outside the project only the temp directory and ghost.writable can be written.", 0)
	}
}

func (g *ghostCall) off() error {
	pending, err := ghost.Off(g.Settings, g.view)
	if pending > 0 {
		return fail("ghost mode stays on: the view has "+note.Count(int64(pending), "pending change"),
			"First: "+g.program+" --ghost apply", "Or:    "+g.program+" --ghost discard")
	}
	if err == nil {
		g.say("Ghost mode is off.")
	}
	return err
}
