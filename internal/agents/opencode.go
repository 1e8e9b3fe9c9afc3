package agents

import (
	"cmp"
	"os"
	"path/filepath"

	"safeswap/internal/entry"
	"safeswap/internal/fsx"
)

func opencode() Agent {
	return Agent{
		Name: "opencode", Title: "OpenCode",
		shellTool: "bash", fileTools: []string{"write", "edit", "multiedit", "patch", "apply_patch"},
		config: func(dir string) string {
			if later := filepath.Join(dir, "opencode.jsonc"); fsx.Exists(later) { // it is read last, and wins
				return later
			}
			return filepath.Join(dir, "opencode.json")
		},
		key: "shell",
		settings: func(s site) []entry.Variable {
			return []entry.Variable{{Name: "shell", Value: s.entry.Shell(cmp.Or(s.before("shell"), os.Getenv("SHELL")), LoginShell())}}
		},
		start: func(s site, command string) []string { return []string{s.get("shell"), "-c", command} },
	}
}
