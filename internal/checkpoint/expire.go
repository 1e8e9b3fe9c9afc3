package checkpoint

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"safeswap/internal/checkpoint/session"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/record"
	"safeswap/quarantine"
)

// slice is how long an expiry that follows a command goes on deleting.
const slice = 300 * time.Millisecond

// holding is one thing in a store that needs objects: a state, a log or a receipt.
type holding struct {
	at      time.Time
	objects []string
	bytes   int64 // of its own
	// isNewest spares it for the budget's sake, and isNeeded for its age too.
	isNewest, isNeeded bool
	drop               func() error
}

// expireIfDue runs a slice of expiry now and then, and when the budget is nearly used up. wanted is how much room a checkpoint has lacked.
func (s *store) expireIfDue(wanted int64) {
	u, budget := s.usage(), s.Checkpoint.Budget
	since := time.Since(u.expired)
	// If the last one could not make room, another is of no use until more has come.
	hasGrown := u.bytes-u.left > budget/20
	isCramped := (u.bytes > budget/10*9 && hasGrown) || (wanted > 0 && (hasGrown || since > time.Minute))
	if !isCramped && since < min(time.Hour, s.Checkpoint.Keep/4) {
		return
	}
	if s.acquire(syscall.LOCK_EX, 0) == nil {
		defer s.release()
		_, _ = s.expire(expiry{wanted: wanted, deadline: time.Now().Add(slice)}) // it stays due
	}
}

// expiry says what an expiry is after.
type expiry struct {
	wanted int64
	// deadline, if set, is when it leaves the rest to the next one. It always gets something done.
	deadline time.Time
	isDryRun bool
}

func (e expiry) isLate() bool { return !e.deadline.IsZero() && time.Now().After(e.deadline) }

// expire drops what is too old, and then the oldest until the store is well within its budget. It returns how many
// bytes that frees. The store is locked exclusively. Whatever cannot be read stops it before it deletes anything.
func (s *store) expire(e expiry) (freed int64, err error) {
	sizes, err := s.objectSizes()
	if err != nil {
		return 0, err
	}
	holdings, contents, err := s.holdings()
	if err != nil {
		return 0, err
	}
	kept, expired := s.choose(holdings, sizes, e.wanted)
	if !e.deadline.IsZero() {
		e.deadline = time.Now().Add(slice) // the reading cannot be cut short
	}
	for _, h := range slices.Backward(expired) {
		if !e.isDryRun && (e.isLate() || h.drop() != nil) {
			kept = append(kept, h)
		} else {
			freed += h.bytes
		}
	}
	left, needed := weigh(kept, sizes)
	for name, size := range sizes {
		switch {
		case needed[name]:
		case e.isDryRun || (!e.isLate() && fsx.Erase(s.objects.Path(name)) == nil):
			freed += size
		default:
			left += size
		}
	}
	if e.isDryRun || e.isLate() {
		return freed, nil
	}
	for _, c := range contents {
		err = errors.Join(err, c.tidy(e.deadline))
	}
	s.forgetSaid()
	if s.isHome() {
		err = errors.Join(err, session.In(s.Store).Expire(time.Now().Add(-s.Checkpoint.Keep)))
	}
	return freed, errors.Join(err, replaceFile(s.path(usageName), record.Lines(record.New("expired").WithTime("time", time.Now()).WithInt("bytes", left))))
}

func (s *store) objectSizes() (map[string]int64, error) {
	names, err := namesIn(s.objects.Dir)
	sizes := make(map[string]int64, len(names))
	for _, name := range names {
		info, _ := fsx.Lstat(s.objects.Path(name)) // what cannot be measured counts as empty
		sizes[name] = info.Size
	}
	return sizes, err
}

// weigh returns the size of some holdings, and the objects that they need.
func weigh(holdings []*holding, sizes map[string]int64) (bytes int64, needed map[string]bool) {
	needed = map[string]bool{}
	for _, h := range holdings {
		bytes += h.weight(sizes, needed)
	}
	return bytes, needed
}

// weight returns how many bytes the holding adds to those of the needed objects, and adds its own objects to these.
func (h *holding) weight(sizes map[string]int64, needed map[string]bool) int64 {
	bytes := h.bytes
	for _, name := range h.objects {
		if !needed[name] {
			needed[name], bytes = true, bytes+sizes[name]
		}
	}
	return bytes
}

