package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/agent/detect"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/record"
)

// SetUp returns an agent for each set-up that this user has. That includes those in a config directory which a variable once named.
func SetUp(home string) ([]Agent, error) {
	var agents []Agent
	for _, a := range All() {
		own := a.ledgerPath(home)
		if r, _ := a.Route(home, ""); r.Config != "" || fsx.Exists(own) { // a config that cannot be read counts by its ledger
			agents = append(agents, a)
		}
		names, err := fsx.SortedNames(filepath.Dir(own))
		if err != nil && !fsx.Absent(err) {
			return nil, err
		}
		for _, name := range names {
			isItsLedger := strings.HasPrefix(name, a.Name+".") && strings.HasSuffix(name, ledgerSuffix)
			if !isItsLedger || name == filepath.Base(own) {
				continue
			}
			elsewhere, err := a.ofLedger(filepath.Join(filepath.Dir(own), name))
			if err != nil {
				return nil, err
			}
			agents = append(agents, elsewhere)
		}
	}
	return agents, nil
}

// ofLedger returns the agent with the config directory that a ledger is about. That lies above the files which the ledger names.
func (a Agent) ofLedger(path string) (Agent, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return a, err
	}
	for line := range record.Read(text) {
		dirs := slices.Collect(fsx.Upward(filepath.Clean(line.Get("path"))))
		if at := slices.IndexFunc(dirs, func(dir string) bool { return a.ledgerName(dir) == filepath.Base(path) }); at >= 0 {
			a.dir = func(string) string { return dirs[at] }
			return a, nil
		}
	}
	return a, fmt.Errorf("%s is also set up in a config directory that %s does not name: "+
		"remove that set-up with the directory's variable set as it was then, or delete that file", a.Title, note.Word(path))
}

const ledgerSuffix = ".setup"

func (a Agent) ledgerName(configDir string) string {
	return a.Name + "." + detect.Fingerprint(configDir) + ledgerSuffix
}
