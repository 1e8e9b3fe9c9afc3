package ghost

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// Test is a command that tells whether the work in a view is sound.
type Test struct {
	// Text is what a person has to approve, and Source the real file that it is from. A command that the user gave has no source.
	Text   string `json:"text"`
	Source string `json:"source,omitempty"`

	command  string
	approval string // a file in the store
}

// FindTest returns the given command, else the config's, else what the real tree suggests. It never reads the view.
func FindTest(settings config.Settings, v *view.View, given string) (Test, error) {
	if own := cmp.Or(given, settings.GhostVerify); own != "" {
		return Test{Text: own, command: own}, nil
	}
	t, found := suggestedTest(v.Project)
	if !found {
		return t, errors.New("the project suggests no test command: give one, or set ghost.verify")
	}
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(v.Project+"\x00"+t.command)))
	t.approval = filepath.Join(quarantine.ApprovalsArea.In(settings.Store), name)
	return t, nil
}

// suggestedTest spells out what "npm test" and "make test" would run, because they would read that from the view's files.
func suggestedTest(project string) (Test, bool) {
	read := func(name string) []byte {
		text, _ := os.ReadFile(filepath.Join(project, name)) // a file that cannot be read suggests nothing
		return text
	}
	var manifest struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal(read("package.json"), &manifest) // nor does one that is malformed
	if script := manifest.Scripts.Test; script != "" {
		return Test{Source: "package.json", Text: script, command: `PATH=$PWD/node_modules/.bin:$PATH; ` + script}, true
	}
	makefile := read("Makefile")
	if rule := regexp.MustCompile(`(?m)^test *:(?:[^=\n].*)?(?:\n\t.*)*$`).Find(makefile); rule != nil {
		return Test{
			Source:  "Makefile",
			Text:    "make " + string(rule) + "\n# and what that needs from the rest of the file",
			command: "printf %s " + route.Quote(string(makefile)) + " | make -f - test",
		}, true
	}
	for _, usual := range []struct{ file, command string }{
		{"go.mod", "go test ./..."}, {"Cargo.toml", "cargo test --offline"}, {"pyproject.toml", "python3 -m pytest"},
	} {
		if read(usual.file) != nil {
			return Test{Source: usual.file, Text: usual.command, command: usual.command}, true
		}
	}
	return Test{}, false
}

// Approved reports whether the test may run.
func (t Test) Approved() bool { return t.Source == "" || fsx.Exists(t.approval) }

// Approve allows this exact text in this project from now on.
func (t Test) Approve() error {
	if t.Approved() {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(t.approval), 0o700), os.WriteFile(t.approval, []byte(t.Text+"\n"), 0o600))
}

// Result is how a test went.
type Result struct {
	Passed  bool   `json:"passed"`
	Summary string `json:"summary"`
	Log     string `json:"log"`
}

// Tail holds the end of what is written to it. It may be read meanwhile.
type Tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *Tail) Write(more []byte) (int, error) {
	const most = 32 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, more...)
	if len(t.text) > most {
		t.text = t.text[len(t.text)-most:]
		t.cut = true
	}
	return len(more), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		return "[the start is cut off]\n" + string(t.text)
	}
	return string(t.text)
}

// Run runs an approved test in the view, until it ends or is cancelled. log gets its output as that comes.
func (t Test) Run(ctx context.Context, settings config.Settings, v *view.View, log *Tail) (Result, error) {
	if !t.Approved() {
		return Result{}, errors.New("that command has not been approved")
	}
	if !v.Copy {
		RememberProject(settings, v.Project)
	}
	visit, err := v.Enter(v.Project)
	if err != nil {
		return Result{}, err
	}
	defer visit.Close()
	limit, stop := context.WithTimeout(ctx, settings.GhostVerifyTime)
	defer stop()
	env := slices.DeleteFunc(os.Environ(), mayHoldSecret)
	status, err := visit.Run(limit, "/bin/sh", []string{"sh", "-c", t.command}, env, log)
	switch {
	case errors.Is(err, context.Canceled):
		return Result{false, "was cancelled", log.String()}, nil
	case errors.Is(err, context.DeadlineExceeded):
		return Result{false, "failed: stopped after " + settings.GhostVerifyTime.String(), log.String()}, nil
	case status != 0:
		return Result{false, fmt.Sprintf("failed with status %d", status), log.String()}, nil
	}
	return Result{err == nil, "passed", log.String()}, err
}

// mayHoldSecret judges an entry of the environment by its name and by its value.
func mayHoldSecret(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	authenticates := strings.Contains(name, "AUTH") && !strings.Contains(name, "AUTHOR")
	return authenticates || secret.IsName(name) || secret.Mask(variable) != variable
}
