package web

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/ghost"
	"safeswap/internal/ghost/view"
	"safeswap/internal/git"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

// The ways past conflicts.
const (
	skipping = "skip"
	forcing  = "force"
)

// reversal asks for an undo or a rewind. Without a fingerprint it only asks for the preview.
type reversal struct {
	// ID is that of a receipt, an entry or a prompt, and Path narrows it to one file.
	ID   string `json:"id"`
	Path []byte `json:"path"`
	// IsPromptOnly asks for the work of that prompt alone.
	IsPromptOnly bool   `json:"isPromptOnly"`
	Way          string `json:"way"`
	// Fingerprint is that of the preview which a person has agreed to.
	Fingerprint string `json:"fingerprint"`
}

func (r reversal) paths() []string {
	if len(r.Path) == 0 {
		return nil
	}
	return []string{string(r.Path)}
}

// preview is exactly what a reversal would do.
type preview struct {
	Fingerprint string `json:"fingerprint"`
	// Files say what would happen to each. Subject, if set, has their diffs.
	Files   []fileRow `json:"files,omitempty"`
	Subject string    `json:"subject,omitempty"`
	Git     []string  `json:"git,omitempty"`
	// Conflicts stop it, unless the request has one of the Ways.
	Conflicts []remarkRow `json:"conflicts,omitempty"`
	Ways      []string    `json:"ways,omitempty"`
	Warnings  []string    `json:"warnings,omitempty"`
	Remarks   []string    `json:"remarks,omitempty"`
}

// remarkRow is a thing with what there is to say about it.
type remarkRow struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

func (s *site) addConflicts(p *preview, conflicts []quarantine.Conflict, canSkip bool) {
	for _, c := range conflicts {
		p.Conflicts = append(p.Conflicts, remarkRow{cmp.Or(note.Readable(c.Fact), s.nameOf(c.Path)), note.Readable(c.Reason)})
	}
	if len(conflicts) > 0 && canSkip {
		p.Ways = append(p.Ways, skipping)
	}
	if len(conflicts) > 0 && !slices.ContainsFunc(conflicts, func(c quarantine.Conflict) bool { return !c.Forceable }) {
		p.Ways = append(p.Ways, forcing)
	}
}

func (s *site) runUndo(request reversal, isDryRun bool) (quarantine.UndoResult, error) {
	history := s.history()
	if len(request.Path) > 0 {
		request.ID = holderOf(history, request.ID)
	}
	if found := history.Find(request.ID); len(found) != 1 || found[0].ID != request.ID || !found[0].Undoable() {
		return quarantine.UndoResult{}, fmt.Errorf("receipt %s holds nothing to bring back: it is undone already, or was purged", note.Word(request.ID))
	}
	options := quarantine.UndoOptions{
		Force: request.Way == forcing, SkipConflicts: request.Way == skipping, DryRun: isDryRun, Curator: &git.Curator{}, As: &quarantine.Run{},
	}
	undo := func(options quarantine.UndoOptions) (quarantine.UndoResult, error) {
		// A remote is changed only from a terminal, where git can ask for a password.
		return timeline.Undo(s.settings, s.root, history, []string{request.ID}, quarantine.Selection{Paths: request.paths(), Local: true}, options)
	}
	if len(request.Path) > 0 {
		return undo(options)
	}
	return ghost.Undo(s.settings, history, request.ID, options, undo)
}

// holderOf returns the receipt that has a run's files now. After an undo and a redo, that is the redo's.
func holderOf(history *quarantine.History, id string) string {
	undoOf := func(id string) string {
		if id == "" {
			return ""
		}
		if found := history.Find(id); len(found) == 1 && found[0].State == quarantine.Undone && found[0].UndoneBy != id {
			return found[0].UndoneBy
		}
		return ""
	}
	if redo := undoOf(undoOf(id)); redo != "" {
		return holderOf(history, redo)
	}
	return id
}

func (s *site) previewUndo(request reversal) (p preview, err error) {
	result, err := s.runUndo(request, true)
	if err != nil && !errors.Is(err, quarantine.ErrConflict) && !errors.Is(err, quarantine.ErrNothingSelected) {
		return p, err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, result.Facts, result.Conflicts)
	add := func(paths []string, how string) {
		for _, path := range paths {
			row := fileRow{Name: s.nameOf(path), How: how}
			there, inside := []string{path + " " + how}, []string(nil)
			fsx.Measure(path, func(found string, info fsx.Info) {
				if there = append(there, found+" "+view.Fingerprint(info)); found != path && !info.IsDir() {
					inside = append(inside, note.Readable(found[len(path)+1:]))
				}
			})
			fmt.Fprintf(sum, "%q\n", slices.Sorted(slices.Values(there)))
			if slices.Sort(inside); len(inside) > 0 && how == setAside {
				row.Remark = "with " + note.Some(inside)
			}
			p.Files = append(p.Files, row)
		}
	}
	add(result.Restored, restored)
	add(result.Displaced, setAside)
	p.Files = slices.CompactFunc(p.Files, func(a, b fileRow) bool { return a.Name == b.Name && a.How == b.How })
	p.Git, p.Fingerprint = readableAll(result.Facts), fmt.Sprintf("%x", sum.Sum(nil))
	if found := s.history().Find(request.ID); len(found) == 1 && found[0].Command == ghost.ApplyCommand {
		p.Remarks = append(p.Remarks, "The changes do not return to the review. A redo applies them again.")
	}
	if len(result.Conflicts) > 0 {
		request.Way = skipping
		rest, failed := s.runUndo(request, true)
		s.addConflicts(&p, result.Conflicts, failed == nil && len(rest.Restored)+len(rest.Displaced)+len(rest.Facts) > 0)
	}
	return p, nil
}

func (s *site) undo(request reversal) (outcome, error) {
	p, err := s.previewUndo(request)
	if err != nil {
		return outcome{}, err
	}
	if p.Fingerprint != request.Fingerprint {
		return outcome{}, errStale
	}
	result, err := s.runUndo(request, false)
	if err == nil && len(request.Path) == 0 && len(result.Conflicts) == 0 {
		for n, o := range s.done {
			if o.Receipt == request.ID {
				s.done[n] = outcome{Message: o.Message + " That has been undone."}
			}
		}
	}
	o := outcome{Message: "Undid " + request.ID + ".", Receipt: result.Receipt, IsUndo: true, Warnings: timeline.Warnings(result.Altered, result.InUse, s.nameOf)}
	if len(request.Path) > 0 {
		o.Message, o.IsUndo = "Restored "+s.nameOf(string(request.Path))+".", false
	}
	return s.conclude(o, err)
}
