package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/config"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// browsing is the timeline of one project.
type browsing struct {
	site
	subjects map[string]*subject // by key
}

// Timeline returns the server of the timeline that is seen from dir.
func Timeline(settings config.Settings, dir string) (*Server, error) {
	b := &browsing{site: site{settings: settings, root: cmp.Or(checkpoint.StoresFor(settings, dir).Root, dir)}, subjects: map[string]*subject{}}
	s := &b.site
	return listen("timeline.html", map[string]action{
		"/entries": locked(s, withTimeline(b, timeline.Watching, b.entries)),
		"/counts":  locked(s, withTimeline(b, timeline.Watching, b.counts)),
		"/files":   locked(s, withTimeline(b, timeline.Watching, b.files)),
		"/diff":    locked(s, withTimeline(b, timeline.Watching, b.diff)),

		"/rewind/preview": locked(s, withTimeline(b, timeline.Rewinding, b.previewRewind)),
		"/rewind":         locked(s, withTimeline(b, timeline.Rewinding, b.rewind)),
		"/undo/preview":   locked(s, s.previewUndo),
		"/undo":           locked(s, s.undo),
		"/store":          actionOf(s.store),
	})
}

// withTimeline has the timeline open only for the one request, so that an open page holds up no command.
func withTimeline[Request, Answer any](b *browsing, use timeline.Use, do func(*timeline.Timeline, Request) (Answer, error)) func(Request) (Answer, error) {
	return func(request Request) (answer Answer, err error) {
		t, err := timeline.Open(b.settings, b.root, b.history(), use)
		if err != nil {
			return answer, fmt.Errorf("cannot read the checkpoints: %s", note.Cause(err))
		}
		defer t.Close()
		return do(t, request)
	}
}

type entriesRequest struct {
	Most    int    `json:"most"`
	Session string `json:"session"`
	Path    []byte `json:"path"`
	Search  string `json:"search"`
	// Stamp is that of an answer which the page has. If nothing has happened since, the new one has no more than that.
	Stamp string `json:"stamp"`
}

type entriesAnswer struct {
	Stamp   string `json:"stamp"`
	Project string `json:"project,omitempty"`
	// Groups are newest first, and the entries of each oldest first.
	Groups  []groupRow `json:"groups,omitempty"`
	HasMore bool       `json:"hasMore,omitempty"`
	Remarks []string   `json:"remarks,omitempty"`
	Done    []outcome  `json:"done,omitempty"`
}

type groupRow struct {
	Agent   string     `json:"agent"`
	Session string     `json:"session"`
	Prompt  *promptRow `json:"prompt,omitempty"`
	Entries []entryRow `json:"entries,omitempty"`
}

type promptRow struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Text      string    `json:"text"`
	Subject   string    `json:"subject"`
	IsRewound bool      `json:"isRewound,omitempty"`
	// IsPartial says that it may have entries which are not shown.
	IsPartial bool `json:"isPartial,omitempty"`
}

type entryRow struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Time    time.Time `json:"time"`
	Title   string    `json:"title"`
	Subject string    `json:"subject"`
	// State is running, undone or rewound, if it is any of those.
	State   string `json:"state,omitempty"`
	CanUndo bool   `json:"canUndo,omitempty"`
	// Files are the first few of FileCount.
	Files     []fileRow   `json:"files,omitempty"`
	FileCount int         `json:"fileCount"`
	Git       []string    `json:"git,omitempty"`
	Unkept    []remarkRow `json:"unkept,omitempty"`
	Refused   []remarkRow `json:"refused,omitempty"`
}

