package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/agent"
	"safeswap/internal/agent/detect"
	"safeswap/internal/agent/handover"
	"safeswap/internal/config"
	"safeswap/internal/deep"
	"safeswap/internal/deep/seccomp"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/interp"
	"safeswap/rules"
)

func wrap(c *call, flags *pflag.FlagSet) func([]string) error {
	flags.SetInterspersed(false) // what follows the program is the program's
	wantsDeep := flags.Bool("deep", false, "also keep what the program itself destroys anywhere (Linux)")
	return func(args []string) error {
		if len(args) == 0 || args[0] == "" {
			return c.usage("--wrap takes the program to start, such as: " + c.program + " --wrap " + agent.Names()[0])
		}
		// We become the program, unless we have to stay: to serve deep mode, or as a container's first process, which
		// collects orphans and gets no signal that it does not catch. Then a copy of us becomes the program.
		spec := proc.Spec{Path: route.Self(), Args: append([]string{os.Args[0], "--wrap", "--"}, args...), Signalling: true, LetGo: true}
		if *wantsDeep {
			if err := c.prepareDeep(&spec, filepath.Base(args[0])); err != nil {
				return err
			}
		}
		if os.Getpid() != 1 && spec.Through == nil {
			return c.become(args)
		}
		child, err := proc.Start(spec)
		if err == nil {
			child.Wait().Reproduce()
		}
		return err
	}
}

func (c *call) prepareDeep(spec *proc.Spec, name string) error {
	if err := seccomp.Probe(); err != nil {
		note.Print(os.Stderr, "deep mode is NOT on, so only the twins protect "+note.Word(name)+": "+err.Error())
		return nil
	}
	if !seccomp.Tell(seccomp.Hello, "") {
		spec.Through = deep.Through()
	}
	return errors.Join(
		os.Unsetenv(run.RefVariable),
		os.Setenv("SAFE_SWAP_DEEP", "on"),
		os.Setenv(detect.DeepVariable, "1"),
		// Deep mode's helper needs the name, to leave the agent's own files alone.
		os.Setenv(detect.WrapVariable, detect.Wrapped{Name: name}.String()),
	)
}

// become replaces this process with the program, every way in prepared.
func (c *call) become(args []string) error {
	name := filepath.Base(args[0])
	program := findProgram(args[0])
	if program == "" {
		return &failure{status: 127, message: note.Word(args[0]) + ": command not found"}
	}
	d, err := handover.Temporary(c.Store)
	if err != nil { // starting it anyway would leave the user sure of a protection that is not there
		return &failure{126, "cannot protect " + note.Word(name) + ": no place for the twins: " + note.Cause(err),
			[]string{"Give it a writable temp directory, or name one with TMPDIR."}}
	}
	wrapped := detect.Wrapped{Name: name, Pid: os.Getpid(), Began: time.Now()}
	variables := agent.WrapEnvironment(d, os.Getenv("SAFE_SWAP_SHELL"), c.Shell, os.Getenv("SHELL"))
	variables = append(variables, handover.Variable{Name: detect.WrapVariable, Value: wrapped.String()})
	detect.EnableStamps(c.Store)
	launch, err := agent.LendHooks(name, c.Home, c.Store, args[1:])
	if err != nil {
		note.Print(os.Stderr, err.Error())
	}
	args = append([]string{args[0]}, launch.Args...)
	for _, v := range append(variables, launch.Variables...) {
		if err := os.Setenv(v.Name, v.Value); err != nil {
			return err
		}
	}
	_ = os.Unsetenv(run.RefVariable) // each command is a run of its own, also inside another
	warnOfGaps(name)
	// A shell, or a command that has a twin, is itself started through the helper.
	switch {
	case route.IsShim(program):
	case interp.ShellName(name) == name && fsx.Exists(program):
		program = d.Helper()
		args = append([]string{route.HelperName, "enter", name}, args...)
	case rules.Knows(name) && route.Runnable(program):
		program = d.Helper()
		args = append([]string{route.HelperName, "exec"}, args...)
	}
	err = proc.Exec(program, args)
	return &failure{status: proc.NotStarted(err).Code, message: note.Word(program) + ": " + err.Error()}
}

// findProgram returns the file that a command's first word names, or "".
func findProgram(word string) string {
	if program := route.Find(word, route.SearchPath()); program != "" {
		return program
	}
	if route.OnPath(word) { // Find passes over our own binary
		return route.Self()
	}
	if strings.Contains(word, "/") {
		return word // starting it tells what is wrong
	}
	return ""
}

func warnOfGaps(name string) {
	if config.Off() {
		note.Print(os.Stderr, "NOT protected: SAFE_SWAP=off is set")
	} else if _, set := os.LookupEnv("POSIXLY_CORRECT"); set {
		note.Print(os.Stderr, "NOT fully protected: with POSIXLY_CORRECT set, /bin/bash is not handed over")
	} else if gap := agent.WrapGap(name); gap != "" {
		note.Print(os.Stderr, gap)
	}
}
