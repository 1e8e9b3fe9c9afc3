package main

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"pgregory.net/rapid"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/platform"
	. "safeswap/internal/testenv"
)

// storeBytes is what the whole store takes, with each file counted once.
func storeBytes(w *World) (bytes int64) {
	var blocks fsx.Blocks
	Must(w.T, fsx.Measure(w.Store, func(_ string, info fsx.Info) {
		if info.IsRegular() {
			bytes += blocks.Add(info)
		}
	}).Err)
	return bytes
}

// makesLargeFile is a script that gives a file 3 MB in which nothing repeats. Its successor next differs in one line.
const (
	makesLargeFile = `head -c 2250000 /dev/urandom | base64 >"$F"; `
	makesSuccessor = `{ echo $RANDOM$RANDOM; cat "$F"; } >"$OTHER/next"; `
)

func TestVersionsOfALargeFileShareTheirStorage(t *testing.T) {
	t.Parallel()
	ways := map[string]string{
		"redirection": `cat "$OTHER/next" >"$F"`,
		"cp":          `cp "$OTHER/next" "$F"`,
		"hook": `event() { printf '{"session_id":"s","cwd":"%s","hook_event_name":"%s","tool_name":"Write","tool_use_id":"t%s","tool_input":{"file_path":"%s"}}' \
			"$PWD" $1 $$ "$F" | "$SHIM" --hook claude; }; event PreToolUse; cat "$OTHER/next" >"$F"; event PostToolUse`,
	}
	if !platform.IsPortable { // which cannot tell whether a replaced file is still open
		ways["mv"], ways["deep"] = `mv "$OTHER/next" "$F"`, `perl -e 'exec q(cat "$OTHER/next" >"$F")'`
	}
	for way, command := range ways {
		for _, place := range []string{"project", "outside"} {
			t.Run(way+"/"+place, func(t *testing.T) {
				t.Parallel()
				w := New(t)
				w.Env["F"] = map[string]string{"project": w.Project, "outside": w.Home}[place] + "/large"
				if way == "deep" {
					w.Env["SAFE_SWAP_DEEP"] = "on"
				}
				w.Sh(makesLargeFile)
				var sums []string
				for range 4 {
					sums = append(sums, w.Sh(makesSuccessor+`cksum <"$F"`))
					if Settle(); way == "hook" {
						w.Sh(command)
					} else {
						w.Keep(command)
					}
				}
				if bytes := storeBytes(w); bytes > 7.5e6 || (way == "cp" && bytes > 4.5e6) {
					t.Errorf("four versions of 3 MB take %d bytes", bytes)
				}
				receipts := list(w, "--all")
				succeeds(w, "--purge", receipts[3].ID, "--yes")
				w.Sh("rm -rf ~/.safe-swap/checkpoints")
				for n, r := range receipts[:3] {
					if w.Undo(r.ID); w.Sh(`rm -f "$OTHER/next"; cksum <"$F"`) != sums[len(sums)-1-n] {
						t.Fatalf("undo %d has brought back something else", n)
					}
				}
			})
		}
	}
}

func TestAPackedVersionComesBackExactly(t *testing.T) {
	t.Parallel()
	w := New(t)
	w.Env["F"] = w.Project + "/large"
	w.Sh(makesLargeFile + `chmod 640 large; touch -t 202001020304 large; ln large twin`)
	Must(t, unix.Setxattr(w.Env["F"], "user.origin", []byte("a\x00b"), 0))
	before := w.State(FileTimes)
	id := w.Keep("echo gone >large")
	Must(t, unix.Removexattr(w.Env["F"], "user.origin"))
	Contains(t, succeeds(w, "--show", id, "--json"), `"packed":true`)
	Contains(t, succeeds(w, "--diff", id), "+gone")
	w.Undo(id, "--to", w.Root+"/other/copy")
	w.Undo(id)
	w.Sh(`cmp large "$OTHER/copy/large"; rm -r "$OTHER/copy"; test large -ef twin`)
	w.Expect(before, FileTimes)
	Contains(t, fmt.Sprintf("%q", fsx.Xattrs(w.Env["F"])), `{"user.origin" "a\x00b"}`)
}

