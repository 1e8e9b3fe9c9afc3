// Package retention notices when the stores have grown too large, without
// making each command count them. It gives the low-disk warnings, and starts the
// automatic collections. Its estimate may be lost at any time: a verb counts anew.
package retention

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"safeswap/internal/chunk"
	"safeswap/internal/config"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
	"safeswap/internal/text/record"
	"safeswap/quarantine"
)

const (
	// overhead is what a receipt takes besides its files.
	overhead = 8 << 10

	warnEvery    = time.Hour
	collectEvery = time.Minute
	// collectWait is how long a command waits for an automatic collection, which then goes on without it.
	collectWait = 300 * time.Millisecond
)

// NearlyFull reports whether the file system of path has under 5%, and under 5 GB, left.
func NearlyFull(path string) bool {
	free, total, err := fsx.Space(path)
	return err == nil && total > 0 && free < min(total/20, 5e9)
}

// usage is an estimate that only grows, until a verb counts anew.
type usage struct {
	bytes             int64
	warned, collected time.Time // when that was last done
}

// update changes the usage under a lock, in the temp directory if the store
// cannot take it. It reports whether the change was stored.
func update(store string, change func(*usage)) bool {
	if store != "" && updateIn(store, change) == nil {
		return true
	}
	temp := route.TempDir()
	return fsx.PrivateDir(temp) == nil && updateIn(temp, change) == nil
}

func updateIn(dir string, change func(*usage)) error {
	f, err := os.OpenFile(quarantine.UsageArea.In(dir), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_ = fsx.Flock(f, syscall.LOCK_EX) // without locks, the estimate may miss a receipt
	text, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	var u usage
	for line := range record.Read(text) {
		u = usage{bytes: line.Int("bytes"), warned: line.Time("noted"), collected: line.Time("sliced")}
		break
	}
	change(&u)
	line := record.New("usage").WithInt("bytes", u.bytes).WithTime("noted", u.warned).WithTime("sliced", u.collected)
	// It is padded to one size, so that it needs no new block once the disk is full.
	_, err = f.WriteAt(fmt.Appendf(nil, "%-200s", record.Lines(line)), 0)
	return err
}

// isDue also holds for a time far in the future, which a clock that was set back leaves behind.
func isDue(last time.Time, every time.Duration) bool { return time.Since(last).Abs() > every }

// Counted replaces the estimate with what the stores have been found to hold.
func Counted(store string, bytes int64) {
	if fsx.Exists(store) {
		update(store, func(u *usage) { u.bytes = bytes })
	}
}

// Held adds up what the receipts say that they hold, but for those that expire by themselves. Chunks count once.
func Held(h *quarantine.History) (sum quarantine.Amount) {
	var chunks fsx.Blocks
	for _, r := range slices.Collect(h.Receipts()) {
		if !r.Undoable() || r.Expires {
			continue
		}
		sum.Files += r.Files
		sum.Bytes += r.Bytes
		sum.More = sum.More || r.More
		if r.Bytes > chunk.LargestWhole {
			sum.Bytes -= savedBy(h, r.ID, &chunks)
		}
	}
	return sum
}

// savedBy returns how many of a receipt's bytes are in chunks that are counted elsewhere.
func savedBy(h *quarantine.History, id string, counted *fsx.Blocks) (bytes int64) {
	contents, _ := h.Read(id) // one that cannot be read counts in full
	for _, item := range contents.Items {
		if !item.IsPacked() || item.IsBackdated {
			continue
		}
		bytes += item.Amount().Bytes
		for _, path := range item.Pieces() {
			if info, err := fsx.Lstat(path); err == nil && !quarantine.IsInCheckpoints(path) && counted.Add(info) > 0 {
				bytes -= info.Size
			}
		}
	}
	return bytes
}

// add puts bytes on the estimate, starts an automatic collection if one is due, and returns the new usage.
func add(c config.Config, store string, bytes int64) (now usage) {
	var collect bool
	update(store, func(u *usage) {
		u.bytes += bytes
		collect = c.AutoCollect && u.bytes > c.Budget && isDue(u.collected, collectEvery)
		if collect {
			u.collected = time.Now()
		}
		now = *u
	})
	if collect {
		startBehind(collectWait, route.Self(), "--gc", "--auto")
	}
	return now
}

func addReceipt(c config.Config, store string, r quarantine.Receipt) usage {
	now := add(c, store, r.Bytes+overhead)
	if r.More {
		startBehind(0, route.HelperName, "count", store, r.Dir, r.ID)
	}
	return now
}

// Count measures the trees of a receipt that its command, which began in dir, had no time to count.
func Count(c config.Config, store, dir, id string) {
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 19)              // only a courtesy to the user's commands
	if added, _ := quarantine.Open(store, dir).Count(id); added > 0 { // --status and --gc measure anyway
		add(c, store, added)
	}
}

