package timeline_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"safeswap/internal/sys/platform"
	. "safeswap/internal/testenv"
)

func TestTheLogSaysWhoDidWhat(t *testing.T) {
	w := project(t, Repository)
	a := agentIn(w, "s")
	a.prompt("work")
	a.write("src/new/file.c", "new")
	a.run("echo x >a.txt; rm ~/Documents/thesis")
	a.run("git status; ls")
	w.Sh("echo mine >>loose.txt")
	a.run("rm -r drafts out")
	a.run("git switch -qc attempt; git commit -qam work")
	a.stop()
	expectOutline(w, "prompt; tool +src/new/file.c; command ~a.txt -/Documents/thesis; command -drafts/empty -drafts/idea -out; "+
		"command @HEAD @branch attempt @the index; outside ~loose.txt")
	expectOutline(w, "prompt; command ~a.txt", "--path", "a.txt")
	agentIn(w, "other").does("echo y >b.txt")
	expectOutline(w, "prompt; command ~b.txt", "--session", "oth")
	expectOutline(w, "prompt; command ~b.txt", "--since", "prompt")
	rewind(w, "prompt")
	Contains(t, succeeds(w, "--log").Stdout, "claude session other", "> (rewound) do it", "--rewind prompt", "changed b.txt")
}

func TestTheLogShowsTheNewestPromptsWhole(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.does("echo x >old")
	a.prompt("long")
	for n := range 33 {
		a.run(fmt.Sprint("mkdir d", n))
	}
	if entries := timeline(w); len(entries) != 34 || entries[0].Text != "long" || len(timeline(w, "--all")) != 36 {
		t.Fatal(entries)
	}
	Contains(t, succeeds(w, "--log").Stdout, "--log --all")
}

func TestOtherToolsAreInTheTimeline(t *testing.T) {
	w := project(t, "")
	before, a := state(w), agentIn(w, "s")
	a.prompt("work")
	a.call("mcp__files__write", `{}`, "echo x >a.txt; rm b.txt")
	a.write("src/main.c", "unformatted")
	w.Sh("echo formatted >src/main.c") // as another hook would
	a.write("~/notes/new", "outside")
	a.stop()
	expectOutline(w, "prompt; tool ~a.txt -b.txt; tool ~src/main.c; tool +/notes/new")
	Contains(t, succeeds(w, "--show", timeline(w)[1].ID).Stdout, "mcp__files__write", "b.txt")
	rewind(w, "prompt")
	w.Sh("rmdir ~/notes")
	expect(w, before)
}

func TestAToolDoesNotOwnWhatTheUserDoesBesideIt(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.prompt("work")
	a.announce("mcp__files__denied", `{}`)
	a.announce("Write", `{"file_path":"denied"}`)
	w.Sh("echo mine >>a.txt; sleep 0.02")

	fields := a.announce("mcp__files__asks", `{}`)
	w.Sh("sleep 0.02; echo mine >>b.txt; sleep 2.5; echo x >.env") // the user edits, and then gives permission
	a.event("PostToolUse", fields+`,"duration_ms":2000`)

	a.write("src/main.c", "x")
	a.announce("Bash", `{"command":"ls"}`)
	w.Sh("echo mine >>src/main.c")
	a.stop()
	expectOutline(w, "prompt; tool ~.env; tool ~src/main.c; outside ~a.txt; outside ~b.txt; outside ~src/main.c")
}

func TestACallThatWasDeniedOwnsNoLaterEdit(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.prompt("work")
	a.write("new", "x")
	a.announce("Write", `{"file_path":"a.txt"}`)
	a.announce("Write", `{"file_path":"../Documents/thesis"}`)
	a.stop()
	a.prompt("only a question")
	a.stop()
	w.Sh("echo mine | tee -a a.txt ~/Documents/thesis")
	expectOutline(w, "prompt; tool +new; prompt; outside ~a.txt")
	rewind(w, "prompt")
	w.Sh("grep -q mine a.txt; grep -q mine ~/Documents/thesis; test ! -e new")
}

func TestGitsTidyingIsNobodysWork(t *testing.T) {
	w := project(t, Repository)
	succeeds(w, "--checkpoint", "start")
	agentIn(w, "s").run("git commit -qm work")
	w.Sh("git gc -q")
	lacks(t, outline(w), "outside")
	Contains(t, succeeds(w, "--rewind", "start").Stdout, "restored branch main")
}

