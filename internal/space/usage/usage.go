// Package usage says what the stores hold, by project and by kind. It only reads.
package usage

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/checkpoint"
	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/project"
	"safeswap/internal/space/regen"
	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// Kind is a reason for which space is taken.
type Kind string

// The kinds.
const (
	Regenerable Kind = "regenerable"  // what can be made again, such as node_modules
	RemovedWork Kind = "removed work" // all else that was deleted
	OldVersions Kind = "old versions" // what was overwritten, and git's earlier states
	Checkpoints Kind = "checkpoints"
	GhostView   Kind = "ghost view"
)

// Kinds returns them in the order in which they are shown.
func Kinds() []Kind { return []Kind{Regenerable, RemovedWork, OldVersions, Checkpoints, GhostView} }

// Project is the space that one project takes.
type Project struct {
	// Root is empty for all that belongs to no project.
	Root  string
	Bytes map[Kind]int64
	Total int64
}

// Measure returns the projects, the largest first. With an error it returns what it could measure.
func Measure(settings config.Settings, dir string, history *quarantine.History) ([]Project, error) {
	m := &measuring{projects: map[string]*Project{}, finder: project.NewFinder(settings.Home, config.PasswdHome())}
	var ids []string
	for r := range history.Receipts() {
		if r.State != quarantine.Purged && !r.Expires { // one that expires has only pieces of the checkpoints'
			ids = append(ids, r.ID)
		}
	}
	var err error
	for _, id := range ids {
		contents, failed := history.Read(id)
		err = errors.Join(err, failed)
		m.addReceipt(contents)
	}
	byRoot, failed := checkpoint.StoresFor(settings, dir).BytesByProject()
	for root, bytes := range byRoot {
		m.add(root, Checkpoints, bytes)
	}
	views, unlisted := view.List(settings.Store)
	for _, v := range views {
		fsx.Measure(v.Dir, func(_ string, info fsx.Info) { m.add(v.Project, GhostView, m.blocks.Add(info)) })
	}
	var projects []Project
	for p := range maps.Values(m.projects) {
		projects = append(projects, *p)
	}
	slices.SortFunc(projects, func(a, b Project) int { return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Root, b.Root)) })
	return projects, errors.Join(err, failed, unlisted)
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
func (m *measuring) rootOf(path string, r quarantine.Contents) string {
	if tree := m.finder.WorkTree(path); tree.IsGit() {
		return tree.Root
	}
	if here := m.finder.Of(r.Dir); fsx.Within(path, r.Dir) || quarantine.HasReservedName(path) {
		return here.Root
	}
	return ""
}

func (m *measuring) addReceipt(r quarantine.Contents) {
	for _, item := range r.Items {
		kept := cmp.Or(item.Entry, item.Fact.Dir)
		if kept == "" || item.State != quarantine.Applied {
			continue
		}
		root, kind := m.rootOf(cmp.Or(item.Path, item.Fact.Path), r), OldVersions
		if item.IsRemoval {
			kind = RemovedWork
		}
		inProject := strings.TrimPrefix(item.Path, root)
		fsx.Measure(kept, func(path string, info fsx.Info) {
			dirs := inProject + strings.TrimPrefix(path, kept)
			if !info.IsDir() {
				dirs = filepath.Dir(dirs)
			}
			if slices.ContainsFunc(strings.Split(dirs, "/"), regen.Named) {
				m.add(root, Regenerable, m.blocks.Add(info))
			} else {
				m.add(root, kind, m.blocks.Add(info))
			}
		})
	}
}
