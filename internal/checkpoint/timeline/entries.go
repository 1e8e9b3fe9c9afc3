package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/session"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// Entry is one thing that has happened in a project: what a command, a tool's call or an undo did, or what a checkpoint found from outside.
type Entry struct {
	Actor
	IsOutside bool
	// Files and Comparisons are about the same paths, in the same order.
	Files       []File
	Comparisons []Comparison
	// Git names what has changed of git's state.
	Git []string
	// State is that of its receipt, if it has one.
	State quarantine.State
	// Unkept is what has run and was not kept, and Refused what was not allowed to run.
	Unkept, Refused []quarantine.Unkept
	// IsRewound says that a rewind has taken it back, and IsUndone that an undo has.
	IsRewound, IsUndone bool

	events []event
}

// Kind returns outside, undo, tool or command.
func (e Entry) Kind() string {
	switch {
	case e.IsOutside:
		return "outside"
	case e.IsReversal:
		return "undo"
	case e.Tool != "":
		return "tool"
	}
	return "command"
}

func (e *Entry) setFiles(comparisons []Comparison) {
	e.Comparisons, e.Files = comparisons, nil
	for _, c := range comparisons {
		e.Files = append(e.Files, c.File)
	}
}

// Stamp differs once checkpoints have found more of its work, as they do while a long command runs.
func (e Entry) Stamp() string { return fmt.Sprint(e.ID, len(e.events), e.Files) }

// Group is a prompt with its entries, oldest first, or one entry that has no prompt.
type Group struct {
	quarantine.Origin
	// Prompt has no text if it has expired.
	Prompt    *session.Prompt
	IsRewound bool
	Entries   []Entry
}

// Query chooses entries.
type Query struct {
	// Since, if set, is the earliest point. Without it and without IsAll, only the newest few are chosen.
	Since *Point
	IsAll bool
	// Most, if set, is about how many those are. A prompt may then lack its older entries.
	Most int
	// Session is a session's id, and Path is a path at or below which the entry has to have changed something.
	Session, Path string
}

// Log is the answer to a query.
type Log struct {
	Groups []Group
	// HasMore says that there may be older entries, and HasExpired that the older ones are gone.
	HasMore, HasExpired bool
	// Since is the moment from which it has all.
	Since time.Time
}

// How many checkpoints a query takes that asks for no more, and how many more to show a prompt whole.
const usualLogs, mostLogs = 30, 500

// Log returns the project's timeline.
func (t *Timeline) Log(q Query) (log Log, err error) {
	g := gathering{Timeline: t, Query: q, byID: map[string]*Entry{}}
	if t.Root != "" {
		if g.project, err = t.watched(); err != nil {
			return log, err
		}
	}
	since, err := g.addLogs()
	if log.HasExpired = errors.Is(err, checkpoint.ErrExpired); err != nil && !log.HasExpired {
		return log, err
	}
	if err := g.addWatched(since); err != nil {
		return log, err
	}
	since, err = g.addReceipts(since)
	g.addRefusals(since)
	log.Groups, log.HasMore, log.Since = g.groups(since), q.Since == nil && !since.IsZero(), since
	return log, err
}

// gathering is the state of one call of Log.
type gathering struct {
	*Timeline
	Query
	project *checkpoint.Project // nil where there is none
	byID    map[string]*Entry
}

func (g *gathering) isLimited() bool { return g.Since == nil && !g.IsAll }

func (g *gathering) most() int { return cmp.Or(g.Most, usualLogs) }

// addLogs returns the moment from which it has added all.
func (g *gathering) addLogs() (since time.Time, err error) {
	var start Point
	switch {
	case g.Since != nil:
		start = *g.Since
	case g.project != nil && g.isLimited():
		start = g.usualStart()
	}
	if g.project == nil {
		return start.Time, nil
	}
	events, err := g.eventsSince(g.project, start)
	for _, e := range slices.DeleteFunc(events, g.isHidden) {
		id := e.ID
		if id == "" {
			id = idOfOutside(e.log)
		}
		if g.byID[id] == nil {
			g.byID[id] = &Entry{Actor: e.Actor, IsOutside: e.ID == ""}
			if e.ID == "" {
				g.byID[id].ID, g.byID[id].Began = id, timeOfOutside(e.log)
			}
		}
		g.byID[id].events = append(g.byID[id].events, e)
	}
	for id, entry := range g.byID {
		changes := net(entry.events)
		entry.Comparisons, entry.Git = comparisonsAmong(g.project, changes), g.gitAmong(g.project, changes)
		if len(entry.Comparisons) == 0 && len(entry.Git) == 0 {
			delete(g.byID, id)
		}
	}
	return start.Time, err
}

