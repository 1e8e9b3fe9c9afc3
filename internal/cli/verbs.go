package cli

import (
	"slices"

	"github.com/spf13/pflag"

	"safeswap/internal/agent"
)

// verb is one row of the table from which come the dispatch, the help, the manual page and the completions.
type verb struct {
	name string
	// declare declares its options, each with its line of help, and returns what to do with the other arguments.
	declare func(c *call, flags *pflag.FlagSet) func(args []string) error
	group   group
	// everyday is what follows its name in the overview. Only the verbs of that group have a line of their own there.
	everyday string
	summary  string
	// forms are the ways to call it, without its name.
	forms    []string
	about    []string // paragraphs
	examples []string // without the program's name
	// operands returns what may be typed as its first operand, each perhaps with a tab and a description.
	operands func(c *call) []string
}

// group is a heading of the overview and of the manual page.
type group string

const (
	everyday   group = "Every day"
	lookCloser group = "Look closer"
	keepByHand group = "Keep by hand"
	freeSpace  group = "Free space"
	lessCommon group = "Other"
)

// What several verbs say alike.
const (
	aboutPoints = "A POINT is prompt (just before the last prompt that changed something), a checkpoint's name, " +
		"an id from --log (just before that entry), or a time such as 20m, 16:05 or \"yesterday 17:00\"."
	aboutIDs = "An ID is a receipt's, as a note or --list gives it, and any unique start serves. " +
		"The word last stands for this project's newest receipt that can be undone."
	aboutJSON    = "print one JSON object a line"
	aboutDryRun  = "say what would happen, and change nothing"
	aboutForce   = "also replace what has changed since; that is kept in turn"
	aboutSkip    = "leave what has changed since, and restore the rest"
	aboutSession = "go by the agent's session with this `ID`, or its start or end"
)

func groups() []group { return []group{everyday, lookCloser, keepByHand, freeSpace, lessCommon} }

// findVerb returns the verb of this name, which has its dashes.
func findVerb(name string) (v verb, found bool) {
	all := verbs()
	if at := slices.IndexFunc(all, func(v verb) bool { return v.name == name }); at >= 0 {
		return all[at], true
	}
	return verb{}, false
}

// flags returns the verb's options.
func (v verb) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet(v.name, pflag.ContinueOnError)
	flags.SortFlags = false
	v.declare(&call{}, flags)
	return flags
}

func verbs() []verb {
	return slices.Concat(verbsThatGoBack(), verbsForAgents(), verbsThatLook(), verbsForTheStore(), verbsOfTheProgram())
}