func TestACommandOwnsNothingOnceItsPromptHasEnded(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.prompt("serve")
	_, finish := a.start("echo x >a.txt", "echo y >b.txt")
	killed, _ := a.start("echo z >.env", "")
	Must(t, syscall.Kill(-killed.Process.Pid, syscall.SIGKILL))
	if killed.Wait() == nil {
		t.Fatal("it was not killed")
	}
	a.stop()
	finish()
	expectOutline(w, "prompt; command ~a.txt; command ~.env; outside ~b.txt")
	rewind(w, "prompt")
	w.Sh("grep -qx a.txt a.txt; grep -qx .env .env; grep -qx y b.txt")
}

func TestASubagentAndANotificationGoOnWithThePrompt(t *testing.T) {
	w := project(t, "")
	before, a := state(w), agentIn(w, "s")
	a.prompt("delegate")
	a.event("PreToolUse", `,"agent_id":"sub","tool_name":"Bash","tool_input":{"command":"job0"}`)
	_, finish := a.start("", "echo x >a.txt")
	fields := a.announce("Write", `{"file_path":"new"}`)
	a.event("UserPromptSubmit", `,"agent_id":"sub","prompt":"a task"`)
	a.stop()
	w.Sh("echo x >new")
	a.event("PostToolUse", fields)
	finish()
	a.prompt("<task-notification>done</task-notification>")
	a.run("echo y >b.txt")
	a.stop()
	expectOutline(w, "prompt; command ~a.txt; tool +new; command ~b.txt")
	rewind(w, "prompt")
	expect(w, before)
}

func TestACommandWithoutAVariableJoinsTheCallThatHasItsText(t *testing.T) {
	w := project(t, "")
	for _, session := range []string{"one", "two"} {
		a := agentIn(w, session)
		a.prompt("work")
		a.announce("Bash", `{"command":" touch `+session+`\n"}`)
	}
	succeeds(w, "-c", "touch one")
	succeeds(w, "-c", "touch two")
	succeeds(w, "-c", "touch three")
	expectOutline(w, "prompt; command +one", "--session", "one")
	expectOutline(w, "prompt; command +two", "--session", "two")
}

func TestAnAgentWithoutHooksHasItsSessionAndMayHavePrompts(t *testing.T) {
	w := project(t, "")
	w.Env["QWEN_CODE_SESSION_ID"] = "q"
	for _, step := range [][2]string{{"1", "one"}, {"2", "two"}, {"2", "three"}} {
		w.Env["QWEN_CODE_PROMPT_ID"] = step[0]
		succeeds(w, "-c", "touch "+step[1])
	}
	delete(w.Env, "QWEN_CODE_SESSION_ID")
	w.Env["AGENT_SESSION_ID"] = "goose-1"
	succeeds(w, "-c", "touch four")
	delete(w.Env, "AGENT_SESSION_ID")
	expectOutline(w, "command +four", "--session", "goose")
	rewind(w, "prompt")
	w.Sh("test -e one -a ! -e two -a ! -e three -a -e four")
}

func TestInASlowProjectThePromptOwnsTheChanges(t *testing.T) {
	w := project(t, "mkdir many; cd many; seq 1000 | xargs touch")
	before, a := state(w), agentIn(w, "s")
	a.prompt("work")
	// Three walks in a row have taken a minute each.
	w.Sh(`for dir in ~/.safe-swap/checkpoints/projects/*/; do for n in 1 2 3; do
		echo "walk time=$(date -u +%Y-%m-%dT%H:%M:%SZ) nanoseconds=60000000000 ;" >>"$dir/slow"; done; done`)
	Contains(t, a.run(program(w, "echo x >a.txt")).Notes, "only at an agent's prompts")
	a.write("new", "x")
	a.stop()
	Contains(t, succeeds(w, "--log").Stdout, "at some time during the prompt")
	rewind(w, "prompt")
	expect(w, before)
}

func TestASandboxedCommandsWorkIsItsPrompts(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{"git": Repository, "plain": ""} {
		t.Run(name, func(t *testing.T) {
			w := project(t, setup)
			before, a := state(w), agentIn(w, "s")
			w.Confine(w.Project, w.Env["TMPDIR"])
			a.sandbox, w.Jail = w.Jail, nil
			a.prompt("work")
			a.run(program(w, "echo 1 >a.txt; echo new >new"))
			a.write("a.txt", "2")
			w.Sh("echo mine >mine")
			a.run("echo 3 >a.txt; git add -A -- a.txt; rm b.txt")
			a.run("rm -r src")
			w.Sh("touch .masked; mkdir .hidden") // as a sandbox does, to mount on them
			mask := w.Project + "/.masked"
			if platform.IsPortable { // which knows a mount by its device alone
				mask = "/dev/null"
			}
			a.sandbox = append(a.sandbox, "--ro-bind", mask, w.Project+"/.masked", "--tmpfs", w.Project+"/.hidden")
			_, finish := a.start("echo 4 >a.txt", "echo late >late")
			a.write("beside", "x")
			Contains(t, a.run(`"$SHIM" --rewind prompt`).Notes, "read-only")
			Contains(t, a.run(`"$SHIM" --log`).Stdout, "added new")
			a.stop()
			finish()
			w.Sh("rm -r .masked .hidden")
			got := strings.ReplaceAll(outline(w), " @the index", "")
			if want := "prompt; command +new ~a.txt; tool ~a.txt; command ~a.txt -b.txt; command -src/lib/util.c -src/main.c; " +
				"command ~a.txt; tool +beside; outside +mine; outside +late"; got != want {
				t.Fatal(got)
			}
			rewind(w, "prompt")
			w.Sh("rm mine late")
			expect(w, before)
		})
	}
}

