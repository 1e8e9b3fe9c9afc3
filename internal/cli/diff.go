package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/textdiff"
	"safeswap/quarantine"
)

func diff(c *call, flags *pflag.FlagSet) func([]string) error {
	since := flags.String("since", "", "compare the project at this `POINT` with now")
	session := flags.String("session", "", aboutSession)
	var style diffStyle
	flags.BoolVar(&style.isStat, "stat", false, "with --since, only count the changed lines of each file")
	flags.BoolVar(&style.inJSON, "json", false, "with --since, "+aboutJSON)
	return func(args []string) error {
		if flags.Changed("since") {
			paths, err := c.locateAll(args)
			if err != nil {
				return err
			}
			return c.withTimeline(timeline.Looking, *session, func(c *timelineCall) error { return c.diffSince(*since, paths, style) })
		}
		if flags.NFlag() > 0 {
			return c.usage("--diff takes --stat, --json and --session only with --since")
		}
		contents, err := c.read("--diff", args)
		if err != nil {
			return err
		}
		if err := c.checkUndoable(contents.Receipt); err != nil {
			return err
		}
		d := differ{call: c, done: fsx.PathSet{}}
		for _, item := range contents.Items {
			if item.State == quarantine.Applied {
				d.item(item)
			}
		}
		if d.err != nil {
			return fail("not everything could be compared: " + d.err.Error())
		}
		if !d.differs {
			c.say("No difference: what is there now equals what was kept.")
		}
		return nil
	}
}

// differ compares what was kept with what is there now.
type differ struct {
	*call
	done    fsx.PathSet // the oldest version of a path is the one that an undo brings back
	differs bool
	err     error // about the first thing that could not be read
}

func (d *differ) remark(line string) {
	d.differs = true
	d.sayPainted(paint(bold, line))
}

func (d *differ) item(item quarantine.Item) {
	switch {
	case item.Fact.Name != "":
		d.fact(item.Fact)
	case item.From != "":
		d.remark("moved: " + d.path(item.From) + " -> " + d.path(item.Path))
	case item.How == "spelling":
		d.remark("renamed: " + d.path(item.Path) + " -> " + d.path(fsx.Spelled(item.Path, "")))
	case item.How == "modes":
		d.remark("modes or owners changed: " + d.path(item.Path))
	case item.How == "append":
		d.appended(item)
		d.done[item.Path] = true
	case item.IsPacked():
		d.packed(item)
		d.done[item.Path] = true
	default:
		d.tree(item.Entry, item.Path)
		d.done[item.Path] = true
	}
}

// packed compares a copy of the item, which it makes for that while.
func (d *differ) packed(item quarantine.Item) {
	dir, err := os.MkdirTemp("", "safe-swap-diff-")
	if err == nil {
		defer fsx.Erase(dir) //nolint:errcheck // it is private, and in the temp directory
		err = item.Unpack(filepath.Join(dir, "kept"))
	}
	if err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("%s: %w", d.path(item.Path), err))
		return
	}
	d.tree(filepath.Join(dir, "kept"), item.Path)
}

func (d *differ) fact(fact quarantine.HeldFact) {
	curator := &git.Curator{}
	now, err := curator.Look(fact)
	if err != nil {
		d.remark(fact.Name + ": " + err.Error())
	} else if now != fact.Value {
		label, change := curator.Describe(fact, now)
		d.remark(label + ": " + change)
	}
}

// appended rebuilds the old file from the start of the present one, and from the end that was kept, if any.
func (d *differ) appended(item quarantine.Item) {
	if d.done.Covers(item.Path) || !d.reachable(item.Path) {
		return
	}
	now, end := textdiff.Read(item.Path), textdiff.Read(item.Entry)
	old := now
	old.Size = item.Length + end.Size
	old.Text = now.Text[:min(int(item.Length), len(now.Text))] + end.Text
	d.file(item.Path, old, now)
}

// reachable reports whether it can be told what is at path, if anything.
func (d *differ) reachable(path string) bool {
	_, err := fsx.Lstat(path)
	if err == nil || fsx.Absent(err) {
		return true
	}
	d.err = cmp.Or(d.err, err)
	return false
}

// namesIn returns the names in those of the paths that are directories, sorted and each once.
func namesIn(paths ...string) (names []string, err error) {
	for _, path := range paths {
		if !isDir(path) {
			continue
		}
		inside, err := fsx.Names(path)
		if err != nil {
			return nil, err
		}
		names = append(names, inside...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// tree compares the entry kept, which is "" if nothing was there, with path, and all below them.
func (d *differ) tree(kept, path string) {
	if d.done.Covers(path) || !d.reachable(kept) || !d.reachable(path) {
		return
	}
	if !isDir(kept) && fsx.Equal(kept, path) {
		return
	}
	names, err := namesIn(kept, path)
	if err != nil {
		d.err = cmp.Or(d.err, err)
		return
	}
	old, now := textdiff.Read(kept), textdiff.Read(path)
	switch {
	case len(names) > 0:
	case old.IsDir() && !now.IsDir():
		d.remark("empty directory " + d.path(path) + ": kept, and gone now")
	case now.IsDir() && !old.IsDir():
		d.remark("empty directory " + d.path(path) + ": new")
	}
	d.file(path, old.UnlessDir(), now.UnlessDir())
	for _, name := range names {
		inner := ""
		if old.IsDir() {
			inner = filepath.Join(kept, name)
		}
		d.tree(inner, filepath.Join(path, name))
	}
}

// isDir reports whether path is known to be a directory.
func isDir(path string) bool {
	info, err := fsx.Lstat(path)
	return err == nil && info.IsDir()
}

func (d *differ) file(path string, old, now textdiff.Version) {
	lines := textdiff.Lines(old, now)
	if len(lines) == 0 {
		return
	}
	name := func(side string, v textdiff.Version) string {
		if !v.Exists {
			return os.DevNull
		}
		return d.path(path) + " (" + side + ")"
	}
	d.remark("--- " + name("kept", old))
	d.remark("+++ " + name("now", now))
	d.sayHunks(lines)
}

func (c *call) sayHunks(lines []string) {
	for _, line := range lines {
		pieces := strings.Split(line, "\t") // a tab is the one control character that is not escaped
		for i, piece := range pieces {
			pieces[i] = paint(hunkColour(line), piece)
		}
		c.sayPainted(strings.Join(pieces, "\t"))
	}
}

func hunkColour(line string) colour {
	switch {
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	case strings.HasPrefix(line, "@"):
		return cyan
	}
	return plain
}
