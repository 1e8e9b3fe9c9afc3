package cli

import (
	"os"

	"github.com/spf13/pflag"

	"safeswap/internal/note"
	"safeswap/internal/twin"
)

func put(c *call, _ *pflag.FlagSet) func([]string) error {
	return func(paths []string) error {
		if len(paths) == 0 {
			return c.usage("--put takes the paths to quarantine")
		}
		notes, err := twin.Put(c.Settings, paths)
		note.Print(os.Stderr, notes...)
		return err
	}
}