// owedPath is that of a file which says that the stores have passed the budget while nobody was listening.
func owedPath(store string) string { return quarantine.UsageArea.In(store) + ".owed" }

// AddedUnattended is Added for a receipt that has no note. Its warning is left to the next command.
func AddedUnattended(c config.Config, store string, r quarantine.Receipt) {
	if now := addReceipt(c, store, r); store != "" && now.bytes > c.Budget && isDue(now.warned, warnEvery) {
		_ = os.WriteFile(owedPath(store), nil, 0o600) // the next removal warns too
	}
}

// Owed returns the warning that AddedUnattended has left, if it is still true.
func Owed(c config.Config, store string, program func() string) string {
	if store == "" || syscall.Unlink(owedPath(store)) != nil {
		return ""
	}
	held := Held(quarantine.Open(store, "")).Bytes
	if !recordWarning(store, held > c.Budget, held) {
		return ""
	}
	return "files were kept in the background, and " + warning(c, held, false, program())
}

// Added counts a new receipt, and starts an automatic collection if one is due.
// After a removal it returns a note, if it is time to say that no space was freed.
func Added(c config.Config, store string, r quarantine.Receipt, removal bool, program string) string {
	now := addReceipt(c, store, r)
	held, mayWarn := now.bytes, removal && isDue(now.warned, warnEvery)
	diskFull := r.Dir != "" && NearlyFull(r.Dir)
	tooMuch := diskFull || held > c.Budget
	if !mayWarn || !tooMuch {
		return ""
	}
	// Undos and purges are not in the estimate, so it is checked before anyone is told.
	if held > c.Budget {
		held = Held(quarantine.Open(store, r.Dir)).Bytes
		tooMuch = diskFull || held > c.Budget
	}
	if !recordWarning(store, tooMuch, held) {
		return ""
	}
	return "removal freed no space, and " + warning(c, held, diskFull, program)
}

// recordWarning reports whether to give one now. If not, it corrects the estimate to held.
func recordWarning(store string, tooMuch bool, held int64) bool {
	var warn bool
	stored := update(store, func(u *usage) {
		// Another command may have warned meanwhile.
		warn = tooMuch && isDue(u.warned, warnEvery)
		if warn {
			u.warned = time.Now()
		} else {
			u.bytes = held
		}
	})
	// A warning that could not be recorded would be repeated by every command.
	return warn && stored
}

func warning(c config.Config, held int64, diskFull bool, program string) string {
	cause := "the quarantine holds " + note.Bytes(held) + ", over its budget of " + note.Bytes(c.Budget)
	if diskFull {
		cause = "the disk is nearly full"
	}
	offer := ""
	if !c.AutoCollect {
		offer = ", or to set retention.auto = true in the config"
	}
	return fmt.Sprintf("%s. Ask the user to run %s --gc%s", cause, program, offer)
}

// startBehind starts this binary with an argv, and waits for it at most that long. It is best effort.
func startBehind(wait time.Duration, args ...string) {
	cmd := exec.Cmd{Path: route.Self(), Args: args, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if cmd.Start() != nil {
		return
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // what it has not done is left to the next
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(wait):
	}
}
