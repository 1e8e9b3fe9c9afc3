package main

import (
	"os"
	"slices"
	"strings"

	"safeswap/internal/cli"
	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/layers"
	"safeswap/internal/shell"
	"safeswap/internal/space/retention"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/internal/twin"
	"safeswap/interp"
	"safeswap/rules"
)

// invocation is how this binary was started.
type invocation struct {
	name string // that of the link among the twins which led here, or else argv[0]'s
	args []string
}

// role is one part that this binary plays.
type role struct {
	name    string
	applies func(invocation) bool
	// play returns the exit status, if it returns at all.
	play func(invocation) int
}

// roles are tried in this order. The helper's arguments live on in snapshots of shell functions and in
// start-up files, so they never change their meaning.
//
// Three more processes belong to the program and never come through main:
//   - the witness, a fork without exec or else a /bin/sh, that tells a signal to the group from one to the shim (internal/sys/proc);
//   - the watchdog, a /bin/sh that kills the shell if the shim is killed (internal/sys/proc);
//   - the drain, a cat that empties the pty for a daemon that has outlived its command (interp).
func roles() []role {
	return []role{
		// Spliced text calls the helper.
		{"twin or nested shell by path", helper("exec", "PROGRAM…"), shellHelper}, // after [-p] [-b BUSYBOX] [-r RUN]
		{"splicer of an eval's text", helper("eval", "SHELL"), shellHelper},
		{"keeper of a redirection's file", helper("redirect", "HOW WORD PATH"), redirect},
		{"keeper of what a function deletes", helper("ahead", "HOW WORD…"), aheadOfFunction},
		{"proof that this binary can start", helper("probe", ""), probe},

		// So do the start-up files that hand a real bash or zsh over.
		{"shim for a real shell", helper("enter", "NAME ARGV…"), shellHelper},
		{"shim for a real shell, in its first environment", helper("again", "FILE NAME ARGV…"), shellHelper},
		{"shim for a real shell, after its profile", helper("resume", "FILE NAME ESCAPED-ARGV…"), shellHelper},
		{"printer of a process's argv", helper("argv", "PID"), printArgv},
		{"printer of a process's argv, escaped", helper("escaped-argv", "PID"), printEscapedArgv},

		// The shim and the verbs start these.
		{"shell that first tells the watchdog its pid", helper("gate", "FD SHELL ARGV…"), shellHelper},
		{"leader of a pty's session", helper("monitor", "RUN SHELL ARGV…"), shellHelper},
		{"leader of a pty's session, in deep mode", helper("deep-monitor", "RUN SHELL ARGV…"), shellHelper},
		{"watcher of system calls", helper("deep", "FD FOREGROUND PROGRAM ARGV…"), shellHelper},
		{"holder of a ghost view", helper("view", "DIR"), holdView},
		{"counter of a large removed tree", helper("count", "STORE DIR ID"), countReceipt},
		{"helper that was called wrongly", isHelper, rejectHelper},

		{"twin on PATH", func(in invocation) bool { return rules.Knows(in.name) }, beTwin},

		// Verbs, of which programs call the first three.
		{"agent's hook", verb("--hook"), runVerb},
		{"parent of a wrapped agent", verb("--wrap"), runVerb},
		{"slice of automatic collection", verb("--gc", "--auto"), runVerb},
		{"verb", verb(), runVerb},

		{"verb without its dashes", lacksDashes, nameVerb},
		{"shim", func(invocation) bool { return true }, beShell},
	}
}

func roleFor(in invocation) role {
	all := roles()
	return all[slices.IndexFunc(all, func(r role) bool { return r.applies(in) })]
}

func isHelper(in invocation) bool { return in.name == route.HelperName }

// helper matches the helper's verb with its operands, of which the last may end in "…" for one or more.
func helper(name, operands string) func(invocation) bool {
	return func(in invocation) bool {
		if !isHelper(in) || len(in.args) < 2 || in.args[1] != name {
			return false
		}
		given, wanted := len(in.args)-2, len(strings.Fields(operands))
		return given == wanted || (given > wanted && strings.HasSuffix(operands, "…"))
	}
}

// verb matches a verb that begins with these words. Under a shell's name there are none.
func verb(words ...string) func(invocation) bool {
	return func(in invocation) bool {
		args := in.args[1:]
		if len(args) < max(len(words), 1) || !slices.Equal(args[:len(words)], words) {
			return false
		}
		return shell.Name(in.name) == "" && cli.IsVerb(args[0])
	}
}

func lacksDashes(in invocation) bool {
	return len(in.args) > 1 && !strings.HasPrefix(in.args[1], "-") && shell.Name(in.name) == "" && cli.IsVerbWithoutDashes(in.args[1])
}

func nameVerb(in invocation) int { return cli.NameVerb(in.args[1:]) }

func beShell(in invocation) int {
	interp.Main(in.args)
	return 0
}

func shellHelper(in invocation) int {
	interp.Helper(in.args[1:])
	return 0
}

func beTwin(in invocation) int {
	twin.Main(layers.All(), in.name, in.args)
	return 0
}

func redirect(in invocation) int {
	return twin.Redirect(layers.All(), in.args[2], in.args[3], in.args[4])
}

func aheadOfFunction(in invocation) int {
	twin.AheadOfFunction(layers.All(), in.args[2], in.args[3:])
	return 0
}

func probe(invocation) int {
	proc.UseHeadroom()
	return 0
}

func printArgv(in invocation) int {
	shell.PrintArgvOf(in.args[2])
	return 0
}

func printEscapedArgv(in invocation) int {
	shell.PrintEscapedArgvOf(in.args[2])
	return 0
}

func holdView(in invocation) int {
	view.HoldUp(in.args[2])
	return 0
}

func countReceipt(in invocation) int {
	proc.LetGoOfAll()
	retention.Count(config.Load().Config, in.args[2], in.args[3], in.args[4])
	return 0
}

func runVerb(in invocation) int { return cli.Main(in.args[1:]) }

func rejectHelper(invocation) int {
	note.Print(os.Stderr, route.HelperName+" is for safe-swap-sh's own use")
	return 2
}
