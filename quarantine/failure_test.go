package quarantine

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/fsx/fsxtest"
	. "safeswap/internal/testenv"
)

// The tests in this file make system calls fail in the whole process, so none of them is parallel.

// beginAlone is begin for such a test. Permissions count in it, also under root.
func beginAlone(t *testing.T, setup string) (*World, *Journal) {
	w := New(t)
	w.Sh(Files + setup)
	fsxtest.DropRoot(t)
	j := beginRun(w, "one")
	t.Cleanup(j.Close)
	return w, j
}

// breakSync makes the journal's next Flush fail, by giving it a pipe to sync.
func breakSync(t *testing.T, j *Journal) {
	r, w, err := os.Pipe()
	Must(t, err)
	t.Cleanup(func() { Must(t, errors.Join(r.Close(), w.Close())) })
	j.unsynced[&part{store: store{dir: j.home}, dir: j.home, file: w}] = true
}

func TestAnEntryThatCannotBeListedIsHeld(t *testing.T) {
	w, j := beginAlone(t, "")
	before := w.State(FileTimes)
	s, err := j.KeepRemoval(Removal{Path: w.Project + "/out"})
	Must(t, err)
	Must(t, os.Remove(w.Project+"/out/app"))
	var outcome Outcome
	fsxtest.WithDescriptors(t, 0, func() { outcome, err = s.Settle() })
	if !errors.Is(err, syscall.EMFILE) || !outcome.Held { // and the seal settles it
		t.Fatalf("%v: %+v", err, outcome)
	}
	seal(w, j)
	undo(w)
	w.Expect(before, FileTimes)
}

func TestATreeThatCouldNotBeKeptIsNotHeldAsEmpty(t *testing.T) {
	w, j := beginAlone(t, "")
	put(w, j, "a.txt") // which opens the manifest
	fsxtest.WithDescriptors(t, 0, func() {
		s, err := j.KeepRemoval(Removal{Path: w.Project + "/out"})
		Must(t, err)
		if outcome, err := s.Settle(); err != nil || outcome.Held {
			t.Errorf("%v: %+v", err, outcome)
		}
	})
}

func TestAnEntryThatCannotBeReachedIsHeld(t *testing.T) {
	w, j := beginAlone(t, "")
	before := w.State(FileTimes)
	s, err := j.KeepRemoval(Removal{Path: w.Project + "/a.txt"})
	Must(t, err)
	Must(t, os.Remove(w.Project+"/a.txt"))
	Must(t, os.Chmod(w.Store+"/trash/one", 0))
	outcome, err := s.Settle()
	Must(t, os.Chmod(w.Store+"/trash/one", 0o700))
	if err != nil || !outcome.Held {
		t.Fatalf("%v: %+v", err, outcome)
	}
	seal(w, j)
	undo(w)
	w.Expect(before, FileTimes)
}

func TestModesThatCannotBeReadAreHeld(t *testing.T) {
	w, j := beginAlone(t, "")
	before := w.State(FileTimes)
	s, err := j.KeepModes(w.Project+"/out", true)
	Must(t, err)
	Must(t, os.Chmod(w.Project+"/out/app", 0o600))
	fsxtest.WithDescriptors(t, 0, func() { _, err = s.Settle() })
	Must(t, err)
	seal(w, j)

	Must(t, os.Chmod(w.Store+"/trash/one/1", 0))
	Contains(t, refused(w, UndoOptions{Force: true}).Reason, "permission denied")
	Must(t, os.Chmod(w.Store+"/trash/one/1", 0o600))
	undo(w)
	w.Expect(before, FileTimes)
}

func TestModesAreNotClaimedForATreeThatCannotBeListed(t *testing.T) {
	w, j := beginAlone(t, "")
	var err error
	fsxtest.WithDescriptors(t, 0, func() { _, err = j.KeepModes(w.Project+"/out", true) })
	if failed, ok := errors.AsType[*os.PathError](err); !ok || failed.Path != w.Project+"/out" {
		t.Fatalf("want the failure of the listing, got %v", err)
	}
}

