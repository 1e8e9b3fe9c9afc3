package main

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"safeswap/internal/sys/platform"
	. "safeswap/internal/testenv"
)

// terminal is a person at an interactive bash.
type terminal struct {
	*World
	master *os.File
	mu     sync.Mutex
	screen string
	read   int
}

func newTerminal(t *testing.T) *terminal {
	u := &terminal{World: project(t)}
	u.Env["PS1"] = "PROMPT> "
	cmd := u.Command(Need(t, "bash"), "--norc", "--noediting", "-i")
	master, slave, err := pty.Open()
	Must(t, err)
	Must(t, pty.Setsize(master, &pty.Winsize{Rows: 30, Cols: 100}))
	if who := cmd.SysProcAttr.Credential; who != nil {
		Must(t, slave.Chown(int(who.Uid), int(who.Gid)))
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = slave, slave, slave, true
	Must(t, cmd.Start())
	Must(t, slave.Close())
	u.master = master
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen: %q", u.all())
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = master.Close()
	})
	go func() {
		buffer := make([]byte, 4096)
		for n, _ := master.Read(buffer); n > 0; n, _ = master.Read(buffer) {
			u.mu.Lock()
			u.screen += string(buffer[:n])
			u.mu.Unlock()
		}
	}()
	u.expect("PROMPT> ")
	return u
}

func (u *terminal) all() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.screen
}

func (u *terminal) press(keys string) {
	_, err := u.master.WriteString(keys)
	Must(u.T, err)
}

// enter types a line, and passes over its echo.
func (u *terminal) enter(line string) {
	u.press(line + "\r")
	u.expect(line + "\r\n")
}

// expect returns what appears up to and including text.
func (u *terminal) expect(text string) string {
	u.T.Helper()
	Eventually(u.T, text, func() bool { return strings.Contains(u.all()[u.read:], text) })
	before, _, _ := strings.Cut(u.all()[u.read:], text)
	u.read += len(before + text)
	return before + text
}

func (u *terminal) command(line string) string {
	u.T.Helper()
	u.enter(line)
	return strings.TrimSuffix(u.expect("PROMPT> "), "PROMPT> ")
}

func TestOnlyARewrittenCommandGetsAPty(t *testing.T) {
	u := newTerminal(t)
	own := u.command("tty")
	for command, same := range map[string]bool{"tty": true, "tty; rm -f absent": platform.IsPortable, "tty; rm -f absent & wait": true} {
		if got := u.command(`$SHIM -c '` + command + `'`); (got == own) != same || !strings.HasPrefix(got, "/dev/") {
			t.Errorf("%s: on %q, got %q", command, own, got)
		}
	}
}

func TestMarkersNeverShow(t *testing.T) {
	u := newTerminal(t)
	if platform.IsPortable {
		u.Configure(`pty = "always"`)
		u.command("export SAFE_SWAP_CONFIG=" + u.Env["SAFE_SWAP_CONFIG"])
	}
	before, modes := u.State(FileTimes), u.command("stty -g")
	got := u.command(`$SHIM -c 'printf a; rm -r out >/dev/null 2>&1; echo b; stty -echo; exit 3'; echo $?`)
	if !regexp.MustCompile(`^ab\r\n\[safe-swap\] rm -r out: moved to quarantine \(2 files, 20 B\)\. Undo: \S+ --undo \w+\r\n3\r\n$`).MatchString(got) {
		t.Errorf("got %q", got)
	}
	if after := u.command("stty -g"); after != modes {
		t.Errorf("the terminal was %q, and is %q", modes, after)
	}
	u.Undo("last")
	u.Expect(before, FileTimes)
}

func TestCtrlC(t *testing.T) {
	u := newTerminal(t)
	u.enter(`$SHIM -c 'rm a.txt; exec perl -e "print qq(ready\n); sleep 600"'`)
	u.expect("ready")
	u.press("\x03")
	Contains(t, u.expect("PROMPT> "), "moved to quarantine")
	Contains(t, u.command("echo $?"), "130")
}

func TestCtrlZ(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string]string{"pty": "rm a.txt", "no pty": ":"} {
		t.Run(name, func(t *testing.T) {
			u := newTerminal(t)
			modes := u.command("stty -g")
			u.enter(`$SHIM -c '` + prefix + `; echo $$ ready; read -r line; echo "got $line"'`)
			shell := strings.Fields(u.expect("ready"))[0]
			u.press("\x1a")
			Contains(t, u.expect("PROMPT> "), "Stopped")
			// The prompt waits only for the shim. Until its shell has had a turn and stopped too, that would read what is typed.
			Eventually(t, "the shell's stop", func() bool { return strings.Contains(u.Sh("ps -o stat= -p "+shell), "T") })
			if now := u.command("stty -g"); now != modes {
				t.Errorf("the terminal was %q, and is %q", modes, now)
			}
			u.enter("fg")
			u.expect("$line\"'\r\n")
			u.press("text\r")
			u.expect("got text")
			u.expect("PROMPT> ")
		})
	}
}

