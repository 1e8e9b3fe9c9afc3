package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// logJSON is a line of --log --json.
type logJSON struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Time    time.Time `json:"time"`
	Agent   string    `json:"agent,omitempty"`
	Session string    `json:"session,omitempty"`
	Prompt  string    `json:"prompt,omitempty"`
	Text    string    `json:"text,omitempty"`
	Command string    `json:"command,omitempty"`
	State   string    `json:"state,omitempty"`
	Rewound bool      `json:"rewound,omitempty"`

	Added   []string     `json:"added"`
	Changed []string     `json:"changed"`
	Deleted []string     `json:"deleted"`
	Git     []string     `json:"git"`
	NotKept []unkeptJSON `json:"not_kept,omitempty"`
	Refused []unkeptJSON `json:"refused,omitempty"`
}

func logVerb(c *call, flags *pflag.FlagSet) func([]string) error {
	since := flags.String("since", "", "only what came after this `POINT`")
	session := flags.String("session", "", "only the agent's session with this `ID`")
	path := flags.String("path", "", "only what changed this `PATH`")
	all := flags.Bool("all", false, "the whole history")
	inJSON := flags.Bool("json", false, aboutJSON)
	return func(args []string) (err error) {
		if len(args) > 0 {
			return c.usage("--log takes no " + note.Word(args[0]) + "; for one file's history, put --path before it")
		}
		q := timeline.Query{IsAll: *all}
		if flags.Changed("path") {
			if q.Path, err = c.locate(*path); err != nil {
				return err
			}
		}
		return c.withTimeline(timeline.Looking, *session, func(c *timelineCall) error {
			if q.Session = c.session; flags.Changed("since") {
				point, _, err := c.point(*since)
				if err != nil {
					return err
				}
				q.Since = &point
			}
			log, err := c.t.Log(q)
			if err != nil {
				return fail("cannot read the timeline: " + err.Error())
			}
			if c.tellIfStale(); *inJSON {
				c.sayLogAsJSON(log)
			} else {
				c.sayLog(log)
			}
			return nil
		})
	}
}

func (c *call) sayLogAsJSON(log timeline.Log) {
	for _, group := range log.Groups {
		if p := group.Prompt; p != nil {
			line := logJSON{ID: p.ID(), Kind: "prompt", Time: p.Began, Agent: p.Agent, Session: p.Session, Text: p.Text, Rewound: group.IsRewound}
			sayJSON(c, line.with(timeline.Entry{}))
		}
		for _, e := range group.Entries {
			line := logJSON{
				ID: e.ID, Kind: e.Kind(), Time: e.Began, Agent: e.Agent, Session: e.Session, Prompt: e.Prompt,
				Command: secret.Mask(e.Command), State: string(e.State), Rewound: e.IsRewound || group.IsRewound,
			}
			sayJSON(c, line.with(e))
		}
	}
}

func (line logJSON) with(e timeline.Entry) logJSON {
	line.Added, line.Changed, line.Deleted = pathsOf(e.Files, timeline.Added), pathsOf(e.Files, timeline.Changed), pathsOf(e.Files, timeline.Deleted)
	line.Git, line.NotKept, line.Refused = orEmpty(e.Git), unkeptAsJSON(e.Unkept), unkeptAsJSON(e.Refused)
	return line
}

func unkeptAsJSON(all []quarantine.Unkept) (lines []unkeptJSON) {
	for _, unkept := range all {
		lines = append(lines, unkeptJSON{secret.Mask(unkept.What), unkept.Why})
	}
	return lines
}

func pathsOf(files []timeline.File, hows ...timeline.How) []string {
	paths := []string{}
	for _, file := range filesThatWere(files, hows...) {
		paths = append(paths, file.Path)
	}
	return paths
}

// logMargin is where the text begins, after the time and the id.
const logMargin = len("15:04:05 12345678 ")

// mostInLog is how many names an entry shows of each kind of change.
const mostInLog = 20

