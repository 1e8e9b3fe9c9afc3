package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/ghost"
	"safeswap/internal/git"
	"safeswap/quarantine"
)

func undo(c *call, flags *pflag.FlagSet) func([]string) error {
	options := quarantine.UndoOptions{Curator: &git.Curator{}}
	flags.BoolVar(&options.Force, "force", false, aboutForce)
	flags.BoolVar(&options.SkipConflicts, "skip-conflicts", false, aboutSkip)
	flags.BoolVar(&options.DryRun, "dry-run", false, aboutDryRun)
	to := flags.String("to", "", "copy what was kept into `DIR`, and change nothing else")
	inJSON := flags.Bool("json", false, aboutJSON)
	all := flags.Bool("all", false, "with --since, in every project")
	step := flags.Int64("step", 0, "with --to, only step `N` of --show")
	flags.String("since", "", "every command of this project since `WHEN`, such as 20m")
	return func(args []string) error {
		since, err := c.when(flags, "since")
		rewinds := flags.Changed("since")
		onlyInPlace := options.Force || options.SkipConflicts
		switch {
		case err != nil:
			return err
		case flags.Changed("to") && (*to == "" || onlyInPlace):
			return c.usage("--to takes a directory, and goes with neither --force nor --skip-conflicts")
		case flags.Changed("step") && (*to == "" || *step < 1 || rewinds):
			return c.usage("--step takes a number from --show, and goes with --to")
		case *all && !rewinds:
			return c.usage("--all goes with --since")
		}
		var request undoRequest
		if since.IsZero() {
			request, err = c.requestOne(args)
		} else {
			request, err = c.requestSince(since, args, *all, options.SkipConflicts)
		}
		if err != nil {
			return err
		}
		c.progress.set("restoring")
		request.Step = *step
		var result quarantine.UndoResult
		if *to == "" {
			result, err = c.undoInPlace(request, options)
		} else {
			result.Restored, err = c.copyOut(request, *to, options.DryRun)
		}
		if errors.Is(err, quarantine.ErrNothingSelected) && len(result.LeftDeleted) > 0 {
			err = nil // all is as it was at that time
		}
		if *inJSON {
			sayJSON(c, undoAsJSON(request, result))
		} else {
			c.describeUndo(result, options.DryRun)
		}
		if err == nil {
			c.tellOfRest(request, *inJSON)
			c.tellOfLeftDeleted(result.LeftDeleted)
		}
		return c.explainUndo(request, result, err)
	}
}

func (c *call) undoInPlace(request undoRequest, options quarantine.UndoOptions) (quarantine.UndoResult, error) {
	viewer, _ := c.viewer()
	options.As = &quarantine.Run{Origin: viewer}
	undo := func(options quarantine.UndoOptions) (quarantine.UndoResult, error) {
		return timeline.Undo(c.Settings, c.dir, c.history(), request.ids, request.Selection, options)
	}
	if isOneWhole := request.Span == nil && len(request.Paths) == 0; isOneWhole {
		return ghost.Undo(c.Settings, c.history(), request.ids[0], options, undo)
	}
	return undo(options)
}

// copyOut copies what the request would bring back into the directory that word names.
func (c *call) copyOut(request undoRequest, word string, dryRun bool) (made []string, err error) {
	dir, err := c.locate(word)
	if err != nil {
		return nil, err
	}
	if request.Span != nil {
		return c.history().ExtractAsRewound(request.ids, request.Selection, dir, dryRun)
	}
	return c.history().ExtractSome(request.ids[0], request.Selection, dir, dryRun)
}
