package cli

import (
	"bufio"
	"os"
	"path/filepath"

	"safeswap/internal/agent"
	"safeswap/internal/ghost"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/proc"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

func (h *ghostCall) run(args []string) error {
	if len(args) == 0 {
		return h.usage("--ghost run takes the program to start")
	}
	if h.view == nil {
		stdout := h.out
		h.out = bufio.NewWriter(os.Stderr) // the program's output stays its own
		err := h.on()
		_ = h.out.Flush() // a failure of stderr cannot be reported
		h.out = stdout
		if err != nil {
			return err
		}
	}
	if !h.view.Copy {
		ghost.RememberProject(h.Settings, h.view.Project)
	}
	visit, err := h.view.Enter(h.dir)
	if err != nil {
		return &failure{status: 126, message: "nothing ran: the view cannot be entered: " + note.Cause(err)}
	}
	defer visit.Close()
	// An agent cannot work without writing its sessions and logs.
	visit.Extra = agent.MakeStatePaths(h.Home, filepath.Base(args[0]))
	visit.Network = h.connected
	network := "offline"
	if h.connected {
		network = "online"
	}
	mark := view.RunVariable + "=" + h.view.Project + " " + network
	child, err := proc.Start(proc.Spec{
		Path: route.Self(), Args: append([]string{os.Args[0], "--wrap", "--"}, args...), Env: append(os.Environ(), mark),
		Signalling: true, LetGo: true, Spawn: visit.Spawn,
	})
	if err != nil {
		return &failure{status: 126, message: "nothing ran: this directory cannot be entered in the view: " + note.Cause(err)}
	}
	child.Wait().Reproduce()
	return nil
}
