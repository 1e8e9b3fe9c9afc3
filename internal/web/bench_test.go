//go:build real && linux

package web

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// firstScreen waits until the page draws its first rows, and gives the milliseconds since it was asked for.
const firstScreen = `new Promise((resolve) => {
	const look = () => document.querySelector("main[aria-busy=false] li") ? requestAnimationFrame(() => resolve(String(performance.now()))) : setTimeout(look, 2);
	look();
})`

// timeToFirstScreen has a browser that is running already open the page.
func (b browser) timeToFirstScreen(address string) time.Duration {
	b.do(chromedp.Navigate(address))
	text, err := chromedp.Run(b.tab, chromedp.Evaluate[string](firstScreen, chromedp.EvalAwaitPromise))
	milliseconds, parseErr := strconv.ParseFloat(text, 64)
	if err != nil || parseErr != nil {
		b.Fatal(err, parseErr)
	}
	b.do(chromedp.Navigate("about:blank"))
	return time.Duration(milliseconds * float64(time.Millisecond))
}

// compareFirstScreens reports the time with 50 of something, and how many times as long 5,000 take. The first visit follows the
// server's start at once, so it includes all the reading. The next is a reload.
func compareFirstScreens(b *testing.B, prepare func(count int) project, args ...string) {
	projects, browser := []project{prepare(50), prepare(5000)}, newBrowser(b)
	var first, again [2][]time.Duration
	for b.Loop() {
		for n, p := range projects {
			began := time.Now()
			address, server := p.serve(args...)
			first[n] = append(first[n], time.Since(began)+browser.timeToFirstScreen(address))
			again[n] = append(again[n], browser.timeToFirstScreen(address))
			_ = server.Process.Kill()
		}
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(first[0])*1000, "first-ms")
	b.ReportMetric(median(first[1])/median(first[0]), "first-growth")
	b.ReportMetric(median(again[0])*1000, "reload-ms")
	b.ReportMetric(median(again[1])/median(again[0]), "reload-growth")
}

// writeFiles makes source files of 30 lines, a hundred to a directory.
func writeFiles(count int) string {
	return fmt.Sprintf(`perl -e 'for $n (1..%d) { $d = "pkg" . int($n / 100); mkdir $d; open F, ">$d/file$n.js"; print F "export const value$_ = compute($n, $_);\n" for 1..30 }'`, count)
}

func BenchmarkFirstScreenOfGhostFiles(b *testing.B) {
	compareFirstScreens(b, func(count int) project {
		p := ghostProject(b, "echo a >a")
		p.inView(writeFiles(count))
		return p
	}, "--ghost", "ui")
}

func BenchmarkFirstScreenOfTimelineFiles(b *testing.B) {
	compareFirstScreens(b, func(count int) project {
		p := newProject(b, "echo a >a")
		p.Configure("[checkpoint]\nmax_time = '60s'")
		p.inView(writeFiles(count))
		return p
	}, "--ui")
}

func BenchmarkFirstScreenOfTimelineEntries(b *testing.B) {
	compareFirstScreens(b, func(count int) project {
		p := newProject(b, "echo a >a")
		for range count / 50 {
			p.agent(`for _ in 1 2 3 4 5; do prompt 'a prompt of the usual length'; for n in $(seq 10); do run "date +%N | tee file$n"; done; stop; done`)
		}
		return p
	}, "--ui")
}
