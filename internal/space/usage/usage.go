// Package usage says what the stores hold: by project, by kind and by receipt. It only reads.
package usage

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"safeswap/internal/checkpoint"
	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/project"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// Report has the largest of each list first.
type Report struct {
	Projects []Project
	Receipts []Receipt
}

// Project is the space that one project takes.
type Project struct {
	// Root is empty for all that belongs to no project.
	Root  string
	Bytes map[Kind]int64
	Total int64
}

// Receipt is one that holds something, with what a purge of it alone would free.
type Receipt struct {
	quarantine.Receipt
	Frees int64
}

// Sum adds up the projects.
func (r Report) Sum() Project {
	sum := Project{Bytes: map[Kind]int64{}}
	for _, p := range r.Projects {
		for kind, bytes := range p.Bytes {
			sum.Bytes[kind], sum.Total = sum.Bytes[kind]+bytes, sum.Total+bytes
		}
	}
	return sum
}

// Measure reports on the stores as they are seen from dir. With an error it returns what it could measure.
func Measure(settings config.Settings, dir string, history *quarantine.History) (report Report, err error) {
	m := &measuring{projects: map[string]*Project{}, finder: project.NewFinder(settings.Home, config.PasswdHome())}
	for _, r := range slices.Collect(history.Receipts()) {
		if holdsAnything := r.Undoable() || r.State == quarantine.Running; !holdsAnything || r.Expires { // with the checkpoints, whose pieces it has
			continue
		}
		contents, failed := history.Read(r.ID)
		err = errors.Join(err, failed)
		if frees := m.addReceipt(contents); frees > 0 {
			report.Receipts = append(report.Receipts, Receipt{r, frees})
		}
	}
	byRoot, failed := checkpoint.StoresFor(settings, dir).BytesByProject()
	for root, bytes := range byRoot {
		m.add(root, Checkpoints, bytes)
	}
	views, unlisted := view.List(settings.Store)
	for _, v := range views {
		fsx.Measure(v.Dir, func(_ string, info fsx.Info) { m.add(v.Project, GhostView, m.blocks.Add(info)) })
	}
	for p := range maps.Values(m.projects) {
		report.Projects = append(report.Projects, *p)
	}
	slices.SortFunc(report.Projects, func(a, b Project) int { return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Root, b.Root)) })
	slices.SortStableFunc(report.Receipts, func(a, b Receipt) int { return cmp.Compare(b.Frees, a.Frees) })
	return report, errors.Join(err, failed, unlisted)
}

type measuring struct {
	projects map[string]*Project
	finder   *project.Finder
	blocks   fsx.Blocks
}

func (m *measuring) add(root string, kind Kind, bytes int64) {
	if bytes == 0 {
		return
	}
	if m.projects[root] == nil {
		m.projects[root] = &Project{Root: root, Bytes: map[Kind]int64{}}
	}
	m.projects[root].Bytes[kind] += bytes
	m.projects[root].Total += bytes
}

// rootOf returns the checkout that has the path, or else the project in which the command ran, if the path is in that.
func rootOf(finder *project.Finder, path string, r quarantine.Contents) string {
	if tree := finder.WorkTree(path); tree.IsGit() {
		return tree.Root
	}
	if here := finder.Of(r.Dir); fsx.Within(path, r.Dir) || quarantine.HasReservedName(path) {
		return here.Root
	}
	return ""
}

// addReceipt returns how much a purge of it would free.
func (m *measuring) addReceipt(r quarantine.Contents) int64 {
	var own fsx.Blocks
	eachFile(m.finder, r, func(f keptFile) {
		own.Add(f.info)
		m.add(f.root, f.kind, m.blocks.Add(f.info))
	})
	return own.Freed
}
