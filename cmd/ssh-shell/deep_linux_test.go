//go:build !portable

package main

import (
	"encoding/binary"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	. "safeswap/internal/testenv"
)

func deepProject(t *testing.T) *World {
	w := project(t).WithCheckpoints(false)
	w.Env["SAFE_SWAP_DEEP"] = "on"
	Settle()
	return w
}

func python(code string) string { return "python3 -c " + route.Quote("import os, shutil\n"+code) }

func TestDeepModeKeepsWhatProgramsDestroy(t *testing.T) {
	t.Parallel()
	for _, c := range []Case{
		{Name: "node", Run: `node -e 'fs.rmSync("out", {recursive: true}); fs.promises.writeFile("a.txt", "x")'`},
		{Name: "repository", Setup: Repository + "cp -a . ~/copy", Run: python(`shutil.rmtree("../copy")`)},
		{Name: "descriptors", Run: python(`d = os.open("src", os.O_RDONLY); os.chdir("/"); os.unlink("../a.txt", dir_fd=d); os.unlink(f"/proc/self/fd/{d}/main.c")`)},
		{Name: "links", Setup: "ln -s $PWD/a.txt ~/far; ln -s ../far near", Run: python(`open("near", "w"); os.unlink("link/../link/main.c"); os.unlink("link")`)},
		{Name: "append and cut", Run: python(`f = open("a.txt", "a"); f.write("more"); f.flush(); f.truncate(2); os.truncate("b.txt", 1)`)},
		{Name: "moved aside", Exact: true, Run: python(`os.rename("a.txt", "old"); open("a.txt", "x").write("new"); os.unlink("old")`)},
		{Name: "moved over", Exact: true, Run: python(`os.rename("src", "gone"); os.replace("a.txt", "gone/main.c"); shutil.rmtree("gone")`)},
		{Name: "there and back", Run: python(`open("a.txt", "w").write("1")`) + "; cp b.txt a.txt; " + python(`open("a.txt", "w").write("a.txt\n")`) + "; rm b.txt", Rewrites: true},
		{Name: "beside a twin's move", Run: python(`os.unlink("b.txt")`) + "; mv a.txt new"},
		{Name: "written when gone", Run: python(`f = open("a.txt", "r+"); os.unlink("a.txt"); f.write("X"); f.close()
f = open("b.txt", "r+"); os.rename("b.txt", "n"); f.write("X"); f.close(); os.rename("n", "b.txt")`)},
		{Name: "by way of a cache", Setup: "mkdir ~/.cache", Run: python(`os.rename("src", "../.cache/x"); shutil.rmtree("../.cache/x")`)},
		{Name: "inside a young directory", Run: python(`os.mkdir("n"); os.rename("a.txt", "n/a"); os.rename("n", "m"); shutil.rmtree("m")`)},
		{Name: "exchanged", Run: python(`import ctypes; open("n", "w").close(); ctypes.CDLL(None).renameat2(-100, b"n", -100, b"a.txt", 2); os.unlink("n")`)},
		{Name: "other mounts", Run: `bwrap --ro-bind / / --dev /dev --tmpfs /mnt --bind src /mnt/far --chdir /mnt perl -e 'unlink "far/main.c", "/mnt/far/lib/util.c"'`},
		{Name: "other root", Setup: "ln -s /a.txt absolute", Run: "unshare -r " + python(`os.chroot("."); open("/absolute", "w"); os.unlink("/../b.txt")`)},
		{Name: "shim inside", Run: `"${SHIM}" -c ` + route.Quote(python(`os.unlink("a.txt")`)) + " 2>&1; rm b.txt"},
		{Name: "onto the run's own", Run: "echo x >new; " + python(`os.replace("a.txt", "new")`) + "; echo y >new"},
		{Name: "into a twin's gap", Exact: true, Run: "rm -r out; " + python(`os.rename("src", "out")`)},
		{Name: "between twins", Exact: true, Run: "mv a.txt c; " + python(`os.rename("c", "d")`) + "; rm d"},
		{Name: "moved by a twin when young", Run: python(`open("n", "w").write("x")`) + "; mv n a.txt; gzip -n a.txt"},
		{Name: "two old ones exchanged", Exact: true, Run: python(`import ctypes; ctypes.CDLL(None).renameat2(-100, b"b.txt", -100, b"a.txt", 2)`)},
		{Name: "reopened", Run: `exec 3<a.txt; echo x >/dev/fd/3; (echo y >/dev/stdout) >>b.txt`},
		{Name: "with more rights", Setup: "chmod 444 a.txt; chmod 555 src", Run: "unshare -r " + python(`open("a.txt", "w"); os.remove("src/main.c")`)},
		{Name: "by way of the temp directory", Run: python(`t = os.environ["TMPDIR"]; os.mkdir(t + "/d"); os.rename("src", t + "/d/s"); os.rename(t + "/d", t + "/e")
open(t + "/e/s/main.c", "w"); os.rename(t + "/e/s", "src")`)},
		{Name: "linked into a cache", Setup: "mkdir .cache; ln a.txt .cache/x; echo 1 >src/.cache", Run: python(`open(".cache/x", "w"); open("src/.cache", "w")`)},
		{Name: "git's plumbing", Setup: Repository, Run: "git diff | git apply -R"},
		{Name: "only moved", Expect: Quiet, Run: python(`os.rename("a.txt", "c.txt"); open("b.txt", "r+").read()`)},
		{Name: "caches", Expect: Quiet, Setup: "mkdir ~/.cache; echo 1 | tee ~/.cache/a >~/.cache/b", Run: python(`open("../.cache/a", "w"); os.unlink("../.cache/b")`)},
		{Name: "git", Expect: Quiet, Setup: Repository + "git stash -qu", Run: "git switch -q topic; git gc -q; git switch -q main"},
		{Name: "failures", Expect: Quiet, Setup: "chmod 555 src; chmod 444 a.txt", Run: `perl -e 'unlink "src/main.c" or print $!; open F, ">a.txt" or print $!; rename "b.txt", "src/b" or print $!'; stat -c %h src/main.c`},
		{Name: "own streams", Expect: Quiet, Run: `sh -c 'echo a >/dev/stdout' | cat; SAFE_SWAP=off perl -e 'open F, ">>", "a.txt"'`},
	} {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			for _, program := range []string{"python3", "node", "bwrap"} {
				Need(t, program)
			}
			w := New(t).WithCheckpoints(false)
			w.Env["SAFE_SWAP_DEEP"] = "on"
			if c.Name == "shim inside" { // which the real shell's side must not start
				c.Run = `[ "$SAFE_SWAP_RUN" ] || SHIM=bash; ` + c.Run
			}
			w.Compare(c)
			if !Quick() && c.Name != "caches" { // which a checkpoint watches, since the code names them
				w.WithCheckpoints(true).Compare(c)
			}
		})
	}
}

