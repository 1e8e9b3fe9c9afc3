package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

// Version is the release. A build may set it with -ldflags -X.
var Version = "0.1.0"

const (
	// helpWidth is fixed, so that the help reads the same on any terminal and in a pipe.
	helpWidth        = 79
	environmentTopic = "environment"
	purpose          = "runs commands as your shell does, and keeps what they destroy"
	aboutStatus      = "Verbs exit 0, 1 for a failure or a conflict, and 2 for wrong usage."
)

// helpEntry is something that the help explains in a line or two.
type helpEntry struct{ name, text string }

func variables() []helpEntry {
	return []helpEntry{
		{"SAFE_SWAP=off", "keep nothing, and refuse nothing"},
		{"SAFE_SWAP_DEEP=on|off", "also keep what any program destroys outside the project (Linux)"},
		{"SAFE_SWAP_HOME", "the store, instead of ~/.safe-swap"},
		{"SAFE_SWAP_SHELL", "the real shell, instead of bash or else /bin/sh"},
		{"SAFE_SWAP_CONFIG", "the config, instead of ~/.config/safe-swap/config.toml or else /etc/safe-swap/config.toml"},
		{"NO_COLOR", "no colour on a terminal"},
	}
}

// options returns the verb's options, in the order in which it declares them.
func (v verb) options() (options []helpEntry) {
	v.flags().VisitAll(func(flag *pflag.Flag) {
		value, text := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name += ", -" + flag.Shorthand
		}
		options = append(options, helpEntry{name, text})
	})
	return options
}

// usages returns the ways to call the verb, from its name on.
func (v verb) usages() (lines []string) {
	for _, form := range v.forms {
		lines = append(lines, strings.TrimSpace(v.name+" "+form))
	}
	return lines
}

// paragraphs returns what there is to say about the verb, beginning with its summary as a sentence.
func (v verb) paragraphs() []string {
	return append([]string{strings.ToUpper(v.summary[:1]) + v.summary[1:] + "."}, v.about...)
}

func help(c *call, flags *pflag.FlagSet) func([]string) error {
	asManual := flags.Bool("man", false, "print the manual page, in roff")
	return func(args []string) error {
		topic := strings.TrimLeft(first(args), "-")
		v, isVerb := findVerb("--" + topic)
		switch {
		case *asManual:
			_, err := c.out.WriteString(manual())
			return err
		case len(args) == 0:
			c.sayOverview()
		case isVerb:
			c.sayHelp(v)
		case topic == environmentTopic:
			c.sayEntries(variables())
		default:
			return &failure{statusUsage, "there is no verb " + note.Word(args[0]), []string{"See: " + c.program + " --help"}}
		}
		return nil
	}
}

func (c *call) sayOverview() {
	var lines []helpEntry
	names := map[group][]string{}
	for _, v := range verbs() {
		if names[v.group] = append(names[v.group], v.name); v.group == everyday {
			lines = append(lines, helpEntry{strings.TrimSpace(v.name + " " + v.everyday), v.summary})
		}
	}
	c.say(route.ProgramName + " " + purpose + ".")
	c.say("")
	c.sayEntries(append(lines, helpEntry{"-c 'COMMAND'", "run a command, as bash, dash or zsh would"}))
	c.say("")
	for _, g := range groups()[1:] {
		c.say(fmt.Sprintf("%-14s%s", g+":", strings.Join(names[g], ", ")))
	}
	c.say("")
	c.say("Options and examples: " + route.ProgramName + " --help VERB, or --help " + environmentTopic)
}

func (c *call) sayHelp(v verb) {
	for _, usage := range v.usages() {
		c.say(route.ProgramName + " " + usage)
	}
	for _, paragraph := range v.paragraphs() {
		c.say("")
		for _, line := range folded(paragraph, helpWidth) {
			c.say(line)
		}
	}
	if options := v.options(); len(options) > 0 {
		c.say("")
		c.say("Options:")
		c.sayEntries(options)
	}
	if len(v.examples) > 0 {
		c.say("")
		c.say("Examples:")
	}
	for _, example := range v.examples {
		c.say("  " + route.ProgramName + " " + example)
	}
}

// sayEntries prints names and their texts in two columns.
func (c *call) sayEntries(entries []helpEntry) {
	widest := 0
	for _, entry := range entries {
		widest = max(widest, len(entry.name))
	}
	const margins = len("  ") * 2
	for _, entry := range entries {
		name := entry.name
		for _, line := range folded(entry.text, helpWidth-widest-margins) {
			c.say(fmt.Sprintf("  %-*s  %s", widest, name, line))
			name = ""
		}
	}
}

func version(c *call, _ *pflag.FlagSet) func([]string) error {
	return func([]string) error {
		c.say(route.ProgramName + " " + Version)
		return nil
	}
}
