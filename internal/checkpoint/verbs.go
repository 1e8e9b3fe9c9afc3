package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"safeswap/internal/checkpoint/session"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/config"
	"safeswap/internal/project/worktree"
	"safeswap/internal/sys/fsx"
)

// Stores are the checkpoints that a verb can reach from one directory.
type Stores struct {
	settings config.Settings
	// Root is that of the directory's project, or "" if it has none.
	Root string
}

// StoresFor returns the checkpoints as seen from dir. It touches nothing.
func StoresFor(settings config.Settings, dir string) Stores {
	stores := Stores{settings: settings}
	if projects := ScopeOf(settings, dir, Named{}).Projects; len(projects) > 0 {
		stores.Root = projects[0]
	}
	return stores
}

// each locks one store after the other, and calls do.
func (all Stores) each(how int, do func(*store) error) (err error) {
	for _, s := range existingStores(all.settings, all.Root) {
		lockErr := s.acquire(how, patience)
		if lockErr == nil {
			err = errors.Join(err, do(s))
			s.release()
		} else if !fsx.Absent(lockErr) {
			err = errors.Join(err, lockErr)
		}
	}
	return err
}

// CatchUp gives the runs that were killed their receipts, and moves home what a sandbox has had to keep elsewhere.
// Whatever it cannot do stays for the next verb.
func (all Stores) CatchUp() {
	all.settleKilled()
	for _, s := range existingStores(all.settings, all.Root) {
		if !s.isHome() {
			_ = s.drain()
		}
	}
}

// settleKilled begins with the sandboxes' stores, whose runs the home store would otherwise find still open.
func (all Stores) settleKilled() {
	for _, s := range slices.Backward(existingStores(all.settings, all.Root)) {
		histories, _ := s.histories()
		histories = slices.DeleteFunc(histories, func(h *history) bool { return !h.hasKilledRun() })
		if len(histories) > 0 && s.acquire(syscall.LOCK_SH, patience) == nil {
			for _, h := range histories {
				_ = h.catchUp(time.Now().Add(h.Checkpoint.MaxTime))
			}
			s.release()
		}
	}
}

// hasKilledRun is a quick look that needs no lock.
func (h *history) hasKilledRun() bool {
	ids, _ := namesIn(h.path(runsName)) // the next checkpoint reports that
	return slices.ContainsFunc(ids, func(id string) bool {
		info, err := fsx.Lstat(h.path(runsName, id))
		if err != nil || info.Size == 0 { // it is just being made
			return false
		}
		file, err := os.Open(h.path(runsName, id))
		if err != nil {
			return false
		}
		defer file.Close()
		return fsx.Flock(file, syscall.LOCK_SH|syscall.LOCK_NB) == nil
	})
}

// catchUp takes a checkpoint if the project has one to compare with.
func (h *history) catchUp(deadline time.Time) error {
	if err := h.refresh(); err != nil {
		return err
	}
	if h.state == nil {
		return errDamagedState // the next run there begins anew
	}
	return h.checkpoint(deadline, nil, func(taken) error { return nil })
}

// Summary describes a checkpoint.
type Summary struct {
	Name, Root string
	Taken      time.Time
	// Files and Bytes count what it holds, and Changed the paths that differ from the checkpoint before it.
	Files, Bytes, Changed int64
	// Lacking are the files and directories that it should hold and does not.
	Lacking []string
	// IsUnpinned says that git vouches for files although its objects could not be linked.
	IsUnpinned bool
}

func summaryOf(name string, s *state) Summary {
	summary := Summary{Name: name, Root: s.root, Taken: s.taken}
	for path, n := range s.top.Below("") {
		switch {
		case n.Has(tree.InGitDir):
			summary.IsUnpinned = summary.IsUnpinned || (n.Name == "objects" && n.Hold == tree.Apart)
		case n.Hold == tree.Disposable || n.Hold == tree.Apart:
		case !n.IsHeld():
			summary.Lacking = append(summary.Lacking, path)
		case !n.IsDir():
			summary.Files, summary.Bytes = summary.Files+1, summary.Bytes+n.Size
		}
	}
	return summary
}

// Errors of Take.
var (
	ErrNoProject = errors.New("this directory is no project")
	ErrNameTaken = errors.New("this project has a checkpoint of that name")
)