func TestAPartThatCannotBeListedIsNotErased(t *testing.T) {
	w, j := beginAlone(t, "")
	s, err := j.KeepAbsence(w.Project + "/new")
	Must(t, err)
	Must(t, s.Drop())
	j.Close()
	stray := w.Store + "/trash/one/7"
	Must(t, os.WriteFile(stray, []byte("its lines were torn"), 0o600))
	r, err := openReceipt([]store{{dir: w.Store}}, "one", reading)
	Must(t, err)
	defer r.close()
	Must(t, os.Chmod(w.Store+"/trash/one", 0o300))
	r.parts[0].removeIfEmpty()
	if !fsx.Exists(stray) {
		t.Fatal("the part was erased")
	}
}

func TestAKeptDirectoryThatCannotBeListedIsNotTakenForEmpty(t *testing.T) {
	w, j := beginAlone(t, "")
	put(w, j, "out/app")
	Must(t, os.Chmod(w.Project+"/out", 0o300))
	put(w, j, "out")
	Must(t, os.Mkdir(w.Project+"/out", 0o755))
	write(w, "out/new", "new")
	put(w, j, "out/new", "a.txt")
	seal(w, j)
	// Once a file inside is back, an empty kept directory would have nothing to add.
	_, err := Open(w.Store, "").Rewind([]string{"one"}, Selection{Step: 3}, UndoOptions{})
	Must(t, err)
	_, err = Open(w.Store, "").Undo("one", UndoOptions{Force: true})
	Must(t, err)
	if !fsx.Exists(w.Project + "/out/obj/x.o") {
		t.Fatal("the content of the directory is lost")
	}
}

func TestAnEntryThatCannotBeReachedIsNotTakenForRestored(t *testing.T) {
	w, j := beginAlone(t, "")
	s, err := j.KeepRemoval(Removal{Path: w.Project + "/out"})
	Must(t, err)
	Must(t, os.Remove(w.Project+"/out/app"))
	_, err = s.Settle()
	Must(t, err)
	seal(w, j)
	Must(t, store{}.appendTo(w.Store+"/trash/one/manifest", "undo by=two ;\n"))
	write(w, "out/app", "later work")
	Must(t, os.Chmod(w.Store+"/trash/one/1", 0))
	result, err := Open(w.Store, "").Undo("one", UndoOptions{})
	if !errors.Is(err, ErrConflict) || only(w).State != Applied {
		t.Fatalf("%v: %+v", err, result)
	}
	Contains(t, result.Conflicts[0].Reason, "permission denied")
}

func TestAnAppendIsNotSpoiledByAFileThatCannotBeRead(t *testing.T) {
	w, j := beginAlone(t, "")
	s, err := j.KeepLength(w.Project + "/a.txt")
	Must(t, err)
	Must(t, s.Entrust(false))
	Must(t, store{}.appendTo(w.Project+"/a.txt", "more\n"))
	Must(t, os.Chmod(w.Project+"/a.txt", 0o200))
	if sealed := seal(w, j); !sealed.Undoable() || sealed.Entrusted[0].Spoiled != nil {
		t.Fatalf("%+v", sealed)
	}
}

func TestPurgingAPathThatCannotBeReachedFails(t *testing.T) {
	for _, mode := range []os.FileMode{0, 0o300} {
		t.Run(mode.String(), func(t *testing.T) {
			w, j := beginAlone(t, "")
			Must(t, os.Chmod(w.Project+"/out/obj", mode))
			put(w, j, "out")
			seal(w, j)
			if err := Open(w.Store, "").PurgePaths("one", w.Project+"/out/obj/x.o"); !errors.Is(err, os.ErrPermission) {
				t.Fatalf("the file is still in the store, and the error is %v", err)
			}
		})
	}
}

func TestADirectoryThatCannotBeListedHasNotTheFingerprintOfAnEmptyOne(t *testing.T) {
	w, _ := beginAlone(t, "")
	dir := w.Project + "/out/empty"
	m := &manifest{left: map[subject]string{{path: dir}: fingerprintOf(dir)}}
	write(w, "out/empty/later", "work")
	var changed bool
	fsxtest.WithDescriptors(t, 0, func() { changed = m.changedSince(dir) })
	if !changed {
		t.Fatal("later work went unnoticed")
	}
}

