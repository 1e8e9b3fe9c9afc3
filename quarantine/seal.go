package quarantine

import (
	"errors"
	"slices"
	"strings"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
)

// Sealed is a receipt at the end of its run.
type Sealed struct {
	Receipt
	// Entrusted are the paths of the entrusted steps that hold something, with their outcomes.
	Entrusted []Entrusted
}

// Entrusted is the outcome of a step that [Step.Entrust] closed.
type Entrusted struct {
	Path string
	Outcome
	// Spoiled is why the step turned out to be of no use, if it did.
	Spoiled error
}

// Seal ends the receipt of a run, given the stores that its journals used. It
// records what the run left at each kept path, so that an undo can tell that
// from later work, and removes parts that hold nothing. It packs the old versions of large files. Without a seal the
// receipt is still whole, but more counts as a conflict.
func Seal(home, id string, used []string, curator Curator) (Sealed, error) {
	stores := existingSideStores(used)
	if home != "" {
		stores = append(stores, store{dir: home})
	}
	r, err := openReceipt(stores, id, reading)
	if r == nil {
		return Sealed{}, err
	}
	sealed := Sealed{Entrusted: r.reconcile()}
	r.dropWaived()
	for _, m := range r.parts {
		err = errors.Join(err, m.seal(curator))
	}
	sealed.Receipt = r.summary()
	r.close()
	if r.hasOldVersions() {
		chunkOldVersions(stores, id)
	}
	if home != "" && sealed.Dir != "" {
		drainAbove(home, sealed.Dir)
	}
	return sealed, err
}

// reconcile drops the entrusted steps that lost nothing, and returns the outcomes of the others.
func (r *receipt) reconcile() (held []Entrusted) {
	later := fsx.PathSet{}
	writtenLater := map[int64]bool{} // by inode, because a later step may have another name of the file
	items := r.pending()
	older := earlierAmong(items)
	for _, i := range slices.Backward(items) {
		if i.done.Bool("entrusted") {
			isLast := !later.Covers(i.path) && !writtenLater[i.line.Int("inode")]
			outcome, changed := i.reconcile(isLast, older)
			if !changed {
				continue
			}
			held = append(held, outcome)
		}
		for _, path := range i.paths() {
			later[path] = true
		}
		if i.writesInPlace() {
			writtenLater[i.line.Int("inode")] = true
		}
	}
	slices.Reverse(held)
	return held
}

// reconcile drops an entrusted step that lost nothing, or is of no use. isLast says that no later step has its file.
func (i *item) reconcile(isLast bool, older earlier) (outcome Entrusted, changed bool) {
	outcome = Entrusted{Path: i.path, Outcome: Outcome{Held: true, Beside: i.manifest.part.store.sideDir()}}
	lastAppend := isLast && i.how == howAppend
	if lastAppend && fsx.Exists(i.path) && errors.Is(i.checkIntact(), errTruncated) {
		if older.keepsWhole(i) {
			_ = i.drop() // it is dropped in memory, and harmless on disk
			return outcome, false
		}
		outcome.Spoiled = errTruncated
	}
	// Equal content proves nothing if a later step has the path: undoing that one would uncover something else.
	canCompare := !i.done.Bool("late") && !i.isChunked() && (isLast || i.untouched())
	lost := wholeIf(true)
	if canCompare {
		lost = i.lost()
	}
	changed = len(lost) > 0
	switch {
	case !changed || outcome.Spoiled != nil:
		_ = i.drop() // it is dropped in memory, and harmless on disk
	case i.how == howEntry && canCompare && i.uncompared == nil:
		// A tree may be lost only in part. If the line cannot be written, an undo displaces the rest, and loses nothing.
		_ = i.close(lost, nil, false)
	}
	return outcome, changed
}

// dropWaived drops the waived steps if the run has lost nothing else. It also drops a waived rename that
// cannot be taken back, because the run removed its target without a step.
func (r *receipt) dropWaived() {
	items := r.pending()
	lossless := !r.busy && !slices.ContainsFunc(items, func(i *item) bool { return !i.done.Bool("waived") })
	var later fsx.Trees
	for _, i := range slices.Backward(items) {
		comesBack := later.Overlaps(i.path)
		stranded := i.how == howRename && !comesBack && fsx.Gone(i.path)
		if i.done.Bool("waived") && (lossless || stranded) {
			_ = i.drop() // it is dropped in memory, and harmless on disk
			continue
		}
		for _, path := range i.paths() {
			later.Add(path)
		}
	}
}

// seal records what the run left at each subject of the part, or removes the part if it is empty.
func (m *manifest) seal(curator Curator) error {
	var lines []record.Record
	seen := map[subject]bool{}
	addLine := func(of subject, look func() string) {
		if seen[of] {
			return
		}
		seen[of] = true
		now := look()
		// For a big tree and for a tool's call, the time of the line matters even if its value is the same.
		if now != m.left[of] || strings.HasPrefix(now, bigTree) || m.awaitsTool() {
			lines = append(lines, m.leftLine(of, now))
		}
	}
	for _, s := range slices.Backward(m.steps) {
		for _, i := range s.items {
			if i.released || i.isBackdated() { // which knows better what the run left
				continue
			}
			for _, path := range i.paths() {
				addLine(subject{path: path}, func() string { return fingerprintOf(path) })
			}
			if i.how == howFact && curator != nil && !i.fact().Distant {
				addLine(i.subject(), func() string {
					// After an error the fact is recorded as absent, so any other value is a conflict later.
					now, _ := curator.Look(i.fact())
					return now
				})
			}
		}
	}
	if len(lines) > 0 {
		for _, line := range lines {
			_ = m.apply(line, nil) // its path has come from this manifest
		}
		return m.part.append(lines...)
	}
	m.removeIfEmpty()
	return nil
}

// awaitsTool reports whether the run is a call of an agent's tool whose result was never recorded.
// Whatever is at its paths now then counts as the tool's own work.
func (m *manifest) awaitsTool() bool { return m.run.Get("tool") != "" && m.leftAt.IsZero() }

func (m *manifest) empty() bool {
	for _, s := range m.steps {
		if !s.settled || len(s.items) > 0 {
			return false
		}
	}
	return len(m.skipped) == 0
}

// removeIfEmpty is best effort: readers pass over an empty part.
func (m *manifest) removeIfEmpty() {
	p := m.part
	if !m.empty() || p.lockExclusive(0) != nil {
		return
	}
	// Another writer may have added a step before the lock was taken.
	again, err := p.read()
	if err != nil || !again.empty() || !holdsNothing(p.dir) {
		return
	}
	if fsx.Erase(p.dir) == nil {
		p.store.removeIfEmpty()
	}
}