func TestResizing(t *testing.T) {
	u := newTerminal(t)
	u.enter(`$SHIM -c 'rm a.txt; stty size; until [ "$(stty size)" = "40 120" ]; do sleep 0.02; done; echo resized'`)
	u.expect("30 100")
	Must(t, pty.Setsize(u.master, &pty.Winsize{Rows: 40, Cols: 120}))
	u.expect("resized")
}

func TestPasswordPrompt(t *testing.T) {
	u := newTerminal(t)
	u.enter(`$SHIM -c 'rm a.txt; read -rsp "Password: " p </dev/tty; echo "length ${#p}"'`)
	u.expect("Password: ")
	u.press("hunter2\r")
	if got := u.expect("length 7"); strings.Contains(got, "hunter2") {
		t.Errorf("echoed: %q", got)
	}
}

func TestEditorAndPager(t *testing.T) {
	u := newTerminal(t)
	Need(t, "vim")
	Need(t, "less")
	u.enter(`$SHIM -c 'rm a.txt; vim -u NONE -i NONE -n new; seq 100 | less'`)
	u.expect("[New")
	u.press("\x1a")
	u.expect("Stopped")
	u.expect("PROMPT> ")
	u.enter("fg")
	u.expect("~")
	u.press("ityped\x1b:wq\r")
	u.expect("29\r\n")
	u.press("G")
	u.expect("(END)")
	u.press("q")
	u.expect("moved to quarantine")
	Contains(t, u.Sh("cat new"), "typed")
}

func TestTimeoutCanReadTheTerminal(t *testing.T) {
	u := newTerminal(t)
	Need(t, "timeout")
	u.enter(`$SHIM -c 'timeout 60 sed -n "s/^/got /p;q"'`)
	u.press("text\r")
	u.expect("got text")
	u.expect("PROMPT> ")
}

func TestADaemonOutlivesThePty(t *testing.T) {
	u := newTerminal(t)
	u.Sh(`mkfifo go; echo '(read x <go; echo late) &' >start.sh`)
	u.command(`$SHIM -c 'rm a.txt; sh start.sh'`)
	u.enter("echo >go")
	u.expect("late")
}

func TestInteractiveShellsHaveTheTwins(t *testing.T) {
	t.Parallel()
	for _, shell := range everyShell {
		t.Run(shell, func(t *testing.T) {
			u := newTerminal(t)
			u.Sh(": >~/.zshrc; echo 'PATH=/bin:/usr/bin:$PATH' >~/.zprofile") // as path_helper does on a Mac
			u.enter("SAFE_SWAP_SHELL=" + Need(t, shell) + " $SHIM -l")
			u.press("rm a.txt\rexit\r")
			u.expect("moved to quarantine")
			u.expect("\r\n")
			Eventually(t, "the shell to end", func() bool { return strings.HasSuffix(u.all(), "PROMPT> ") })
		})
	}
}

func TestInteractiveCommandOnATerminal(t *testing.T) {
	u := newTerminal(t)
	Contains(t, u.command(`$SHIM -i -c 'rm a.txt; echo done'`), "done\r\n", "moved to quarantine")
	if got := u.command(`$SHIM -i -c 'ls b.txt'`); got != "b.txt\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestPtySetting(t *testing.T) {
	u := newTerminal(t)
	u.Configure(`pty = "always"`)
	u.Stdin = "line\n"
	r := u.Shim("-c", "[ -t 1 ] && cat; rm a.txt")
	if u.ID(r); r.Stdout != "line\n" {
		t.Errorf("%+v", r)
	}
	u.Configure(`pty = "never"`)
	Contains(t, u.command("SAFE_SWAP_CONFIG="+u.Env["SAFE_SWAP_CONFIG"]+" $SHIM -c 'tty; rm b.txt'"), u.command("tty"), "moved")
}

func TestRmAsksOnATerminal(t *testing.T) {
	u := newTerminal(t)
	u.Sh("chmod 444 out/app")
	before := u.State(FileTimes)
	u.enter(`$SHIM -c 'rm -r out'`)
	Contains(t, u.expect("? "), "out/app")
	u.press("n\r")
	u.expect("1 file")
	if got := u.Sh("ls out"); got != "app\n" {
		t.Errorf("left %q", got)
	}
	u.Undo("last")
	u.Expect(before, FileTimes)
}

func TestPurgeAsksOnATerminal(t *testing.T) {
	u := newTerminal(t)
	id := u.Keep("rm a.txt")
	for _, turn := range [][2]string{{"n", "nothing was deleted"}, {"y", "Purged 1 receipt"}} {
		u.enter("$SHIM --purge " + id)
		u.expect("[y/N] ")
		u.enter(turn[0])
		Contains(t, u.expect("PROMPT> "), turn[1])
	}
}

