package agent

import "safeswap/internal/sys/route"

// slashCommand is a custom command, in no particular agent's syntax.
type slashCommand struct {
	name, description string
	// shows is a shell command that only reads. The agent runs it, and puts its output before the instructions.
	shows string
	// hint describes the arguments, which follow the instructions. Without it the command takes none.
	hint         string
	instructions string
}

func (a Agent) slashCommands() []slashCommand {
	program := route.Quote(a.binary())
	return []slashCommand{
		{
			name:         "swaps",
			description:  "Show what each prompt added, changed and deleted",
			shows:        program + " --log",
			instructions: "Show me this log of safe-swap as it is, in a code block. Do nothing else.",
		},
		{
			name:        "unswap",
			description: "Take back the last prompt, undo one command, or rewind to a point",
			hint:        "[id | time | checkpoint] [path...]",
			instructions: "Take work back with safe-swap, whose program is " + program + ". Choose by my request below:\n\n" +
				"- none, or \"prompt\": run it with `--rewind prompt`.\n" +
				"- an id, or \"last\": run it with `--undo` and that word, and any paths.\n" +
				"- a time, a checkpoint's name, or \"before\" and an id: run it with `--rewind` and that point, and any paths.\n" +
				"- anything else: find what I mean with `--log`, and ask me if that is not clear.\n\n" +
				"Pass on the options that I give. Never add `--yes`, `--force` or `--skip-conflicts` yourself: if it stops, show me why and ask.\n" +
				"Restore nothing by other means. Then tell me what came back, and the command that reverses it.\n\n" +
				"My request:",
		},
	}
}

// body returns the command's text. inlined is the agent's way to have shows run, and arguments its placeholder for those.
func (c slashCommand) body(inlined, arguments string) string {
	text := c.instructions
	if c.shows != "" {
		text = inlined + "\n\n" + text
	}
	if c.hint != "" {
		text += " " + arguments
	}
	return text + "\n"
}

// markdown is the form of a command that several agents share. fields are further lines of its front matter.
func (c slashCommand) markdown(fields string) (file, text string) {
	head := "---\ndescription: " + c.description + "\n" + fields + "---\n\n"
	return "commands/" + c.name + ".md", head + c.body("!`"+c.shows+"`", "$ARGUMENTS")
}
