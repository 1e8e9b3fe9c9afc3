package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "safeswap/internal/testenv"
)

// turns lets a script take the two sides: v runs a command in the view, and all else is the user's.
const turns = `v() { sleep 0.03; "$SHIM" -c "$1"; sleep 0.03; }; `

// inBothViews runs a test with an overlay, where there is one, and with a copy.
func inBothViews(t *testing.T, name, setup string, test func(w *World, isCopy bool)) {
	for _, way := range []string{"overlay", "copy"} {
		t.Run(name+"/"+way, func(t *testing.T) {
			if way == "overlay" {
				needOverlay(t)
			}
			w := projectWith(t, setup)
			w.Configure("[ghost]\ncopy = " + map[string]string{"overlay": "false", "copy": "true"}[way])
			Settle()
			succeeds(w, "--ghost", "on")
			test(w, way == "copy")
		})
	}
}

// outlineOfView names each change, with a ! before a conflict.
func outlineOfView(w *World) string {
	var names []string
	for _, c := range changes(w) {
		names = append(names, map[bool]string{true: "!"}[c.Conflict]+c.Path)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestOnlyARealChangeThatTheViewHasNotSeenIsAConflict(t *testing.T) {
	t.Parallel()
	const tools = turns + `edit() { echo "sed s/$1/ f >t; mv t f"; }; `
	for name, c := range map[string]struct{ script, inOverlay, inCopy string }{
		"an edit afterwards":            {`v "$(edit 1/agent)"; echo user >>f`, "!f", "!f"},
		"an edit at once":               {`"$SHIM" -c 'echo agent >>f'; echo user >>f; "$SHIM" --checkpoint`, "!f", "!f"},
		"and the agent writes again":    {`v "$(edit 1/agent)"; echo user >>f; v "$(edit 2/again)"`, "!f", "!f"},
		"put back":                      {`v "$(edit 1/agent)"; echo user >>f; "$SHIM" --ghost status; seq 9 >f`, "f", "f"},
		"only touched":                  {`v "$(edit 1/agent)"; touch f`, "f", "f"},
		"the agent on top":              {`v 'touch g'; echo user >>f; v "$(edit user/agent); echo end >>f"`, "f g", "!f g"},
		"the same edit, and more":       {`v "$(edit 1/both); echo end >>f"; sh -c "$(edit 1/both)"`, "f", "f"},
		"deleted after a replacement":   {`v "$(edit 1/agent)"; rm f`, "!f", "!f"},
		"deleted before":                {`v 'touch g'; rm f; v 'echo new >f'`, "f g", "!f g"},
		"a skipped file":                {`v 'echo agent >>x.pyc'; echo user >>x.pyc`, "!x.pyc", "!x.pyc"},
		"a directory moved into place":  {`v 'mkdir d; echo agent >d/main.c'; mv src d`, "!d/main.c", "!d/main.c"},
		"a look-alike":                  {`v "$(edit 1/agent)"; seq 9 | tr 9 X >t; touch -r f t; mv t f`, "!f", "!f"},
		"made again after an apply":     {`v 'rm out/app; touch g'; "$SHIM" --ghost apply out; echo user >out/app; v 'rm -rf out'; "$SHIM" --ghost apply out/obj out/empty; test -e out/app`, "g out/app", "!out/app g"},
		"a directory's mode":            {`v 'echo agent >>src/main.c'; chmod 700 src; v ls`, "src/main.c", "src/main.c"},
		"a directory on both sides":     {`v 'mkdir d; touch d/f'; mkdir -m 700 d; v ls`, "!d d/f", "!d d/f"},
		"another file deleted":          {`v 'echo new >g'; rm f`, "g", "g"},
		"made on both sides":            {`v 'echo agent >g'; echo user >g`, "!g", "!g"},
		"edited before its directory":   {`v 'echo agent >>src/main.c'; echo user >>src/main.c; v 'rm -r src/lib src/main.c'`, "!src/main.c src/lib/util.c", "!src/main.c src/lib/util.c"},
		"on top after a partial apply":  {`v "$(edit 1/agent); touch g"; "$SHIM" --ghost apply f; echo user >>f; v "$(edit 2/again)"`, "f g", "!f g"},
		"an edit after a partial apply": {`v "$(edit 1/agent); touch g"; "$SHIM" --ghost apply f; v "$(edit 2/again)"; echo user >>f`, "!f g", "!f g"},
	} {
		inBothViews(t, name, "seq 9 >f; touch x.pyc", func(w *World, isCopy bool) {
			w.Sh(tools + c.script)
			if got, want := outlineOfView(w), map[bool]string{false: c.inOverlay, true: c.inCopy}[isCopy]; got != want {
				w.T.Fatalf("got %q, want %q", got, want)
			}
		})
	}
}

// Each line that the user writes is unique. An apply may take one away only if the agent has had it in its hands and removed it.
func TestRandomTurnsNeverLoseAnUnseenEditOfTheUsers(t *testing.T) {
	t.Parallel()
	const lines = `cat f g d/f d/g e/f e/g 2>/dev/null || :`
	user := []string{
		`mkdir -p "$(dirname @)"; echo LINE >>@`, `mkdir -p "$(dirname @)"; { echo LINE; cat @ || :; } >t; mv t @`, "rm -f @",
		"rm -rf d; mv e d || :", `"$SHIM" --ghost status`, `"$SHIM" --checkpoint`,
	}
	agent := []string{
		`mkdir -p "$(dirname @)"; echo agent >>@`, `mkdir -p "$(dirname @)"; { echo agent; cat @; } >t; mv t @`, "ls",
		`cat @ >>"$TMPDIR/seen"; rm -f @`, `cat d/* >>"$TMPDIR/seen"; rm -rf d`,
	}
	Property(t, 12, func(r *rapid.T) {
		w := New(t).Under(r)
		w.Configure(fmt.Sprint("[ghost]\ncopy = ", rapid.Bool().Draw(r, "copy")))
		w.Sh(`mkdir d e; for f in f g d/f d/g e/f e/g; do echo "user-$f" >$f; done; touch "$TMPDIR/seen"; sleep 0.03; "$SHIM" --ghost on`)
		apply := func() {
			before := strings.Fields(w.Sh(lines))
			for _, c := range changes(w) {
				w.Shim("--ghost", "apply", c.Path) // which refuses a conflict
			}
			after := strings.Fields(w.Sh(lines + `; cat "$TMPDIR/seen"`))
			for _, line := range before {
				if line != "agent" && !slices.Contains(after, line) {
					r.Fatalf("%s is lost", line)
				}
			}
		}
		for n := range rapid.IntRange(3, 9).Draw(r, "turns") {
			fill := strings.NewReplacer("@", rapid.SampledFrom([]string{"f", "d/f", "d/g"}).Draw(r, "file"), "LINE", fmt.Sprint("user-", n)).Replace
			switch rapid.IntRange(0, 8).Draw(r, "whose") {
			case 0, 1, 2, 3:
				w.Shim("-c", fill(rapid.SampledFrom(agent).Draw(r, "agent")))
			case 8:
				apply()
			default:
				w.Sh(fill(rapid.SampledFrom(user).Draw(r, "user")))
			}
			Settle()
		}
		apply()
	})
}

func TestWithoutCheckpointsTheTimesDecideAConflict(t *testing.T) {
	w := projectWith(t, "").WithCheckpoints(false)
	w.Sh(turns + `"$SHIM" --ghost on; v 'echo agent >>a.txt'; echo user >>a.txt; v 'echo agent >>src/main.c'`)
	if got := outlineOfView(w); got != "!a.txt src/main.c" {
		t.Fatal(got)
	}
}

func TestADiscardComesBackUnderWhatWasDoneSince(t *testing.T) {
	t.Parallel()
	discard := func(w *World) string {
		inView(w, "echo first >>a.txt; rm b.txt; mkdir new; echo first >new/f")
		return w.ID(w.Shim("--ghost", "discard"))
	}
	inBothViews(t, "other paths", "", func(w *World, _ bool) {
		id := discard(w)
		w.Sh(turns + `v 'mkdir new; echo second >new/g; rm -r out b.txt; echo second >>src/main.c'; echo user >>src/main.c`)
		second := outlineOfView(w)
		undo := w.Undo(id)
		if Contains(w.T, undo.Stdout, "restored a.txt in the ghost view\n"); strings.Contains(undo.Stdout, ".safe-swap") {
			w.T.Fatal(undo.Stdout)
		}
		if got := outlineOfView(w); got != "!src/main.c a.txt b.txt new/f new/g out/app out/empty out/obj/x.o" {
			w.T.Fatal(got)
		}
		Contains(w.T, inView(w, "cat new/* a.txt; test ! -e out"), "first\nsecond\na.txt\nfirst\n")
		if redo := w.Undo(w.ID(undo)); outlineOfView(w) != second || strings.Contains(redo.Stdout, ".safe-swap") {
			w.T.Fatalf("%s\n%+v", outlineOfView(w), redo)
		}
	})
	inBothViews(t, "the same path", "", func(w *World, _ bool) {
		id := discard(w)
		inView(w, "echo second | tee a.txt >c")
		Contains(w.T, w.Shim("--undo", id).Stderr, "a.txt in the ghost view: it has been changed again")
		Contains(w.T, inView(w, "cat a.txt"), "second")
		undo := w.Undo(id, "--force")
		Contains(w.T, inView(w, "cat a.txt c"), "first\nsecond")
		w.Undo(w.ID(undo))
		Contains(w.T, inView(w, "cat a.txt"), "second")
	})
	inBothViews(t, "a deleted directory", "", func(w *World, _ bool) {
		inView(w, "echo first >out/new")
		id := w.ID(w.Shim("--ghost", "discard"))
		inView(w, "rm -r out")
		Contains(w.T, w.Shim("--undo", id).Notes, "nothing was touched")
		w.Undo(id, "--force")
		Contains(w.T, inView(w, "cat out/new"), "first")
	})
	inBothViews(t, "nothing", "", func(w *World, _ bool) {
		inView(w, "touch a.txt")
		if said, receipts := succeeds(w, "--ghost", "discard"), succeeds(w, "--list", "--json"); strings.Contains(said, "--undo") || receipts != "" {
			w.T.Fatal(said, receipts)
		}
	})
}

func TestLookingChangesNoID(t *testing.T) {
	w := ghostProject(t, Repository)
	inView(w, "rm loose.txt; rm -r drafts; git commit -qam work")
	before := succeeds(w, "--ghost", "status", "--json")
	w.Sh(turns + `v 'ls; git status; git diff'; git status`)
	if after := succeeds(w, "--ghost", "status", "--json"); after != before {
		t.Fatalf("%s\nbecame\n%s", before, after)
	}
}

func TestAJobOutlivesItsKilledHolder(t *testing.T) {
	needOverlay(t)
	w := ghostProject(t, "")
	inView(w, `(until test -e go; do sleep 0.01; done; echo job >>a.txt && echo job >made) >/dev/null 2>&1 &`)
	const kill = `pid=$(cut -d' ' -f1 ~/.safe-swap/ghost/*/holder); kill -9 $pid; while test -e /proc/$pid/ns/mnt; do sleep 0.01; done`
	w.Sh(kill)
	Contains(t, w.Shim("--ghost", "discard").Notes, "still running")
	inView(w, "echo next >>b.txt")
	w.Sh(kill) // the one that has taken its place
	Contains(t, inView(w, `touch go; for _ in $(seq 500); do test -s made || sleep 0.01; done; cat a.txt b.txt made`), "job\nb.txt\nnext\njob\n")
	Contains(t, succeeds(w, "--ghost", "discard"), "Discarded 4 changes")
}

func TestAnAgentsSnapshotOfItsShellIsNoAttempt(t *testing.T) {
	w := ghostProject(t, "mkdir -p ~/.claude/shell-snapshots")
	w.Shim("-c", `SNAPSHOT_FILE=~/.claude/shell-snapshots/snapshot-bash-1.sh; echo '# Snapshot' >| "$SNAPSHOT_FILE"`)
	if got := outlineOfView(w); got != "" {
		t.Fatal(got)
	}
	w.Shim("-c", `echo {} >~/.claude/settings.json`)
	Contains(t, outlineOfView(w), "settings.json")
}
