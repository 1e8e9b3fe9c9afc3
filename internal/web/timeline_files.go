package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"safeswap/internal/checkpoint/session"
	"safeswap/internal/checkpoint/timeline"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/textdiff"
)

// subject is something that has diffs: an entry, a prompt or a preview. The page knows it by a key that changes when it does.
// Nothing of a file is read until the page asks.
type subject struct {
	comparisons []timeline.Comparison
	// partial is a prompt whose comparisons have yet to be found.
	partial *session.Prompt
	counts  *counts
}

func (b *browsing) remember(stamp string, s *subject) (key string) {
	key = fmt.Sprintf("%.12x", sha256.Sum256([]byte(stamp)))
	if b.subjects[key] == nil {
		b.subjects[key] = s
	}
	return key
}

func (b *browsing) subjectOf(stamp string, comparisons []timeline.Comparison) (key string) {
	return b.remember(stamp, &subject{comparisons: comparisons})
}

func (b *browsing) subjectOfPrompt(group timeline.Group, isPartial bool) (key string) {
	stamps := []string{fmt.Sprint(group.Prompt.ID(), isPartial, group.Prompt.Ended)}
	for _, e := range group.Entries {
		stamps = append(stamps, e.Stamp())
	}
	if isPartial {
		return b.remember(strings.Join(stamps, " "), &subject{partial: group.Prompt})
	}
	return b.subjectOf(strings.Join(stamps, " "), group.Comparisons())
}

func (b *browsing) find(t *timeline.Timeline, key string) (*subject, error) {
	s := b.subjects[key]
	if s == nil {
		return nil, errors.New("this is from an earlier run of the server. Reload the page")
	}
	if p := s.partial; p != nil {
		log, err := t.Log(timeline.Query{Since: new(timeline.Before(*p)), Session: p.Session})
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(log.Groups, func(g timeline.Group) bool { return g.Prompt != nil && g.Prompt.ID() == p.ID() }); at >= 0 {
			s.comparisons = log.Groups[at].Comparisons()
		}
		s.partial = nil
	}
	return s, nil
}

// What a reversal does to a file.
const (
	restored = "restore"
	setAside = "set aside"
)

type fileRow struct {
	Name string `json:"name"`
	// Path is as it is on disk, which need not be text.
	Path      []byte `json:"path,omitempty"`
	How       string `json:"how"`
	IsOutside bool   `json:"isOutside,omitempty"` // of the project, so that only its receipt can bring it back
	IsBinary  bool   `json:"isBinary,omitempty"`
	Added     int    `json:"added,omitempty"`
	Removed   int    `json:"removed,omitempty"`
	Remark    string `json:"remark,omitempty"`
}

func (b *browsing) fileRowOf(file timeline.File) fileRow {
	row := fileRow{Name: b.nameOf(file.Path), Path: []byte(file.Path), How: string(file.How), IsOutside: !fsx.Within(file.Path, b.root)}
	if file.IsDir {
		row.Name += "/"
	}
	return row
}

type counts struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// IsPartial says that there were too many files to count the lines of all.
	IsPartial bool `json:"isPartial,omitempty"`
}

// counts takes the keys of the subjects that have come into sight.
func (b *browsing) counts(t *timeline.Timeline, keys []string) (map[string]*counts, error) {
	const mostFiles = 500
	all := map[string]*counts{}
	var comparisons []timeline.Comparison
	var owners []*counts
	for _, key := range keys {
		s, err := b.find(t, key)
		if err != nil {
			return nil, err
		}
		if s.counts == nil {
			s.counts = &counts{Files: len(s.comparisons), IsPartial: len(s.comparisons) > mostFiles}
			for _, c := range s.comparisons[:min(len(s.comparisons), mostFiles)] {
				comparisons, owners = append(comparisons, c), append(owners, s.counts)
			}
		}
		all[key] = s.counts
	}
	for n, d := range t.Compare(comparisons) {
		added, removed := textdiff.Count(d.Lines())
		owners[n].Added, owners[n].Removed = owners[n].Added+added, owners[n].Removed+removed
	}
	return all, nil
}

type filesRequest struct {
	Subject string `json:"subject"`
	Path    []byte `json:"path"` // for a diff
	From    int    `json:"from"`
}

type filesPage struct {
	Files []fileRow `json:"files,omitempty"`
	Rest  int       `json:"rest"`
}

func (b *browsing) files(t *timeline.Timeline, q filesRequest) (page filesPage, err error) {
	const atOnce = 100
	s, err := b.find(t, q.Subject)
	if err != nil {
		return page, err
	}
	rest := s.comparisons[min(max(q.From, 0), len(s.comparisons)):]
	for _, d := range t.Compare(rest[:min(len(rest), atOnce)]) {
		row := b.fileRowOf(d.File)
		row.Added, row.Removed = textdiff.Count(d.Lines())
		row.IsBinary = (d.Old.Binary || d.Now.Binary) && d.Lacking == ""
		page.Files = append(page.Files, row)
	}
	page.Rest = len(rest) - len(page.Files)
	return page, nil
}

func (b *browsing) diff(t *timeline.Timeline, q filesRequest) (page diffPage, err error) {
	s, err := b.find(t, q.Subject)
	if err != nil {
		return page, err
	}
	at := slices.IndexFunc(s.comparisons, func(c timeline.Comparison) bool { return c.Path == string(q.Path) })
	if at < 0 {
		return page, errors.New("it has no change to that file")
	}
	for _, d := range t.Compare(s.comparisons[at : at+1]) {
		if d.Lacking != "" {
			return diffPage{Rows: []textdiff.Row{}, Remark: "There is no diff, because " + note.Readable(d.Lacking) + "."}, nil
		}
		page = pageOf(d.Lines(), q.From).withImages(d.Path, d.Old, d.Now)
		if d.IsDir {
			page.Remark = "This is a directory."
		} else if s.comparisons[at].IsWithPresent() {
			page.Remark = "No checkpoint has what the command left, so this compares with the file as it is now."
		}
	}
	return page, nil
}
