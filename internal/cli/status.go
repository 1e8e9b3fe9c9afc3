package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/config"
	"safeswap/internal/run"
	"safeswap/internal/space/retention"
	"safeswap/internal/space/usage"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// statusJSON is the line of --status --json.
type statusJSON struct {
	Shimmed  bool     `json:"shimmed"`
	Config   string   `json:"config"`
	Stores   []string `json:"stores"`
	Receipts int64    `json:"receipts"`
	Undoable int64    `json:"undoable"`
	Pinned   int64    `json:"pinned"`
	Bytes    int64    `json:"bytes"`
	Budget   int64    `json:"budget"`
	Auto     bool     `json:"auto"`
	Free     int64    `json:"free"`
	Last     string   `json:"last,omitempty"`

	CheckpointBytes int64 `json:"checkpoint_bytes"`
	spaceJSON
}

func status(c *call, flags *pflag.FlagSet) func([]string) error {
	inJSON := flags.Bool("json", false, aboutJSON)
	return func(args []string) error {
		if len(args) > 0 {
			return c.usage("--status takes no " + note.Word(args[0]))
		}
		_, noRun := run.Join()
		s := statusJSON{
			Shimmed: noRun == nil, Config: c.ConfigFile, Stores: orEmpty(c.history().Stores()), Budget: c.Budget, Auto: c.AutoCollect,
		}
		last := "none"
		for _, r := range c.search(query{tools: true}) {
			s.Receipts++
			if r.Undoable() {
				s.Undoable++
			}
			if r.Pinned {
				s.Pinned++
			}
		}
		latest, _, err := c.latest(1)
		if err != nil {
			last = "unknown: " + err.Error()
		} else if len(latest) > 0 {
			r := latest[0]
			s.Last = r.ID
			last = fmt.Sprintf("%s, %s ago: %s", r.ID, note.Age(time.Since(r.Began)), note.Shorten(commandOf(r), 40))
		}
		var blocks fsx.Blocks
		for _, store := range s.Stores {
			c.progress.set("measuring " + c.wholePath(store))
			fsx.Measure(quarantine.ReceiptsArea.In(store), func(path string, info fsx.Info) {
				switch {
				case quarantine.IsInCheckpoints(path):
				case !quarantine.IsPiece(path):
					s.Bytes += blocks.Add(info)
				case info.Links == 1: // the checkpoints count those that they share
					s.CheckpointBytes += info.Size
				}
			})
		}
		s.CheckpointBytes += c.checkpoints().Bytes()
		retention.Counted(c.Store, s.Bytes)
		s.Free, _, _ = fsx.Space(cmp.Or(c.dir, "/")) // a working directory that is gone shows no free space
		c.progress.set("measuring the receipts")
		report, unmeasured := usage.Measure(c.Settings, c.dir, c.history())
		if s.spaceJSON = c.spaceAsJSON(report); *inJSON {
			sayJSON(c, s)
		} else {
			c.sayStatus(s, last)
			c.saySpace(s.spaceJSON)
		}
		if unmeasured != nil {
			c.tell("not everything could be measured: " + note.Cause(unmeasured))
		}
		return nil
	}
}

func (c *call) sayStatus(s statusJSON, last string) {
	switch {
	case config.Off():
		c.field("This shell", "NOT protected: SAFE_SWAP=off is set")
	case s.Shimmed:
		c.field("This shell", "protected")
	default:
		c.field("This shell", "not a shimmed command. For agents, see "+c.program+" --doctor")
	}
	if s.Config == "" || s.Config == os.DevNull {
		c.field("Config", "the defaults")
	} else {
		c.field("Config", c.wholePath(s.Config))
	}
	for _, store := range s.Stores {
		c.field("Store", c.wholePath(store))
	}
	c.field("Receipts", fmt.Sprintf("%d; %d can be undone, %d pinned", s.Receipts, s.Undoable, s.Pinned))
	c.field("Last", last)
	c.field("Space", fmt.Sprintf("%s of a budget of %s; %s free on this disk", note.Bytes(s.Bytes), note.Bytes(s.Budget), note.Bytes(s.Free)))
	held := fmt.Sprintf("%s of a budget of %s, for at most %s", note.Bytes(s.CheckpointBytes), note.Bytes(c.Checkpoint.Budget), note.Age(c.Checkpoint.Keep))
	if !c.Checkpoint.Enabled {
		held = "off; " + held
	}
	c.field("Checkpoints", held)
	if s.Auto {
		c.field("Retention", "automatic")
	} else {
		c.field("Retention", "by hand: "+c.program+" --gc")
	}
}
