package main

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"safeswap/internal/space/gc"
	"safeswap/internal/sys/platform"
	. "safeswap/internal/testenv"
)

// onSmallDisk runs a script with the home directory on a file system of 8 MB.
func onSmallDisk(t *testing.T, script string) Result {
	w := project(t)
	w.Confine(w.Root)
	w.Jail = append(w.Jail, "--size", "8388608", "--tmpfs", w.Home, "--chdir", w.Home)
	r := w.Run(Need(t, "bash"), "-ec", `fill() { cat /dev/zero >"$1" 2>/dev/null || :; }; mkdir app; cd app; `+script)
	if r.Status != 0 {
		t.Fatalf("%+v", r)
	}
	return r
}

func TestPurgeAndGcWorkOnAFullDiskAndThroughReadOnlyDirectories(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"--purge last --yes", "--purge --path tree/in --yes", "--gc --budget 0 --older 0s --collect"} {
		t.Run(verb, func(t *testing.T) {
			r := onSmallDisk(t, `mkdir -p tree/in/deep; head -c 2000000 /dev/zero >tree/in/deep/f; chmod 555 tree/in/deep tree/in
				"$SHIM" --put tree; fill ballast; "$SHIM" `+verb+`; head -c 1500000 /dev/zero >room; "$SHIM" --list`)
			Contains(t, r.Stdout, "purged")
		})
	}
}

func TestOnANearlyFullDiskOnlyRegenerableDirectoriesAreReallyRemoved(t *testing.T) {
	r := onSmallDisk(t, `mkdir node_modules src; echo 1 >src/f; head -c 100000 /dev/zero >node_modules/f; fill ballast; truncate -s -150000 ballast
		"$SHIM" -c 'rm -r node_modules src'; "$SHIM" --undo last; ls`)
	Contains(t, r.Notes, "NOT swapped (the disk is nearly full, so node_modules, which can be regenerated, is really removed)",
		"(1 file, 2 B)", "removal freed no space, and the disk is nearly full")
	if !strings.HasSuffix(r.Stdout, "ballast\nsrc\n") {
		t.Fatalf("%+v", r)
	}
}

func TestOnANearlyFullDiskWorkInARegenerableDirectoryIsKept(t *testing.T) {
	r := onSmallDisk(t, `git init -q; mkdir -p node_modules .tox/src/.git; echo patched >node_modules/f; git add node_modules; fill ballast; truncate -s -150000 ballast
		"$SHIM" -c 'rm -r node_modules .tox'; "$SHIM" --undo last; cat node_modules/f; ls -A .tox/src`)
	Contains(t, r.Stdout, "patched\n.git\n")
}

// collectOther returns the rule and the evidence for each receipt's id, and for each name in $OTHER.
func collectOther(w *World) map[string]string {
	decisions := map[string]string{}
	report := succeeds(w, "--gc", "--roots", w.Root+"/other", "--budget", "0", "--older", "0s", "--collect", "--json")
	for _, d := range JSONLines[gc.Decision](w.T, report) {
		decisions[cmp.Or(d.ID, filepath.Base(d.Path))] = string(d.Rule) + ": " + d.Evidence
	}
	return decisions
}

func TestGcKeepsWhatItCannotSeeInto(t *testing.T) {
	w := project(t)
	w.Sh(`cd "$OTHER"; mkdir -p closed/dir mounted/dir; touch closed/dir/f; chmod 0 closed/dir`)
	w.Confine(w.Root)
	mount := []string{"--bind", w.Project}
	if platform.IsPortable { // which knows a mount by its device alone, as macOS has no bind mounts
		mount = []string{"--tmpfs"}
	}
	w.Jail = append(append(w.Jail, mount...), w.Root+"/other/mounted/dir")
	before := w.State(Content)
	delete(before, "other/data")
	delete(before, "other/data/sample")
	decisions := collectOther(w)
	Contains(t, decisions["closed"], "unknown: read", "permission denied")
	Contains(t, decisions["mounted"], "unknown: read", "it is a mount")
	w.Expect(before, Content)
}

func TestGcLooksAgainAtTheMomentOfDeletion(t *testing.T) {
	w := project(t)
	w.Env["SAFE_SWAP_CONFIG"] = w.Home + "/config.toml"
	id := w.Keep("rm a.txt")
	// Git runs this between the look at the receipt and the first piles, and their deletion.
	w.Sh(`touch ~/config.toml; cd "$OTHER"; mkdir edited guarded; git init -q z; git -C z remote add origin ~/remote; git init -q --bare ~/remote
		printf '%s\n' '#!/bin/sh' '"$SHIM" --pin ` + id + ` >&2; touch "$OTHER/edited/new"' \
			'echo "protect = [\"$OTHER/guarded\"]" >~/config.toml; exec git-upload-pack "$@"' >"$BIN/meanwhile"
		chmod +x "$BIN/meanwhile"; git -C z config remote.origin.uploadpack meanwhile; sleep 0.02`)
	decisions := collectOther(w)
	Contains(t, decisions[id], "protected: it is pinned")
	Contains(t, decisions["edited"], "young: it has just changed")
	Contains(t, decisions["guarded"], "protected")
	w.Sh(`test -d "$OTHER/edited" -a -d "$OTHER/guarded" -a ! -e "$OTHER/data"`)
	w.Undo(id)
}