// Take takes a checkpoint of the project, however long that lasts. One with a name does not expire.
func (all Stores) Take(name string) (summary Summary, err error) {
	if all.Root == "" {
		return summary, ErrNoProject
	}
	s, err := openStore(all.settings, all.Root)
	if err != nil {
		return summary, err
	}
	defer s.release()
	h := s.historyOf(all.Root)
	if err := h.create(); err != nil {
		return summary, err
	}
	err = h.checkpoint(time.Now().Add(24*time.Hour), nil, func(t taken) error {
		if name != "" && fsx.Exists(h.namedPath(name)) {
			return ErrNameTaken
		}
		now := *h.state
		now.taken = time.Now()
		if summary = summaryOf(name, &now); t.log != nil {
			summary.Changed = int64(len(slices.DeleteFunc(slices.Clone(t.log.Changes), func(c Change) bool { return IsInGitDir(c.Change) })))
		}
		if name == "" {
			return nil
		}
		return errors.Join(os.MkdirAll(h.path(namedName), 0o700), replaceFile(h.namedPath(name), now.encode()))
	})
	return summary, err
}

// namedPath escapes the name, and puts a letter first so that it cannot be taken for a temporary file.
func (h *history) namedPath(name string) string { return h.path(namedName, "n"+url.PathEscape(name)) }

// Named returns the project's named checkpoints, oldest first.
func (all Stores) Named() (summaries []Summary, err error) {
	for _, s := range existingStores(all.settings, all.Root) {
		h := s.historyOf(all.Root)
		files, listErr := namesIn(h.path(namedName))
		err = errors.Join(err, listErr)
		for _, file := range files {
			name, _ := url.PathUnescape(file[1:]) // namedPath has escaped it
			if named, readErr := readState(h.path(namedName, file)); readErr == nil {
				summaries = append(summaries, summaryOf(name, named))
			} else {
				err = errors.Join(err, fmt.Errorf("the checkpoint %q: %w", name, readErr))
			}
		}
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return a.Taken.Compare(b.Taken) })
	return summaries, err
}

// Drop lets a named checkpoint go. It returns fs.ErrNotExist if the project has none of that name.
func (all Stores) Drop(name string) error {
	result := fs.ErrNotExist
	err := all.each(syscall.LOCK_SH, func(s *store) error {
		if err := os.Remove(s.historyOf(all.Root).namedPath(name)); !fsx.Absent(err) {
			result = err
		}
		return nil
	})
	return errors.Join(err, result)
}

// HasCheckpoint reports whether the home store has one of the project.
func (all Stores) HasCheckpoint() bool {
	return all.Root != "" && all.settings.Store != "" && fsx.Exists(newStore(all.settings, all.settings.Store).historyOf(all.Root).path(stateName))
}

// Record adds an undo to the journal of the agents' prompts, if there is one.
func Record(settings config.Settings, undo session.Reversal) error {
	book, home := session.In(settings.Store), newStore(settings, settings.Store)
	if !book.HasJournal() {
		return nil
	}
	if err := home.acquire(syscall.LOCK_SH, patience); err != nil {
		return err
	}
	defer home.release()
	return book.Record(undo)
}

// CanPin reports whether the home store can link the objects of the project's repository, if it has one.
func (all Stores) CanPin() bool {
	_, common := worktree.GitDirs(all.Root)
	head, headErr := fsx.Lstat(common)
	if all.Root == "" || headErr != nil {
		return true
	}
	store, err := fsx.Stat(filepath.Dir(fsx.FirstAbsent(filepath.Join(fsx.Real(all.settings.Store), "probe"))))
	return err == nil && store.SameMount(head)
}

// Bytes returns what the checkpoints take up, but for the objects that git still links.
func (all Stores) Bytes() (bytes int64) {
	for _, s := range existingStores(all.settings, all.Root) {
		fsx.Measure(s.dir, func(path string, info fsx.Info) {
			if info.IsRegular() && (info.Links == 1 || fsx.Below(path, s.objects.Dir)) {
				bytes += info.Size
			}
		})
	}
	return bytes
}

// Expire does all the expiry that is due, and returns how many bytes that frees, or with isDryRun would.
func (all Stores) Expire(isDryRun bool) (freed int64, err error) {
	err = all.each(syscall.LOCK_EX, func(s *store) error {
		bytes, err := s.expire(expiry{isDryRun: isDryRun})
		freed += bytes
		return err
	})
	return freed, err
}

// Check returns why the project can have no checkpoint, if there is a store that cannot be written to. It takes none.
func (all Stores) Check() error {
	if all.Root == "" {
		return ErrNoProject
	}
	s, err := openStore(all.settings, all.Root)
	if err != nil {
		return err
	}
	defer s.release()
	probe := s.objects.TempPath()
	defer os.Remove(probe) //nolint:errcheck // otherwise it expires
	return os.WriteFile(probe, []byte(probe), 0o600)
}

// RecordRefusal adds a refusal to the journal, where the home store can be written.
func RecordRefusal(settings config.Settings, refusal session.Refusal) error {
	if settings.Store == "" || !settings.Checkpoint.Enabled {
		return nil
	}
	home := newStore(settings, settings.Store)
	if err := home.create(place{settings.Store, prepareHome}); err != nil {
		return err
	}
	defer home.release()
	return session.In(settings.Store).Refuse(refusal)
}