func (b *browsing) entries(t *timeline.Timeline, q entriesRequest) (a entriesAnswer, err error) {
	if a.Stamp, err = t.Stamp(); err != nil || a.Stamp == q.Stamp {
		return a, err
	}
	query := timeline.Query{Most: max(q.Most, 1), Session: q.Session, Path: string(q.Path)}
	var found timeline.Found
	if q.Search == "" {
		found.Log, err = t.Log(query)
	} else {
		const timeForLines = 3 * time.Second
		found, err = t.Search(q.Search, query, time.Now().Add(timeForLines))
	}
	if err != nil {
		return a, fmt.Errorf("cannot read the timeline: %w", err)
	}
	a.Project, a.HasMore, a.Remarks, a.Done = b.wholeNameOf(b.root), found.HasMore, b.remarksOn(t, found), slices.Clone(b.done)
	for _, group := range slices.Backward(found.Groups) {
		row := groupRow{Agent: note.Readable(group.Agent), Session: group.Session}
		for _, e := range group.Entries {
			row.Entries = append(row.Entries, b.entryRowOf(e, group))
		}
		if p := group.Prompt; p != nil {
			isPartial := q.Search != "" || q.Path != nil || p.Began.Before(found.Since)
			row.Prompt = &promptRow{ID: p.ID(), Time: p.Began, Text: readableText(p.Text), IsRewound: group.IsRewound, IsPartial: isPartial}
			row.Prompt.Subject = b.subjectOfPrompt(group, isPartial)
		}
		a.Groups = append(a.Groups, row)
	}
	return a, nil
}

func (b *browsing) remarksOn(t *timeline.Timeline, found timeline.Found) (remarks []string) {
	switch {
	case !b.settings.Checkpoint.Enabled:
		remarks = append(remarks, "Checkpoints are switched off, so only what receipts hold is shown.")
	case t.Root == "":
		remarks = append(remarks, "This directory is no project, so only what receipts hold is shown.")
	case found.HasExpired:
		remarks = append(remarks, "Older checkpoints have expired.")
	}
	if !found.ReadBackTo.IsZero() {
		remarks = append(remarks, "Before "+found.ReadBackTo.Local().Format(time.DateTime)+", there was time to search only prompts, commands and paths.")
	}
	for _, problem := range t.Problems() {
		remarks = append(remarks, note.Readable(problem.Error()))
	}
	return slices.Compact(remarks)
}

// readableText is note.Readable for text that may have several lines.
func readableText(text string) string {
	return strings.Join(readableAll(strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\r\n", "\n"), "\n")), "\n")
}

func (b *browsing) entryRowOf(e timeline.Entry, group timeline.Group) entryRow {
	const filesAtOnce = 6
	row := entryRow{
		ID: e.ID, Kind: e.Kind(), Time: e.Began, Title: readableText(secret.Mask(e.Command)), Subject: b.subjectOf(e.Stamp(), e.Comparisons),
		FileCount: len(e.Files), Git: readableAll(e.Git), Unkept: b.remarkRows(e.Unkept), Refused: b.remarkRows(e.Refused),
	}
	for _, file := range e.Files[:min(len(e.Files), filesAtOnce)] {
		row.Files = append(row.Files, b.fileRowOf(file))
	}
	switch {
	case e.IsOutside:
		row.Title = "You, an editor or a server"
	case e.Tool == checkpoint.WholePrompt:
		row.Title = "At some time during the prompt"
	}
	switch {
	case e.IsUndone:
		row.State = "undone"
	case e.IsRewound || group.IsRewound:
		row.State = "rewound"
	case e.State == quarantine.Running:
		row.State = "running"
	default:
		row.CanUndo = e.State == quarantine.Applied || e.State == quarantine.Interrupted
	}
	return row
}

// remarkRows writes the home directory as it was most likely typed.
func (b *browsing) remarkRows(all []quarantine.Unkept) (rows []remarkRow) {
	for _, u := range all {
		words := strings.Split(secret.Mask(u.What), " ")
		for n, word := range words {
			words[n] = b.wholeNameOf(word)
		}
		rows = append(rows, remarkRow{strings.Join(words, " "), note.Readable(u.Why)})
	}
	return rows
}