// withEachKind returns a world whose receipts hold 3 MB that can be regenerated, 2 MB of removed work and 1 MB of old versions.
func withEachKind(t *testing.T) *World {
	w := New(t).WithCheckpoints(false)
	w.Sh(`fill() { mkdir -p "$(dirname "$1")"; head -c $2000000 /dev/urandom >"$1"; }
		fill app/node_modules/big 3; fill app/notes 2; fill data 1; cksum app/notes data >sums`)
	w.Keep("rm -r app; echo new >data")
	return w
}

func checkFits(t *testing.T, report string) {
	t.Helper()
	for line := range strings.Lines(report) {
		if utf8.RuneCountInString(line) > 81 {
			t.Errorf("this line is over 80 columns: %s", line)
		}
	}
}

func TestEachCommandOfTheStatusFreesWhatItStandsBeside(t *testing.T) {
	t.Parallel()
	for lead, freed := range map[string]int64{"regenerable": 3, "removed work": 5, "old versions": 1, "~/project": 6, "rm -r app": 6} {
		t.Run(lead, func(t *testing.T) {
			t.Parallel()
			w := withEachKind(t)
			w.Sh(`ln -s "$SHIM" "$BIN"`)
			_, tables, _ := strings.Cut(succeeds(w, "--status"), "BY KIND")
			checkFits(t, tables)
			command := regexp.MustCompile(`(?m)^` + lead + `.* MB  (.*)$`).FindStringSubmatch(tables)
			if command == nil {
				t.Fatal(tables)
			}
			w.Sh(command[1] + " --yes")
			if left := storeBytes(w) / 1e6; left != 6-freed {
				t.Errorf("%d MB are left after %s", left, command[1])
			}
			if lead == "regenerable" {
				w.Undo("last")
				w.Sh("cksum app/notes data | cmp - sums")
			}
		})
	}
}

func TestGcFitsEightyColumnsAndNamesTheOptionsThatWouldCollect(t *testing.T) {
	t.Parallel()
	w := withEachKind(t)
	w.Sh(`long=$OTHER/$(printf 'name%.0s' $(seq 30)); mkdir "$long"; git init -q "$long"; touch "$long/work"
		for n in $(seq 12); do echo $n >f; "$SHIM" -c "rm f # $long"; done`)
	for options, want := range map[string]string{
		"--offline":                    "With --budget 0 --older 0s, 6.",
		"--older 0s":                   "With --budget 0, 6.",
		"--budget 1M":                  "With --older 0s,",
		"--roots " + w.Root + "/other": "5 smaller receipts",
	} {
		report := succeeds(w, append([]string{"--gc"}, strings.Fields(options)...)...)
		checkFits(t, report)
		Contains(t, report, "Nothing to collect.", want)
	}
	Contains(t, succeeds(w, "--gc", "--budget", "0", "--older", "0s"), "With --collect, 6.")
}

func TestATreeThatWasTooLargeToCountIsCountedAfterwards(t *testing.T) {
	t.Parallel()
	w := New(t)
	// Links are far quicker to make than files.
	w.Sh(`mkdir tree; perl -e 'for $d (1..51) { mkdir "tree/$d"; open F, ">tree/$d/0"; print F 1; close F; link "tree/$d/0", "tree/$d/$_" for 1..999 }'`)
	Contains(t, w.Shim("-c", "rm -r tree").Notes, "(at least ")
	Contains(t, succeeds(w, "--show", "last"), "51,000 files")
	Eventually(t, "the count", func() bool { return list(w)[0].Files == 51_000 })
	Contains(t, w.Undo("last").Stdout, "restored tree\nTo reverse")
}

func TestAPurgeOfOneKindLeavesAllElse(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct{ setup, command, gone string }{
		"regenerable": {
			"mkdir -p node_modules .tox/src/.git .next; touch node_modules/f .tox/src/work .next/tracked; git init -q; git add .next",
			"rm -r node_modules .tox .next; mv a.txt moved; echo more >>b.txt", "node_modules",
		},
		"old-versions": {"", "rm -r src; mkdir src; echo new >b.txt; rm a.txt", "b.txt"},
	} {
		t.Run(kind, func(t *testing.T) {
			w := projectWith(t, c.setup).WithCheckpoints(false)
			Settle()
			before := w.State(Content)
			id := w.Keep(c.command)
			succeeds(w, "--purge", "--kind", kind, "--yes")
			Contains(t, w.Undo(id, "--force").Notes, "purged, and so not brought back: "+c.gone+"\n")
			maps.DeleteFunc(before, func(path, _ string) bool { return strings.Contains(path, c.gone) })
			if lines := before.Differences(w.State(Content), false); len(lines) > 0 {
				t.Error(lines)
			}
		})
	}
}
