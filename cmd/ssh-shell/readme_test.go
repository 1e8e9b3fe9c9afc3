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

func TestTheReadmesExamplesRun(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	Must(t, err)
	w := readmeWorld(t)
	w.Sh("mkdir build; for i in $(seq 312); do head -c 45000 /dev/zero >build/$i; done")
	ids, ran := regexp.MustCompile(`--undo [0-9a-z]{8}\b`), 0
	for _, block := range regexp.MustCompile("(?s)```(console|sh)\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		var transcript string
		for line := range strings.Lines(block[2]) {
			// The installer and the tests are run by their own.
			if command := strings.TrimPrefix(line, "$ "); strings.HasPrefix(command, "safe-swap-sh ") {
				transcript += line + w.Sh("exec 2>&1; "+command)
				ran++
			}
		}
		if block[1] == "console" && ids.ReplaceAllString(transcript, "") != ids.ReplaceAllString(block[2], "") {
			t.Errorf("the README shows\n%s\nbut that gives\n%s", block[2], transcript)
		}
	}
	if ran < 5 {
		t.Fatalf("%d examples", ran)
	}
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
