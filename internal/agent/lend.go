package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"safeswap/internal/agent/detect"
	"safeswap/internal/agent/handover"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/quarantine"
)

// Launch is how a program is started.
type Launch struct {
	// Args are its arguments, without its name.
	Args []string
	// Variables are set on top of our environment.
	Variables []handover.Variable
}

// loan is what an agent needs to be given our hooks for one start.
type loan struct {
	Agent
	store string
	args  []string // the user's
}

// LendHooks returns how to start the program of this name so that it calls --hook, with none of the user's files changed.
// It adds nothing for a program whose hooks we do not know, or whose set-up provides them. With an error it adds nothing either.
func LendHooks(program, home, store string, args []string) (Launch, error) {
	unchanged := Launch{Args: args}
	a, _ := byProgram(program)
	if a.lendHooks == nil || a.hasCurrentHooks(home) {
		return unchanged, nil
	}
	launch, err := a.lendHooks(loan{Agent: a, store: store, args: args})
	if err != nil {
		return unchanged, fmt.Errorf("%s gets no hooks, so its prompts and its own edit tools are NOT recorded: %w", a.Title, err)
	}
	return launch, nil
}

// hasCurrentHooks is false if the config cannot be read, since a hook that runs twice does no harm.
func (a Agent) hasCurrentHooks(home string) bool {
	s, err := a.readSite(home, &draft{})
	if home == "" || err != nil {
		return false
	}
	return slices.ContainsFunc(s.byEachBinary(), func(s site) bool {
		areCurrent, err := s.hooksAreCurrent()
		return err == nil && areCurrent && s.trustsOurHooks() && route.Runnable(s.binary())
	})
}

// lentFile is a file for the agent to read. Its name may have slashes.
type lentFile struct{ name, text string }

// write returns a private directory with the files. Its name goes by their texts, so starts that differ never share one.
// The store is preferred to the temp directory, which an agent's sandboxed commands may be able to write to.
func (l loan) write(files ...lentFile) (string, error) {
	name := l.Name + "-hooks-" + detect.Fingerprint(fmt.Sprint(files))
	var failures error
	for _, place := range []string{l.store, route.TempDir()} {
		if place == "" {
			continue
		}
		dir := filepath.Join(quarantine.AgentsArea.In(place), name)
		err := fsx.PrivateDir(place)
		if err == nil {
			err = writeLentFiles(dir, files)
		}
		if err == nil {
			return dir, nil
		}
		failures = errors.Join(failures, err)
	}
	return "", failures
}

func writeLentFiles(dir string, files []lentFile) error {
	for _, file := range files {
		path := filepath.Join(dir, file.name)
		if text, err := os.ReadFile(path); err == nil && string(text) == file.text {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := fsx.WriteWhole(path, []byte(file.text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// withVariable returns the user's arguments, and one variable.
func (l loan) withVariable(name, value string) Launch {
	return Launch{Args: l.args, Variables: []handover.Variable{{Name: name, Value: value}}}
}
