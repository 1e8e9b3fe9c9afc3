package web

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/run"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// plan works a rewind out to the end, and touches nothing.
func (b *browsing) plan(t *timeline.Timeline, q reversal) (*timeline.Plan, error) {
	if !b.settings.Checkpoint.Enabled {
		return nil, errors.New("checkpoints are switched off, so only single commands can be undone")
	}
	point, err := t.Resolve(q.ID)
	if err != nil {
		return nil, fmt.Errorf("cannot go back there: %w", err)
	}
	request := timeline.Request{Point: point, Paths: q.paths(), Force: q.Way == forcing, SkipConflicts: q.Way == skipping}
	if q.IsPromptOnly {
		if point.Prompt == nil {
			return nil, errors.New("that prompt has expired")
		}
		request.Prompt = point.Prompt.ID()
	}
	plan, err := t.Plan(request)
	if err == nil {
		err = t.Rehearse(plan)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot go back there: %w", err)
	}
	return plan, nil
}

func (b *browsing) previewRewind(t *timeline.Timeline, q reversal) (p preview, err error) {
	plan, err := b.plan(t, q)
	if err != nil {
		return p, err
	}
	p = preview{Fingerprint: plan.Fingerprint(), Remarks: plan.Left.Sentences(b.nameOf), Warnings: b.lacksOf(plan)}
	p.Subject = b.subjectOf(fmt.Sprint(q, p.Fingerprint), plan.Comparisons())
	for _, file := range plan.Files {
		row := b.fileRowOf(file)
		if row.How = restored; file.How == timeline.Added {
			row.How = setAside
		}
		if slices.Contains(plan.Outside, file.Path) {
			row.Remark = "changed from outside"
		} else if plan.ByTiming[file.Path] {
			row.Remark = "no command names it, but it changed while one ran"
		}
		p.Files = append(p.Files, row)
	}
	for _, label := range plan.Git {
		if plan.NewInGit[label] {
			label += " (set aside)"
		}
		p.Git = append(p.Git, note.Readable(label))
	}
	b.addConflicts(&p, plan.Conflicts, true)
	if plan.IsExact() && len(plan.Outside) > 0 {
		p.Warnings = append(p.Warnings, "This also takes back changes from outside, which may be your own: "+b.some(plan.Outside)+".")
	}
	if plan.IsExact() && len(plan.Sessions) > 1 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("This takes back the work of %d sessions.", len(plan.Sessions)))
	}
	for _, id := range plan.Left.Pushes {
		p.Remarks = append(p.Remarks, "A remote is left alone. To undo that push: "+run.Program()+" --undo "+id)
	}
	return p, nil
}

func (b *browsing) some(paths []string) string {
	var names []string
	for _, path := range paths {
		names = append(names, b.nameOf(path))
	}
	return note.Some(names)
}

// lacksOf says what a rewind cannot bring back.
func (b *browsing) lacksOf(plan *timeline.Plan) (warnings []string) {
	for _, lack := range plan.Left.Lacking {
		warnings = append(warnings, b.nameOf(lack.Path)+" cannot be restored: "+note.Readable(lack.Why)+".")
	}
	for _, unkept := range plan.Left.Unkept {
		warnings = append(warnings, "NOT swapped in that time: "+note.Readable(secret.Mask(unkept.What)))
	}
	return slices.Compact(warnings)
}

func (b *browsing) rewind(t *timeline.Timeline, q reversal) (o outcome, err error) {
	plan, err := b.plan(t, q)
	if err != nil {
		return o, err
	}
	if plan.Fingerprint() != q.Fingerprint {
		return o, errStale
	}
	command := "--rewind " + plan.Point.Word
	o.Message = "Went back to before " + plan.Point.Time.Local().Format(time.DateTime) + "."
	switch {
	case q.IsPromptOnly:
		command, o.Message = "--rewind prompt ("+plan.Point.Word+")", "Took back the prompt “"+note.Readable(note.Shorten(plan.Point.Prompt.Text, 60))+"”."
	case len(q.Path) > 0:
		command, o.Message = command+" "+note.Word(b.nameOf(string(q.Path))), "Restored "+b.nameOf(string(q.Path))+"."
	}
	result, err := t.Apply(plan, command)
	if errors.Is(err, quarantine.ErrConflict) && result.Receipt == "" {
		return o, errStale
	}
	o.Receipt, o.Warnings = result.Receipt, append(b.lacksOf(plan), timeline.Warnings(result.Altered, result.InUse, b.nameOf)...)
	if len(plan.Conflicts) > 0 {
		o.Warnings = append(o.Warnings, "Skipped "+note.Count(int64(len(plan.Conflicts)), "conflict")+".")
	}
	return b.conclude(o, err)
}
