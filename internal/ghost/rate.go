package ghost

import (
	"runtime"
	"strings"
	"sync"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/secret"
	"safeswap/internal/text/textdiff"
)

// rate takes over what an earlier review has read, unless a file was so new then that another change might not show in its times.
func (r *Review) rate(earlier Review) {
	known := map[string]*Change{}
	for n, c := range earlier.Changes {
		if c.Kind != Attempt && c.Kind != Commits && earlier.began.Sub(c.after().viewed.Changed) > fsx.ClockLag {
			known[c.Path] = &earlier.Changes[n]
		}
	}
	edits := make([]edit, len(r.Changes))
	inParallel(len(edits), func(n int) {
		c := &r.Changes[n]
		if was := known[c.Path]; was != nil && was.From == c.From && was.after().isAsIt(c.after()) && was.before().isAsIt(c.before()) {
			if c.content = was.content; was.Kind == Mode {
				c.Kind = Mode
			}
			if c.Kind != Deleted { // whose risk depends on the others
				c.Risk, c.Reason = was.Risk, was.Reason
			}
		} else {
			r.read(c)
		}
		changesOwner := c.Kind != Renamed && !r.View.Copy && c.after().changesOwner()
		edits[n] = edit{c.Path, c.From, c.Kind, c.before().real, c.after().viewed, changesOwner, c.content}
	})
	deletions := countDeletions(edits)
	inParallel(len(edits), func(n int) {
		if c := &r.Changes[n]; c.Risk == "" {
			c.Risk, c.Reason = edits[n].risk(deletions)
		}
	})
}

func inParallel(count int, do func(n int)) {
	var workers sync.WaitGroup
	for first, step := 0, runtime.GOMAXPROCS(0); first < step; first++ {
		workers.Go(func() {
			for n := first; n < count; n += step {
				do(n)
			}
		})
	}
	workers.Wait()
}

// read finds the content of a change. A deletion is not read.
func (r Review) read(c *Change) {
	if c.Kind == Changed && r.onlyModeDiffers(c.after()) {
		c.Kind = Mode
	}
	if c.Kind == Deleted {
		return
	}
	old, now := r.Versions(*c)
	added, removed := textdiff.Edited(old, now)
	c.content = content{added: strings.Count(added, "\n"), removed: strings.Count(removed, "\n"), hasKey: secret.HasKeyInALine(added)}
	if now.IsLink() {
		c.content.link = strings.TrimSuffix(now.Text, "\n")
	}
}

func (r Review) onlyModeDiffers(d difference) bool {
	return d.sameType() && d.real.Mode != d.viewed.Mode && fsx.SameContent(r.realPath(d.sub), r.viewPath(d.sub))
}