func (c *call) sayLog(log timeline.Log) {
	switch {
	case len(log.Groups) == 0:
		c.say("Nothing has been recorded here.")
	case log.HasMore:
		c.sayPainted(paint(dim, "Older entries: "+c.program+" --log --all"))
	case log.HasExpired:
		c.sayPainted(paint(dim, "Older checkpoints have expired."))
	}
	var day string
	var speaker quarantine.Origin
	for _, group := range log.Groups {
		if today := group.Began().Local().Format("Monday, 2006-01-02"); today != day {
			day = today
			c.sayPainted(paint(bold, day))
		}
		if who := (quarantine.Origin{Agent: group.Agent, Session: group.Session}); who != speaker {
			c.say("")
			if speaker = who; who.Agent != "" {
				c.sayPainted(paint(bold, head(sessionName(who), width())))
			}
		}
		if group.Prompt != nil {
			c.sayPrompt(group)
		}
		for _, entry := range group.Entries {
			c.sayEntry(entry, group)
		}
	}
}

func stamp(when time.Time, id string) string {
	return paint(dim, when.Local().Format(time.TimeOnly)) + " " + paint(cyan, fmt.Sprintf("%-8s", id)) + " "
}

func (c *call) sayPrompt(group timeline.Group) {
	text := promptText(*group.Prompt)
	if group.IsRewound {
		text = "(rewound) " + text
	}
	lead := stamp(group.Prompt.Began, group.Prompt.ID())
	for _, line := range folded(text, width()-logMargin-len("> ")) {
		c.sayPainted(lead + paint(bold, "> "+line))
		lead = strings.Repeat(" ", logMargin)
	}
}

func (c *call) sayEntry(e timeline.Entry, group timeline.Group) {
	title, tint := oneLine(secret.Mask(e.Command)), plain
	switch {
	case e.IsOutside:
		title, tint = "from outside: you, an editor or a server", yellow
	case e.Tool == checkpoint.WholePrompt:
		title = "at some time during the prompt"
	case e.IsUndone:
		title = "(undone) " + title
	case e.IsRewound && !group.IsRewound:
		title = "(rewound) " + title
	}
	indent := ""
	if group.Prompt != nil {
		indent = "  "
	}
	c.sayPainted(stamp(e.Began, e.ID) + indent + paint(tint, head(title, width()-logMargin-len(indent))))
	detail := func(tint colour, label string, things []string) {
		lead := strings.Repeat(" ", logMargin) + indent + "  "
		room := width() - len(lead) - len(label) - 1
		for _, line := range foldedList(things, room) {
			c.sayPainted(lead + paint(tint, label) + " " + paint(plain, line))
			label = strings.Repeat(" ", len(label))
		}
	}
	detail(green, "added", c.namesOf(filesThatWere(e.Files, timeline.Added), mostInLog))
	detail(yellow, "changed", c.namesOf(filesThatWere(e.Files, timeline.Changed), mostInLog))
	detail(red, "deleted", c.namesOf(filesThatWere(e.Files, timeline.Deleted), mostInLog))
	detail(cyan, "git", e.Git)
	for _, unkept := range e.Unkept {
		detail(red, "NOT swapped", []string{oneLine(cmp.Or(unkept.Why, secret.Mask(unkept.What)))})
	}
	for _, refused := range e.Refused {
		detail(red, "refused", []string{oneLine(refused.Why)})
	}
}

func filesThatWere(files []timeline.File, hows ...timeline.How) []timeline.File {
	return slices.DeleteFunc(slices.Clone(files), func(f timeline.File) bool { return !slices.Contains(hows, f.How) })
}

// namesOf shows files that are in the order of a walk. Past most, it counts them by directory, and then counts the rest.
func (c *call) namesOf(files []timeline.File, most int) (names []string) {
	inDir := map[string]int64{}
	topOf := func(f timeline.File) string {
		if rest, isBelow := strings.CutPrefix(f.Path, c.dir+"/"); isBelow && strings.Contains(rest, "/") {
			return filepath.Join(c.dir, rest[:strings.IndexByte(rest, '/')])
		}
		return f.Path
	}
	for _, f := range files {
		inDir[topOf(f)]++
	}
	for n := 0; n < len(files); n++ {
		if len(names) == most {
			return append(names, "and "+note.Count(int64(len(files)-n), "more file"))
		}
		if count := inDir[topOf(files[n])]; len(files) > most && count > 3 {
			names, n = append(names, c.path(topOf(files[n]))+"/ ("+note.Count(count, "file")+")"), n+int(count)-1
		} else {
			names = append(names, c.nameOf(files[n]))
		}
	}
	return names
}

func (c *call) nameOf(f timeline.File) string {
	if f.IsDir {
		return c.path(f.Path) + "/"
	}
	return c.path(f.Path)
}
