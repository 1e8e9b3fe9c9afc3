package cli

import (
	"fmt"
	"os"
	"strings"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/text/note"
	"safeswap/internal/text/textdiff"
)

// differenceJSON is a line of --diff --since --json.
type differenceJSON struct {
	Path    string   `json:"path,omitempty"`
	Git     string   `json:"git,omitempty"`
	Change  string   `json:"change"`
	Added   int      `json:"added_lines"`
	Deleted int      `json:"deleted_lines"`
	Binary  bool     `json:"binary,omitempty"`
	Lacking string   `json:"lacking,omitempty"`
	Lines   []string `json:"lines,omitempty"`
}

// diffStyle is how --diff --since prints.
type diffStyle struct{ isStat, inJSON bool }

func (c *timelineCall) diffSince(word string, paths []string, style diffStyle) error {
	point, _, err := c.point(word)
	if err != nil {
		return err
	}
	c.tellIfStale()
	var rows [][]cell
	var sum differenceJSON
	var lacking []string
	gitChanges, err := c.t.Diff(point, paths, func(d timeline.Difference) {
		line := describeDifference(d)
		sum.Added, sum.Deleted = sum.Added+line.Added, sum.Deleted+line.Deleted
		if rows = append(rows, c.statRow(d, line)); d.Lacking != "" {
			lacking = append(lacking, "  "+c.path(d.Path)+": "+d.Lacking)
		}
		switch {
		case style.inJSON && style.isStat:
			line.Lines = nil
			sayJSON(c.call, line)
		case style.inJSON:
			sayJSON(c.call, line)
		case !style.isStat:
			c.sayDifference(d, line.Lines)
		}
	})
	if err != nil {
		return c.explainPoint(word, err)
	}
	switch {
	case style.inJSON:
		for _, label := range gitChanges {
			sayJSON(c.call, differenceJSON{Git: label, Change: string(timeline.Changed)})
		}
	case len(rows) == 0 && len(gitChanges) == 0:
		c.say("No difference: all is as it was at " + clock(point.Time) + ".")
	default:
		if style.isStat && len(rows) > 0 {
			c.sayTable(rows)
			c.say(fmt.Sprintf("%s, +%d -%d", note.Count(int64(len(rows)), "file"), sum.Added, sum.Deleted))
		}
		if len(gitChanges) > 0 {
			c.sayFolded("git: ", strings.Join(gitChanges, ", "), len("git: "))
		}
	}
	if len(lacking) > 0 {
		return fail("not everything could be compared, for want of the old version:", firstFew(lacking)...)
	}
	return nil
}

func describeDifference(d timeline.Difference) differenceJSON {
	line := differenceJSON{Path: d.Path, Change: string(d.How), Binary: d.Old.Binary || d.Now.Binary, Lacking: d.Lacking}
	line.Lines = d.Lines()
	line.Added, line.Deleted = textdiff.Count(line.Lines)
	return line
}

func (c *call) statRow(d timeline.Difference, line differenceJSON) []cell {
	added, deleted := fmt.Sprint("+", line.Added), fmt.Sprint("-", line.Deleted)
	if line.Binary {
		added, deleted = "binary", ""
	} else if d.IsDir {
		added, deleted = "", ""
	}
	const others = len("changed  binary  -123456  ")
	return []cell{{text: string(d.How)}, {added, green}, {deleted, red}, {text: tail(c.nameOf(d.File), width()-others)}}
}

func (c *call) sayDifference(d timeline.Difference, lines []string) {
	if d.IsDir && d.How != timeline.Changed {
		c.sayPainted(paint(bold, "directory "+c.path(d.Path)+": "+string(d.How)))
		return
	}
	name := func(side string, v textdiff.Version) string {
		if shown := c.path(d.Path); v.Exists && strings.HasPrefix(d.Path, c.dir+"/") && shown == d.Path[len(c.dir)+1:] {
			return side + shown
		} else if v.Exists {
			return shown
		}
		return os.DevNull
	}
	c.sayPainted(paint(bold, "--- "+name("a/", d.Old)))
	c.sayPainted(paint(bold, "+++ "+name("b/", d.Now)))
	c.sayHunks(lines)
}
