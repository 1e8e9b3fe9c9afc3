package keep

import (
	"os"
	"testing"

	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/testenv"
	"safeswap/quarantine"
	"safeswap/rules"
)

// noProcesses is a machine on which nothing else runs.
type noProcesses struct{}

func (noProcesses) Writers() func(fsx.Info) Writers {
	return func(fsx.Info) Writers { return Writers{} }
}
func (noProcesses) WatchLog(string)            {}
func (noProcesses) IsBuilding(int) bool        { return false }
func (noProcesses) WatchCommits(string) func() { return func() {} }

func TestACallThatIsMadeOnlyAfterTheRunHasEndedIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		risk rules.Risk
		call string
	}{
		"removal": {rules.Risk{Effect: rules.Removes}, "rm a"},
		"write":   {rules.Risk{Effect: rules.Writes}, "echo new >a"},
		"rename":  {rules.Risk{Effect: rules.Renames, From: "b"}, "mv b a"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "")
			testenv.Settle()
			r := run.Loose(f.settings, "job", f.dir)
			w := Watch(r, noAgents{}, noProcesses{})
			if c.risk.Path = f.dir + "/a"; c.risk.From != "" {
				c.risk.From = f.dir + "/" + c.risk.From
			}
			w.Keep(Syscall{Risk: c.risk, Thread: os.Getpid(), IsOver: func() bool { return false }})
			w.Tend()
			w.Flush()
			r.End()
			f.sh(c.call)
			_, err := quarantine.Open(f.settings.Store, f.dir).Undo(r.ID, quarantine.UndoOptions{Force: true})
			testenv.Must(t, err)
			f.sh(`test "$(cat a b)" = ab`)
		})
	}
}
