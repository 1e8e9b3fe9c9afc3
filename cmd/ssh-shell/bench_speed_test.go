package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "safeswap/internal/testenv"
)

// BenchmarkOverhead compares with the least that a Go program can do in a shell's place.
func BenchmarkOverhead(b *testing.B) {
	script := "eval '" + strings.Repeat("n=$((n + 1)); [ \"$n\" -gt 0 ] && echo \"line $n\"\n", 20) + "' < /dev/null && pwd -P"
	for _, c := range [][3]string{
		{"true", "", "true"}, {"script", "", script}, {"git", "", "git status -s && git log -1"}, {"rm", "touch file", "rm file"}, {"write", "", mayWrite},
	} {
		b.Run(c[0], func(b *testing.B) {
			w := New(b)
			w.Build("execbash", "safeswap/internal/testenv/execbash")
			w.Sh("touch tracked; " + commitAll + "; " + c[1])
			_, peak := measured(w, Binary, "-c", c[2])
			compareRuns(b, w, c[1], []string{w.Root + "/bin/execbash", "-c", c[2]}, []string{Binary, "-c", c[2]})
			b.ReportMetric(peak, "peak-MB")
		})
	}
	b.Run("trash-put", func(b *testing.B) {
		compareRuns(b, New(b), "touch file", []string{Need(b, "trash-put"), "file"}, []string{Binary, "-c", "rm file"})
	})
}

// BenchmarkEmptyFiles removes each tree several times through the shim, and at last for real.
func BenchmarkEmptyFiles(b *testing.B) {
	for b.Loop() {
		var ours []time.Duration
		for _, dirs := range []int{1000, 10000} {
			w := New(b)
			w.Sh(fmt.Sprintf(`perl -e 'mkdir "tree"; for $d (1..%d) { mkdir "tree/$d"; open F, ">tree/$d/$_" for 1..100 }'; sync`, dirs))
			var times []time.Duration
			for range 5 {
				times = append(times, timed(w, Binary, "-c", "rm -rf tree"))
				w.Undo("last")
			}
			ours = append(ours, median(times))
			b.ReportMetric(float64(timed(w, Need(b, "rm"), "-rf", "tree"))/float64(median(times)), fmt.Sprintf("times-faster-at-%d", dirs*100))
		}
		b.ReportMetric(float64(ours[1])/float64(ours[0]), "growth")
	}
	b.ReportMetric(0, "ns/op")
}

func BenchmarkOutput(b *testing.B) {
	// The rm makes it a rewritten command, which on a terminal runs under the shim's pty.
	const flood = `'rm -f absent; head -c 1000000000 /dev/zero'`
	onTerminal := func(command string) []string { return []string{Need(b, "script"), "-qec", command, os.DevNull} }
	b.Run("pipe", func(b *testing.B) {
		compareRuns(b, New(b), "", []string{"/bin/sh", "-c", "bash -c " + flood + " | cat"}, []string{"/bin/sh", "-c", `"$SHIM" -c ` + flood + " | cat"})
	})
	b.Run("terminal", func(b *testing.B) {
		compareRuns(b, New(b), "", onTerminal(`script -qec "bash -c `+flood+`" /dev/null`), onTerminal(`"$SHIM" -c `+flood))
	})
}

// BenchmarkLargeScript compares a script of 1 MB with one of 100 kB. Only text that is evaluated is spliced.
func BenchmarkLargeScript(b *testing.B) {
	w := New(b)
	const line = "if false; then rm -r \"$dir/x\"; echo a line of about fifty bytes; fi\n"
	var peaks []float64
	var runs [][]string
	for _, size := range []int{100_000, 1_000_000} {
		name := fmt.Sprint(w.Project, "/", size)
		Must(b, os.WriteFile(name, []byte(strings.Repeat(line, size/len(line))), 0o644))
		runs = append(runs, []string{Binary, "-c", `eval "$(cat ` + name + `)"`})
		_, peak := measured(w, runs[len(runs)-1]...)
		peaks = append(peaks, peak)
	}
	compareRuns(b, w, "", runs[0], runs[1])
	b.ReportMetric(peaks[1]/peaks[0], "times-the-memory")
}

// BenchmarkVersions changes one byte of a file of 20 MB outside the project, each time at another place.
func BenchmarkVersions(b *testing.B) {
	const size, versions = 20_000_000, 8
	w := New(b).WithCheckpoints(false)
	w.Sh(fmt.Sprint("head -c ", size, " /dev/urandom >~/large"))
	const change = `echo $RANDOM | dd of="$HOME/large" bs=1 count=1 seek=$((RANDOM * 600)) conv=notrunc 2>/dev/null`
	for range versions {
		w.Shim("-c", change)
	}
	stored := float64(storeBytes(w)) / size
	compareRuns(b, w, "rm -f ~/copy", []string{Need(b, "bash"), "-c", "cp ~/large ~/copy; sync ~/copy; " + change}, []string{Binary, "-c", change})
	b.ReportMetric(stored, "times-the-size")
}
