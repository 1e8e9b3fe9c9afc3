package cli

import (
	"strings"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// receiptJSON is a line of --list --json.
type receiptJSON struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	State    string    `json:"state"`
	Dir      string    `json:"dir"`
	Command  string    `json:"command"`
	Files    int64     `json:"files"`
	Bytes    int64     `json:"bytes"`
	AtLeast  bool      `json:"at_least,omitempty"`
	Tool     string    `json:"tool,omitempty"`
	Pinned   bool      `json:"pinned,omitempty"`
	Undoes   string    `json:"undoes,omitempty"`
	UndoneBy string    `json:"undone_by,omitempty"`
	Expired  bool      `json:"expired,omitempty"`
	Agent    string    `json:"agent,omitempty"`
	Session  string    `json:"session,omitempty"`
	Prompt   string    `json:"prompt,omitempty"`
}

func asJSON(r quarantine.Receipt) receiptJSON {
	return receiptJSON{
		ID: r.ID, Time: r.Began, State: string(r.State), Dir: r.Dir, Command: commandOf(r), Files: r.Files, Bytes: r.Bytes,
		AtLeast: r.More, Tool: r.Tool, Pinned: r.Pinned, Undoes: r.Undoes, UndoneBy: r.UndoneBy, Expired: r.Expired,
		Agent: r.Agent, Session: r.Session, Prompt: r.Prompt,
	}
}

// commandOf masks again, for a receipt that an earlier version stored.
func commandOf(r quarantine.Receipt) string { return secret.Mask(r.Command) }

// query chooses receipts.
type query struct {
	path  string
	since time.Time
	tools bool // also those of agents' file tools
	most  int  // no limit if 0
	only  func(quarantine.Receipt) bool
}

func (q query) admits(r quarantine.Receipt) bool {
	if r.Tool != "" && !q.tools {
		return false
	}
	return q.only == nil || q.only(r)
}

// search returns the receipts of a query, newest first.
func (c *call) search(q query) (receipts []quarantine.Receipt) {
	c.progress.set("reading the history")
	for r := range c.history().Touching(q.path) {
		if r.Began.Before(q.since) {
			break
		}
		if !q.admits(r) {
			continue
		}
		receipts = append(receipts, r)
		if len(receipts) == q.most {
			break
		}
	}
	return receipts
}

func list(c *call, flags *pflag.FlagSet) func([]string) error {
	all := flags.Bool("all", false, "list them all, also those of agents' own tools")
	inJSON := flags.Bool("json", false, aboutJSON)
	path := flags.String("path", "", "only those that hold this `PATH`")
	flags.String("since", "", "only those since `WHEN`, such as 2h or noon")
	return func(args []string) (err error) {
		if len(args) > 0 {
			word := note.Word(args[0])
			return c.usage("--list takes no " + word + "; to look for a file: " + c.program + " --list --path " + word)
		}
		const usual = 10
		q := query{tools: *all || flags.Changed("path")}
		if q.since, err = c.when(flags, "since"); err != nil {
			return err
		}
		if flags.Changed("path") {
			if q.path, err = c.locate(*path); err != nil {
				return err
			}
		}
		if !*all && q.since.IsZero() {
			q.most = usual + 1 // one more tells whether there are more
		}
		receipts := c.search(q)
		more := q.most > 0 && len(receipts) == q.most
		if more {
			receipts = receipts[:usual]
		}
		if !*inJSON {
			c.sayList(receipts, q, more)
			return nil
		}
		for _, r := range receipts {
			sayJSON(c, asJSON(r))
		}
		return nil
	}
}

func (c *call) sayList(receipts []quarantine.Receipt, q query, more bool) {
	switch {
	case len(receipts) > 0:
		c.sayTable(c.rows(receipts))
	case q.path != "":
		c.say("No receipt has " + c.path(q.path) + ".")
	case len(c.search(query{tools: true, most: 1})) > 0:
		c.say("No command has a receipt there. Everything: " + c.program + " --list --all")
	default:
		c.say("Nothing has been kept yet.")
	}
	if more && q.path != "" {
		c.say("Older ones: " + c.program + " --list --all --path " + c.path(q.path))
	} else if more {
		c.say("Older ones: " + c.program + " --list --all")
	}
	for _, r := range receipts {
		if q.path == "" || !r.Undoable() || !destructive(r) {
			continue
		}
		if moved := c.movedBy(r, q.path); moved != "" {
			c.say("Its directory was moved. Look for: " + c.program + " --list --path " + c.path(moved))
		} else {
			c.say("To bring it back: " + c.program + " --undo " + r.ID + " " + c.path(q.path))
		}
		break
	}
}

// movedBy returns where a receipt that holds nothing at path has moved it, with a directory above, or "".
func (c *call) movedBy(r quarantine.Receipt, path string) (moved string) {
	if held, err := c.history().Read(r.ID, path); err != nil || len(held.Items) > 0 {
		return ""
	}
	contents, err := c.history().Read(r.ID)
	if err != nil {
		return "" // this is only a hint, and whoever uses the receipt reports the error
	}
	for _, item := range contents.Items {
		if item.From != "" && fsx.Below(path, item.From) {
			path = item.Path + strings.TrimPrefix(path, item.From)
			moved = path
		}
	}
	return moved
}

// rows returns a table of receipts, with a heading.
func (c *call) rows(receipts []quarantine.Receipt) [][]cell {
	rows := [][]cell{heading("ID", "AGE", "STATE", "SIZE", "DIRECTORY", "COMMAND")}
	for _, r := range receipts {
		size := note.Bytes(r.Bytes)
		if r.More {
			size += "+"
		}
		rows = append(rows, []cell{
			{r.ID, cyan}, {text: note.Age(time.Since(r.Began))}, c.stateCell(r), {text: size}, {text: tail(c.wholePath(r.Dir), width()/5)},
			{text: note.Shorten(strings.TrimSpace(commandOf(r)), width())},
		})
	}
	return rows
}

func (c *call) stateCell(r quarantine.Receipt) cell {
	switch {
	case r.State == quarantine.Applied && !r.Pinned && c.isRewound(r):
		return cell{"rewound", dim}
	case r.Pinned && r.State == quarantine.Applied:
		return cell{"pinned", green}
	case r.State == quarantine.Applied:
		return cell{string(r.State), green}
	case r.State == quarantine.NotCovered:
		return cell{string(r.State), red}
	case r.State == quarantine.Undone || r.State == quarantine.Purged:
		return cell{string(r.State), dim}
	}
	return cell{string(r.State), yellow}
}

// table is rows for the details of an error.
func (c *call) table(receipts []quarantine.Receipt) []string {
	return aligned(c.rows(receipts), width(), false)
}
