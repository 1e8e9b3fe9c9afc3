package keep

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
	"safeswap/rules"
)

// remover carries out a removal. What is plain it renames. The rest it keeps
// by links and leaves to the real program, whose messages and status then stand.
type remover struct {
	*Keeper
	plan      *rules.Removal
	isKeeping bool             // false if the rule is off
	original  []string         // the argv
	words     map[int][]string // for each operand, what the program has yet to see
	spreadOut []spreadDir
	// isIncomplete says that something was left out, so the status is a failure.
	isIncomplete bool

	wording  func() wording
	mounts   func() []string
	anchored func() fsx.PathSet // the trees that hold a mount or a working directory

	// An operand is renamed ahead of the earlier ones that were left to the program only if they cannot notice.
	left      fsx.PathSet // their paths
	aboveLeft fsx.PathSet // the trees that hold those
	isTangled bool        // one of them goes through a link or "..", so it may depend on any path

	aboveLinked fsx.PathSet // the trees that hold something which is kept and still in place
}

func (k *Keeper) newRemover(plan *rules.Removal, isKeeping bool) *remover {
	r := &remover{
		Keeper: k, plan: plan, isKeeping: isKeeping, original: k.command.Args, words: map[int][]string{},
		mounts: sync.OnceValue(fsx.MountPoints), wording: sync.OnceValue(func() wording { return wordingOf(k.command.Program) }),
		left: fsx.PathSet{}, aboveLeft: fsx.PathSet{}, aboveLinked: fsx.PathSet{},
	}
	r.anchored = sync.OnceValue(func() fsx.PathSet {
		set := fsx.PathSet{}
		set.AddUpward(slices.Concat(r.mounts(), fsx.DirsInUse())...)
		return set
	})
	return r
}

func (k *Keeper) remove(plan *rules.Removal, isKeeping bool) {
	r := k.newRemover(plan, isKeeping)
	if isKeeping {
		k.awaitTurnAtTargets(targetsOf(plan, r.original))
	}
	// A store may not be chosen inside any operand, so all are prepared before one is kept.
	for _, at := range plan.Operands {
		r.words[at] = r.prepare(r.original[at])
	}
	defer r.rebuildArgs() // for a panic, after which the program runs on what is left
	for _, at := range plan.Operands {
		r.words[at] = r.keepAll(r.words[at])
	}
	if !k.confirm() {
		return
	}
	needsProgram := r.rebuildArgs()
	hasMoreToDo := len(r.spreadOut) > 0 || r.isIncomplete
	switch {
	case !needsProgram:
		k.end(0)
	case k.hasNothingToSettle() && !hasMoreToDo:
		return
	default:
		k.runProgram()
	}
	r.removeSpreadDirs()
	if r.isIncomplete {
		k.command.Ending.Code = max(k.command.Ending.Code, 1)
	}
	k.reportRemoval()
}

// keepAll returns the words that the real program has to be given.
func (r *remover) keepAll(words []string) (left []string) {
	for _, word := range words {
		left = append(left, r.keepWord(word)...)
	}
	return left
}

func (r *remover) keepWord(word string) (left []string) {
	targets := r.plan.Targets(word)
	if len(targets) == 0 {
		if r.plan.Silent && r.plan.Force && isMissing(word) {
			return nil
		}
		r.checkReach(word)
	}
	for _, target := range targets {
		r.claim(target.Path)
		r.forgetSeen(target.Path)
		if !r.isKeeping || r.run.Skips(target.Path) || r.covered.Covers(target.Path) {
			continue
		}
		seen := r.survey(target)
		if len(seen.Found) > 0 && len(r.journal.Evacuate(target.Path, seen.Found)) > 0 {
			return r.keepAll(r.spread(word, target.Path))
		}
		if r.keepTarget(target, seen) {
			return nil
		}
	}
	r.leave(word)
	return []string{word}
}

// checkReach notices a file that a relative path leads to and no absolute one
// does, as below a directory that the user cannot search.
func (r *remover) checkReach(word string) {
	path, err := fsx.Locate(r.source.Dir, word)
	if err == nil {
		_, err = fsx.Lstat(path)
	}
	if r.isKeeping && err != nil && fsx.Exists(word) {
		r.miss(word, err)
	}
}