func verbsThatGoBack() []verb {
	return []verb{{
		name: "--log", declare: logVerb, group: everyday,
		summary: "show what each prompt did to this project",
		forms:   []string{""},
		about: []string{"Lists the newest prompts, each with its commands and the files that they added, changed and deleted. " +
			"Your own edits show as changes from outside.", aboutPoints},
		examples: []string{"--log", "--log --since 2h --path src/main.c"},
	}, {
		name: "--rewind", declare: rewindVerb, group: everyday, everyday: "prompt", operands: (*call).completePoints,
		summary: "take back all that the last prompt did",
		forms:   []string{"prompt [PATH...]", "POINT [PATH...]", ""},
		about: []string{"With prompt, takes back that prompt's own work: files, new files, commits, branches, the index and the stash. " +
			"Your own edits stay. If you have both changed a file, it stops and names that. Repeat it to go further back. With another POINT, makes the whole project what it was then. " +
			"Without one, it lets you pick. It never touches a remote, and prints the command that reverses it.", aboutPoints},
		examples: []string{"--rewind prompt", "--rewind 16:05 --dry-run", "--rewind prompt src/main.c"},
	}, {
		name: "--undo", declare: undo, group: everyday, everyday: "last", operands: (*call).completeUndoable,
		summary: "take back one command",
		forms:   []string{"ID|last [PATH...]", "--since WHEN [PATH...]", ""},
		about: []string{"Brings back what one command destroyed, or only these paths. Without an ID, it lets you pick. " +
			"If a path has changed since, nothing is touched. An undo can itself be undone.", aboutIDs},
		examples: []string{"--undo last", "--undo last notes.txt", "--undo 4dc7 --to ~/rescued"},
	}, {
		name: "--diff", declare: diff, group: everyday, everyday: "--since prompt", operands: (*call).completeUndoable,
		summary:  "show the changes since a prompt or a time",
		forms:    []string{"--since POINT [PATH...]", "ID [PATH...]"},
		about:    []string{"Compares the project at a POINT, or what one receipt holds, with what is there now.", aboutPoints},
		examples: []string{"--diff --since prompt", "--diff --since 1h --stat", "--diff last"},
	}, {
		name: "--cat", declare: cat, group: everyday, everyday: "PATH --at POINT",
		summary:  "print a file as it was",
		forms:    []string{"PATH --at POINT"},
		about:    []string{aboutPoints},
		examples: []string{"--cat src/main.c --at prompt"},
	}, {
		name: "--ui", declare: uiVerb, group: everyday, everyday: "--open",
		summary:  "do all of that in a browser",
		forms:    []string{""},
		about:    []string{"Serves this project's timeline on loopback, with its diffs, a search and buttons to rewind, until Ctrl-C."},
		examples: []string{"--ui --open"},
	}}
}

func verbsForAgents() []verb {
	return []verb{{
		name: "--setup", declare: setup, group: everyday, operands: (*call).completeAgents,
		summary: "put it under your agents for good",
		forms:   []string{"", "AGENT", "shells"},
		about: []string{"Without an AGENT, finds the installed ones, and offers to set each up and to free disk space automatically. " +
			"It keeps a backup of each config, and --dry-run shows the changes. An AGENT is " + agent.Choices() + ".",
			"With shells, it only lays out a bash, sh and zsh that you can name in another agent's config, and prints their directory."},
		examples: []string{"--setup", "--setup " + agent.Names()[0] + " --dry-run", "--setup --remove"},
	}, {
		name: "--wrap", declare: wrap, group: everyday, everyday: "PROGRAM",
		summary:  "start any agent protected, this once",
		forms:    []string{"PROGRAM [ARG...]"},
		about:    []string{"Starts the program so that its commands come through safe-swap-sh. No config is edited. It exits as the program does."},
		examples: []string{"--wrap " + agent.Names()[0], "--wrap --deep aider"},
	}, {
		name: "--doctor", declare: examine, group: everyday,
		summary:  "prove that it works, with a real delete and undo",
		forms:    []string{""},
		about:    []string{"Deletes and restores a scratch directory by each way in, and as each agent's config says. A check that fails names its fix."},
		examples: []string{"--doctor"},
	}, {
		name: "--ghost", declare: ghostVerb, group: lessCommon, operands: (*call).completeGhostActions,
		summary: "let an agent work on a throwaway view of the project",
		forms:   []string{"on|off|status|discard|ui", "run PROGRAM [ARG...]", "diff|apply [PATH...]", "verify [COMMAND]"},
		about: []string{"Begin with on, which sends this project's commands into the view, or with run, which puts a whole agent there. " +
			"Look at the changes with status, diff or ui, and test them with verify. Then apply or discard them, and end with off."},
		examples: []string{"--ghost run --allow-network " + agent.Names()[0], "--ghost ui --open"},
	}, {
		name: "--hook", declare: hook, group: lessCommon, operands: (*call).completeAgents,
		summary: "record an agent's event; --setup and --wrap make agents call it",
		forms:   []string{"AGENT"},
		about:   []string{"Reads one event on standard input. It records where prompts begin, and keeps what the agent's own tools change."},
	}}
}

