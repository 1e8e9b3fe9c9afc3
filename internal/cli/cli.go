// Package cli is the verbs: --undo, --list and the rest.
package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/agent"
	"safeswap/internal/agent/detect"
	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/config"
	"safeswap/internal/deep/seccomp"
	"safeswap/internal/project"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/textdiff"
	"safeswap/quarantine"
)

// The statuses of a verb.
const (
	statusOK      = 0
	statusFailure = 1
	statusUsage   = 2
)

// IsVerb reports whether a first argument is a verb, and not an option of the shell.
func IsVerb(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	if !strings.HasPrefix(name, "--") { // as for nearly every shell command, which must not pay for the table
		return false
	}
	_, found := findVerb(name)
	return found
}

// IsVerbWithoutDashes reports whether a first argument is a verb's name, and no script that a shell would find.
func IsVerbWithoutDashes(arg string) bool {
	if _, found := findVerb("--" + arg); !found {
		return false
	}
	return !slices.ContainsFunc(append(filepath.SplitList(os.Getenv("PATH")), "."), func(dir string) bool {
		path := filepath.Join(dir, arg)
		info, err := fsx.Stat(path)
		return !fsx.Absent(err) && !info.IsDir() && (dir == "." || !textdiff.Read(fsx.Real(path)).Binary)
	})
}

// NameVerb tells the user how to spell it, and returns the status of a shell that finds no such script.
func NameVerb(args []string) int {
	meant := append([]string{"--" + args[0]}, args[1:]...)
	note.Print(os.Stderr, "there is no script "+args[0]+" here. The verb has dashes: "+run.Program()+" "+note.Command(meant))
	return 127
}

// call is one use of a verb.
type call struct {
	config.Settings
	out       *bufio.Writer
	dir       string
	program   string // what to type to run us
	verb      string
	opened    *quarantine.History
	stores    *checkpoint.Stores
	projects  *project.Finder
	reversals *timeline.Reversals
	progress  progress
}

// failure is an error with lines that help: what is involved, and what to run next.
type failure struct {
	status  int
	message string
	details []string
}

func (f *failure) Error() string { return f.message }

func fail(message string, details ...string) error {
	return &failure{statusFailure, message, details}
}

func (c *call) usage(message string) error {
	return &failure{statusUsage, message, []string{"See: " + c.program + " --help " + strings.TrimPrefix(c.verb, "--")}}
}

// Main runs the verb in args[0] and returns the exit status.
func Main(args []string) int {
	c := &call{Settings: config.Load(), out: bufio.NewWriter(os.Stdout), dir: userDir(), program: run.Program()}
	c.SandboxTemps = agent.SandboxTemps()
	name, attached, hasAttached := strings.Cut(args[0], "=")
	args = args[1:]
	if hasAttached {
		args = append([]string{attached}, args...)
	}
	c.outlastUpgrades(name)
	if name != "--hook" && name != "--doctor" { // a hook is silent, and the doctor lists the problems itself
		note.Print(os.Stderr, c.Problems...)
	}
	// Inside a deep run, have its open steps closed so that the verb sees them, and what the verb asks of git left unwatched.
	if name != "--wrap" && name != "--hook" && seccomp.Tell(seccomp.Flush, "") {
		seccomp.Tell(seccomp.Git, "")
	}
	return c.conclude(c.runVerb(name, args))
}

// runVerb parses the verb's arguments, runs it, and flushes what it has printed.
func (c *call) runVerb(name string, args []string) error {
	c.verb = name
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	v, _ := findVerb(name) // only a verb gets here
	do := v.declare(c, flags)
	if name == "--help" && IsVerb(first(args)) {
		args = append([]string{"--"}, args...) // or it would pass for an option
	}
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		c.sayHelp(v)
		err = nil
	case err != nil:
		err = c.usage(name + ": " + err.Error())
	default:
		err = do(flags.Args())
	}
	c.progress.stop()
	return cmp.Or(err, c.out.Flush())
}

// userDir returns the directory that the user believes to be in. If that has been removed, only their shell remembers it.
func userDir() string {
	dir, believed := fsx.WorkingDir(), os.Getenv("PWD")
	if filepath.IsAbs(believed) && (dir == "" || quarantine.MayBeInReceipts(dir)) {
		return fsx.Real(believed)
	}
	return dir
}

