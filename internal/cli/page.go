package cli

import (
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/pflag"

	"safeswap/internal/layers"
	"safeswap/internal/text/note"
	"safeswap/internal/web"
)

func uiVerb(c *call, flags *pflag.FlagSet) func([]string) error {
	open := flags.Bool("open", false, "open the page in your browser")
	return func(args []string) error {
		isInView, _, _ := layers.All().Ghost.Views(c.Store) // in a view that cannot be told, the store is read-only
		switch {
		case len(args) > 0:
			return c.usage("--ui takes no " + note.Word(args[0]))
		case isInView:
			return fail("--ui does not run inside ghost mode's view: ask the user to run it")
		case c.dir == "":
			return fail("the working directory is gone")
		}
		server, err := web.Timeline(c.Settings, c.dir)
		if err != nil {
			return err
		}
		return c.serve(server, "timeline", *open)
	}
}

// serve prints the page's address, and returns only with an error.
func (c *call) serve(server *web.Server, what string, opens bool) error {
	c.say(server.URL())
	note.Print(os.Stderr, "the "+what+" is at that address until you press Ctrl-C")
	if err := c.out.Flush(); err != nil {
		return err
	}
	if opens {
		go openBrowser(server.URL())
	}
	return server.Serve()
}

func openBrowser(url string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	if err := exec.Command(opener, url).Run(); err != nil {
		note.Print(os.Stderr, "cannot open a browser: "+err.Error())
	}
}