func (g *gathering) isOfSession(o quarantine.Origin) bool {
	return g.Session == "" || o.Session == g.Session
}

func (g *gathering) isHidden(e event) bool {
	isServers := (e.Why == checkpoint.WhyLive || e.Why == checkpoint.WhyOutput) && !g.IsAll && g.Path == ""
	return isServers || !g.isOfSession(e.Origin) || (g.Path != "" && !fsx.Means(g.Path, e.Path))
}

// usualStart returns the point after which the newest few logs with anything to show have come, and the rest of their prompts.
func (g *gathering) usualStart() Point {
	shown, oldest := 0, time.Now()
	for log, err := range g.project.Logs(0) {
		if err != nil { // which is met again
			break
		}
		isEnough := shown >= mostLogs || (shown >= usualLogs && log.Time().Before(oldest))
		if g.Most > 0 {
			isEnough = shown >= g.Most
		}
		if isEnough {
			return Point{Time: log.Time(), after: log.ID}
		}
		events := slices.DeleteFunc(g.eventsOf(log), func(e event) bool { return g.isHidden(e) || (e.ID == "" && checkpoint.IsInGitDir(e.Change.Change)) })
		if len(events) == 0 {
			continue
		}
		if shown++; shown <= usualLogs {
			oldest = cmp.Or(events[0].Began, log.Time())
		}
		if shown == usualLogs {
			p, _ := g.promptOf(events[0].Origin)
			oldest = cmp.Or(p.Began, oldest)
		}
	}
	return Point{}
}

func (t *Timeline) promptOf(origin quarantine.Origin) (session.Prompt, bool) {
	if origin.Prompt == "" {
		return session.Prompt{}, false
	}
	return t.journal.Prompt(origin.Prompt)
}

// addWatched adds what the work here has done to the files that are watched outside any project.
func (g *gathering) addWatched(since time.Time) error {
	outside, err := g.reader.ProjectsAt(since, func(root string) bool { return root == "" })
	for _, p := range outside {
		events, failed := g.eventsSince(p, Point{Time: since, after: max(since.UnixMicro(), 0) * 1000})
		if !errors.Is(failed, checkpoint.ErrExpired) {
			err = errors.Join(err, failed)
		}
		for _, e := range events {
			if e.ID == "" || g.isHidden(e) || !g.isHere(e.Dir) || !isVisible(p, e.Change.Change) {
				continue
			}
			if g.byID[e.ID] == nil {
				g.byID[e.ID] = &Entry{Actor: e.Actor}
			}
			entry := g.byID[e.ID]
			entry.events = append(entry.events, e)
			entry.Comparisons = append(entry.Comparisons, Comparison{fileOf(e.Change.Change), p.Root, source{node: e.Was}, source{node: e.Now}})
		}
	}
	return err
}

// addReceipts adds what only receipts know: what has happened outside the project or in a part of it that is left out, what was
// not kept, and what has not been found by a checkpoint. It returns the moment from which it has added all.
func (g *gathering) addReceipts(since time.Time) (time.Time, error) {
	var receipts []quarantine.Receipt
	added := 0
	for r := range g.history.Receipts() {
		if r.Began.Before(since) {
			break
		}
		isNew := g.byID[r.ID] == nil
		if isNew && (!g.isHere(r.Dir) || !g.isOfSession(r.Origin)) {
			continue
		}
		if isNew && g.isLimited() && g.Path == "" && added >= g.most() {
			since = r.Began.Add(time.Nanosecond)
			break
		}
		if receipts = append(receipts, r); isNew {
			added++
		}
	}
	for _, r := range receipts {
		contents, err := g.history.Read(r.ID)
		if err != nil {
			return since, err
		}
		g.addReceipt(contents)
	}
	return since, nil
}

