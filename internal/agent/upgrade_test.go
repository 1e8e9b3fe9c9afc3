package agent

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"safeswap/internal/sys/route"
	"safeswap/internal/testenv"
)

const backupSuffix = ".safe-swap-backup"

// unpackSetup lays out the agent's part of an earlier release's set-up. It returns the user's own files as they were before that.
func unpackSetup(t *testing.T, a Agent, home, file string) (own map[string]string) {
	t.Helper()
	archive, err := txtar.ParseFile(file)
	testenv.Must(t, err)
	own = map[string]string{}
	for _, f := range archive.Files {
		path := filepath.Join(home, f.Name)
		text := strings.NewReplacer("@HOME@", home, "@SELF@", route.Self()).Replace(string(f.Data))
		config, isBackup := strings.CutSuffix(path, backupSuffix)
		switch {
		case filepath.Base(path) == a.Name+".setup":
			write(t, a.ledgerPath(home), text)
		case strings.HasSuffix(path, skillFile): // it is the same for all
			write(t, filepath.Join(a.configDir(home), skillFile), text)
		case !strings.HasPrefix(path, a.configDir(home)):
		case isBackup:
			own[config] = text
		default:
			write(t, path, text)
		}
	}
	return own
}

// filesIn returns the text of each file below dir, but for backups.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testenv.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, backupSuffix) {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = string(text)
		return err
	}))
	return files
}

func review(t *testing.T, a Agent, home string) Review {
	t.Helper()
	r, err := a.Review(home)
	testenv.Must(t, err)
	return r
}

func backupsIn(t *testing.T, pattern string) []string {
	t.Helper()
	backups, err := filepath.Glob(pattern + backupSuffix)
	testenv.Must(t, err)
	return backups
}

func TestAnEarlierSetupIsUpgradedOrRemoved(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	testenv.Must(t, err)
	for _, release := range []string{"first-release", "before-prompt-hooks"} {
		for _, a := range All() {
			for _, step := range []string{"upgraded", "removed at once"} {
				t.Run(release+"/"+a.Name+"/"+step, func(t *testing.T) {
					home, _ := newHome(t)
					a.hindrance = nil
					own := unpackSetup(t, a, home, filepath.Join(testdata, release+".txtar"))
					if r, err := a.Route(home, "true"); err != nil || !r.Hooked {
						t.Fatalf("the route is %+v, %v", r, err)
					}
					if step == "upgraded" {
						expectUpgrade(t, a, home)
					}
					setUp(t, a, home, true)
					if left := filesIn(t, home); !maps.Equal(left, own) {
						t.Errorf("want %q\n got %q", own, left)
					}
					if backups := backupsIn(t, a.configDir(home)+"/skills/*/*"); backups != nil {
						t.Errorf("our own skill was taken for the user's: %q", backups)
					}
				})
			}
		}
	}
}

func expectUpgrade(t *testing.T, a Agent, home string) {
	t.Helper()
	want := map[string]string{
		"claude": "hooks skill /swaps /unswap", "codex": "hooks skill",
		"gemini": "hooks skill /swaps /unswap", "opencode": "plugin skill /swaps /unswap",
	}[a.Name]
	if got := strings.Join(review(t, a, home).Outdated, " "); got != want {
		t.Errorf("want %q out of date, got %q", want, got)
	}
	setUp(t, a, home, false)
	if r := review(t, a, home); r.Outdated != nil || setUp(t, a, home, false) != 0 {
		t.Errorf("after the upgrade: %+v", r)
	}
	if hooks, isJSON := a.hook.(jsonHooks); isJSON {
		text := filesIn(t, home)[filepath.Join(a.configDir(home), hooks.file)]
		if strings.Count(text, asSetUp(a, home).hookCommand()) != len(hooks.subscriptions(a)) {
			t.Errorf("want one hook for each event in:\n%s", text)
		}
	}
}

func TestAnUpgradeLeavesTheUsersHooksInTheirPlaces(t *testing.T) {
	home, _ := newHome(t)
	path := home + "/.codex/hooks.json"
	write(t, path, `{"hooks":{"PreToolUse":[{"matcher":"^(Bash)$","hooks":[{"type":"command","command":"/old/safe-swap-sh --hook codex"}]},`+
		`{"hooks":[{"type":"command","command":"lint"}]}]}}`)
	setUp(t, codex(), home, false)
	hooks, err := new(draft).document(path)
	testenv.Must(t, err)
	for group, want := range map[string]string{"0": asSetUp(codex(), home).hookCommand(), "1": "lint", "2": ""} {
		if got, _ := hooks.Get("hooks", "PreToolUse", group, "hooks", "0", "command"); got != want {
			t.Errorf("group %s calls %q", group, got)
		}
	}
}

func TestAUsersOwnCommandIsLeftAlone(t *testing.T) {
	home, _ := newHome(t)
	own := map[string]string{home + "/.claude/commands/swaps.md": "Swap two names.\n"}
	for path, text := range own {
		write(t, path, text)
	}
	setUp(t, claude(), home, false)
	if r := review(t, claude(), home); r.Outdated != nil || !slices.Equal(r.Taken, []string{"/swaps"}) {
		t.Errorf("%+v", r)
	}
	setUp(t, claude(), home, true)
	if left := filesIn(t, home); !maps.Equal(left, own) {
		t.Errorf("left: %q", left)
	}
}

func TestAnEditedGuideIsNotOutOfDateAndGetsABackup(t *testing.T) {
	home, _ := newHome(t)
	setUp(t, claude(), home, false)
	path := home + "/.claude/commands/unswap.md"
	write(t, path, "In my own words.\n")
	if r := review(t, claude(), home); r.Outdated != nil || r.Taken != nil {
		t.Errorf("%+v", r)
	}
	setUp(t, claude(), home, true)
	if got, err := os.ReadFile(path + backupSuffix); string(got) != "In my own words.\n" {
		t.Errorf("the backup holds %q: %v", got, err)
	}
}

func TestAGuideThatTheLedgerVouchesForIsRenewedWithoutABackup(t *testing.T) {
	home, _ := newHome(t)
	a := claude()
	a.commandFile = func(c slashCommand) (file, text string) { return c.markdown("model: older\n") }
	setUp(t, a, home, false)
	if r := review(t, claude(), home); !slices.Equal(r.Outdated, []string{"/swaps", "/unswap"}) {
		t.Errorf("%+v", r)
	}
	setUp(t, claude(), home, false)
	if r, backups := review(t, claude(), home), backupsIn(t, home+"/.claude/commands/*"); r.Outdated != nil || backups != nil {
		t.Errorf("%+v, %q", r, backups)
	}
}
