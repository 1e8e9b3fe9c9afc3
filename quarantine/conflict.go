package quarantine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
)

// Conflict is a reason not to bring something back.
type Conflict struct {
	Path   string
	Fact   string // if it is not about the file at Path
	Reason string
	// Forceable says that forcing helps: what is in the way goes into the new receipt.
	Forceable bool
}

var errMovedSince = errors.New("it has been moved or removed since")

// blocked returns a conflict that forcing does not help, or nil if there is no cause.
func blocked(path string, cause error) *Conflict {
	if cause == nil {
		return nil
	}
	return &Conflict{Path: path, Reason: cause.Error()}
}

// conflictCheck looks at the pending items of one receipt, in the order that they would be undone.
type conflictCheck struct {
	curator Curator
	ahead   *forecast // the effect of the newer receipts that are undone first
	turn    *forecast // that, and the effect of the items that have been looked at

	older  earlier     // the items whose turn comes afterwards
	coming fsx.PathSet // the paths of all the receipt's selected items
	// restored are the paths that an earlier, unfinished undo has put back. What is there is no later work.
	restored      fsx.PathSet
	aboveRestored fsx.PathSet

	// These describe the items that have been looked at, which are the run's later ones.
	seen      map[subject]bool
	movedBack fsx.Trees // the paths from which a rename is taken back
	// modesFirst are the trees whose modes are restored, which may open a way that is closed now.
	modesFirst fsx.PathSet
}

// conflicts looks at the pending items before anything is touched. It also marks those that are recreated or moot.
func (r *receipt) conflicts(curator Curator, ahead *forecast) map[subject]Conflict {
	c := newConflictCheck(r, curator, ahead)
	found := map[subject]Conflict{}
	changed := map[subject][]Conflict{}
	items := r.pending()
	c.older = earlierAmong(items)
	for _, i := range slices.Backward(items) {
		i.recreated = c.aboveRestored[i.target()] && i.isEmptyDirOverDir()
		if i.recreated || i.isBackAlready() {
			continue
		}
		conflict := c.checkItem(i)
		if earlier, isTaken := found[i.subject()]; conflict != nil && (!isTaken || earlier.Forceable) {
			found[i.subject()] = *conflict
		}
		if !i.isMoot {
			changed[i.subject()] = append(changed[i.subject()], c.checkPaths(i)...)
			c.pass(i)
		}
	}
	// Only now is it known what the undo leaves at each path.
	for of, conflicts := range changed {
		conflicts = slices.DeleteFunc(conflicts, func(conflict Conflict) bool { return c.isAsRestored(conflict.Path) })
		if _, isTaken := found[of]; !isTaken && len(conflicts) > 0 {
			found[of] = conflicts[0]
		}
	}
	return found
}

func newConflictCheck(r *receipt, curator Curator, ahead *forecast) *conflictCheck {
	c := &conflictCheck{
		curator: curator, ahead: ahead, turn: ahead.clone(),
		coming: fsx.PathSet{}, restored: fsx.PathSet{}, aboveRestored: fsx.PathSet{},
		seen: map[subject]bool{}, modesFirst: fsx.PathSet{},
	}
	for _, i := range r.items() {
		if i.excluded || i.purged {
			continue
		}
		for _, path := range i.paths() {
			c.coming[path] = true
			if i.released || i.writing || i.isBackAlready() {
				c.restored[path] = true
				c.aboveRestored.AddUpward(filepath.Dir(path))
			}
		}
	}
	return c
}

// pass goes on as if the item had been undone.
func (c *conflictCheck) pass(i *item) {
	c.turn.undo(i)
	c.seen[i.subject()] = true
	for _, path := range i.paths() {
		c.seen[subject{path: path}] = true
	}
	switch i.how {
	case howRename:
		c.movedBack.Add(i.path)
	case howModes:
		c.modesFirst[i.path] = true
	}
}

// isAsRestored reports whether path already has what the undo would leave there. That is no excuse for what a
// rename takes to another path, where it never was.
func (c *conflictCheck) isAsRestored(path string) bool {
	return !c.movedBack.Overlaps(path) && c.ahead.agrees(c.turn, path)
}

