package doctor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"safeswap/internal/ghost"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
)

// checkLargeFiles and the checks below it say which protections this machine has. None is a fault of the set-up.
func (e examination) checkLargeFiles() {
	const subject = "large files"
	if e.dir != "" && fsx.MayClone(e.dir) {
		e.report(Finding{Passed, subject, "this kind of disk can clone them, so an overwrite of any size costs no copy", ""})
		return
	}
	limits := "by a twin up to " + note.Bytes(e.MaxCopy) + ", by a checkpoint up to " + note.Bytes(e.Checkpoint.MaxFile)
	e.report(Finding{Passed, subject, "this disk cannot clone, so an overwritten file is copied: " + limits, ""})
}

func (e examination) checkFilesInUse() {
	const subject = "files in use"
	probe, err := os.CreateTemp("", "safe-swap-doctor-")
	if err != nil {
		e.report(Finding{Noted, subject, "nothing was tried: " + note.Cause(err), ""})
		return
	}
	defer os.Remove(probe.Name()) //nolint:errcheck // it is empty
	defer probe.Close()
	if isOpen, _ := fsx.OpenForWriting(probe.Name()); isOpen {
		e.report(Finding{Passed, subject, "an undo sees which files a program has open for writing", ""})
	} else {
		e.report(Finding{Noted, subject, "an undo cannot see which files a program has open, so stop servers first", ""})
	}
}

func (e examination) checkGhostMode() {
	const subject = "ghost mode"
	noOverlay, err := e.tryGhostMode()
	switch {
	case err != nil:
		e.report(Finding{Noted, subject, "no view could be made: " + note.Cause(err), ""})
	case noOverlay != nil:
		e.report(Finding{Noted, subject, "a view is a copy, which absolute paths get past: " + note.Cause(noOverlay), ""})
	default:
		e.report(Finding{Passed, subject, "a view is an overlay, which keeps the real files read-only", ""})
	}
}

// tryGhostMode makes a view of an empty project, in a store of its own.
func (e examination) tryGhostMode() (noOverlay, err error) {
	temporary, err := os.MkdirTemp("", "safe-swap-doctor-")
	if err != nil {
		return nil, err
	}
	defer fsx.Erase(temporary) //nolint:errcheck // it holds nothing of the user's
	settings, project := e.Settings, filepath.Join(fsx.Real(temporary), "project")
	if settings.Store = filepath.Join(temporary, "store"); settings.GhostCopy {
		noOverlay = errors.New("ghost.copy is set")
	}
	if err := os.Mkdir(project, 0o700); err != nil {
		return nil, err
	}
	_, refused, err := ghost.On(settings, project)
	return cmp.Or(noOverlay, refused), err
}