func TestDeepModeKeepsForAStaticProgramOnSixteenThreads(t *testing.T) {
	w := deepProject(t)
	w.Build("destroyer", "safeswap/internal/testenv/destroyer")
	makeFiles(w, "tree", 32, 20)
	before := w.State(FileTimes)
	r := w.Shim("-c", "destroyer tree/* tree/* out")
	Contains(t, r.Notes, "destroyer: moved to quarantine (642 files")
	// One file first: the directories that it needs are then no conflict for the rest.
	w.Undo(w.ID(r), "tree/7/7")
	w.Undo(w.ID(r))
	w.Expect(before, FileTimes)
}

func TestADatabaseComesBackWithoutItsNewLog(t *testing.T) {
	w := deepProject(t)
	const connect = `import sqlite3; c = sqlite3.connect("db", isolation_level=None); `
	w.Sh(python(connect+`c.execute("pragma journal_mode=wal"); c.execute("create table t(x)"); c.close()`) + "; sleep 0.02")
	w.Undo(w.Keep(python(connect + `c.execute("insert into t values(1)"); c.execute("pragma wal_checkpoint"); c.execute("insert into t values(2)"); os._exit(0)`)))
	w.Undo(w.Keep(python(connect + `c.execute("insert into t values(3)"); os._exit(0)`)))
	Contains(t, w.Sh(python(connect+`print(c.execute("select * from t").fetchall())`)), "[]")
}

func TestAnUndoTakesBackWhatGitHasMovedIntoAGap(t *testing.T) {
	w := deepProject(t)
	w.Sh(Repository + "sleep 0.02")
	want := w.Sh("cat a.txt src/main.c")
	w.Undo(w.Keep("rm a.txt; git mv src/main.c a.txt"))
	Contains(t, w.Sh("cat a.txt src/main.c"), want)
}