// checkItem returns what stands against undoing the item when its turn comes, but for later work at its
// paths.
func (c *conflictCheck) checkItem(i *item) *Conflict {
	if i.kind().restore == nil {
		return blocked(i.target(), fmt.Errorf("a step of the kind %q needs a newer safe-swap-sh", i.how))
	}
	if err := i.checkEntry(); err != nil {
		return blocked(i.target(), err)
	}
	switch {
	case i.how == howFact && c.seen[i.subject()]:
		return nil // it finds what undoing the newer one leaves
	case i.how == howFact:
		return c.checkFact(i)
	case i.how == howRename && !c.turn.has(i.path):
		return c.checkStranded(i)
	case i.how == howAppend && (c.older.keepsWhole(i) || c.older.makesGood(i, i.path)):
		i.isMoot = errors.Is(i.checkIntactIn(c.turn), errTruncated)
	}
	if i.isMoot {
		return nil
	}
	err := c.checkAccess(i)
	if errors.Is(err, fs.ErrPermission) && c.modesFirst.Covers(i.target()) {
		return nil
	}
	// Its server would go on with the former file, however equal that is, and lose what it writes from then on.
	if err == nil && len(i.paths()) > 0 && isPartOfDatabase(i.target()) && isOpenForWriting(i.target()) {
		return &Conflict{Path: i.target(), Reason: inUse, Forceable: true}
	}
	return blocked(i.target(), err)
}

const inUse = "a running program has it open for writing"

func isPartOfDatabase(path string) bool { return sqlite.IsDatabase(sqlite.UnitOf(path)) }

// checkStranded is for a rename that finds nothing to take back. Forcing passes over it.
func (c *conflictCheck) checkStranded(i *item) *Conflict {
	if _, err := c.turn.follow(i.path, c.coming); err != nil {
		return blocked(i.path, err)
	}
	i.isMoot = true
	atSource, err := c.turn.lstat(i.from)
	isBack := err == nil && i.isSameFile(atSource) && atSource.Born.Equal(i.line.Time("born"))
	// The run need not keep what it has made itself, so it may have removed that without a step.
	wentInTheRun := c.seen[subject{path: i.path}] || i.manifest.left[subject{path: i.path}] == ""
	if isBack || c.older.makesGood(i, i.from) || (wentInTheRun && i.movesRunsProduct()) {
		return nil
	}
	return &Conflict{Path: i.path, Reason: errMovedSince.Error(), Forceable: true}
}

// checkAccess returns why the item's paths cannot be changed when its turn comes.
func (c *conflictCheck) checkAccess(i *item) error {
	path := i.target()
	file, _ := c.turn.source(path)
	switch i.how {
	case howModes:
		return c.checkOwner(i)
	case howAbsent:
		if !c.turn.has(path) {
			return nil
		}
	case howRename:
		if err := c.turn.checkWay(i.from, c.coming); err != nil {
			return err
		}
	case howAppend:
		if _, err := c.turn.follow(path, nil); err != nil {
			return err
		}
		if err := i.checkIntactIn(c.turn); err != nil {
			return err
		}
		if !writable(file) {
			return errors.New("it cannot be written")
		}
	}
	err := c.turn.checkWay(path, c.coming)
	if err == nil || !i.writesInPlace() {
		return err
	}
	// A file that cannot be replaced may still be written.
	now, _ := c.turn.lstat(path) // what is not there is not the written file
	_, wayErr := c.turn.follow(path, nil)
	isTheFile := i.how == howAppend || i.isWrittenFile(now)
	switch {
	case wayErr != nil || !isTheFile || !canRewrite(file):
		return err
	case fsx.IsInUse(file):
		return fmt.Errorf("%w, and %w", fsx.ErrInUse, err)
	}
	return nil
}

// checkOwner returns why the user cannot set the modes and owners that the item lists.
func (c *conflictCheck) checkOwner(i *item) error {
	if _, err := c.turn.follow(i.path, c.coming); err != nil {
		return err
	}
	lines, err := i.modeLines()
	user := os.Geteuid()
	if err != nil || user == 0 {
		return err
	}
	for _, line := range lines {
		path := filepath.Join(i.path, line.Get("path"))
		now, err := c.turn.lstat(path)
		if err != nil || now.Type() != modeOf(line)&syscall.S_IFMT || c.modesFirst.Covers(path) {
			continue
		}
		isOwn := now.UID == user && line.Int("uid") == int64(user)
		if !isOwn && !c.turn.replaces(path) && modeLine(line.Get("path"), now).String() != line.String() {
			return fmt.Errorf("only root can give %q its mode and owner", path)
		}
	}
	return nil
}

// checkPaths returns the item's paths that hold later work. It compares only the newest item of each path with
// the present. An older one finds what undoing the newer ones leaves.
func (c *conflictCheck) checkPaths(i *item) (changed []Conflict) {
	for _, path := range i.paths() {
		if reason := i.whyNotItsAlone(path); reason != "" {
			changed = append(changed, Conflict{Path: path, Reason: reason, Forceable: true})
		}
		if c.seen[subject{path: path}] {
			continue
		}
		if reason := c.whyChanged(i, path); reason != "" {
			changed = append(changed, Conflict{Path: path, Reason: reason, Forceable: true})
		}
	}
	return changed
}