func (g *gathering) addReceipt(r quarantine.Contents) {
	entry := g.byID[r.ID]
	if entry == nil && r.IsUnconfirmed {
		return
	}
	if entry == nil {
		entry = &Entry{Actor: actorOfReceipt(r.Receipt)}
	}
	entry.State = r.State
	if g.Path == "" {
		entry.Unkept = r.Unkept
	}
	known, above := fsx.PathSet{}, fsx.PathSet{}
	for _, e := range entry.events {
		known[e.Path] = true
		above.AddUpward(e.Path)
	}
	for _, item := range r.Items {
		if item.Fact.Name != "" && g.Path == "" && (item.Fact.Distant || len(entry.events) == 0) {
			entry.Git = append(entry.Git, labelOf(item.Fact))
		}
		isAskedFor := g.Path == "" || fsx.Within(item.Path, g.Path) || (len(entry.events) == 0 && fsx.Within(g.Path, item.Path))
		isInLogs := known.Covers(item.Path) || above[item.Path] || (item.IsBackdated && len(entry.events) > 0 && g.isHere(item.Path))
		if item.Fact.Name == "" && isAskedFor && !isInLogs && !strings.Contains(item.Path, "/.git/") {
			known[item.Path] = true
			isKnownSource := func(c Comparison) bool { return c.Path == item.From && known[c.Path] }
			entry.Comparisons = append(entry.Comparisons, slices.DeleteFunc(comparisonsOfItem(item), isKnownSource)...)
		}
	}
	if len(entry.Comparisons) > 0 || len(entry.Git) > 0 || len(entry.Unkept) > 0 {
		g.byID[r.ID] = entry
	}
}

// addRefusals adds the commands that were not allowed to run, in whole or in part.
func (g *gathering) addRefusals(since time.Time) {
	for r := range g.journal.Refusals(since) {
		if g.Path != "" || !g.isHere(r.Dir) || !g.isOfSession(r.Origin) {
			continue
		}
		if g.byID[r.ID] == nil {
			g.byID[r.ID] = &Entry{Actor: Actor{ID: r.ID, Began: r.Began, Dir: r.Dir, Origin: r.Origin, Command: r.Command}}
		}
		g.byID[r.ID].Refused = slices.Insert(g.byID[r.ID].Refused, 0, quarantine.Unkept{What: r.What, Why: r.Why})
	}
}

// groups sorts the entries from a moment on under their prompts, with the prompts that have none.
func (g *gathering) groups(since time.Time) (groups []Group) {
	at := map[string]int{}
	add := func(p session.Prompt) {
		at[p.ID()] = len(groups)
		groups = append(groups, Group{Origin: p.Origin, Prompt: &p, IsRewound: g.reversals.IsRewound(p.ID())})
	}
	for p := range g.journal.Prompts() {
		if p.Began.Before(since) || g.Path != "" || (g.isLimited() && len(groups) == g.most()) {
			break
		}
		if g.isHere(p.Dir) && g.isOfSession(p.Origin) {
			add(p)
		}
	}
	entries := slices.SortedFunc(maps.Values(g.byID), func(a, b *Entry) int { return cmp.Or(a.Began.Compare(b.Began), cmp.Compare(a.ID, b.ID)) })
	for _, entry := range entries {
		slices.SortStableFunc(entry.Comparisons, inWalkOrder)
		entry.setFiles(entry.Comparisons)
		entry.IsRewound = g.reversals.IsRewound(entry.ID)
		entry.IsUndone = entry.State == quarantine.Undone && !entry.IsRewound && !g.reversals.stands(entry.ID)
		if entry.Prompt == "" {
			groups = append(groups, Group{Origin: entry.Origin, Entries: []Entry{*entry}})
			continue
		}
		if _, isAdded := at[entry.Prompt]; !isAdded {
			p, _ := g.promptOf(entry.Origin)
			p.Origin, p.Began = entry.Origin, cmp.Or(p.Began, entry.Began)
			add(p)
		}
		groups[at[entry.Prompt]].Entries = append(groups[at[entry.Prompt]].Entries, *entry)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return a.Began().Compare(b.Began()) })
	return groups
}

// Began returns the time of its prompt, or else of its first entry.
func (g Group) Began() time.Time {
	if g.Prompt != nil {
		return g.Prompt.Began
	}
	return g.Entries[0].Began
}
