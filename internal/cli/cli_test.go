package cli

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"safeswap/internal/agent/detect"
	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/testenv"
	"safeswap/quarantine"
)

// user runs verbs in this process, from the project of a world.
type user struct {
	*testenv.World
	printed strings.Builder
}

func newUser(t *testing.T) *user {
	u := &user{World: testenv.New(t)}
	for _, name := range []string{"HOME", "TMPDIR", "SAFE_SWAP_CONFIG"} {
		t.Setenv(name, u.Env[name])
	}
	t.Setenv(run.RefVariable, "")
	t.Setenv(detect.WrapVariable, "")
	t.Setenv("NO_COLOR", "1")
	return u
}

func (u *user) call() *call {
	c := &call{Settings: config.LoadFrom(u.Home, ""), out: bufio.NewWriter(&u.printed), dir: u.Project, program: "safe-swap-sh"}
	c.GhostCopy = true // an overlay needs the built binary
	return c
}

// run returns a verb's exit status, and what it has printed followed by its error.
func (u *user) run(line string) (int, string) {
	u.printed.Reset()
	words := strings.Fields(line)
	err := u.call().runVerb(words[0], words[1:])
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status, u.printed.String() + f.message + "\n" + strings.Join(f.details, "\n")
	}
	if err != nil {
		return statusFailure, u.printed.String() + err.Error()
	}
	return statusOK, u.printed.String()
}

func (u *user) want(line string, status int, parts ...string) {
	u.T.Helper()
	got, text := u.run(line)
	if got != status {
		u.T.Fatalf("%s: status %d, want %d:\n%s", line, got, status, text)
	}
	testenv.Contains(u.T, text, parts...)
}

func (u *user) write(path, text string) {
	testenv.Must(u.T, os.MkdirAll(filepath.Dir(path), 0o755))
	testenv.Must(u.T, os.WriteFile(path, []byte(text), 0o644))
}

// remove makes a file in the project, and removes it into a receipt with this id.
func (u *user) remove(id, name string) {
	u.write(u.Project+"/"+name, "old\n")
	journal := quarantine.Begin(u.Store, quarantine.Run{ID: id, Began: time.Now(), Dir: u.Project, Command: "rm " + name})
	defer journal.Close()
	_, err := journal.Put(u.Project + "/" + name)
	testenv.Must(u.T, err)
}

// makeUnreadable puts a link to itself in the place of path. Unlike a mode, that stops root too.
func (u *user) makeUnreadable(path string) {
	testenv.Must(u.T, fsx.Erase(path))
	testenv.Must(u.T, os.Symlink(filepath.Base(path), path))
}

func TestWrongUsageIsNamed(t *testing.T) {
	u := newUser(t)
	for line, message := range map[string]string{
		"--list x":                  "--list --path x",
		"--list --nonsense":         "unknown flag",
		"--list --since 5":          "is not a time",
		"--purge":                   "either ids or --older",
		"--purge abc --older 1d":    "either ids or --older",
		"--purge --older 2999-1-1":  "in the future",
		"--undo abc --to x --force": "goes with neither",
		"--undo abc --step 1":       "goes with --to",
		"--undo abc --all":          "goes with --since",
		"--gc --auto":               "needs retention.auto",
		"--gc --budget 1,5G":        "must be a size",
		"--ghost":                   "takes on, off",
		"--ghost off --json":        "takes no --json",
		"--ghost status x":          "takes no x",
		"--completion csh":          "bash, zsh or fish",
	} {
		u.want(line, statusUsage, message)
	}
}

func TestAReceiptIsFoundByAPrefixOrAsTheLast(t *testing.T) {
	u := newUser(t)
	u.want("--show last", statusFailure, "nothing has been kept yet")
	u.remove("aa2222", "one")
	u.remove("aa3333", "two")
	u.want("--show AA2", statusOK, "rm one")
	u.want("--show last", statusOK, "rm two")
	u.want("--show last one", statusOK, "rm one")
	u.want("--show aa", statusFailure, "the start of 2 ids")
	u.want("--show 69n0vc0r", statusFailure, "--rewind 69n0vc0r")
	u.want("--show one", statusFailure, "--undo aa2222 one")
}