func TestDeepModeKeepsNothingTwice(t *testing.T) {
	w := deepProject(t)
	id := w.Keep(`rm -v a.txt; echo x >b.txt; echo y >>.env; sed -i s/c/d/ src/main.c; mv -f out/app 'c d.txt'; find src/lib -type f -delete`)
	w.Undo(id)
	w.Env["SAFE_SWAP_DEEP"] = "off"
	steps := func(id string) string { return w.Sh("grep -c '^step' ~/.safe-swap/trash/" + id + "/manifest") }
	if plain := w.Keep(list(w)[1].Command); steps(id) != steps(plain) {
		t.Fatal(w.Sh("cat ~/.safe-swap/trash/" + id + "/manifest"))
	}
}

func TestBackgroundJobsOutliveADeepRun(t *testing.T) {
	t.Parallel()
	const job = `setsid perl -e 'open F, ">detached"; select undef, undef, undef, 0.01 until -e "go";
		unlink "a.txt" or die; open F, ">b.txt" or die; open F, ">done"' >/dev/null 2>&1 & `
	for _, name := range []string{"ended", "killed"} {
		t.Run(name, func(t *testing.T) {
			w := deepProject(t)
			before := w.State(Content)
			if name == "ended" {
				w.Shim("-c", job) // which returns only once its pipes are closed
			} else {
				cmd := w.Command(Binary, "-c", "echo $PPID >helper; "+job+"sleep 600")
				Must(t, cmd.Start())
				Eventually(t, "the job", func() bool { return fsx.Exists(w.Project + "/detached") })
				Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
				_ = cmd.Wait()
				// Until then, what the job does would go into the run's receipt, and only the rest into its own.
				Eventually(t, "the helper to leave the run", func() bool {
					held := w.Run("sh", "-c", "ls -l /proc/$(cat helper)/fd")
					return held.Status == 0 && !strings.Contains(held.Stdout, "memfd:safe-swap-run")
				})
			}
			w.Sh("touch go")
			Eventually(t, "the job's receipt", func() bool {
				receipts := list(w, "--all")
				return fsx.Exists(w.Project+"/done") && len(receipts) == 1 && receipts[0].State == "applied" && receipts[0].Files == 2
			})
			Eventually(t, "its seal", func() bool { return w.Shim("--undo", list(w, "--all")[0].ID).Status == 0 })
			if lines := before.Differences(w.State(Content), false); len(lines) > 0 {
				t.Fatal(lines)
			}
		})
	}
}

func TestEmptyingAProtectedDirectoryLosesNothing(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"", "/Documents"} {
		t.Run(dir, func(t *testing.T) {
			w := deepProject(t)
			w.Configure("protect = ['~/Documents']\nskip = ['thesis']")
			earlier := w.Keep("rm a.txt")
			w.Confine(w.Root)
			before := w.State(FileTimes)
			r := w.Shim("-c", python(`shutil.rmtree(os.environ["HOME"] + "`+dir+`", ignore_errors=True)`))
			Contains(t, r.Notes, "refused (")
			w.Undo(w.ID(r))
			w.Expect(before, FileTimes)
			w.Undo(earlier)
		})
	}
}

func TestTheSettingsApplyToDeepMode(t *testing.T) {
	write := python(`open("a.txt", "w"); os.unlink("b.txt")`)
	for config, want := range map[string][2]string{
		"max_copy = '1 B'":                {"NOT swapped (cannot keep a.txt: a copy would pass max_copy", ""},
		"max_copy = '1 B'\nstrict = true": {"refused (it cannot be kept: a copy would pass", "a.txt\n"},
		"skip = ['a.txt']":                {"python3", ""},
	} {
		t.Run(config, func(t *testing.T) {
			w := deepProject(t)
			w.Configure(config)
			r := w.Shim("-c", write)
			if Contains(t, r.Notes, want[0]); w.Sh("cat a.txt") != want[1] || strings.Contains(r.Notes, "kept a.txt") {
				t.Fatalf("%+v", r)
			}
		})
	}
	w := deepProject(t)
	w.Env["SAFE_SWAP_DEEP"] = "off"
	Contains(t, w.Shim("-c", write).Notes, "NOT swapped", "deep = true")
}

