package main

import (
	"path/filepath"
	"testing"

	. "safeswap/internal/testenv"
)

func TestCompletionsOfferVerbsFlagsAndIDs(t *testing.T) {
	w := project(t)
	w.Env["PATH"] += ":" + filepath.Dir(Binary)
	id := w.Keep("rm a.txt")
	offers := map[string]string{"--un": "--undo", "--undo --skip": "--skip-conflicts", "--undo " + id[:2]: id, "--setup co": "codex"}
	for typed, want := range offers {
		Contains(t, w.Sh(`eval "$(safe-swap-sh --completion bash)"; COMP_WORDS=(safe-swap-sh `+typed+`); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			_safe_swap_sh; echo "${COMPREPLY[@]}"`), want)
	}
	t.Run("fish", func(t *testing.T) {
		offers["--put b."] = "b.txt"
		for typed, want := range offers {
			Contains(t, w.Run(Need(t, "fish"), "--no-config", "-c", "safe-swap-sh --completion fish | source; complete -C 'safe-swap-sh "+typed+"'").Stdout, want)
		}
	})
}
