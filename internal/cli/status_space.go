package cli

import (
	"fmt"
	"strings"

	"safeswap/internal/space/usage"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
)

// spaceJSON says what the space is. Projects and receipts come largest first.
type spaceJSON struct {
	Kinds    []kindJSON    `json:"kinds"`
	Projects []projectJSON `json:"projects"`
	Largest  []largestJSON `json:"largest"`
}

// shareJSON is some of the space, with the command that frees it, if there is one.
type shareJSON struct {
	Bytes    int64  `json:"bytes"`
	FreeWith string `json:"free_with,omitempty"`
}

type kindJSON struct {
	Kind string `json:"kind"`
	shareJSON
}

type projectJSON struct {
	// Root is absent for what is in no project.
	Root  string           `json:"root,omitempty"`
	Kinds map[string]int64 `json:"kinds"`
	shareJSON
}

type largestJSON struct {
	ID      string `json:"id"`
	Command string `json:"command"`
	shareJSON
}

// mostShown bounds each list of --status.
const mostShown = 5

func (c *call) spaceAsJSON(report usage.Report) spaceJSON {
	space := spaceJSON{Projects: []projectJSON{}, Largest: []largestJSON{}}
	sum := report.Sum()
	for _, kind := range usage.Kinds() {
		space.Kinds = append(space.Kinds, kindJSON{kind.Word(), shareJSON{sum.Bytes[kind], c.program + " " + verbThatFrees(kind)}})
	}
	for _, p := range report.Projects {
		shown := projectJSON{Root: p.Root, Kinds: map[string]int64{}, shareJSON: shareJSON{Bytes: p.Total}}
		for kind, bytes := range p.Bytes {
			shown.Kinds[kind.Word()] = bytes
		}
		if p.Root != "" {
			shown.FreeWith = c.program + " --purge --path " + c.wholePath(p.Root)
		}
		space.Projects = append(space.Projects, shown)
	}
	for _, r := range report.Receipts[:min(len(report.Receipts), mostShown)] {
		command := c.program + " --purge " + r.ID
		if r.Pinned {
			command = c.program + " --unpin " + r.ID + " && " + command
		}
		space.Largest = append(space.Largest, largestJSON{r.ID, secret.Mask(commandOf(r.Receipt)), shareJSON{r.Frees, command}})
	}
	return space
}

func verbThatFrees(kind usage.Kind) string {
	switch kind {
	case usage.Checkpoints:
		return "--gc --collect"
	case usage.GhostView:
		return "--ghost discard"
	}
	return "--purge --kind " + kind.Word()
}

// shareRow is a line of one of the tables.
type shareRow struct {
	name string
	shareJSON
}

func (c *call) saySpace(space spaceJSON) {
	var kinds, projects, receipts []shareRow
	for _, kind := range space.Kinds {
		row := shareRow{strings.ReplaceAll(kind.Kind, "-", " "), kind.shareJSON}
		if kind.Kind == usage.Checkpoints.Word() {
			row.FreeWith += "  # those due"
		}
		if kind.Bytes > 0 {
			kinds = append(kinds, row)
		}
	}
	rest := shareRow{name: note.Count(int64(len(space.Projects)-mostShown), "other project")}
	for n, p := range space.Projects {
		switch {
		case n >= mostShown:
			rest.Bytes += p.Bytes
		case p.Root == "":
			projects = append(projects, shareRow{"in no project", p.shareJSON})
		default:
			projects = append(projects, shareRow{tail(c.wholePath(p.Root), nameColumns), p.shareJSON})
		}
	}
	if rest.Bytes > 0 {
		projects = append(projects, rest)
	}
	for _, r := range space.Largest {
		receipts = append(receipts, shareRow{r.Command, r.shareJSON})
	}
	c.sayShares("BY KIND", kinds)
	c.sayShares("BY PROJECT", projects)
	c.sayShares("LARGEST RECEIPTS", receipts)
	if len(receipts) > 0 {
		c.say("")
		c.say("A purge takes all that lies inside what it names. It says how much, and asks.")
	}
}

// nameColumns leaves room for most commands in 80 columns.
const nameColumns = 22

func (c *call) sayShares(title string, rows []shareRow) {
	if len(rows) == 0 {
		return
	}
	line := func(name, size, command string) string {
		name = head(note.Clean(strings.Join(strings.Fields(name), " ")), nameColumns)
		return strings.TrimRight(fmt.Sprintf("%s%s %7s  %s", name, strings.Repeat(" ", nameColumns-columns(name)), size, command), " ")
	}
	c.say("")
	c.sayPainted(paint(bold, line(title, "SIZE", "TO FREE IT")))
	for _, row := range rows {
		c.say(line(row.name, note.Bytes(row.Bytes), row.FreeWith)) // a command is of no use cut short
	}
}
