package agent

import (
	"os"
	"path/filepath"
	"strings"
)

// hookInstaller is a way to make an agent call --hook.
type hookInstaller interface {
	// install adds the hooks to the site's draft, or takes them out.
	install(s site, remove bool) error
	// isInstalled reports whether a hook is in place, and leads to the site's binary. It may be an earlier release's.
	isInstalled(s site) bool
	// alone returns a file that holds our hooks and nothing else.
	alone(a Agent) string
}

// hooksAreCurrent reports whether a set-up would leave the agent's hooks as they are.
func (s site) hooksAreCurrent() (bool, error) {
	s.files = &draft{}
	if err := s.hook.install(s, false); err != nil {
		return false, err
	}
	s.files.render()
	return len(s.files.changes()) == 0, nil
}

// plugin is a file of ours in the agent's directory. Its text names our program as "safe-swap-sh", in double quotes.
type plugin struct{ file, text string }

func (p plugin) alone(a Agent) string {
	return strings.Replace(p.text, `"safe-swap-sh"`, jsonString(a.binary()), 1)
}

func (p plugin) install(s site, remove bool) error {
	_, err := s.files.own(filepath.Join(s.dir, p.file), []byte(p.alone(s.Agent)), remove)
	return err
}

func (p plugin) isInstalled(s site) bool {
	text, err := os.ReadFile(filepath.Join(s.dir, p.file))
	return err == nil && strings.Contains(string(text), jsonString(s.binary()))
}
