package main

import (
	"strings"
	"testing"
)

func TestEachRoleIsReachedByItsArgv(t *testing.T) {
	reached := map[string]bool{}
	for line, want := range map[string]string{
		"safe-swap-splice exec -p rm x":             "twin or nested shell by path",
		"safe-swap-splice eval /bin/bash":           "splicer of an eval's text",
		"safe-swap-splice redirect w f /p/f":        "keeper of a redirection's file",
		"safe-swap-splice enter bash bash -c x":     "shim for a real shell",
		"safe-swap-splice again /dev/fd/3 zsh zsh":  "shim for a real shell, in its first environment",
		"safe-swap-splice ahead k find . -delete":   "keeper of what a function deletes",
		"safe-swap-splice resume /dev/null zsh zsh": "shim for a real shell, after its profile",
		"safe-swap-splice escaped-argv 1":           "printer of a process's argv, escaped",
		"safe-swap-splice gate 3 /bin/sh sh":        "shell that first tells the watchdog its pid",
		"safe-swap-splice probe":                    "proof that this binary can start",
		"safe-swap-splice argv 1":                   "printer of a process's argv",
		"safe-swap-splice monitor r /bin/sh sh":     "leader of a pty's session",
		"safe-swap-splice deep-monitor r sh sh":     "leader of a pty's session, in deep mode",
		"safe-swap-splice deep 3 true /bin/sh sh x": "watcher of system calls",
		"safe-swap-splice view /store/ghost/1":      "holder of a ghost view",
		"safe-swap-splice count /store /dir id":     "counter of a large removed tree",
		"safe-swap-splice redirect w f":             "helper that was called wrongly",
		"safe-swap-splice view a b":                 "helper that was called wrongly",
		"safe-swap-splice":                          "helper that was called wrongly",
		"rm --help":                                 "twin on PATH",
		"python3.12 -c x":                           "twin on PATH",
		"safe-swap-sh --hook claude":                "agent's hook",
		"safe-swap-sh --wrap codex":                 "parent of a wrapped agent",
		"safe-swap-sh --gc --auto":                  "slice of automatic collection",
		"safe-swap-sh --gc":                         "verb",
		"ssh-shell --undo=last":                     "verb",
		"safe-swap-sh rewind prompt":                "verb without its dashes",
		"safe-swap-bash undo":                       "shim",
		"safe-swap-sh script":                       "shim",
		"safe-swap-sh --login":                      "shim",
		"safe-swap-bash --help":                     "shim",
		"safe-swap-sh":                              "shim",
	} {
		args := strings.Fields(line)
		got := roleFor(invocation{name: args[0], args: args}).name
		if reached[got] = true; got != want {
			t.Errorf("%s: got the role %q, want %q", line, got, want)
		}
	}
	for _, r := range roles() {
		if !reached[r.name] {
			t.Errorf("no argv above leads to the role %q", r.name)
		}
	}
}