func TestAStoreThatCannotBeListedIsReportedAndReadAgain(t *testing.T) {
	w, j := beginAlone(t, "")
	put(w, j, "a.txt")
	seal(w, j)
	Must(t, os.Chmod(w.Store+"/trash", 0o300))
	h := Open(w.Store, "")
	if all := slices.Collect(h.Receipts()); len(all) == 0 && len(h.Problems()) == 0 {
		t.Error("the history looks empty, and no problem is reported")
	}
	Must(t, os.Chmod(w.Store+"/trash", 0o700))
	only(w)
}

func TestAnUnreadableListOfSideStoresIsReported(t *testing.T) {
	w, _ := beginAlone(t, "mkdir ~/.safe-swap; touch ~/.safe-swap/stores; chmod 0 ~/.safe-swap/stores")
	if len(Open(w.Store, "").Problems()) != 1 {
		t.Fatal("no problem is reported")
	}
}

func TestAStoreIsNotTrustedBecauseGitFailed(t *testing.T) {
	w, _ := beginAlone(t, "mkdir -p .git .safe-swap-7/trash; chmod 755 .safe-swap-7")
	s, _ := sideStore(w.Project + "/.safe-swap-7")
	var err error
	fsxtest.WithDescriptors(t, 0, func() { err = s.trust(true) })
	if !errors.Is(err, syscall.EMFILE) {
		t.Fatal(err)
	}
}

func TestFlushReportsADirectoryThatWasNotSynced(t *testing.T) {
	w, j := beginAlone(t, "")
	_, err := j.KeepContent(w.Project + "/a.txt")
	Must(t, err)
	fsxtest.WithDescriptors(t, 0, func() { err = j.Flush() })
	if !errors.Is(err, syscall.EMFILE) {
		t.Fatal(err)
	}
	if j.Flush() == nil {
		t.Error("a second Flush has forgotten the failure")
	}
}

func TestPutLeavesItsSourceAfterAFailedSync(t *testing.T) {
	w, j := beginAlone(t, "")
	before := w.State(FileTimes)
	t.Chdir(w.Project + "/out") // a directory in use is not renamed, so Put has to erase it
	breakSync(t, j)
	if _, err := j.Put(w.Project + "/out"); err == nil {
		t.Error("Put reports no error")
	}
	w.Expect(before, FileTimes)
}

// syncBreaker breaks the journal of the undo that asks it to restore a fact.
type syncBreaker struct{ t *testing.T }

func (syncBreaker) Look(HeldFact) (string, error)              { return "", nil }
func (syncBreaker) Describe(HeldFact, string) (string, string) { return "", "" }
func (syncBreaker) Finish()                                    {}

func (b syncBreaker) Restore(_ HeldFact, redo *Journal) error {
	breakSync(b.t, redo)
	return nil
}

func TestAnUndoDoesNotOverwriteAfterAFailedSync(t *testing.T) {
	w, j := beginAlone(t, "")
	before := w.State(FileTimes)
	overwrite(w, j, "a.txt", "new")
	fact, err := j.KeepFact(Fact{Path: w.Project, Name: "fact"}, nil)
	Must(t, err)
	Must(t, fact.Settle(""))
	seal(w, j)
	after := w.State(FileTimes)
	if _, err := Open(w.Store, "").Undo("one", UndoOptions{Curator: syncBreaker{t}}); err == nil {
		t.Error("the undo reports no error")
	}
	w.Expect(after, FileTimes)
	undo(w)
	w.Expect(before, FileTimes)
}

func TestATreeThatSurvivesIsNeverReplacedByAPartOfIt(t *testing.T) {
	for name, isShortWhileKeeping := range map[string]bool{"short of descriptors while keeping": true, "and while settling": false} {
		t.Run(name, func(t *testing.T) {
			w, j := beginAlone(t, "")
			put(w, j, "a.txt") // which opens the receipt
			tree := w.Project + "/src"
			var step *Step
			var err error
			keep := func() { step, err = j.KeepRemoval(Removal{Path: tree}) }
			if isShortWhileKeeping {
				fsxtest.WithDescriptors(t, 0, keep)
			} else {
				keep()
			}
			Must(t, err)
			write(w, "src/later", "later")
			fsxtest.WithDescriptors(t, 0, func() { _, _ = step.Settle() })
			seal(w, j)
			undoWith(w, only(w).ID, UndoOptions{Force: true})
			if !fsx.Exists(tree+"/later") || !fsx.Exists(tree+"/lib/util.c") {
				t.Fatal("the undo has displaced files that were never lost")
			}
		})
	}
}