func TestADamagedChunkIsNotPassedOn(t *testing.T) {
	t.Parallel()
	w := New(t).WithCheckpoints(false)
	w.Env["F"] = w.Project + "/large"
	w.Sh(makesLargeFile + makesSuccessor + `cp "$OTHER/next" ~/want`)
	first := w.Keep(`cp "$OTHER/next" large`)
	w.Sh(`for chunk in ~/.safe-swap/trash/*/chunks/*; do chmod u+w "$chunk"; printf '!' 1<>"$chunk"; done`)
	w.Undo(w.Keep("echo gone >large"))
	w.Sh("cmp large ~/want")
	Contains(t, w.Shim("--undo", first).Stderr, "damaged")
	w.Sh("cmp large ~/want")
}

func TestACopyThatTurnsOutUnchangedCostsNothing(t *testing.T) {
	t.Parallel()
	w := New(t).WithCheckpoints(false)
	w.Configure(`max_copy = "250 kB"`)
	w.Sh(`for f in same a b c d; do head -c 100000 /dev/zero >$f; done`)
	Settle()
	r := w.Shim("-c", `for f in a b c; do cp same $f; done; cp /dev/null d`)
	if w.Undo(w.ID(r)); !strings.Contains(r.Notes, "kept d (") {
		t.Errorf("%+v", r)
	}
}

func TestRandomScriptsOnLargeFiles(t *testing.T) {
	t.Parallel()
	s := scripter{
		commands: []string{
			"echo W >A", "echo W >>A", "echo W 1<>A", "cat A >B", "cp A B", "mv A B", "rm A", "ln -f A B", "chmod 600 A", SedInPlace() + " 1d A",
			`perl -e 'open F, "+<", shift; print F "W"' A`, `perl -e 'rename shift, shift' A B`,
		},
		constructs: []string{"X; Y"}, paths: []string{"a.txt", "b.txt", ".env", "new"},
	}
	w := New(t)
	Property(t, 25, func(t *rapid.T) {
		c := Case{Setup: "seq 50000 >a.txt; seq 2 50000 >b.txt; seq 3 50000 >.env", Run: s.draw(t, 2), Expect: UndoesIfKept, Rewrites: true}
		t.Log(c.Run)
		w.Under(t).Compare(c)
	})
}

func TestOnAFullDiskAPackedVersionCanBeCopiedOutAndAMovedOneComesBack(t *testing.T) {
	onSmallDisk(t, `seq 200000 >written; seq 2 200000 >replaced; cp written replaced "$OTHER"; echo new >new; sleep 0.02
		printf '[checkpoint]\nenabled = false' >~/config; export SAFE_SWAP_CONFIG=~/config
		"$SHIM" -c 'mv new replaced'; "$SHIM" -c 'echo gone >written'; fill ballast; truncate -s -100000 ballast
		"$SHIM" --undo last --to "$OTHER/copy"; cmp "$OTHER/written" "$OTHER/copy/written"
		"$SHIM" --undo last replaced; cmp replaced "$OTHER/replaced"`)
}

func TestSharedChunksCountOnceWhoeverHadThemFirst(t *testing.T) {
	t.Parallel()
	w := New(t).WithCheckpoints(false)
	w.Env["F"] = w.Project + "/large"
	w.Sh(makesLargeFile + "touch 1 2")
	w.Configure("[retention]\nbudget = '5 MB'")
	var ids []string
	for range 3 {
		w.Sh(makesSuccessor)
		ids = append(ids, w.Keep(`cp "$OTHER/next" large`))
	}
	if r := w.Shim("-c", "rm 1"); strings.Contains(r.Notes, "budget") {
		t.Errorf("three versions count in full: %s", r.Notes)
	}
	succeeds(w, "--purge", ids[0], "--yes")
	w.Configure("[retention]\nbudget = '2 MB'")
	Contains(t, w.Shim("-c", "rm 2").Notes, "the quarantine holds 3.")

	w.WithCheckpoints(true).Keep("echo gone >large")
	status := JSONLines[struct {
		Bytes       int64
		Checkpoints int64 `json:"checkpoint_bytes"`
	}](t, succeeds(w, "--status", "--json"))[0]
	if said, held := status.Bytes+status.Checkpoints, storeBytes(w); said > held+200_000 {
		t.Errorf("--status has %d bytes, and the store %d", said, held)
	}
}
