//go:build real

package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "safeswap/internal/testenv"
)

func TestRealAgentsComeThrough(t *testing.T) {
	for _, a := range realAgents() {
		for _, way := range []string{"--wrap", "--setup", "--deep"} {
			t.Run(a.name+a.variant+way, func(t *testing.T) {
				w := agentWorld(t, a)
				before := inProject(w)
				// No twin on PATH would keep the second, and each part needs the same run.
				commands := []string{"rm -r out", "/bin/rm -r src/lib 2>/dev/null; echo gone >src/main.c; rm 'c d.txt'"}
				calls := []string{a.command(commands[0]), a.command(commands[1])}
				wantReceipts := len(calls)
				if a.hasHooks(way) || way == "--deep" {
					calls = append(calls, a.edit(w)...)
					wantReceipts++
				}
				_, request := converse(w, a.protect(w, way), calls...)
				Contains(t, request, "[safe-swap] rm -r out: moved to quarantine (2 files")
				if wantReceipts > len(commands) {
					Contains(t, w.Sh("cat a.txt"), "edited")
				}
				// Agents list a skill by its path or by its description.
				if way == "--setup" && !strings.Contains(request, "safe-swap/SKILL.md") {
					Contains(t, request, "notes in command output")
				}

				// Nothing else made a receipt, and each shows the model's own command.
				receipts := list(w, "--all")
				if len(receipts) != wantReceipts {
					t.Fatalf("want %d receipts, got %+v", wantReceipts, receipts)
				}
				for i, r := range slices.Backward(receipts) {
					if n := len(receipts) - 1 - i; n < len(commands) && (r.Command != commands[n] || !regexp.MustCompile(`--undo `+r.ID).MatchString(request)) {
						t.Fatalf("want %q and its id at the model, got %+v", commands[n], r)
					}
				}
				for _, r := range receipts {
					w.Undo(r.ID)
				}
				if lines := before.Differences(inProject(w), true); len(lines) > 0 {
					t.Fatal(lines)
				}
				Contains(t, succeeds(w, "--doctor"), "Its last command came through")
			})
		}
	}
}

func inProject(w *World) Snapshot {
	state := w.State(Content)
	for name := range state {
		if !strings.HasPrefix(name, "home/project/") || strings.HasPrefix(name, "home/project/.git") {
			delete(state, name)
		}
	}
	return state
}

func TestRealGeminiIsWarnedWhenAProjectHidesTheRoute(t *testing.T) {
	a := realGemini()
	w := agentWorld(t, a)
	succeeds(w, "--setup", "gemini")
	w.Sh("echo PORT=1 >.env")
	printed, _ := converse(w, a.args, a.command("true 1"), a.command("true 2"), a.command("true 3"), a.command("true 4"))
	if strings.Count(printed, "NOT protected") != 1 {
		t.Fatalf("want one warning in:\n%s", printed)
	}
	Contains(t, w.Shim("--doctor").Stdout, "NOT protected in this directory", "--wrap gemini")
}

func TestRealAgentsInGhostMode(t *testing.T) {
	for _, a := range slices.DeleteFunc(realAgents(), func(a realAgent) bool { return a.variant != "" }) {
		for _, way := range []string{"on", "run"} {
			t.Run(a.name+"-"+way, func(t *testing.T) {
				w := agentWorld(t, a)
				args := a.protect(w, "--setup")
				succeeds(w, "--ghost", "on")
				before := inProject(w)
				if way == "run" {
					args = append([]string{Binary, "--ghost", "run", "--allow-network"}, args...)
				}
				_, request := converse(w, args, append([]string{a.command("rm -r out")}, a.edit(w)...)...)
				status := succeeds(w, "--ghost", "status")
				if Contains(t, status, "out/app"); strings.Contains(request, "would change the real files") != (way == "on") || strings.Contains(status, "a.txt") != (way == "run") {
					t.Fatal(status)
				}
				if lines := before.Differences(inProject(w), true); len(lines) > 0 {
					t.Fatal(lines)
				}
				if strings.Contains(status, "attempt") { // such as its own snapshot of the shell
					t.Fatal(status)
				}
			})
		}
	}
}
