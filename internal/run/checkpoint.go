package run

import (
	"maps"
	"slices"

	"safeswap/internal/checkpoint"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/internal/text/note"
	"safeswap/internal/text/record"
	"safeswap/internal/text/secret"
)

// Start says how a run was started.
type Start struct {
	// Outer is the id of the run that has started its agent, if one has.
	Outer string
	// IsSwitchedOff says that its text sets SAFE_SWAP=off.
	IsSwitchedOff bool
}

// BeginCheckpoints takes the checkpoints before a run that may write, and before it is opened. End takes those after it.
// If it fails, the run's notes say so.
func (r *Run) BeginCheckpoints(start Start, named checkpoint.Named) (err error) {
	scope := checkpoint.ScopeOf(r.Settings, r.Dir, named)
	r.checkpoints, err = checkpoint.Begin(r.Settings, checkpoint.Run{
		ID: r.ID, Began: r.Began, Dir: r.Dir, Command: secret.Mask(r.Command),
		Origin: r.Origin, Outer: start.Outer, IsSwitchedOff: start.IsSwitchedOff,
	}, scope, r.Show)
	r.ExpectCheckpoints(r.checkpoints.Covered(), scope.HasStrays)
	return err
}

// ExpectCheckpoints tells a run which projects and files its checkpoints cover, and whether its inline code names anything else.
func (r *Run) ExpectCheckpoints(covered []string, hasStrays bool) {
	r.covered, r.hasStrays, r.disowned = covered, hasStrays, fsx.PathSet{}
}

// IsCheckpointed reports whether a change at path will be found by the checkpoint at the run's end.
func (r *Run) IsCheckpointed(path string) bool {
	isOver := r.joined && !r.going()
	return !isOver && slices.ContainsFunc(r.covered, func(covered string) bool { return checkpoint.Reaches(r.Settings, covered, path) })
}

// WillKeep reports whether the checkpoints have the regular file at path as now describes it, and will put it into the
// run's receipt if it changes.
func (r *Run) WillKeep(path string, now fsx.Info) bool {
	mayPassOver := slices.Contains(slices.Collect(maps.Values(r.Rules)), false) // all that a command without its rule touches
	return len(r.covered) > 0 && !mayPassOver && !r.disowned[path] && r.Going() && r.checkpointsCover().WillKeep(path, now)
}

// Disown tells the checkpoints that what has been written to a file, or a database with its companions, is another process's work.
func (r *Run) Disown(path string) {
	if len(r.covered) > 0 {
		r.disowned[path] = true
		r.PassOver(sqlite.MembersOf(path))
		r.checkpointsCover().Disown(path)
	}
}

func (r *Run) checkpointsCover() *checkpoint.Cover {
	if r.cover == nil {
		r.cover = checkpoint.CoverOf(r.Settings, r.ID, r.covered)
	}
	return r.cover
}

// HasStrays reports whether the run's inline code names a directory or a file that no checkpoint covers.
func (r *Run) HasStrays() bool { return r.hasStrays }

// PassOver tells the checkpoints that what happens at and below the paths is not to be kept.
func (r *Run) PassOver(paths []string) {
	concerned := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(r.covered, func(covered string) bool { return fsx.Within(path, covered) || fsx.Below(covered, path) })
	})
	if len(concerned) > 0 {
		r.mark(record.New("passed").WithAll("path", concerned), "")
	}
}

// ExpectCleanRemoval tells the checkpoints that git is to remove the work tree at top, which it does only if the
// repository at common holds all that is there.
func (r *Run) ExpectCleanRemoval(top, common string) {
	if len(r.covered) > 0 {
		r.mark(record.New("clean").With("path", top).With("common", common), "")
	}
}

// ReportMissed is for a NOT swapped note about paths that a checkpoint may have. The note, and its line in the history,
// wait for the run's end.
func (r *Run) ReportMissed(event note.Event, paths []string) {
	marker := event.Record()
	marker.Kind = "missed"
	r.mark(marker.WithAll("path", paths), "")
}

// stillMissed returns the notes of ReportMissed that the checkpoints have not made wrong or needless, and leaves their lines in the history.
func (r *Run) stillMissed(markers []record.Record, outcome checkpoint.Outcome) (events []note.Event) {
	for _, marker := range markers {
		if marker.Kind == "missed" && slices.ContainsFunc(marker.All("path"), func(path string) bool { return !outcome.Accounts(path) }) {
			events = append(events, note.FromRecord(marker))
		}
	}
	if len(events) > 0 {
		journal := r.Journal()
		defer journal.Close()
		for _, event := range events {
			journal.Skip(event.What, event.Why)
		}
	}
	return events
}
