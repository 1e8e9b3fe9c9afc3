package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"safeswap/internal/agent"
)

// The scripts only pass on the words so far, and fall back on file names.
const (
	bashCompletion = `_safe_swap_sh() {
	local found
	found=$(safe-swap-sh --completion words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
	local IFS=$'\n' # not earlier, or bash 3.2 would join the words above
	COMPREPLY=($(compgen -W "$found" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _safe_swap_sh safe-swap-sh`

	zshCompletion = `#compdef safe-swap-sh
_safe-swap-sh() {
	local -a found=(${(f)"$(safe-swap-sh --completion words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	found=(${found/$'\t'/:})
	if (( $#found )); then _describe -V value found; else _files; fi
}
if [[ $funcstack[1] = _safe-swap-sh ]]; then _safe-swap-sh "$@"; else compdef _safe-swap-sh safe-swap-sh; fi`

	fishCompletion = `function __safe_swap_sh
	set -l typed (commandline -opc) (commandline -ct)""
	safe-swap-sh --completion words -- $typed[2..-1] 2>/dev/null; or __fish_complete_path (commandline -ct)
end
complete -c safe-swap-sh -f -k -a '(__safe_swap_sh)'`
)

func completion(c *call, _ *pflag.FlagSet) func([]string) error {
	return func(args []string) error {
		if len(args) > 1 && args[0] == "words" {
			return c.sayCompletions(args[1:])
		}
		switch strings.Join(args, " ") {
		case "bash":
			c.sayPainted(bashCompletion)
		case "zsh":
			c.sayPainted(zshCompletion)
		case "fish":
			c.sayPainted(fishCompletion)
		default:
			return c.usage("--completion takes bash, zsh or fish")
		}
		return nil
	}
}

// sayCompletions fails if it has none, so that the script offers file names.
func (c *call) sayCompletions(words []string) error {
	found := c.complete(words)
	if len(found) == 0 {
		return fail("a file name goes here")
	}
	for _, word := range found {
		c.sayPainted(word)
	}
	return nil
}

// complete returns what the last of the words may be, each perhaps with a tab and a description.
func (c *call) complete(words []string) (found []string) {
	if len(words) == 1 {
		for _, v := range verbs() {
			found = append(found, v.name+"\t"+v.summary)
		}
		return found
	}
	name := words[0]
	v, isVerb := findVerb(name)
	if !isVerb {
		return nil
	}
	flags := v.flags()
	last := len(words) - 1
	if takesPoint := words[last-1] == "--at" || (words[last-1] == "--since" && (name == "--log" || name == "--diff")); takesPoint {
		return c.completePoints()
	}
	if words[last-1] == "--kind" {
		return kindWords()
	}
	if takesValue(flags, words[last-1]) {
		return nil
	}
	if strings.HasPrefix(words[last], "-") {
		flags.VisitAll(func(flag *pflag.Flag) {
			_, text := pflag.UnquoteUsage(flag)
			found = append(found, "--"+flag.Name+"\t"+text)
		})
		return found
	}
	if v.operands == nil {
		return nil
	}
	if takesManyIDs := v.forms[0] == "ID..."; takesManyIDs {
		return v.operands(c)
	}
	for i := 1; i < last; i++ {
		if !strings.HasPrefix(words[i], "-") && !takesValue(flags, words[i-1]) {
			return nil // only paths follow the first operand
		}
	}
	return v.operands(c)
}

// takesValue reports whether word is a flag that uses up the next word.
func takesValue(flags *pflag.FlagSet, word string) bool {
	name, isFlag := strings.CutPrefix(word, "--")
	flag := flags.Lookup(name)
	return isFlag && flag != nil && flag.NoOptDefVal == ""
}

func (*call) completeGhostActions() []string { return slices.Sorted(maps.Keys(ghostActions())) }

func (*call) completeShells() []string { return []string{"bash", "zsh", "fish"} }

func (*call) completeAgents() (found []string) {
	for _, a := range agent.All() {
		found = append(found, a.Name+"\t"+a.Title)
	}
	return found
}

func (*call) completeTopics() (found []string) {
	for _, v := range verbs() {
		found = append(found, strings.TrimPrefix(v.name, "--")+"\t"+v.summary)
	}
	return append(found, environmentTopic)
}

func (c *call) completePoints() []string {
	found := []string{"prompt"}
	named, _ := c.checkpoints().Named() // what cannot be read is not offered
	for _, s := range named {
		found = append(found, paint(plain, s.Name))
	}
	return found
}

func (c *call) completeReceipts() []string { return c.completeIDs(false) }

func (c *call) completeUndoable() []string { return c.completeIDs(true) }

func (c *call) completeIDs(onlyUndoable bool) []string {
	found := []string{"last"}
	for _, r := range c.search(query{tools: true, most: 50}) {
		if r.Undoable() || !onlyUndoable {
			found = append(found, fmt.Sprintf("%s\t%.60s", r.ID, paint(plain, commandOf(r))))
		}
	}
	return found
}
