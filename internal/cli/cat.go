package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/text/note"
)

func cat(c *call, flags *pflag.FlagSet) func([]string) error {
	at := flags.String("at", "", "the `POINT` at which to take the file")
	session := flags.String("session", "", aboutSession)
	return func(args []string) error {
		if len(args) != 1 || !flags.Changed("at") {
			return c.usage("--cat takes one path, and --at with a point: prompt, a name, an id or a time")
		}
		path, err := c.locate(args[0])
		if err != nil {
			return err
		}
		return c.withTimeline(timeline.Looking, *session, func(c *timelineCall) error {
			point, _, err := c.point(*at)
			if err != nil {
				return err
			}
			c.progress.stop()
			err = c.t.Cat(path, point, c.out)
			_, isEarly := errors.AsType[timeline.TooEarlyError](err)
			if err == nil || isEarly || errors.Is(err, checkpoint.ErrExpired) {
				return c.explainPoint(*at, err)
			}
			hint := "Its history: " + c.program + " --log --path " + c.path(path)
			if errors.Is(err, timeline.ErrNotCovered) {
				hint = "A receipt may have it: " + c.program + " --list --path " + c.path(path)
			}
			return fail("cannot show "+c.path(path)+" at "+note.Word(*at)+": "+strings.ReplaceAll(err.Error(), "\n", ": "), hint)
		})
	}
}
