package doctor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"safeswap/internal/checkpoint"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

// checkCheckpoints proves them in a store of its own, and then asks what the real store can do for this project.
func (e examination) checkCheckpoints() {
	const subject = "checkpoints"
	stores := checkpoint.StoresFor(e.Settings, e.dir)
	if !e.Checkpoint.Enabled {
		e.report(Finding{Noted, subject, "off, so only what the twins recognise is kept", "set checkpoint.enabled = true"})
		return
	}
	if err := proveCheckpoints(); err != nil {
		e.report(Finding{Failed, subject, err.Error(), "look at skip, rules.overwrite and [checkpoint] in the config"})
		return
	}
	const proved = "a program's write was kept and undone"
	switch err := stores.Check(); {
	case stores.Root == "":
		e.report(Finding{Noted, subject, proved + ", but this directory is no project, so it gets no checkpoints", "run the agent in the project's own directory"})
	case err != nil:
		e.report(Finding{Failed, subject, "this project can have none: " + note.Cause(err), "name a writable directory with SAFE_SWAP_HOME"})
	case !stores.CanPin():
		e.report(Finding{Noted, subject, proved + ", but the store cannot link git's objects, so committed files are lost with .git",
			"put quarantine_dir on this file system"})
	default:
		e.report(Finding{Passed, subject, proved, ""})
	}
}

// proveCheckpoints has a script overwrite a file, which no twin sees, and brings that back.
func proveCheckpoints() error {
	temporary, err := os.MkdirTemp("", "safe-swap-doctor-")
	if err != nil {
		return fmt.Errorf("no scratch directory: %s", note.Cause(err))
	}
	defer fsx.Erase(temporary) //nolint:errcheck // it holds nothing of the user's
	project := filepath.Join(temporary, "project")
	file, script, content := filepath.Join(project, "file"), filepath.Join(temporary, "program"), []byte(temporary)
	err = errors.Join(os.Mkdir(project, 0o700), os.WriteFile(file, content, 0o600), os.WriteFile(script, []byte(`echo lost > "$1"`), 0o600))
	if err != nil {
		return err
	}
	env := append(slices.DeleteFunc(os.Environ(), leadsIntoShim), "SAFE_SWAP_DEEP=off", "SAFE_SWAP_HOME="+filepath.Join(temporary, "store"))
	if err := runDetached(project, env, route.Self(), "-c", `/bin/sh "$0" "$1"`, script, file); err != nil {
		return fmt.Errorf("the test write did not run: %s", note.Cause(err))
	}
	undoErr := runDetached(project, env, route.Self(), "--undo", "last")
	back, readErr := os.ReadFile(file)
	if undoErr != nil || readErr != nil || !bytes.Equal(back, content) {
		return errors.New("the test write was NOT kept")
	}
	return nil
}
