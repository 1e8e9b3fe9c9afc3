package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "safeswap/internal/testenv"
)

// measured runs a command under GNU time, and returns how long it took and the
// peak memory of its largest process, in MB.
func measured(w *World, args ...string) (time.Duration, float64) {
	report := w.Env["TMPDIR"] + "/memory"
	began := time.Now()
	r := w.Run(append([]string{Need(w.T, "time"), "-f", "%M", "-o", report}, args...)...)
	took := time.Since(began)
	text, _ := os.ReadFile(report)
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil || r.Status != 0 {
		w.T.Fatalf("%q: %v, %+v", args, err, r)
	}
	return took, kilobytes * 1024 / 1e6
}

// makeFiles makes dirs directories of files small files each.
func makeFiles(w *World, top string, dirs, files int) {
	w.Sh(`perl -e 'my ($top, $dirs, $files) = @ARGV; mkdir $top; for my $d (1..$dirs) { mkdir "$top/$d";
		for my $n (1..$files) { open my $f, ">", "$top/$d/$n" or die; print $f "$d $n\n" x 20 } }' ` +
		top + " " + strconv.Itoa(dirs) + " " + strconv.Itoa(files))
}

func BenchmarkRemoveLargeTree(b *testing.B) {
	w := New(b)
	w.Sh(`touch warm; "$SHIM" -c 'rm warm'; "$SHIM" --undo last`)
	var direct, removal, undo time.Duration
	var peak float64
	for b.Loop() {
		makeFiles(w, "tree", 1000, 100)
		removed, removalMemory := measured(w, Binary, "-c", "rm -rf tree")
		undone, undoMemory := measured(w, Binary, "--undo", "last")
		erased, _ := measured(w, "bash", "-c", "rm -rf tree")
		direct, removal, undo, peak = direct+erased, removal+removed, undo+undone, max(peak, removalMemory, undoMemory)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(direct.Milliseconds())/float64(b.N), "real-ms")
	b.ReportMetric(float64(direct)/float64(removal), "rm-times-faster")
	b.ReportMetric(float64(direct)/float64(undo), "undo-times-faster")
	b.ReportMetric(peak, "peak-MB")
}

// compareTimes reports how many times as long a command takes through the shim. before runs ahead of each.
func compareTimes(b *testing.B, w *World, before, command string) {
	compareRuns(b, w, before, []string{Need(b, "bash"), "-c", command}, []string{Binary, "-c", command})
}

// compareRuns takes turns at going first, and compares the medians.
func compareRuns(b *testing.B, w *World, before string, baseline, ours []string) {
	var times [2][]time.Duration
	for b.Loop() {
		first := len(times[0]) % 2
		for _, side := range []int{first, 1 - first} {
			if before != "" {
				w.Sh(before)
			}
			times[side] = append(times[side], timed(w, [][]string{baseline, ours}[side]...))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]).Seconds()*1000, "baseline-ms")
	b.ReportMetric(float64(median(times[1]))/float64(median(times[0])), "times-as-long")
}