func TestAConflictStopsAnUndoAndNamesTheWaysPast(t *testing.T) {
	u := newUser(t)
	u.remove("aa2222", "f")
	u.write(u.Project+"/f", "new\n")
	u.want("--diff last", statusOK, "-old\n+new\n")
	u.want("--undo aa2222 other", statusFailure, "does not hold other")
	u.want("--undo aa2222", statusFailure, "nothing was touched", "--skip-conflicts", "--to DIR", "--force")
	u.want("--undo aa2222 --force", statusOK, "set aside f", "restored f")
	u.want("--undo aa2222", statusFailure, "already undone", "Redo: ")
}

func TestAPinStopsAPurge(t *testing.T) {
	u := newUser(t)
	u.remove("aa2222", "f")
	u.want("--pin aa2222", statusOK, "is pinned")
	u.want("--purge aa2222 --yes", statusFailure, "nothing was deleted")
	u.want("--purge --older now --yes", statusOK, "is pinned, and stays", "Nothing to purge")
	u.want("--unpin aa2222", statusOK, "is not pinned")
	u.want("--purge aa2222 --yes", statusOK, "Purged 1 receipt (1 file,")
	u.want("--undo aa2222", statusFailure, "was purged")
}

func TestDiffDoesNotTakeWhatItCannotReachForGone(t *testing.T) {
	u := newUser(t)
	u.remove("aa2222", "dir/f")
	u.makeUnreadable(u.Project + "/dir")
	u.want("--diff aa2222", statusFailure, "not everything could be compared")
}

func TestAPurgeDoesNotSayThatAnUnreadableReceiptHoldsNothing(t *testing.T) {
	u := newUser(t)
	u.remove("aa2222", "f")
	c := u.call()
	receipts := c.history().Find("aa2222")
	contents, err := c.history().Read("aa2222")
	testenv.Must(t, err)
	u.makeUnreadable(contents.Dirs[0] + "/manifest")
	testenv.Contains(t, c.holdings(purgeRequest{receipts: receipts}), "at least 0 files")
}

func TestDiscardDoesNotCountAnUnreadableViewAsEmpty(t *testing.T) {
	u := newUser(t)
	u.want("--ghost on", statusOK, "NOT enforced")
	v := view.At(u.Store, u.Project)
	u.write(v.Files()+"/work", "work\n")
	u.want("--ghost off", statusFailure, "1 pending change")
	u.makeUnreadable(v.Dir + "/bases")
	u.want("--ghost off", statusFailure)
	u.want("--ghost discard", statusOK, "could not be read", "--undo ")
	u.want("--ghost off", statusOK, "Ghost mode is off.")
}

func TestGhostModeIsNotSaidToBeOffInAnUnreadableStore(t *testing.T) {
	u := newUser(t)
	u.want("--ghost status", statusOK, "off here")
	u.makeUnreadable(u.Store)
	u.want("--ghost status", statusFailure, "cannot tell")
}

func TestRootsThatHoldTooMuchAreRefused(t *testing.T) {
	u := newUser(t)
	c := u.call()
	for _, dir := range []string{"/", "/usr", u.Home, u.Root} {
		if _, err := c.roots([]string{dir}); err == nil {
			t.Errorf("%s is accepted", dir)
		}
	}
	if roots, err := c.roots([]string{".", u.Project}); !slices.Equal(roots, []string{u.Project}) || err != nil {
		t.Errorf("%q, %v", roots, err)
	}
}

func TestCompletionOffersWhatMayComeNext(t *testing.T) {
	u := newUser(t)
	u.remove("aa2222", "f")
	for typed, want := range map[string]string{
		"--undo ":           "last aa2222\trm f",
		"--undo --to x ":    "last aa2222\trm f",
		"--undo --to ":      "",
		"--undo last ":      "",
		"--purge last ":     "last aa2222\trm f",
		"--show -":          "--json\t" + aboutJSON,
		"--ghost ":          "apply diff discard off on run status ui verify",
		"--completion ":     "bash zsh fish",
		"--ghost apply ":    "",
		"--no-such-verb x ": "",
	} {
		if got := strings.Join(u.call().complete(strings.Split(typed, " ")), " "); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestPathsAreShownTheShortWay(t *testing.T) {
	c := &call{Settings: config.Settings{Home: "/home/me"}, dir: "/home/me/app"}
	for path, want := range map[string]string{
		"/home/me/app": ".", "/home/me/app/a b": "'a b'", "/home/me/x": "~/x", "/home/me/a b": "'/home/me/a b'", "/home/me2": "/home/me2",
	} {
		if got := c.path(path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