// choose returns the holdings that stay, and those that expire, newest first.
func (s *store) choose(holdings []*holding, sizes map[string]int64, wanted int64) (kept, expired []*holding) {
	slices.SortStableFunc(holdings, func(a, b *holding) int { return b.at.Compare(a.at) })
	isOld := func(h *holding) bool { return !h.isNeeded && time.Since(h.at) > s.Checkpoint.Keep }
	isSpared := func(h *holding) bool { return h.isNeeded || (h.isNewest && !isOld(h)) }
	budget := s.Checkpoint.Budget
	most := budget
	if all, _ := weigh(slices.DeleteFunc(slices.Clone(holdings), isOld), sizes); all+wanted > budget/10*9 {
		most = min(budget/4*3, max(budget-wanted, budget/4))
	}
	bytes, needed := weigh(slices.DeleteFunc(slices.Clone(holdings), func(h *holding) bool { return !isSpared(h) }), sizes)
	for _, h := range holdings {
		if !isSpared(h) && !isOld(h) {
			bytes += h.weight(sizes, needed)
		}
		if isSpared(h) || (!isOld(h) && bytes <= most) {
			kept = append(kept, h)
		} else {
			expired = append(expired, h)
		}
	}
	return kept, expired
}

func (s *store) holdings() (holdings []*holding, contents []*projectContent, err error) {
	histories, err := s.histories()
	if err != nil {
		return nil, nil, err
	}
	prompts, err := session.In(s.Store).Read()
	if err != nil {
		return nil, nil, err
	}
	sparedSince := map[string]time.Time{}
	for _, h := range histories {
		c := &projectContent{history: h, chunks: map[string][]string{}}
		if err := c.read(); err != nil {
			return nil, nil, err
		}
		if newest, isKnown := prompts.Prompt(c.newestPrompt); isKnown && c.key != outsideKey {
			sparedSince[c.key] = newest.Began
			c.spareSince(newest.Began)
		}
		holdings, contents = append(holdings, c.holdings...), append(contents, c)
	}
	receipts, err := s.receiptHoldings(sparedSince)
	return append(holdings, receipts...), contents, err
}

// receiptHoldings takes when the newest prompt began, for each project that has one.
func (s *store) receiptHoldings(sparedSince map[string]time.Time) (holdings []*holding, err error) {
	ids, err := namesIn(s.path(receiptsName))
	newest := map[string]*holding{}
	for _, id := range ids {
		path := s.path(receiptsName, id)
		info, statErr := fsx.Lstat(path)
		text, readErr := fsx.ReadRegular(path)
		if err := errors.Join(statErr, readErr); err != nil {
			return nil, err
		}
		h, project, dir := &holding{at: info.Modified, bytes: info.Size}, "", ""
		for line := range record.Read(text) {
			if line.Kind == "receipt" {
				project, dir = line.Get("project"), line.Get("dir")
			} else {
				h.objects = append(h.objects, line.Get("name"))
			}
		}
		h.drop = func() error {
			// A pinned receipt has its own links to what it needs. Its file stays, so that it expires once it is unpinned.
			if err := quarantine.Open(s.Store, dir).Expire(id); errors.Is(err, quarantine.ErrPinned) {
				return nil
			} else if err != nil {
				return err
			}
			return os.Remove(path)
		}
		began, hasPrompt := sparedSince[project]
		h.isNewest = hasPrompt && h.at.After(began)
		if newest[project] == nil || h.at.After(newest[project].at) {
			newest[project] = h
		}
		holdings = append(holdings, h)
	}
	for _, h := range newest {
		h.isNewest = true
	}
	return holdings, err
}

// forgetSaid lets a note be given again once it is as old as checkpoints get.
func (s *store) forgetSaid() {
	names, _ := namesIn(s.path(saidName)) // a stamp that stays only takes up a name
	for _, name := range names {
		if info, err := fsx.Lstat(s.path(saidName, name)); err == nil && time.Since(info.Modified) > max(s.Checkpoint.Keep, 24*time.Hour) {
			_ = os.Remove(s.path(saidName, name))
		}
	}
}

// projectContent is all that one project has in a store.
type projectContent struct {
	*history
	holdings []*holding
	blobs    []string            // those that git has vouched for
	chunks   map[string][]string // the objects of each node's content
	oldest   time.Time           // of its logs and named checkpoints
	// newestPrompt is the id of the last one that has changed anything.
	newestPrompt string
	err          error
}

// spareSince keeps the budget from taking what a rewind to that moment needs. The state is no older than any log.
func (c *projectContent) spareSince(moment time.Time) {
	for _, h := range c.holdings {
		h.isNewest = h.isNewest || h.at.After(moment)
	}
}

// refer adds what a node needs to a holding.
func (c *projectContent) refer(h *holding, n *tree.Node) {
	if n.Hold == tree.Vouched {
		c.blobs = append(c.blobs, n.Content)
	}
	if !n.IsRegular() || n.Hold == tree.Vouched {
		return
	}
	names, isKnown := c.chunks[n.Content]
	if !isKnown {
		var err error
		names, err = c.objects.NamesOf(n)
		c.chunks[n.Content], c.err = names, errors.Join(c.err, err)
	}
	h.objects = append(h.objects, names...)
}

// add makes a holding of the file at path.
func (c *projectContent) add(path string, at time.Time) *holding {
	info, _ := fsx.Lstat(path) // what cannot be measured counts as empty
	h := &holding{at: at, bytes: info.Size, drop: func() error { return fsx.Erase(path) }}
	c.holdings = append(c.holdings, h)
	return h
}