// conclude prints what the history has passed over and the error, if any, and returns the exit status.
func (c *call) conclude(err error) int {
	if c.opened != nil {
		var problems []string
		for _, problem := range c.opened.Problems() {
			problems = append(problems, problem.Error())
		}
		slices.Sort(problems)
		note.Print(os.Stderr, slices.Compact(problems)...)
	}
	if err == nil {
		return statusOK
	}
	f, ok := errors.AsType[*failure](err)
	if !ok {
		f = &failure{status: statusFailure, message: err.Error()}
	}
	note.Print(os.Stderr, f.message)
	for _, line := range f.details {
		fmt.Fprintln(os.Stderr, note.Clean(line))
	}
	return f.status
}

func (c *call) history() *quarantine.History {
	if c.opened == nil {
		c.checkpoints()
		c.opened = quarantine.Open(c.Store, c.dir)
	}
	return c.opened
}

// locate returns the path that a word of the user's names, which need not exist.
func (c *call) locate(word string) (string, error) {
	if word == "" {
		return "", c.usage("a path is empty")
	}
	if word == "~" || strings.HasPrefix(word, "~/") { // the shell does not expand it in --path=~/x
		word = c.Home + word[1:]
	}
	if path, err := fsx.Locate(c.dir, word); err == nil {
		return path, nil
	}
	if c.dir != "" && !filepath.IsAbs(word) {
		word = filepath.Join(c.dir, word)
	}
	path, err := filepath.Abs(word)
	return fsx.Real(path), err
}

func (c *call) locateAll(words []string) (paths []string, err error) {
	for _, word := range words {
		path, err := c.locate(word)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// when reads the value of a flag that names a moment. It is zero if the flag is not given.
func (c *call) when(flags *pflag.FlagSet, name string) (time.Time, error) {
	if !flags.Changed(name) {
		return time.Time{}, nil
	}
	moment, err := config.ParseWhen(flags.Lookup(name).Value.String(), time.Now())
	if err != nil {
		return time.Time{}, c.usage("--" + name + ": " + err.Error())
	}
	if name == "older" && moment.After(time.Now()) {
		return time.Time{}, c.usage("--older: " + moment.Format(time.DateTime) + " is in the future; for everything, say --older now")
	}
	return moment, nil
}

// underAgent reports whether the verb is part of a shimmed command or a wrapped agent, and so not the user's own.
func underAgent() bool {
	if _, err := run.Join(); err == nil || errors.Is(err, run.ErrOtherUser) {
		return true
	}
	wrapped := detect.Wrap().Name
	return wrapped != "" && wrapped != filepath.Base(os.Args[0])
}

// ask puts a question on the terminal, and returns the answer in lower case.
func (c *call) ask(question string) string {
	c.progress.stop()
	_ = c.out.Flush() // Main reports an error of the output
	fmt.Fprintf(os.Stderr, "%s ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer counts as a no
	return strings.ToLower(strings.TrimSpace(answer))
}

// confirm asks a question whose answer is no unless the user says yes.
func (c *call) confirm(question string) bool {
	return isYes(c.ask(question + " [y/N]"))
}

func isYes(answer string) bool { return answer == "y" || answer == "yes" }

// picked returns the choice that an answer names by its number, which counts from 1.
func picked[T any](answer string, choices []T) (choice T, isPicked bool) {
	n, err := strconv.Atoi(answer)
	if err != nil || n < 1 || n > len(choices) {
		return choice, false
	}
	return choices[n-1], true
}

// path shows a path relative to the working directory, if it lies in there.
func (c *call) path(path string) string {
	switch {
	case path == c.dir:
		return "."
	case c.dir != "/" && fsx.Below(path, c.dir):
		return note.Word(path[len(c.dir)+1:])
	}
	return c.wholePath(path)
}

// wholePath shows an absolute path, with ~ for the home directory unless it needs quotes.
func (c *call) wholePath(path string) string {
	inHome := c.Home != "/" && c.Home != "" && fsx.Within(path, c.Home)
	if inHome && note.Word(path) == path {
		return "~" + path[len(c.Home):]
	}
	return note.Word(path)
}

// firstFew bounds a list of lines.
func firstFew(lines []string) []string {
	const most = 10
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most-1:most-1], fmt.Sprintf("  and %d more", len(lines)-most+1))
}

// first returns the first of the words, or "".
func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}
