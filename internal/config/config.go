// Package config reads the user's settings. It never fails: a bad setting
// keeps its default and is reported.
package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// The values of the pty key.
const (
	PtyAuto   = "auto"
	PtyAlways = "always"
	PtyNever  = "never"
)

// SystemFile is the config of every user who has none of their own.
const SystemFile = "/etc/safe-swap/config.toml"

// Config holds every setting. config.example.toml describes each.
type Config struct {
	Shell                string
	Pty                  string
	QuarantineDir        string
	Strict               bool
	Deep                 bool
	Protect              []string
	Skip                 []string
	MaxCopy              int64
	MaxCopyTime          time.Duration
	TrustedForceBranches []string
	Rules                map[string]bool
	NoteSwapped          bool
	NoteUnswapped        bool
	Budget               int64
	OlderThan            time.Duration
	AutoCollect          bool
	GhostWritable        []string
	GhostCopy            bool
	GhostIgnore          []string
	GhostVerify          string
	GhostVerifyTime      time.Duration
	GhostAdvisor         string
	Checkpoint           Checkpoint
}

// Checkpoint holds the settings under [checkpoint].
type Checkpoint struct {
	Enabled bool
	MaxFile int64
	MaxTime time.Duration
	Budget  int64
	Keep    time.Duration
	Also    []string
	// Prompts says that the start of each prompt is stored.
	Prompts bool
}

// startupFiles are what installers write to, under the home directory.
const startupFiles = ".profile .bashrc .bash_profile .bash_login .zshenv .zprofile .zshrc .config/fish/config.fish .gitconfig .config/git/config"

// Default returns the settings of a user whose home directory is home.
func Default(home string) Config {
	c := Config{
		Pty: PtyAuto, MaxCopy: 1e9, MaxCopyTime: 10 * time.Second, NoteSwapped: true, NoteUnswapped: true,
		GhostIgnore: []string{"node_modules", ".venv", "target", "__pycache__"}, GhostVerifyTime: 10 * time.Minute,
		Budget: 10e9, OlderThan: 7 * 24 * time.Hour,
		Checkpoint: Checkpoint{Enabled: true, Prompts: true, MaxFile: 100e6, MaxTime: 2 * time.Second, Budget: 2e9, Keep: 14 * 24 * time.Hour},
		Rules: map[string]bool{
			"rm": true, "single_file_rm": true, "nested": true, "overwrite": true,
			"git_push": true, "git_reset": true, "git_restore": true, "git_clean": true, "git_stash": true, "git_branch": true,
		},
	}
	if home != "" {
		c.QuarantineDir = quarantine.DefaultHome(home)
		for name := range strings.FieldsSeq(startupFiles) {
			c.Checkpoint.Also = append(c.Checkpoint.Also, filepath.Join(home, name))
		}
	}
	return c
}

// Find returns the file that applies, or "" if there is none. A project's
// files never apply: a repository must not switch protection off.
func Find(home string) string {
	if named := os.Getenv("SAFE_SWAP_CONFIG"); named != "" {
		if abs, err := filepath.Abs(named); err == nil {
			return abs
		}
		return named
	}
	for _, path := range []string{UsersFile(home), SystemFile} {
		_, err := os.Lstat(path)
		// A home that cannot be searched holds no config of this user's.
		absent := fsx.Absent(err) || errors.Is(err, fs.ErrPermission)
		if filepath.IsAbs(path) && !absent {
			return path
		}
	}
	return ""
}

// UsersFile returns where the user's own config belongs. It need not exist.
func UsersFile(home string) string {
	return filepath.Join(fsx.DirFrom("XDG_CONFIG_HOME", home, ".config"), "safe-swap", "config.toml")
}

// Parse returns the settings in the text of a config, and one message for each problem. path is for those messages.
func Parse(text []byte, path, home string) (Config, []string) {
	c := Default(home)
	problems := (&decoder{config: &c, path: path, home: home}).decode(text)
	return c, problems
}

// loadFile reads the file at path, if any, and returns one message for each
// problem in it.
func loadFile(path, home string) (Config, []string) {
	c := Default(home)
	if path == "" || path == os.DevNull {
		return c, nil
	}
	text, err := readSmall(path)
	if err != nil {
		return c, []string{"config " + note.Word(path) + ": " + note.Cause(err) + "; using the defaults"}
	}
	return Parse(text, path, home)
}

// readSmall refuses what would hang or swamp every shell command.
func readSmall(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > 1<<20:
		return nil, errors.New("larger than 1 MiB")
	}
	return os.ReadFile(path)
}

// Skips reports whether the absolute path, or a directory above it, matches
// the skip key.
func (c Config) Skips(path string) bool { return Matches(c.Skip, path) }

// Matches is Skips for any patterns.
func Matches(patterns []string, path string) bool {
	for _, pattern := range patterns {
		if !strings.HasPrefix(pattern, "/") {
			pattern = "/**/" + pattern
		}
		pattern = strings.TrimSuffix(pattern, "/") + "/**"
		if doublestar.MatchUnvalidated(pattern, path) {
			return true
		}
		if doublestar.MatchUnvalidated(fsx.Fold(pattern), fsx.Fold(path)) && fsx.IgnoresCase(path) {
			return true
		}
	}
	return false
}

// TrustsForce reports whether ref, a full name on a remote, matches
// trusted_force_branches. As in git's own patterns, * also matches a slash.
func (c Config) TrustsForce(ref string) bool {
	flat := strings.NewReplacer("/", ":").Replace // no ref has a colon
	return slices.ContainsFunc(c.TrustedForceBranches, func(pattern string) bool {
		return doublestar.MatchUnvalidated(flat(pattern), flat(ref)) ||
			doublestar.MatchUnvalidated(flat("refs/heads/"+pattern), flat(ref))
	})
}
