package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

// readmeWorld has the binary on PATH, and a stand-in for an agent.
func readmeWorld(t *testing.T) *World {
	w := setupWorld(t)
	w.Env["PATH"] += ":" + filepath.Dir(Binary)
	w.Sh(`printf '#!/bin/sh\nbash -c "rm a.txt"' >"$BIN/codex"; chmod +x "$BIN/codex"`)
	return w
}

func TestTheReadmesWayUnderAnAgentWorks(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	Must(t, err)
	w := readmeWorld(t)
	var printed string
	for _, command := range regexp.MustCompile(`(?m)^safe-swap-sh [^#]*`).FindAllString(string(readme), -1) {
		printed += w.Sh("exec 2>&1; " + strings.Replace(command, "--setup", "--setup --yes", 1)) // there is no terminal to answer on
	}
	Contains(t, printed, "Codex is set up", "rm a.txt: moved to quarantine", "deleted and undone by ~/.codex")
}

func TestTheDemoRuns(t *testing.T) {
	demo, err := os.ReadFile("../../examples/demo.sh")
	Must(t, err)
	w := readmeWorld(t)
	write(w, "~/demo.sh", string(demo))
	before := w.State(Content)
	Contains(t, w.Sh("sh ~/demo.sh 2>&1"), "moved to quarantine", "restored notes", "kept ", "refused (", "Everything is back")
	w.Expect(before, Content)
}
