package cli

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"safeswap/internal/checkpoint"
	"safeswap/internal/config"
	"safeswap/internal/text/note"
)

// checkpointJSON is a line of --checkpoint --json.
type checkpointJSON struct {
	Name    string    `json:"name,omitempty"`
	Project string    `json:"project"`
	Time    time.Time `json:"time"`
	Files   int64     `json:"files"`
	Bytes   int64     `json:"bytes"`
	Lacking []string  `json:"lacking"`
}

func checkpointAsJSON(s checkpoint.Summary) checkpointJSON {
	return checkpointJSON{Name: s.Name, Project: s.Root, Time: s.Taken, Files: s.Files, Bytes: s.Bytes, Lacking: orEmpty(s.Lacking)}
}

// checkpoints returns those within reach, once the runs that were killed have their receipts.
func (c *call) checkpoints() checkpoint.Stores {
	if c.stores == nil {
		c.stores = new(checkpoint.StoresFor(c.Settings, c.dir))
		c.stores.CatchUp()
	}
	return *c.stores
}

func checkpointVerb(c *call, flags *pflag.FlagSet) func([]string) error {
	lists := flags.Bool("list", false, "list this project's named checkpoints")
	drops := flags.Bool("drop", false, "let the named one go")
	inJSON := flags.Bool("json", false, aboutJSON)
	return func(args []string) error {
		switch {
		case len(args) > 1:
			return c.usage("--checkpoint takes one name; put it in quotes")
		case *lists && (*drops || len(args) > 0):
			return c.usage("--checkpoint --list takes nothing else")
		case *drops && len(args) == 0:
			return c.usage("--checkpoint --drop takes a name")
		case c.checkpoints().Root == "":
			return c.noProject()
		case *lists:
			return c.listCheckpoints(*inJSON)
		case *drops:
			return c.dropCheckpoint(args[0])
		case len(args) > 0 && !isGoodName(args[0]):
			return c.usage("a checkpoint's name is one line of at most 60 bytes, and is not a time, last or prompt")
		}
		return c.takeCheckpoint(first(args), *inJSON)
	}
}

// isGoodName refuses what means another point in time where a name can stand.
func isGoodName(name string) bool {
	isTaken := config.IsPlainTime(name) || slices.Contains([]string{"", "last", "prompt"}, strings.TrimSpace(name))
	return !isTaken && len(name) <= 60 && !strings.ContainsFunc(name, unicode.IsControl)
}

func (c *call) takeCheckpoint(name string, inJSON bool) error {
	if !c.Checkpoint.Enabled {
		return fail("checkpoints are switched off: checkpoint.enabled is false in " + c.wholePath(c.ConfigFile))
	}
	c.progress.set("taking a checkpoint")
	summary, err := c.checkpoints().Take(name)
	switch {
	case errors.Is(err, checkpoint.ErrNameTaken):
		return fail("this project has a checkpoint named "+note.Word(name)+" already", "To let it go: "+c.program+" --checkpoint --drop "+note.Word(name))
	case err != nil:
		return fail("no checkpoint was taken: " + err.Error())
	case inJSON:
		sayJSON(c, checkpointAsJSON(summary))
		return nil
	}
	what := "a checkpoint"
	if name != "" {
		what = "the checkpoint " + note.Word(name)
	}
	c.say("Took " + what + " of " + c.wholePath(summary.Root) + " (" + note.Amount(summary.Files, summary.Bytes, false) + ").")
	if len(summary.Lacking) > 0 {
		var lacking []string
		for _, path := range summary.Lacking {
			lacking = append(lacking, c.path(path))
		}
		c.sayFolded("", "It lacks what is unreadable, or past checkpoint.max_file or checkpoint.budget: "+note.Some(lacking), 0)
	}
	return nil
}

func (c *call) listCheckpoints(inJSON bool) error {
	named, err := c.checkpoints().Named()
	rows := [][]cell{heading("AGE", "HOLDS", "NAME")}
	for _, s := range named {
		rows = append(rows, []cell{{text: note.Age(time.Since(s.Taken))}, {text: note.Amount(s.Files, s.Bytes, false)}, {s.Name, cyan}})
		if inJSON {
			sayJSON(c, checkpointAsJSON(s))
		}
	}
	switch {
	case inJSON:
	case len(named) > 0:
		c.sayTable(rows)
	case err == nil:
		c.say("This project has no named checkpoint.")
	}
	return err
}

func (c *call) dropCheckpoint(name string) error {
	if underAgent() {
		return onlyTheUser("--checkpoint --drop")
	}
	err := c.checkpoints().Drop(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fail("this project has no checkpoint named "+note.Word(name), "Those that it has: "+c.program+" --checkpoint --list")
	}
	if err == nil {
		c.say("Dropped the checkpoint " + note.Word(name) + ".")
	}
	return err
}
