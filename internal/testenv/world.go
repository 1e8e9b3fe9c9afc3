// Package testenv gives each test a throwaway home, store and project, and
// runs the built binary there.
package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"safeswap/internal/sys/fsx"
)

// nobody is the user that runs the commands when the tests run as root. Root would
// pass every permission check, and a bug could then damage the machine.
const nobody = 65534

// Skip skips the test on a user's machine, and fails it in CI.
func Skip(t testing.TB, why string) {
	t.Helper()
	if inCI() {
		t.Fatal(why)
	}
	t.Skip(why)
}

func inCI() bool { return os.Getenv("CI") != "" }

// Need returns the path of a program that the test cannot do without.
func Need(t testing.TB, name string) string {
	t.Helper()
	path := find(name)
	if path == "" {
		skipWithout(t, name)
	}
	return path
}

// find returns the path of a program, or "".
func find(name string) string {
	for _, dir := range filepath.SplitList(systemPath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

const systemPath = "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin"

// World is one test's surroundings.
type World struct {
	T testing.TB

	// Root holds all of the world's files. Commands start in Project, which is in Home.
	Root, Home, Project, Store string
	// Env and Stdin are what each command gets.
	Env   map[string]string
	Stdin string
	// Jail, if set, is the start of each command's arguments. See Confine.
	Jail []string
	// AsRoot keeps root's rights for commands, which then belong in a Jail.
	AsRoot bool

	hasNoCheckpoints, isOnSlowDisk bool
}

// New returns an empty world that is deleted when the test ends.
func New(t testing.TB) *World {
	t.Helper()
	root, err := os.MkdirTemp("", "safe-swap-test-")
	Must(t, err)
	root = fsx.Real(root)
	// A shim whose output a test has seen may still be writing its receipt.
	t.Cleanup(func() { Eventually(t, "the removal of "+root, func() bool { return fsx.Erase(root) == nil }) })
	w := &World{T: t, Root: root, Home: root + "/home", Project: root + "/home/project", Store: root + "/home/.safe-swap"}
	w.Env = map[string]string{
		"HOME": w.Home, "TMPDIR": root + "/tmp", "OTHER": root + "/other", "BIN": root + "/bin", "SHIM": Binary,
		"PATH": root + "/bin:" + systemPath, "TERM": "xterm", "GORACE": "atexit_sleep_ms=0",
		"SAFE_SWAP_CONFIG": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_DATE": "2020-01-02T03:04:05Z", "GIT_COMMITTER_DATE": "2020-01-02T03:04:05Z",
	}
	variable, locale := Locale()
	w.Env[variable] = locale
	if OnMac { // where bash advertises zsh, and Python keeps its byte code in the home
		w.Env["BASH_SILENCE_DEPRECATION_WARNING"], w.Env["PYTHONDONTWRITEBYTECODE"] = "1", "1"
	}
	w.Reset()
	return w
}

// Reset empties the world.
func (w *World) Reset() {
	Must(w.T, fsx.Erase(w.Root))
	for _, dir := range []string{"", "home", "home/project", "tmp", "other", "bin"} {
		Must(w.T, os.Mkdir(filepath.Join(w.Root, dir), 0o755))
		if os.Geteuid() == 0 {
			Must(w.T, os.Chown(filepath.Join(w.Root, dir), nobody, nobody))
		}
	}
	if w.standingConfig() != "" {
		w.Configure("")
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Confine runs later commands in a root where only these directories are
// writable. Each is a mount of its own, so no rename works between them.
func (w *World) Confine(writable ...string) {
	w.T.Helper()
	w.Jail = []string{Need(w.T, "bwrap"), "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net"}
	for _, dir := range writable {
		w.Jail = append(w.Jail, "--bind", dir, dir)
	}
	if dir := coverageDir(); dir != "" {
		w.Jail = append(w.Jail, "--bind", dir, dir)
	}
	if r := w.Run("true"); r.Status != 0 {
		Skip(w.T, "bubblewrap does not work here: "+r.Stderr)
	}
}

// Guard confines later commands to the world, as a precaution for those that name only its own paths. A Mac has no jail,
// and runs them as they are.
func (w *World) Guard() {
	w.T.Helper()
	if !OnMac {
		w.Confine(w.Root)
	}
}

// Configure gives the world a config file.
func (w *World) Configure(text string) {
	w.Env["SAFE_SWAP_CONFIG"] = w.Root + "/config.toml"
	Must(w.T, os.WriteFile(w.Env["SAFE_SWAP_CONFIG"], []byte(text+w.standingConfig()), 0o644))
}

// standingConfig returns what ends each of the world's config files, or "" if it needs none.
func (w *World) standingConfig() string {
	switch {
	case w.hasNoCheckpoints:
		return "\n[checkpoint]\nenabled = false\n"
	case w.isOnSlowDisk: // where a busy machine uses up the default time
		return "\n[checkpoint]\nmax_time = '1m'\n"
	}
	return ""
}

// WithCheckpoints switches checkpoints on, as they are at first, or off, and empties the config. While they are on, they
// make up for most faults of the twins and of deep mode, and so hide them.
func (w *World) WithCheckpoints(areOn bool) *World {
	w.hasNoCheckpoints, w.Env["SAFE_SWAP_CONFIG"] = !areOn, os.DevNull
	if w.standingConfig() != "" {
		w.Configure("")
	}
	return w
}

// Command prepares a program to run in the project, in a session of its own.
// The session is killed when the test ends, or after two minutes.
func (w *World) Command(args ...string) *exec.Cmd {
	args = append(slices.Clone(w.Jail), args...)
	deadline, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	cmd := exec.CommandContext(deadline, args[0], args[1:]...)
	cmd.Dir = w.Project
	if !fsx.Exists(w.Project) {
		cmd.Dir = w.Home
	}
	for name, value := range w.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if w.runsAsNobody() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Minute
	w.T.Cleanup(cancel)
	return cmd
}

func (w *World) runsAsNobody() bool { return os.Geteuid() == 0 && !w.AsRoot }

// Result is how a command went.
type Result struct {
	Status         int // or minus the signal that killed it
	Stdout, Stderr string
	Notes          string // taken out of Stderr
}

// StatusOf returns a finished command's exit status, or minus the signal that killed it.
func StatusOf(cmd *exec.Cmd) int {
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return -int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

// Run runs a program to its end.
func (w *World) Run(args ...string) Result {
	w.T.Helper()
	return w.Finish(w.Command(args...))
}

// Finish runs a prepared command to its end.
func (w *World) Finish(cmd *exec.Cmd) Result {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(w.Stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	// A failing status is a result. Not starting, or leaving a process behind that holds the output open, is an error.
	err := cmd.Run()
	if cmd.ProcessState == nil || errors.Is(err, exec.ErrWaitDelay) {
		w.T.Fatalf("%q: %v", cmd.Args, err)
	}
	note := regexp.MustCompile(`\[safe-swap\] .*\n`)
	return Result{
		Status: StatusOf(cmd),
		Stdout: stdout.String(),
		Stderr: note.ReplaceAllString(stderr.String(), ""),
		Notes:  strings.Join(note.FindAllString(stderr.String(), -1), ""),
	}
}

// Sh runs a script in the real bash. It must succeed.
func (w *World) Sh(script string) string {
	w.T.Helper()
	r := w.Run(Need(w.T, "bash"), "-ec", script)
	if r.Status != 0 {
		w.T.Fatalf("%s\n%+v", script, r)
	}
	return r.Stdout
}

// Shim runs the binary.
func (w *World) Shim(args ...string) Result {
	w.T.Helper()
	return w.Run(append([]string{Binary}, args...)...)
}

// Keep runs a command through the shim, and returns the id of its one receipt.
func (w *World) Keep(command string) string {
	w.T.Helper()
	return w.ID(w.Shim("-c", command))
}

// ID returns the one receipt that a result names.
func (w *World) ID(r Result) string {
	w.T.Helper()
	ids := regexp.MustCompile(`--undo ([0-9a-z]+)`).FindAllStringSubmatch(r.Notes+r.Stdout, -1)
	if len(ids) != 1 || strings.Contains(r.Notes, "NOT swapped") {
		w.T.Fatalf("want one receipt and nothing unswapped, got %+v", r)
	}
	return ids[0][1]
}

// Undo undoes a receipt. It must succeed.
func (w *World) Undo(args ...string) Result {
	w.T.Helper()
	r := w.Shim(append([]string{"--undo"}, args...)...)
	if r.Status != 0 {
		w.T.Fatalf("--undo %q: %+v", args, r)
	}
	return r
}

// Contains fails the test unless text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// Eventually waits for something that another process is about to do.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// JSONLines decodes what a verb has printed for --json.
func JSONLines[T any](t testing.TB, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		Must(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}
