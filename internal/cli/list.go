package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/doctor"
	"safeswap/internal/note"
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
	Undoes   string    `json:"undoes,omitempty"`
	UndoneBy string    `json:"undone_by,omitempty"`
}

func list(c *call, flags *pflag.FlagSet) func([]string) error {
	all, asJSON := flags.Bool("all", false, ""), flags.Bool("json", false, "")
	return func(args []string) error {
		if len(args) > 0 {
			return c.usage("--list takes no " + note.Word(args[0]))
		}
		const usual = 10
		most := usual + 1 // one more tells whether there are more
		if *all {
			most = -1
		}
		receipts := c.recent(most)
		if len(receipts) == most {
			receipts = receipts[:usual]
			defer c.hintAtMore(*asJSON)
		}
		if *asJSON {
			return c.listJSON(receipts)
		}
		if len(receipts) == 0 {
			c.say("Nothing has been kept yet.")
		}
		for _, line := range c.table(receipts) {
			c.say(line)
		}
		return nil
	}
}

func (c *call) hintAtMore(asJSON bool) {
	if !asJSON {
		c.say("Older ones: " + c.program + " --list --all")
	}
}

// recent returns the newest receipts of commands, or all receipts if most is negative.
func (c *call) recent(most int) (receipts []quarantine.Receipt) {
	for r := range c.history().Receipts() {
		if r.Tool != "" && most >= 0 {
			continue
		}
		if receipts = append(receipts, r); len(receipts) == most {
			break
		}
	}
	return receipts
}

func (c *call) listJSON(receipts []quarantine.Receipt) error {
	for _, r := range receipts {
		if err := sayJSON(c, receiptJSON{
			ID: r.ID, Time: r.Began, State: string(r.State), Dir: r.Dir, Command: r.Command,
			Files: r.Files, Bytes: r.Bytes, AtLeast: r.More, Undoes: r.Undoes, UndoneBy: r.UndoneBy, Tool: r.Tool,
		}); err != nil {
			return err
		}
	}
	return nil
}

// sayJSON also escapes the controls that JSON allows and terminals obey.
func sayJSON[T receiptJSON | undoJSON | doctor.Finding](c *call, value T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, char := range text.String() {
		if char >= 0x7f && char < 0xa0 {
			fmt.Fprintf(c.out, `\u%04x`, char)
		} else {
			_, _ = c.out.WriteRune(char) // Main reports an error of the output
		}
	}
	return nil
}

// table returns aligned lines, the first of them a heading.
func (c *call) table(receipts []quarantine.Receipt) []string {
	if len(receipts) == 0 {
		return nil
	}
	width := width()
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "ID\tAGE\tSTATE\tSIZE\tDIRECTORY\tCOMMAND")
	for _, r := range receipts {
		size := note.Bytes(r.Bytes)
		if r.More {
			size += "+"
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\t%s\n", r.ID, age(time.Since(r.Began)), r.State, size,
			tail(c.wholePath(r.Dir), width/4), note.Clean(note.Shorten(strings.TrimSpace(r.Command), width)))
	}
	_ = columns.Flush() // into memory
	lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	for i, line := range lines {
		lines[i] = note.Shorten(line, width)
	}
	return lines
}

// tail shortens a path from the front.
func tail(path string, width int) string {
	if chars := []rune(path); len(chars) > width {
		return "…" + string(chars[len(chars)-width+1:])
	}
	return path
}

func age(span time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case span < time.Minute:
		return fmt.Sprintf("%ds", max(span, 0)/time.Second)
	case span < time.Hour:
		return fmt.Sprintf("%dm", span/time.Minute)
	case span < 2*day:
		return fmt.Sprintf("%dh", span/time.Hour)
	}
	return fmt.Sprintf("%dd", span/day)
}
