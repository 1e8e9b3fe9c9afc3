package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// showJSON is the line of --show --json.
type showJSON struct {
	receiptJSON
	Steps   []stepJSON   `json:"steps"`
	NotKept []unkeptJSON `json:"not_kept"`
}

type stepJSON struct {
	Step  int64  `json:"step"`
	How   string `json:"how"`
	State string `json:"state"`
	Path  string `json:"path"`
	From  string `json:"from,omitempty"`
	Git   string `json:"git,omitempty"`
	Entry string `json:"entry,omitempty"`
	Files int64  `json:"files"`
	Bytes int64  `json:"bytes"`
	// Packed says that its files are in pieces and at no Entry: a checkpoint has found it, or it is a version of a large file.
	Packed bool `json:"packed,omitempty"`
}

type unkeptJSON struct {
	Command string `json:"command"`
	Reason  string `json:"reason"`
}

// read returns the contents of the receipt in args[0], at the paths that follow.
func (c *call) read(verb string, args []string) (quarantine.Contents, error) {
	if len(args) == 0 {
		return quarantine.Contents{}, c.usage(verb + " takes an id, or last")
	}
	paths, err := c.locateAll(args[1:])
	if err != nil {
		return quarantine.Contents{}, err
	}
	r, err := c.find(args[0], paths...)
	if err != nil {
		return quarantine.Contents{}, err
	}
	contents, err := c.history().Read(r.ID, paths...)
	if err == nil && len(paths) > 0 && len(contents.Items) == 0 {
		err = fail("receipt " + r.ID + " does not hold " + c.path(paths[0]))
	}
	return contents, err
}

func show(c *call, flags *pflag.FlagSet) func([]string) error {
	inJSON := flags.Bool("json", false, aboutJSON)
	return func(args []string) error {
		contents, err := c.read("--show", args)
		if err != nil {
			return err
		}
		shown := c.measure(contents)
		if *inJSON {
			sayJSON(c, shown)
		} else {
			c.sayShown(shown, contents)
		}
		return nil
	}
}

// measure describes a receipt with exact counts of what it holds now, where its summary may have only a lower bound.
func (c *call) measure(contents quarantine.Contents) showJSON {
	shown := showJSON{receiptJSON: asJSON(contents.Receipt), Steps: []stepJSON{}, NotKept: []unkeptJSON{}}
	if contents.Undoable() {
		shown.Files, shown.Bytes = 0, 0
		shown.AtLeast = false
	}
	for _, item := range contents.Items {
		step := stepJSON{Step: item.Step, How: item.How, State: string(item.State), Path: item.Path, From: item.From, Entry: item.Entry}
		if item.Fact.Name != "" {
			step.Git, _ = (&git.Curator{}).Describe(item.Fact, item.Fact.Left)
		}
		if item.Entry != "" {
			c.progress.set("counting " + c.path(item.Path))
			held := fsx.Measure(item.Entry, nil)
			shown.AtLeast = shown.AtLeast || held.Err != nil
			step.Bytes = held.Bytes
			if item.IsFiles() {
				step.Files = held.Files
			}
		}
		if step.Packed = item.IsPacked(); step.Packed {
			step.Files, step.Bytes = item.Amount().Files, item.Amount().Bytes
		}
		shown.Steps = append(shown.Steps, step)
		shown.Files += step.Files
		shown.Bytes += step.Bytes
	}
	for _, unkept := range contents.Unkept {
		shown.NotKept = append(shown.NotKept, unkeptJSON{secret.Mask(unkept.What), unkept.Why})
	}
	return shown
}

// field prints one line of a label and its value.
func (c *call) field(label, value string) { c.sayFolded(fmt.Sprintf("%-12s", label), value, 12) }

func (c *call) sayShown(shown showJSON, contents quarantine.Contents) {
	c.field("Receipt", shown.ID)
	c.field("When", shown.Time.Local().Format(time.DateTime)+" ("+note.Age(time.Since(shown.Time))+" ago)")
	c.field("Directory", c.wholePath(shown.Dir))
	label := "Command"
	for line := range strings.Lines(strings.TrimSpace(shown.Command)) {
		c.say(fmt.Sprintf("%-12s%s", label, strings.TrimSuffix(line, "\n")))
		label = ""
	}
	state := shown.State
	if shown.Pinned {
		state += ", pinned"
	}
	if shown.Expired {
		state += ", because it has expired"
	}
	if contents.State == quarantine.Undone {
		state += " by " + shown.UndoneBy
	}
	c.field("State", state)
	if contents.Undoable() {
		c.field("Holds", fmt.Sprintf("%s (%s)", note.Amount(shown.Files, shown.Bytes, shown.AtLeast), note.Count(shown.Bytes, "byte")))
	}
	for _, unkept := range shown.NotKept {
		c.field("NOT kept", unkept.Command+" ("+unkept.Reason+")")
	}
	if len(shown.Steps) > 0 {
		c.saySteps(shown, contents)
	}
}

func (c *call) saySteps(shown showJSON, contents quarantine.Contents) {
	rows := [][]cell{heading("STEP", "WHAT", "KEPT", "PATH")}
	for i, step := range shown.Steps {
		kept := cell{step.State, dim}
		if step.State == string(quarantine.Applied) {
			kept = cell{text: "yes"}
		}
		if step.isHeld() && contents.Items[i].IsFiles() {
			kept.text = note.Amount(step.Files, step.Bytes, false)
		}
		path := cmp.Or(step.Git, c.path(step.Path))
		if step.From != "" {
			path = c.path(step.From) + " -> " + path
		}
		rows = append(rows, []cell{{text: strconv.FormatInt(step.Step, 10)}, {text: step.event()}, kept, {text: path}})
	}
	c.say("")
	for _, line := range aligned(rows, 1<<16, true) { // a path is of no use cut short
		c.sayPainted(line)
	}
}

func (s stepJSON) isHeld() bool { return s.Entry != "" || s.Packed }

// event says in a word what happened to the step's path.
func (s stepJSON) event() string {
	switch s.How {
	case "entry":
		if s.isHeld() && fsx.Exists(s.Path) {
			return "replaced"
		}
		return "removed"
	case "write":
		return "overwritten"
	case "append":
		return "appended"
	case "absent":
		return "created"
	case "rename":
		return "moved"
	case "fact":
		return "git"
	}
	return s.How
}
