package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"safeswap/internal/agent"
	"safeswap/internal/checkpoint"
	"safeswap/internal/config"
	"safeswap/internal/keep"
	"safeswap/internal/run"
	"safeswap/internal/shell"
	"safeswap/internal/splice"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/rules"
)

// planJSON is a line of --plan --json.
type planJSON struct {
	Command string `json:"command"`
	Verdict string `json:"verdict"`
	Detail  string `json:"detail,omitempty"`
}

func plan(c *call, flags *pflag.FlagSet) func([]string) error {
	asJSON := flags.Bool("json", false, aboutJSON)
	return func(args []string) error {
		if len(args) != 1 {
			return c.usage("--plan takes one command, in quotes")
		}
		commands, isUnderstood := splice.Preview(args[0], c.dir)
		r := run.New(c.Settings, "")
		checkpoints := c.expectCheckpoints(r, args[0])
		lines := append(c.forecast(r, commands), checkpoints...)
		for _, line := range lines {
			if *asJSON {
				sayJSON(c, line)
				continue
			}
			c.say(note.Shorten(strings.Join(strings.Fields(line.Command), " "), width()))
			c.sayFolded("  "+line.Verdict+": ", line.Detail, 4)
		}
		if !isUnderstood {
			return fail("not all of this is a command that safe-swap-sh can read; only the twins on PATH would cover the rest")
		}
		if len(lines) == 0 && !*asJSON {
			c.sayFolded("", "Nothing in this text would be swapped. Scripts that it starts are not read.", 0)
		}
		return nil
	}
}

// expectCheckpoints tells r what the checkpoints around a command would cover, and returns a line about that.
func (c *call) expectCheckpoints(r *run.Run, command string) []planJSON {
	survey := splice.SurveyOf(splice.Text{Script: command, Dialect: shell.Bash}, c.dir)
	if survey.Effect != splice.MayWrite || survey.IsSwitchedOff || !c.Checkpoint.Enabled || config.Off() {
		return nil
	}
	scope := checkpoint.ScopeOf(c.Settings, c.dir, checkpoint.Named{Places: survey.Places, Arguments: survey.Arguments, InCode: survey.InCode})
	r.ExpectCheckpoints(slices.Concat(scope.Projects, scope.Files), scope.HasStrays)
	var places []string
	for _, path := range slices.Concat(scope.Projects, slices.DeleteFunc(slices.Clone(scope.Files), fsx.Gone)) {
		places = append(places, c.wholePath(path))
	}
	if len(places) == 0 {
		return nil
	}
	return []planJSON{{"any program that it starts", "checkpoint", "what it changes in " + note.Some(places) + " is kept"}}
}

// forecast returns a line for each of the commands that destroys something.
func (c *call) forecast(r *run.Run, commands []splice.Found) (lines []planJSON) {
	keeper := keep.New(r, keep.Layers{Agents: agent.Knowledge{}}, keep.Source{})
	for _, command := range commands {
		line := planJSON{command.Text, "undecided", "its twin decides once the shell has expanded the words"}
		if len(command.Args) > 0 {
			source := keep.Source{Dir: command.Dir, IsOwn: true, IsWatched: c.Deep, IsSwitchedOff: command.IsSwitchedOff}
			line.Verdict, line.Detail = verdictOf(keeper.Forecast(source, command.Plan(planOfInstalled), command.Args))
		}
		if line.Verdict != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func planOfInstalled(command rules.Command) rules.Plan {
	program := route.Find(command.Args[0], route.SearchPath())
	command.Flavor = keep.FlavorOf(program, command.Name)
	return keep.PlanFor(command, program)
}

// verdictOf returns no verdict for a command that loses nothing.
func verdictOf(f keep.Forecast) (verdict, detail string) {
	switch {
	case f.IsUncertain:
		return "undecided", f.Why
	case f.Action == keep.Keep:
		return "kept", f.What
	case f.Action == keep.Refuse:
		return "refused", f.Why
	case f.Why != "":
		return "NOT swapped", f.Why
	}
	return "", ""
}
