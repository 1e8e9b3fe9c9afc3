package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/platform"
	. "safeswap/internal/testenv"
)

// growthWork is a command whose work grows with the number of files, $N.
type growthWork struct {
	name, setup, command string
	// n is the smaller number. A loop starts a twin for each file, so it needs fewer.
	n int
	// holder, if set, is Perl for another process, which then waits until the command has ended.
	holder string
	// losesNothing says that it leaves no receipt to undo.
	losesNothing bool
}

// Each work starts with in/ and old/, which have files of the same names, and dirs/, which has a directory with a file for each.
const growthFiles = `mkdir in old dirs stage out
	perl -e 'for (1..$ENV{N}) { mkdir "dirs/d$_"; for $f ("in/f$_", "old/f$_", "dirs/d$_/g$_") { open F, ">$f"; print F "$f\n" } }'
	`

func twinWorks() []growthWork {
	const committed = "git init -q; git add -A; git -c gc.auto=0 commit -qm all; "
	const branched = `git init -q; git commit -qm none --allow-empty; for i in $(seq $N); do git branch b$i $(git commit-tree -p HEAD -m $i HEAD^{tree}); done`
	return []growthWork{
		{name: "remove-files", n: 400, command: "rm old/*"},
		{name: "remove-directories", n: 400, command: "cp in/* stage/; rm -r dirs/*"},
		{name: "remove-by-links", n: 400, command: "find dirs -mindepth 1 -delete"},
		{name: "move-new", n: 400, command: "cp in/* stage/; mv stage/* out/", losesNothing: true},
		{name: "move-directories", n: 400, command: "cp in/* stage/; mv dirs/* out/; rm old/f1"},
		{name: "move-over", n: 400, command: "mv in/* old/"},
		{name: "write", n: 400, command: "cp in/* old/"},
		{name: "replace", n: 400, command: SedInPlace() + " s/old/new/ old/*"},
		{name: "link", n: 400, command: `cp in/* stage/; ln -sf "$PWD"/in/* old/`},
		{name: "append", n: 400, command: "echo more | tee -a old/* >/dev/null"},
		{name: "modes", n: 400, command: "chmod -R 700 dirs/*"},
		{name: "git-reset", n: 400, setup: committed + "cp in/* old/", command: "git reset -q --hard"},
		{name: "git-clean", n: 400, setup: "git init -q; git add in; touch dirs/k; git add dirs/k", command: "git clean -fdq"},
		{name: "git-branches", n: 30, setup: branched, command: `git branch -qD $(seq -f b%g $N)`},
		{name: "checkpoint", n: 400, command: `perl -e 'for (<old/*>) { open F, ">$_" } unlink <dirs/*/*>; rmdir for <dirs/*>'`},
		{name: "loop-write", n: 100, command: `for f in old/*; do echo new >$f; done`},
		{name: "loop-append", n: 100, command: `for f in old/*; do echo new >>$f; done`},
		{name: "loop-remove", n: 100, command: `for d in dirs/*; do echo new >$d/n${d#*/}; done; for d in dirs/*; do rm -r $d; done`},
		{name: "loop-unchanged", n: 100, command: `for f in old/*; do ` + SedInPlace() + ` s/absent// $f; done`, losesNothing: true},
		{name: "loop-aside", n: 100, command: `for f in old/*; do mv $f "$TMPDIR"; done; rm in/f1`},
	}
}

func deepModeWorks() []growthWork {
	return []growthWork{
		{name: "deep-write", n: 300, command: `perl -e 'for (<old/*>) { open F, ">$_" }'`},
		{name: "deep-append", n: 300, command: `perl -e 'for (<old/*>) { open F, ">>$_"; print F 1 }'`},
		{name: "deep-shared", n: 90, holder: `@held = map { open my $f, ">>", $_; $f } <old/*>`, command: `perl -e 'for (<old/*>) { open F, ">>$_" }'`, losesNothing: true},
		{name: "deep-replace", n: 300, command: `perl -i -pe s/old/new/ old/*`},
		{name: "deep-remove", n: 300, command: `cp in/* stage/; perl -e 'unlink <dirs/*/*>; rmdir for <dirs/*>'`},
		{name: "deep-move", n: 300, command: `perl -e 'for (<old/*>) { open F, ">$_" } rename $_, "out/" . substr $_, 5 for <dirs/*>'`},
	}
}

// BenchmarkGrowth runs every kind of step on N files and on 10 N, and fails if the command or its undo takes over 12 times
// the processor time. Except in the work of that name, checkpoints are off: they would take the place of steps.
func BenchmarkGrowth(b *testing.B) {
	const mostGrowth = 12
	works := twinWorks()
	if !platform.IsPortable {
		works = append(works, deepModeWorks()...)
	}
	for _, work := range works {
		b.Run(work.name, func(b *testing.B) {
			var commands, undos [2][]time.Duration
			for b.Loop() {
				for side, n := range []int{work.n, 10 * work.n} {
					command, undo := work.cost(b, n)
					commands[side], undos[side] = append(commands[side], command), append(undos[side], undo)
				}
			}
			report := func(unit string, times [2][]time.Duration) {
				growth := float64(median(times[1])) / float64(median(times[0]))
				if b.ReportMetric(growth, unit); growth > mostGrowth {
					b.Errorf("%s is %.1f: %v and then %v", unit, growth, median(times[0]), median(times[1]))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(commands[0]).Seconds()*1000, "small-ms")
			if report("growth", commands); !work.losesNothing {
				report("undo-growth", undos)
			}
		})
	}
}

// cost returns the processor time of the command on n files, and that of its undo.
func (work growthWork) cost(b *testing.B, n int) (command, undo time.Duration) {
	w := New(b).WithCheckpoints(work.name == "checkpoint")
	w.Configure(`max_copy_time = "1h"`)
	w.Env["N"] = fmt.Sprint(n)
	w.Sh("git config --global user.name b; git config --global user.email b@example.com; " + growthFiles + work.setup + "\nsync")
	if work.holder != "" {
		holder := w.Command(Need(b, "perl"), "-e", work.holder+`; mkdir "held"; sleep`)
		Must(b, holder.Start())
		defer func() { _, _ = holder.Cancel(), holder.Wait() }()
		Eventually(b, "the other process", func() bool { return fsx.Exists(w.Project + "/held") })
	}
	Settle()
	if strings.HasPrefix(work.name, "deep-") {
		w.Env["SAFE_SWAP_DEEP"] = "on"
	}
	run := func(args ...string) (Result, time.Duration) {
		cmd := w.Command(append([]string{Binary}, args...)...)
		r := w.Finish(cmd)
		if r.Status != 0 {
			b.Fatalf("%q: %+v", args, r)
		}
		return r, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	r, command := run("-c", work.command)
	if !work.losesNothing {
		_, undo = run("--undo", w.ID(r))
	}
	return command, undo
}