// isMissing reports whether every rm -f would pass over the word in silence. BSD's complains of a file in the place of a directory.
func isMissing(word string) bool {
	_, err := fsx.Lstat(word)
	return errors.Is(err, fs.ErrNotExist) && word != "" && !slices.Contains([]string{".", ".."}, filepath.Base(word))
}

func (r *remover) survey(target rules.Target) fsx.Survey {
	info, err := fsx.Lstat(target.Path)
	top := fsx.Survey{Oldest: info.Born}
	if err == nil && info.IsDir() && !target.Tree {
		return top
	}
	return fsx.SurveyTree(target.Path, fsx.SurveyOptions{
		// Only the whole walk can tell that a tree is scratch.
		IsHurried:      info.IsDir() && r.plan.Silent && !r.isScratch(target.Path, top),
		WriteProtected: r.plan.Asks,
		Find:           func(parent, name string) bool { return quarantine.IsSideStore(parent + "/" + name) },
	})
}

// keepTarget reports whether the target is gone, so that the program has nothing left to do.
func (r *remover) keepTarget(target rules.Target, seen fsx.Survey) (isGone bool) {
	if r.isScratch(target.Path, seen) {
		return false
	}
	if r.isSacrificed(target, r.plan) {
		r.tell(r.whySacrificed(target))
		return false
	}
	removal := quarantine.Removal{Path: target.Path, Shallow: !target.Tree, Copy: r.plan.Overwrites}
	if len(seen.Found) == 0 && target.Plain {
		removal.Amount = &quarantine.Amount{Files: seen.Files, Bytes: seen.Bytes, More: seen.More}
	}
	if r.plan.Silent && target.Plain && !r.mayBeNoticed(target.Path) {
		removal.Movable = r.movable(target, seen)
	}
	if r.aboveLinked[target.Path] {
		r.dropStepsUnder(target)
	}
	step, err := r.journal.KeepRemoval(removal)
	r.add(target.Path, step, err)
	if err != nil {
		return false
	}
	r.steps[len(r.steps)-1].isLinked = removal.Movable == nil
	if step.Moved() {
		return true
	}
	r.aboveLinked.AddUpward(target.Path)
	if target.Tree || target.Plain {
		r.covered[target.Path] = true
	}
	return false
}

// mayBeNoticed reports whether renaming path now could change what the program does with an earlier operand.
func (r *remover) mayBeNoticed(path string) bool {
	return r.isTangled || r.left.Covers(path) || r.aboveLeft[path]
}

// dropStepsUnder drops the earlier steps that keeping target will cover. Kept twice,
// one copy would displace the other.
func (r *remover) dropStepsUnder(target rules.Target) {
	r.steps = slices.DeleteFunc(r.steps, func(s openStep) bool {
		isCovered := s.path == target.Path || (target.Tree && fsx.Below(s.path, target.Path))
		return isCovered && s.isLinked && s.Drop() == nil
	})
}

// movable allows the subtrees in which rm would meet nothing of note.
func (r *remover) movable(target rules.Target, seen fsx.Survey) func(string) bool {
	holdsObstacle, obstacles := fsx.PathSet{}, fsx.PathSet{}
	holdsObstacle.AddUpward(slices.Concat(seen.Obstacles, seen.Mounts)...)
	for _, path := range seen.Obstacles {
		obstacles[path] = true // if rm asks about a directory, the answer decides about all below
	}
	return func(path string) bool {
		isAnchored := target.Tree && r.anchored()[path]
		return !holdsObstacle[path] && !obstacles.Covers(path) && !isAnchored
	}
}

// leave records that the program will be the one to meet word.
func (r *remover) leave(word string) {
	lexical := filepath.Join(r.source.Dir, word)
	if filepath.IsAbs(word) {
		lexical = filepath.Clean(word)
	}
	if strings.Contains(word, "..") || fsx.Real(lexical) != lexical {
		r.isTangled = true
	}
	r.left[lexical] = true
	r.aboveLeft.AddUpward(lexical)
}

// rebuildArgs puts what is left of the operands into the argv, and reports whether there is any.
func (r *remover) rebuildArgs() (hasOperands bool) {
	var args []string
	for at, arg := range r.original {
		words, isOperand := r.words[at]
		if !isOperand {
			words = []string{arg}
		} else if len(words) > 0 {
			hasOperands = true
		}
		args = append(args, words...)
	}
	r.command.Args = args
	return hasOperands
}