func TestCtrlCStopsTheCallerToo(t *testing.T) {
	u := newTerminal(t)
	u.Sh(`echo '"$SHIM" -c "rm a.txt; exec perl -le \"print q(ready); sleep 600\""; echo carried on' >caller.sh`)
	u.enter("bash caller.sh")
	u.expect("ready")
	u.press("\x03")
	if got := u.expect("PROMPT> "); strings.Contains(got, "carried on") {
		t.Errorf("got %q", got)
	}
}

func TestThePickerAndColourAreForTerminals(t *testing.T) {
	u := newTerminal(t)
	u.Keep("rm a.txt")
	u.Keep("rm b.txt")
	for command, coloured := range map[string]bool{"$SHIM --list": true, "NO_COLOR=1 $SHIM --list": false, "$SHIM --list | cat": false} {
		if u.enter(command); strings.Contains(u.expect("PROMPT> "), "\x1b[32mapplied") != coloured {
			t.Errorf("%s", command)
		}
	}
	for _, turn := range [][2]string{{"", "nothing was undone"}, {"3", "nothing was undone"}, {"2", "restored a.txt"}} {
		u.enter("$SHIM --undo")
		u.expect("Undo which?")
		u.enter(turn[0])
		Contains(t, u.expect("PROMPT> "), turn[1])
	}
}

func TestABareRewindOffersThePromptsAndShowsWhatWouldChange(t *testing.T) {
	u := newTerminal(t)
	u.enter("stty cols 80; export NO_COLOR=1")
	u.expect("PROMPT> ")
	for n, file := range []string{"a.txt", "b.txt"} {
		u.Stdin = `{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"job ` + file + strings.Repeat(" and so on", 20*n) + `"}`
		succeeds(u.World, "--hook", "claude")
		u.Sh(`CLAUDE_CODE_SESSION_ID=s "$SHIM" -c 'echo x >` + file + `'`)
	}
	choose := func(number string) string {
		u.enter("$SHIM --rewind")
		screen := u.expect("Go back to before which?")
		u.enter(number)
		return screen + "\n" + u.expect("Rewind? [y/N]")
	}
	screen := choose("2")
	Contains(t, screen, "1 file   job a.txt", "would restore a.txt", "would restore b.txt")
	for line := range strings.Lines(screen) {
		if len([]rune(strings.TrimSpace(line))) > 80 {
			t.Errorf("too wide: %q", line)
		}
	}
	u.enter("")
	Contains(t, u.expect("PROMPT> "), "nothing was touched")

	// An agent goes on while the question is open, and the answer is only for what was shown.
	choose("1")
	u.Sh(`CLAUDE_CODE_SESSION_ID=s "$SHIM" -c 'echo y >b.txt'`)
	u.enter("y")
	Contains(t, u.expect("PROMPT> "), "has changed since that was shown")
	choose("2")
	u.enter("y")
	Contains(t, u.expect("PROMPT> "), "restored a.txt", "To reverse this")
	u.Sh("grep -qx a.txt a.txt; grep -qx b.txt b.txt")
}

func TestAPromptOfSeveralSessionsIsAskedFor(t *testing.T) {
	u := newTerminal(t)
	for _, name := range []string{"a", "b"} {
		u.Stdin = `{"hook_event_name":"UserPromptSubmit","session_id":"` + name + `"}`
		succeeds(u.World, "--hook", "claude")
		u.Sh(`CLAUDE_CODE_SESSION_ID=` + name + ` "$SHIM" -c 'echo x >` + name + `.txt'`)
	}
	u.enter("$SHIM --rewind prompt")
	Contains(t, u.expect("Whose prompt?"), "1 claude session b", "2 claude session a")
	u.enter("2")
	Contains(t, u.expect("PROMPT> "), "restored a.txt")
	u.Sh("grep -qx x b.txt")
}

func TestSlowWorkShowsProgress(t *testing.T) {
	u := newTerminal(t)
	u.Sh(`cd "$OTHER"; git init -q slow; git -C slow remote add origin .git/../../../home; git -C slow config remote.origin.uploadpack 'sleep 2; false'`)
	u.enter(`$SHIM --gc --roots "$OTHER"`)
	Contains(t, u.expect("PROMPT> "), "\r\x1b[Klooking at ", "(1s)", "\r\x1b[K\x1b[1mACTION")
}

func TestZshCompletesIDs(t *testing.T) {
	u := newTerminal(t)
	id := u.Keep("rm a.txt")
	u.Sh(`ln -s "$SHIM" "$BIN"; echo 'PS1="Z> "; autoload compinit; compinit -u; eval "$(safe-swap-sh --completion zsh)"' >~/.zshrc`)
	u.enter(Need(t, "zsh"))
	u.expect("Z> ")
	u.press("safe-swap-sh --undo " + id[:4] + "\t\r")
	Contains(t, u.expect("To reverse"), id[4:], "restored a.txt")
}
