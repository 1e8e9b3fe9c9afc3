package ghost

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/sys/fsx"
	"safeswap/rules"
)

// ErrInUse says that nothing was done, because the view cannot change under a command.
var ErrInUse = errors.New("a command or background job is still running in the view; end it first")

// On gives the project a view. If that is a copy although the config asks for an overlay, noOverlay says why.
func On(settings config.Settings, project string) (v *view.View, noOverlay, err error) {
	if err := checkProject(settings, project); err != nil {
		return nil, nil, err
	}
	v = describeView(settings, project)
	if !settings.GhostCopy {
		if err := beginAfresh(settings, v); err != nil {
			return nil, nil, err
		}
		if noOverlay = v.Try(); noOverlay == nil {
			return v, nil, nil
		}
	}
	v.Copy = true
	if err := beginAfresh(settings, v); err != nil {
		return nil, nil, err
	}
	return v, noOverlay, nil
}

// checkProject returns why the project cannot get a new view, or nil.
func checkProject(settings config.Settings, project string) error {
	if settings.Store == "" {
		return errors.New("there is no store for the view: name one with SAFE_SWAP_HOME")
	}
	protected := rules.Protected{Homes: []string{settings.Home}, Store: settings.Store}
	if why := protected.Refuses(project); why != "" || fsx.Within(project, fsx.Real(settings.Store)) {
		return fmt.Errorf("refused (%s): ghost mode is for a project", cmp.Or(why, "this is inside the quarantine"))
	}
	// A new view deletes what is in its place, and one that cannot be read may hold work.
	views, err := view.List(settings.Store)
	if err != nil {
		return fmt.Errorf("cannot tell where ghost mode is on already: %w", err)
	}
	for _, other := range views {
		if fsx.Within(other.Project, project) {
			return fmt.Errorf("ghost mode is on in %s already, which lies in here", other.Project)
		}
	}
	return nil
}

// describeView returns the view that the settings ask for. Nothing is written yet.
func describeView(settings config.Settings, project string) *view.View {
	v := view.At(settings.Store, project)
	v.Writable = fsx.TempRoots()
	for _, path := range settings.GhostWritable {
		v.Writable = append(v.Writable, fsx.Real(path))
	}
	if settings.Home == "" {
		return v
	}
	// A home or a store under the temp directory is not temporary.
	for _, path := range []string{fsx.Real(settings.Home), fsx.Real(settings.Store)} {
		if v.MayWrite(path) && !slices.Contains(v.Writable, path) {
			v.Closed = append(v.Closed, path)
		}
	}
	usual := view.At(config.Default(settings.Home).QuarantineDir, project)
	if settings.Store == settings.QuarantineDir && usual.Dir != v.Dir {
		v.Alias = usual.Dir
	}
	return v
}

// beginAfresh deletes what an earlier view has left, and leaves nothing itself if it fails.
func beginAfresh(settings config.Settings, v *view.View) error {
	if err := v.Remove(); err != nil {
		return err
	}
	if err := begin(settings, v); err != nil {
		return errors.Join(err, v.Remove())
	}
	return nil
}

// begin is View.Begin. A copy builds on the whole project from then on, and an overlay only once a command writes.
func begin(settings config.Settings, v *view.View) error {
	if v.Copy {
		RememberProject(settings, v.Project)
	}
	return v.Begin(settings.GhostIgnore)
}

func whileIdle(v *view.View, do func() error) error {
	idle, release, err := v.Hold()
	if err != nil {
		return err
	}
	defer release()
	if !idle {
		return ErrInUse
	}
	return do()
}

// Off removes the view, unless anything in it is pending.
func Off(settings config.Settings, v *view.View) (pending int, err error) {
	r, err := Look(settings, v)
	if err != nil || r.Pending() > 0 {
		return r.Pending(), err
	}
	return 0, whileIdle(v, func() error {
		if err := r.isCurrent(); err != nil {
			return err
		}
		return v.Remove()
	})
}