func verbsThatLook() []verb {
	return []verb{{
		name: "--status", declare: status, group: everyday,
		summary:  "show what takes disk space, and how to free it",
		forms:    []string{""},
		about:    []string{"Shows whether this shell is protected, where the stores are, and their space by kind, by project and by receipt."},
		examples: []string{"--status"},
	}, {
		name: "--list", declare: list, group: lookCloser,
		summary:  "list the last ten receipts",
		forms:    []string{""},
		about:    []string{"A receipt holds what one command destroyed. One whose state is applied can be undone."},
		examples: []string{"--list", "--list --path notes.txt", "--list --since yesterday"},
	}, {
		name: "--show", declare: show, group: lookCloser, operands: (*call).completeReceipts,
		summary:  "show a receipt's steps, paths and exact counts",
		forms:    []string{"ID [PATH...]"},
		about:    []string{aboutIDs},
		examples: []string{"--show last"},
	}, {
		name: "--plan", declare: plan, group: lookCloser,
		summary:  "say what would be kept of a command, without running it",
		forms:    []string{"'COMMAND'"},
		about:    []string{"Asks for the same decision as a real run, with your settings. What only running can tell is shown as undecided."},
		examples: []string{"--plan 'rm -rf build'"},
	}}
}

func verbsForTheStore() []verb {
	return []verb{{
		name: "--checkpoint", declare: checkpointVerb, group: keepByHand,
		summary:  "record the project's state now",
		forms:    []string{"[NAME]", "--list", "--drop NAME"},
		about:    []string{"A checkpoint with a NAME does not expire, and --rewind NAME goes back to it."},
		examples: []string{"--checkpoint before-refactor", "--checkpoint --drop before-refactor"},
	}, {
		name: "--put", declare: put, group: keepByHand,
		summary:  "move files into the store, as a removal that can be undone",
		forms:    []string{"PATH..."},
		examples: []string{"--put old-notes.txt"},
	}, {
		name: "--purge", declare: purge, group: freeSpace, operands: (*call).completeUndoable,
		summary: "delete what was kept, for good",
		forms:   []string{"ID...", "--older AGE", "--path PATH", "--kind KIND"},
		about: []string{"Says what that would free, and asks first. A protected agent cannot run it.",
			"Of the kinds, regenerable is removed directories such as node_modules, removed-work is all else that was removed, " +
				"and old-versions is what was overwritten."},
		examples: []string{"--purge --kind regenerable", "--purge --older 7d", "--purge --path .env"},
	}, {
		name: "--gc", declare: collect, group: freeSpace,
		summary:  "report what could go to fit the budget, and why the rest stays",
		forms:    []string{""},
		about:    []string{"Whatever is pinned, protected, unreadable, unpushed or young stays. Checkpoints expire by themselves."},
		examples: []string{"--gc", "--gc --budget 2G --collect"},
	}, {
		name: "--pin", declare: pin, group: freeSpace, operands: (*call).completeUndoable,
		summary: "keep a receipt from ever being deleted", forms: []string{"ID..."}, examples: []string{"--pin last"},
	}, {
		name: "--unpin", declare: pin, group: freeSpace, operands: (*call).completeUndoable,
		summary: "let a pinned receipt be deleted again", forms: []string{"ID..."}, examples: []string{"--unpin 4dc7"},
	}}
}

func verbsOfTheProgram() []verb {
	return []verb{{
		name: "--help", declare: help, group: lessCommon, operands: (*call).completeTopics,
		summary:  "show the verbs, or one verb's options and examples",
		forms:    []string{"[VERB]", environmentTopic},
		examples: []string{"--help rewind"},
	}, {
		name: "--version", declare: version, group: lessCommon, summary: "print the version", forms: []string{""},
	}, {
		name: "--completion", declare: completion, group: lessCommon, operands: (*call).completeShells,
		summary:  "print the script that completes verbs, options and ids in your shell",
		forms:    []string{"bash|zsh|fish"},
		examples: []string{"--completion zsh"},
	}}
}
