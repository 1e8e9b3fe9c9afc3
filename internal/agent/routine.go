package agent

import (
	"os"
	"slices"
	"strings"

	"safeswap/internal/agent/handover"
)

// WithoutRoutine returns a shell's text without the parts that an agent runs by itself, and that need no checkpoint of a run:
// the call of our hook, and the steps by which its wrapper prepares the shell. Whatever is not known to be such a part stays.
func WithoutRoutine(text string) string {
	if strings.Contains(text, " --hook ") && slices.ContainsFunc(All(), func(a Agent) bool { return a.isHookCall(text) }) {
		return ""
	}
	for _, a := range known() {
		if a.dropPreparation != nil {
			text = a.dropPreparation(text)
		}
	}
	return text
}

// isHookCall reports whether text is the hook that --wrap lends to the agent, or the one that its set-up has.
func (a Agent) isHookCall(text string) bool {
	lent := a.hookCommand()
	a.program = handover.Program(os.Getenv("HOME"))
	return text == lent || text == a.hookCommand()
}