// whyNotItsAlone returns "" unless another program may have a share in the file at path.
func (i *item) whyNotItsAlone(path string) string {
	switch {
	case i.isBackdated() && isOpenForWriting(path):
		return inUse
	case i.isShared:
		return "another program may have written to it too, while the command ran"
	}
	return ""
}

func isOpenForWriting(path string) bool {
	info, err := fsx.Lstat(path)
	return err == nil && info.IsRegular() && fsx.IsInUse(path)
}

// whyChanged returns "" if what is at path is not later work.
func (c *conflictCheck) whyChanged(i *item, path string) string {
	m := i.manifest
	if c.ahead.alters(path) {
		if !m.changedIn(c.ahead, path) || m.awaitsTool() {
			return ""
		}
		return "changed after receipt " + m.run.Get("id")
	}
	if c.restored.Covers(path) || !m.changedSince(path) {
		return ""
	}
	if i.writesInPlace() && i.untouched() {
		return "" // the run was cut short between keeping the file and writing it
	}
	if i.landedLate() || m.awaitsTool() {
		return "" // the change is the run's own
	}
	if _, isRecorded := m.left[subject{path: path}]; !isRecorded && i.done.Bool("entrusted") {
		return "its command has not ended, or was killed, so its own write cannot be told from later work"
	}
	if m.left[subject{path: path}] == "" {
		return "something new is there"
	}
	return "changed since"
}

func (c *conflictCheck) checkFact(i *item) *Conflict {
	fact := i.fact()
	if c.curator == nil {
		return &Conflict{Path: i.path, Reason: "nothing here can restore " + fact.Name}
	}
	var err error
	now, foreseen := c.ahead.facts[i.subject()]
	if !foreseen {
		now, err = c.curator.Look(fact)
	}
	label, change := c.curator.Describe(fact, now)
	if !foreseen {
		switch {
		case c.coming.Covers(i.path) || c.ahead.replaces(i.path):
			return nil // the undo brings back the fact's whole directory first
		case fsx.Gone(i.path):
			return &Conflict{Path: i.path, Fact: label, Reason: "its repository is gone"}
		case err != nil:
			return &Conflict{Path: i.path, Fact: label, Reason: err.Error()}
		}
	}
	if now == fact.Left || now == fact.Value {
		return nil
	}
	return &Conflict{Path: i.path, Fact: label, Reason: change, Forceable: true}
}

// checkEntry returns why the item's entry cannot be used, if it needs one.
func (i *item) checkEntry() error {
	if !i.kind().needsEntry && i.how != howModes {
		return nil
	}
	if i.unusable != nil || i.isChunked() {
		return i.unusable
	}
	present, err := fsx.Present(i.source())
	if err != nil {
		return fmt.Errorf("its entry in the store cannot be reached: %w", errors.Unwrap(err))
	}
	if !present {
		return errors.New("its entry is missing from the store")
	}
	return nil
}

// isEmptyDirOverDir reports whether the item is certainly an empty directory, and a directory is at its path.
func (i *item) isEmptyDirOverDir() bool {
	if i.how != howEntry {
		return false
	}
	if now, err := fsx.Lstat(i.target()); err != nil || !now.IsDir() {
		return false
	}
	empty, err := fsx.IsEmptyDir(i.source())
	return err == nil && empty
}

// markOvertaken finds the items that an earlier undo dealt with while a full disk took no lines. An undo
// goes backwards, so if it has moved an older item back, it was done with the newer ones at that path.
func (r *receipt) markOvertaken() {
	movedBack := fsx.PathSet{}
	for _, i := range r.pending() {
		i.overtaken = i.undoBegan && i.how != howFact && movedBack.Covers(i.target())
		if i.kind().needsEntry && i.isBackAlready() {
			movedBack[i.target()] = true
		}
	}
}

// isBackAlready reports whether an undo has certainly moved the item back, and died before it recorded that.
func (i *item) isBackAlready() bool {
	switch {
	case i.overtaken:
		return true
	case !i.undoBegan || i.isPacked():
		return false
	case i.how == howRename:
		return fsx.Gone(i.path) && fsx.Exists(i.from)
	}
	return i.kind().needsEntry && fsx.Gone(i.source()) && fsx.Exists(i.target())
}