func TestWrapDeepCoversTheAgentItself(t *testing.T) {
	w := deepProject(t)
	w.Env["SAFE_SWAP_DEEP"] = "off"
	w.Sh("mkdir ~/.perl; echo 1 >~/.perl/state; sleep 0.02")
	r := w.Shim("--wrap", "--deep", "perl", "-e", `open F, ">$ENV{HOME}/.perl/state"; open F, ">a.txt"; close F;
		system "sh", "-c", q(perl -e 'unlink "b.txt"'); exit 3`)
	receipts := list(w, "--all")
	if r.Status != 3 || len(receipts) != 2 || receipts[0].ID != w.ID(r) || receipts[1].Tool != "deep" || receipts[1].Files != 1 {
		t.Fatalf("%+v\n%+v", r, receipts)
	}
	w.Undo("--since", "1m")
	w.Sh("grep -q a.txt a.txt; test -e b.txt")
}

func TestACommandThatNamesSudoRunsWithoutTheFilter(t *testing.T) {
	w := deepProject(t)
	w.Sh(`printf '#!/bin/sh\ngrep NoNewPrivs /proc/self/status' >"$BIN/sudo"; chmod +x "$BIN/sudo"`)
	if !strings.HasSuffix(w.Sh("sudo"), "0\n") {
		Skip(t, "the tests run under no_new_privs")
	}
	r := w.Shim("-c", `eval 'timeout 9 sudo true'`)
	Contains(t, r.Notes+r.Stdout, "deep mode is off for this command, because it would break sudo", "NoNewPrivs:\t0")
	Contains(t, w.Shim("-c", "touch new; grep NoNewPrivs /proc/self/status").Stdout, "1")
}

func TestWhereTheFilterIsRefusedTheTwinsCarryOn(t *testing.T) {
	w := deepProject(t)
	profile, err := binary.Append(nil, binary.NativeEndian, []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SECCOMP, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	})
	Must(t, err)
	Must(t, os.WriteFile(w.Root+"/profile", profile, 0o644))
	Contains(t, succeeds(w, "--doctor"), "deleted and undone by a program's own system calls")
	w.Confine(w.Root)
	w.Jail = append([]string{"/bin/sh", "-c", `exec "$@" 9<"$0"`, w.Root + "/profile"}, append(w.Jail, "--seccomp", "9")...)
	w.Undo(w.Keep("rm -r out"))
	Contains(t, w.Shim("-c", python(`os.unlink("a.txt")`)).Notes, "NOT swapped")
	Contains(t, w.Shim("--doctor").Stdout, "FAIL  deep mode", "refuses the filter: operation not permitted")
}

func TestTheShellIsTheSameInDeepMode(t *testing.T) {
	t.Parallel()
	for _, c := range []Case{
		{Name: "status", Run: "echo out; echo err >&2; exit 7"},
		{Name: "signal", Run: "kill -TERM $$"},
		{Name: "group", Run: "trap 'echo got' USR1; kill -USR1 0; sleep 0.1; echo end"},
		{Name: "descriptors", Run: "ls /proc/self/fd; umask; cat", Stdin: "input"},
	} {
		t.Run(c.Name, func(t *testing.T) {
			w := deepProject(t)
			c.Expect = Quiet
			w.Compare(c)
		})
	}
}

func TestDeepModeOnATerminal(t *testing.T) {
	u := newTerminal(t)
	u.Sh("sleep 0.02")
	u.enter(`SAFE_SWAP_DEEP=on $SHIM -c 'rm a.txt; perl -le "unlink q(b.txt); print q(rea).q(dy); print uc <STDIN>; sleep 600"'`)
	u.expect("ready")
	u.press("\x1a")
	Contains(t, u.expect("PROMPT> "), "Stopped")
	u.enter("fg")
	u.expect("sleep 600")
	// Only an answer shows that the job has the terminal again. Ctrl-C cannot be tried until it works,
	// because each one makes the terminal discard the output that has not been read yet.
	u.press("resumed\r")
	u.expect("RESUMED")
	u.press("\x03")
	Contains(t, u.expect("PROMPT> "), "moved to quarantine (2 files")
}