func timed(w *World, args ...string) time.Duration {
	cmd := w.Command(args...)
	began := time.Now()
	if err := cmd.Run(); err != nil {
		w.T.Fatalf("%q: %v", args, err)
	}
	return time.Since(began)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func BenchmarkGitResetHard(b *testing.B) {
	w := New(b)
	makeFiles(w, "tree", 500, 100)
	w.Sh("git init -q; git add -A; git -c gc.auto=0 -c user.name=b -c user.email=b@example.com commit -qm all; sleep 1; git status; sync")
	compareTimes(b, w, "for d in $(seq 10); do echo edit >>tree/$d/1; done", "git reset -q --hard")
}

func BenchmarkConfigureAndMake(b *testing.B) {
	w := New(b)
	Need(b, "autoconf")
	w.Sh(`{ echo 'AC_INIT([demo], [1]) AC_PROG_CC AC_CONFIG_HEADERS([config.h])'
		echo "AC_CHECK_HEADERS([$(cd /usr/include; ls sys/*.h */sys/*.h *.h 2>/dev/null | sed 's|.*/sys/|sys/|' | head -50 | xargs)])"
		echo 'AC_CHECK_FUNCS([abort abs access alarm atexit atoi bsearch calloc chdir chmod chown close dup dup2 execv exit fchdir fclose
			fcntl fflush fopen fork free fstat fsync ftruncate getcwd getenv getpid isatty kill link lseek malloc memchr memcmp memcpy
			memmove memset mkdir mkfifo mmap open pipe poll qsort read realloc rename rmdir])'
		echo 'AC_CONFIG_FILES([Makefile]) AC_OUTPUT'; } >configure.ac
		printf 'demo: main.o\n\t$(CC) -o $@ main.o\nclean:\n\trm -f demo *.o\n' >Makefile.in
		echo 'int main(void) { return 0; }' >main.c; autoconf; autoheader`)
	const reset, build = "rm -f config.h config.log config.status Makefile", "./configure && make && make clean"
	want := w.Run("bash", "-c", build)
	w.Sh(reset)
	got := w.Shim("-c", build)
	checks := strings.Count(want.Stdout, "checking ")
	if checks < 100 || got.Stdout != want.Stdout || got.Stderr != want.Stderr || len(list(w, "--all")) > 1 {
		b.Fatalf("%d checks\nwant %+v\ngot %+v", checks, want, got)
	}
	compareTimes(b, w, reset, build)
	b.ReportMetric(float64(checks), "checks")
}

func BenchmarkGitClean(b *testing.B) {
	w := New(b)
	w.Sh("git init -q; echo node_modules >.git/info/exclude")
	var direct, shimmed time.Duration
	for b.Loop() {
		makeFiles(w, "node_modules", 1000, 100)
		took, _ := measured(w, Binary, "-c", "git clean -fdx")
		shimmed += took
		w.Undo("last")
		took, _ = measured(w, "bash", "-c", "git clean -fdx")
		direct += took
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(direct.Milliseconds())/float64(b.N), "real-ms")
	b.ReportMetric(float64(direct)/float64(shimmed), "times-faster")
}

// BenchmarkLongHistory compares a store of 100,000 receipts with one of 1,000.
func BenchmarkLongHistory(b *testing.B) {
	var worlds []*World
	for _, receipts := range []string{"1000", "100000"} {
		w := New(b)
		w.Sh(`touch f; "$SHIM" -c 'rm f'; cd ~/.safe-swap/trash; id=$(ls)
			perl -e 'my ($id, $count) = @ARGV; open my $in, "<", "$id/manifest"; local $/; my $text = <$in>; open my $added, ">>", "../added";
				for my $n (2..$count) { my $new = sprintf "%08x", $n; my $time = sprintf "2020-01-01T00:00:00.%09dZ", $n;
					mkdir $new; print $added "$new\n"; open my $entry, ">", "$new/1"; open my $out, ">", "$new/manifest";
					print $out $text =~ s/$id/$new/r =~ s/time=\S+/time=$time/gr }' "$id" ` + receipts + `; "$SHIM" --list; sync`)
		worlds = append(worlds, w)
	}
	var listing, undoing [2]time.Duration
	for b.Loop() {
		for i, w := range worlds {
			w.Sh(`touch f; "$SHIM" -c 'rm f'`)
			took, _ := measured(w, Binary, "--list")
			listing[i] += took
			w.Sh(`touch f; "$SHIM" -c 'rm f'`)
			took, _ = measured(w, Binary, "--undo", "last")
			undoing[i] += took
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(listing[0].Seconds()*1000/float64(b.N), "short-list-ms")
	b.ReportMetric(float64(listing[1])/float64(listing[0]), "list-times-as-long")
	b.ReportMetric(float64(undoing[1])/float64(undoing[0]), "undo-times-as-long")
}