func (c *projectContent) read() error {
	if err := c.load(); err != nil {
		return err
	}
	openSince, hasOpenRuns, err := c.oldestOpenRun()
	if err != nil {
		return err
	}
	return c.readHoldings(openSince, hasOpenRuns)
}

// readHoldings changes nothing. The state has been loaded.
func (c *projectContent) readHoldings(openSince int64, hasOpenRuns bool) error {
	c.oldest = time.Now()
	if c.state != nil {
		h := c.add(c.path(stateName), c.lastUsed())
		c.state.top.Each(func(n *tree.Node) { c.refer(h, n) })
		h.bytes += c.pins.OwnBytes()
		h.isNeeded, h.isNewest = hasOpenRuns, time.Since(h.at) < time.Hour
		if c.root != "" && fsx.Gone(c.root) { // what its pins hold is no longer git's
			h.drop = func() error { return errors.Join(c.dropState(), fsx.Erase(c.path(logsName))) }
		}
		c.state = nil // one tree at a time is enough to have in memory
	}
	return errors.Join(c.readLogs(openSince, hasOpenRuns), c.readNamed(), c.err)
}

// lastUsed returns when a run last began or ended in the project, or its state was written.
func (h *history) lastUsed() time.Time {
	if info, err := fsx.Lstat(h.path(runsName)); err == nil && info.Modified.After(h.state.taken) {
		return info.Modified
	}
	return h.state.taken
}

// oldestOpenRun returns the log after which the open runs have begun. A run that was killed long ago is given up.
func (c *projectContent) oldestOpenRun() (since int64, hasAny bool, err error) {
	runs, err := c.openRuns()
	for _, r := range slices.Backward(runs) {
		if r.wasKilled() && time.Since(r.aliveUntil) > c.Checkpoint.Keep {
			r.leave()
			continue
		}
		if r.wasKilled() {
			_ = r.file.Close() // nothing was written
		}
		if !hasAny || r.since < since {
			since, hasAny = r.since, true
		}
	}
	return since, hasAny, err
}

func (c *projectContent) readLogs(openSince int64, hasOpenRuns bool) error {
	names, err := namesIn(c.path(logsName))
	var newestOwned *holding
	for _, name := range names {
		log, err := readLog(c.path(logsName, name))
		if errors.Is(err, errDamagedLog) {
			c.add(c.path(logsName, name), time.Time{})
			continue
		}
		if err != nil {
			return err
		}
		h := c.add(c.path(logsName, name), log.Time())
		log.eachNode(func(_ string, n *tree.Node) { c.refer(h, n) })
		h.isNeeded = hasOpenRuns && log.ID > openSince
		if slices.ContainsFunc(log.Changes, func(c Change) bool { return c.Owner != "" }) {
			newestOwned = h
		}
		for _, r := range log.Runs {
			if r.Prompt != "" && slices.ContainsFunc(log.Changes, func(c Change) bool { return c.Owner == r.ID && !IsInGitDir(c.Change) }) {
				c.newestPrompt = r.Prompt
			}
		}
		if h.at.Before(c.oldest) {
			c.oldest = h.at
		}
	}
	if newestOwned != nil {
		newestOwned.isNewest = true
	}
	return err
}

func (c *projectContent) readNamed() error {
	names, err := namesIn(c.path(namedName))
	for _, name := range names {
		named, err := readState(c.path(namedName, name))
		if errors.Is(err, errDamagedState) {
			continue
		}
		if err != nil {
			return err
		}
		h := c.add(c.path(namedName, name), named.taken)
		named.top.Each(func(n *tree.Node) { c.refer(h, n) })
		if h.isNeeded = true; h.at.Before(c.oldest) {
			c.oldest = h.at
		}
	}
	return err
}

// tidy removes a project of which nothing is left, and otherwise lets go of the objects that git has dropped.
func (c *projectContent) tidy(deadline time.Time) error {
	isEmpty := fsx.Gone(c.path(stateName)) && !slices.ContainsFunc([]string{logsName, namedName, runsName}, func(dir string) bool {
		names, err := namesIn(c.path(dir))
		return err != nil || len(names) > 0
	})
	if isEmpty {
		return fsx.Erase(c.path())
	}
	origins, err := c.pins.Origins()
	hasAllBlobs := sync.OnceValue(func() bool {
		live := c.pins.Live(origins...)
		live.Deadline = deadline
		sizes, _ := live.Sizes(c.blobs) // what git cannot be asked about counts as missing
		return !slices.Contains(sizes, -1)
	})
	for _, origin := range origins {
		if !deadline.IsZero() && time.Now().After(deadline) {
			break
		}
		err = errors.Join(err, c.pins.ForgetRescued(origin, c.oldest, hasAllBlobs), c.pins.Rescue(origin, deadline))
	}
	return err
}
