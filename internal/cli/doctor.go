package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"safeswap/internal/cli/doctor"
	"safeswap/internal/text/note"
)

func examine(c *call, flags *pflag.FlagSet) func([]string) error {
	asJSON := flags.Bool("json", false, aboutJSON)
	return func(args []string) error {
		if len(args) > 0 {
			return c.usage("--doctor takes no " + note.Word(args[0]))
		}
		var failures int64
		for finding := range doctor.Examine(c.Settings, c.dir, c.wholePath) {
			if finding.Verdict == doctor.Failed {
				failures++
			}
			if *asJSON {
				sayJSON(c, finding)
				continue
			}
			const margin = 21
			verdict := string(finding.Verdict)
			if finding.Verdict == doctor.Failed {
				verdict = strings.ToUpper(verdict)
			}
			c.sayFolded(fmt.Sprintf("%-4s  %-14s ", verdict, finding.Subject), finding.Text, margin)
			if finding.Fix != "" {
				c.sayFolded(strings.Repeat(" ", margin), "Fix: "+finding.Fix, margin)
			}
			_ = c.out.Flush() // Main reports an error of the output
		}
		if failures > 0 {
			return fail(note.Count(failures, "check") + " failed")
		}
		return nil
	}
}