func TestASandboxWithoutHooksHasATimelineToo(t *testing.T) {
	w := project(t, Repository)
	a := agentIn(w, "s")
	w.Confine(w.Project, w.Env["TMPDIR"])
	a.sandbox, w.Jail = w.Jail, nil
	a.run(program(w, "echo 1 >a.txt"))
	w.Sh("echo mine >>loose.txt")
	then := state(w)
	a.run(program(w, "echo 2 >a.txt; git commit -qam work"))
	w.Sh("echo more >>loose.txt")
	expectOutline(w, "command ~a.txt; outside ~loose.txt; command ~a.txt @branch main @the index; outside ~loose.txt")
	rewind(w, timeline(w)[2].ID, "--yes")
	expect(w, then)
}

func TestAWorkTreeThatAToolRemovesComesBackFromTheMainCheckout(t *testing.T) {
	w := project(t, Repository+"git worktree add -q -b wt trees/wt; echo mine >trees/wt/draft")
	before := state(w)
	inside := *w
	inside.Project = w.Project + "/trees/wt"
	a := agentIn(&inside, "s")
	a.prompt("work, and leave")
	a.run("echo x >a.txt; git commit -qam work")
	a.call("ExitWorktree", `{"discard_changes":true}`, "cd ../..; git worktree remove --force trees/wt; git branch -qD wt")
	a.World = w
	a.stop()
	lacks(t, outline(w, "--since", "prompt"), "outside -trees")
	after := state(w)
	id := rewind(w, "prompt")
	expect(w, before)
	w.Undo(id)
	expect(w, after)
}

func TestPromptTextIsShortMaskedAndHarmless(t *testing.T) {
	w := project(t, "")
	a := agentIn(w, "s")
	a.prompt("a \x1b]0;title\x07 \u009b2J\r\n" + strings.Repeat("é", 165) + " TOKEN=hunter2hunter2" + strings.Repeat(" more", 50))
	a.run("echo x >a.txt")
	shown := succeeds(w, "--log").Stdout + succeeds(w, "--log", "--json").Stdout + succeeds(w, "--rewind", "prompt", "--dry-run").Stdout
	lacks(t, shown, "\x1b", "\x07", "\u009b", "\r")
	if text := timeline(w)[0].Text; len([]rune(text)) != 200 || !strings.Contains(text, "TOKEN=***") {
		t.Fatal(text)
	}
	w.Configure("[checkpoint]\nprompts = false")
	a.prompt("private words")
	w.Sh("! grep -rqE 'hunter|private words' ~/.safe-swap")
	Contains(t, succeeds(w, "--log").Stdout, "not stored")
}

func TestAHookNeverBlocksAPrompt(t *testing.T) {
	w := project(t, "")
	for event, cause := range map[string]string{
		`{"hook_event_name":"UserPromptSubmit"`:                              "not a hook event",
		`{"hook_event_name":"UserPromptSubmit","prompt":"x"}`:                "no session_id",
		`{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":1}`: "prompt is no string",
		`null`: "no hook_event_name",
	} {
		w.Stdin = event
		Contains(t, refuses(w, "--hook", "claude"), cause)
	}
	w.Sh("test ! -e ~/.safe-swap; touch ~/.safe-swap")
	Contains(t, agentIn(w, "s").prompt("work"), "systemMessage", "no checkpoint could be taken")
}

func TestARefusalIsAnEntryOfItsPrompt(t *testing.T) {
	w := project(t, "")
	w.Guard()
	agentIn(w, "s").does("TOKEN=hunter2 rm -rf ~")
	log := succeeds(w, "--log").Stdout
	Contains(t, log, "> do it", "TOKEN=*** rm -rf ~", "refused this is your home directory")
	lacks(t, w.Sh("cat ~/.safe-swap/checkpoints/prompts"), "hunter2")
	Contains(t, succeeds(w, "--rewind", timeline(w)[1].ID, "--dry-run").Stdout, "Nothing to take back")
}
