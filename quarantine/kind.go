package quarantine

import "safeswap/internal/fsx"

// The ways in which a step remembers what was at its path.
const (
	howEntry  = "entry"  // the entry is the file or tree that was there
	howAbsent = "absent" // nothing was there
	howFact   = "fact"   // a Fact
)

// kind is what differs between them.
type kind struct {
	// lost compares a step with its path. It returns the subtrees that only
	// the store has now, "" being the whole.
	lost func(*step) []string
	// needsEntry says that an item is of no use without its entry.
	needsEntry bool
	restore    func(*undoer, *item) error
}

// kind has no functions for a step that a later version wrote.
func (s *step) kind() kind {
	switch s.how {
	case howEntry:
		return kind{func(s *step) []string { return prune(s.entry(), s.path, "") }, true, (*undoer).replace}
	case howAbsent:
		return kind{func(s *step) []string { return wholeIf(fsx.Exists(s.path)) }, false, (*undoer).replace}
	case howFact:
		// Only its keeper can tell, and an undo of what did not change does no harm.
		return kind{func(*step) []string { return wholeIf(true) }, false, (*undoer).restoreFact}
	}
	return kind{}
}

func wholeIf(lost bool) []string {
	if lost {
		return []string{""}
	}
	return nil
}
