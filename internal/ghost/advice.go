package ghost

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"safeswap/internal/text/secret"
)

// Advice returns what the user's advisor says about the diff, or "" if there is
// none. It may be a remote service, so it gets no secret file and no line with a key.
func (r Review) Advice(advisor string) string {
	if advisor == "" || len(r.Changes) == 0 {
		return ""
	}
	var diff strings.Builder
	for _, c := range r.Changes {
		if c.Kind == Attempt { // its path is a command, which may hold a secret
			c.Path = "by a command"
		}
		fmt.Fprintf(&diff, "%s %s (%s: %s)\n", c.Kind, c.Path, c.Risk, c.Reason)
		for _, line := range r.Diff(c) {
			if !c.isSecret() && !secret.LooksLikeKey(line) {
				fmt.Fprintln(&diff, line)
			}
		}
	}
	limit, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	said := &Tail{}
	cmd := exec.CommandContext(limit, "/bin/sh", "-c", advisor)
	cmd.Dir = "/"
	cmd.Stdin = strings.NewReader(diff.String())
	cmd.Stdout, cmd.Stderr = said, said
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		return strings.TrimSpace("The advisor failed: " + err.Error() + "\n" + said.String())
	}
	return strings.TrimSpace(said.String())
}
