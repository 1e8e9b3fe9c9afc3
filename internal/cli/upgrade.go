package cli

import (
	"os"
	"path/filepath"

	"safeswap/internal/agent/handover"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/route"
	"safeswap/quarantine"
)

// outlastUpgrades keeps agents at work while a package manager replaces the installed binary. It comes before each verb.
func (c *call) outlastUpgrades(verb string) {
	switch verb {
	case "--help", "--version", "--completion", "--setup":
		return
	}
	if verb == "--hook" || !underAgent() {
		_ = handover.FollowUpgrade(c.Home) // the old copy goes on working, and --doctor tells of it
	}
	if verb == "--wrap" && (route.IsManaged(route.Self()) || handover.IsTheCopy()) {
		c.continueAsCopy()
	}
}

// continueAsCopy replaces this process with a copy of the binary in the store, since a wrapped agent's shell must outlast the package, or the set-up.
// It returns if there can be none. The agent is then protected all the same, for as long as the package stays.
func (c *call) continueAsCopy() {
	if c.Store == "" || fsx.PrivateDir(c.Store) != nil {
		return
	}
	self, program := route.Self(), filepath.Join(quarantine.TwinsArea.In(c.Store), route.ProgramName)
	if route.CopyProgram(self, program) == nil && fsx.WithoutLinks(program) != self {
		_ = proc.Exec(program, os.Args)
	}
}
