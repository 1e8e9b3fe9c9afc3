// Package keep is the one place that decides what becomes of destruction. It turns a plan and the settings
// into pass, keep, tell or refuse, and carries that out: keep what is at risk, run the real program, and
// drop what turned out unchanged.
//
// Twins, redirections, agents' hooks, --put, deep mode and --plan are front ends to a [Keeper]. If one is
// interrupted, its steps stay open in the receipt, and the next reader settles them.
package keep

import (
	"slices"
	"sync"

	"safeswap/internal/config"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
	"safeswap/rules"
)

// Source says where the destruction comes from.
type Source struct {
	// Shown is the command, as notes show it.
	Shown string
	// Dir is its working directory.
	Dir string
	// IsOwn says that the run's own text asks for it, and not some program that the run has started.
	IsOwn bool
	// IsWatched says that deep mode sees its system calls.
	IsWatched bool
	// IsSwitchedOff says that it will run with SAFE_SWAP=off, although this process does not.
	IsSwitchedOff bool
	// CannotBeRefused says that it goes ahead whatever is decided.
	CannotBeRefused bool
}

// Keeper decides about one command of a run, and holds its open steps and what it has failed to keep.
type Keeper struct {
	run     *run.Run
	journal *run.Journal
	layers  Layers
	source  Source
	command *Command // while one is executed

	turn    turn
	steps   []openStep
	covered fsx.PathSet // the paths that are kept whole already
	missed  map[string]miss
	// trouble, if set, is why there may be losses beyond the missed paths.
	trouble string
	asides  []string // for the note

	// What the commands forecast so far would have copied.
	copiedAhead fsx.PathSet
	bytesAhead  int64

	// Both take some reading, and most commands need neither.
	homeStore func() string // without links
	protected func() *rules.Protected
}

type openStep struct {
	*quarantine.Step
	path string
	// isIncidental says that the step makes an undo exact, but is no loss by itself.
	isIncidental bool
	// isLinked says that it has moved nothing.
	isLinked bool
	cost     run.Cost
}

// miss is a path that could not be kept.
type miss struct {
	cause error
	was   fsx.Info
}

// New returns a keeper for a command of the run. It touches no store until it has to.
func New(r *run.Run, layers Layers, source Source) *Keeper {
	return &Keeper{
		run: r, journal: r.Journal(), layers: layers, source: source,
		covered: fsx.PathSet{}, copiedAhead: fsx.PathSet{}, missed: map[string]miss{},
		homeStore: sync.OnceValue(func() string { return fsx.Real(r.Store) }),
		protected: sync.OnceValue(func() *rules.Protected {
			return &rules.Protected{Homes: []string{r.Home, config.PasswdHome()}, Protect: r.Protect, Store: r.Store, Binary: route.Self()}
		}),
	}
}

// Close ends the keeper's part in the receipt.
func (k *Keeper) Close() {
	k.journal.Close()
	k.turn.lock.Release()
}

// add takes the result of keeping path.
func (k *Keeper) add(path string, step *quarantine.Step, err error) {
	k.claim(path)
	cost := k.journal.TakeCost()
	if err != nil {
		k.miss(path, err)
		return
	}
	k.steps = append(k.steps, openStep{Step: step, path: path, cost: cost})
	for inner, cause := range step.Missed() {
		k.miss(inner, cause)
	}
}

// addIncidental passes over a failure: without such a step an undo leaves something new in place, and loses nothing.
func (k *Keeper) addIncidental(path string, step *quarantine.Step, err error) {
	k.claim(path)
	if err == nil {
		k.steps = append(k.steps, openStep{Step: step, path: path, isIncidental: true})
	}
}

// miss passes over what has vanished meanwhile.
func (k *Keeper) miss(path string, cause error) {
	if was, err := fsx.Lstat(path); !fsx.Absent(err) {
		k.missed[path] = miss{cause, was}
	}
}

func (k *Keeper) missOutOfView(path string) {
	if _, err := fsx.Lstat(path); err != nil {
		k.miss(path, err)
	}
}

// claim keeps deep mode from keeping again what the program does at and below path.
func (k *Keeper) claim(path string) {
	if k.source.IsWatched {
		k.layers.Deep.Claim(path)
	}
}

// keepWhole keeps the file or tree at path, or its absence, for a program that may replace it.
func (k *Keeper) keepWhole(path string, byCopy bool) {
	if !k.isWorthAStep(path) {
		return
	}
	k.covered[path] = true
	if _, err := fsx.Lstat(path); fsx.Absent(err) {
		k.keepAbsence(path)
		return
	}
	step, err := k.journal.KeepRemoval(quarantine.Removal{Path: path, Copy: byCopy})
	k.add(path, step, err)
}

func (k *Keeper) keepAbsence(path string) {
	step, err := k.journal.KeepAbsence(path)
	k.addIncidental(path, step, err)
}

// forgetSeen is for a path that is about to go: what comes there next is other data.
func (k *Keeper) forgetSeen(path string) {
	if info, err := fsx.Lstat(path); err == nil && info.IsLink() {
		path = "/" // any path may lead through it
	}
	k.run.Forget(path)
}

// forgetArrival is for a path to which other data is about to be moved.
func (k *Keeper) forgetArrival(from, to string) {
	if info, err := fsx.Lstat(from); err == nil && info.IsRegular() {
		k.run.ForgetFile(to)
	} else {
		k.run.Forget(to)
	}
}

// flush makes the copies so far durable, and notes why they may not be enough. It comes before anything is destroyed.
func (k *Keeper) flush() {
	k.checkTurn()
	if err := k.journal.Pause(); err != nil && k.trouble == "" {
		k.trouble = whyUnsynced(err)
	}
}

func whyUnsynced(err error) string {
	return "the copies cannot be written to the disk: " + note.Cause(err)
}

// confirm comes between keeping and the program. It reports false if strict mode refuses the command for
// what could not be kept, and has then put everything back.
func (k *Keeper) confirm() bool {
	k.flush()
	why := k.whyUnkept()
	if why == "" {
		return true
	}
	decision := k.decideUnkept(why)
	if decision.Action != Refuse {
		return true // it is told once the program has shown whether it was lost
	}
	k.cancel()
	k.announce(decision)
	return false
}

// cancel puts back what keeping has moved.
func (k *Keeper) cancel() {
	for _, step := range slices.Backward(k.steps) {
		_ = step.Cancel() // what would not go back stays in the receipt, and the run's note names that
		k.journal.Refund(step.cost)
	}
	k.steps = nil
}

// hasNothingToSettle reports whether the program can simply take this process's place.
func (k *Keeper) hasNothingToSettle() bool {
	return len(k.steps) == 0 && len(k.missed) == 0 && k.trouble == ""
}
