package timeline

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"safeswap/internal/checkpoint"
	"safeswap/internal/checkpoint/tree"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/sqlite"
	"safeswap/quarantine"
)

// Request says what a rewind is to take back.
type Request struct {
	Point Point
	// Prompt or Session, if set, is whose work since the point goes, wherever it was done. With neither, this
	// project becomes exactly what it was.
	Prompt, Session string
	// Paths, if any, are all that is touched. Git's state then stays.
	Paths []string
	// Force displaces others' work where it is in the way, and SkipConflicts leaves those paths alone.
	Force, SkipConflicts bool
}

// IsExact reports whether it takes back everybody's work.
func (r Request) IsExact() bool { return r.Prompt == "" && r.Session == "" }

// takes reports whether an actor's work is to go. An undo is nobody's work.
func (r Request) takes(a Actor) bool {
	if r.IsExact() {
		return true
	}
	return !a.IsReversal && ((r.Prompt != "" && a.Prompt == r.Prompt) || (r.Session != "" && a.Session == r.Session))
}

// Plan is what a rewind would do.
type Plan struct {
	Request
	// Files say what has happened to each path that goes back, and Git names what goes back of git's state.
	Files []File
	Git   []string
	// NewInGit has those of the names that stand for a branch or a tag that goes.
	NewInGit map[string]bool
	// ByTiming has those of the files and names that only the time of their change ties to the work.
	ByTiming  fsx.PathSet
	Conflicts []quarantine.Conflict
	// Outside are the paths and parts of git's state, among those that go back, that have changed from outside. Sessions are
	// those whose work goes.
	Outside  []string
	Sessions []quarantine.Origin
	Left     Leftovers

	projects []*projectPlan
	items    itemPlan
	prompts  []string // those whose work goes as a whole
	// isInDoubt says that the work may have made changes that were nobody's, because another session's command ran at the same time.
	isInDoubt bool
}

// Leftovers are what a rewind leaves as it is, although it has changed since the point.
type Leftovers struct {
	// Lacking cannot be brought back.
	Lacking []Lack
	// Live are the files that a running program keeps writing to.
	Live []string
	// Outside are the paths, and OutsideGit the parts of git's state, that have changed while the agent was at work, and are not known to be its work.
	Outside, OutsideGit []string
	// Partial are the projects that their checkpoints have covered only in part.
	Partial []string
	// Git names settings and hooks, and what belongs to other work trees.
	Git []string
	// Pushes and Elsewhere are the ids of receipts that have changed a remote, and files outside the project.
	Pushes, Elsewhere []string
	Unkept            []quarantine.Unkept
	// Deleted were made and deleted again.
	Deleted []string
	// MovedIn do go, but are older than the point. Nothing knows where they have come from.
	MovedIn []string
	// Running are the commands that are still at work.
	Running []string
}

// Lack is a path whose old state cannot be had.
type Lack struct{ Path, Why string }

// IsEmpty reports whether all that it would take back is back already.
func (p *Plan) IsEmpty() bool {
	return len(p.Files) == 0 && len(p.Git) == 0 && len(p.Conflicts) == 0 && len(p.Left.Lacking) == 0 && !p.isInDoubt
}

// TakesOthersWork reports whether it goes beyond the work of one session, which is the viewer's if that has one.
func (p *Plan) TakesOthersWork(viewer quarantine.Origin) bool {
	isOthers := func(o quarantine.Origin) bool { return viewer.Session != "" && o.Session != viewer.Session }
	return p.IsExact() && (len(p.Outside) > 0 || len(p.Sessions) > 1 || slices.ContainsFunc(p.Sessions, isOthers))
}

// Fingerprint is the same for two plans only if they do the same to the same files.
func (p *Plan) Fingerprint() string {
	sum := sha256.New()
	fmt.Fprintln(sum, p.Files, p.Git)
	for _, part := range p.projects {
		for _, c := range part.changes {
			if c.Now != nil && !c.Now.IsDir() && !checkpoint.IsInGitDir(c) {
				fmt.Fprintln(sum, c.Path, c.Now.Size, c.Now.Modified, c.Now.Mode)
			}
		}
		for _, wish := range part.wishes {
			fmt.Fprintln(sum, wish.Now, wish.Wanted)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Plan works out a rewind, and touches nothing.
func (t *Timeline) Plan(request Request) (*Plan, error) {
	plan := &Plan{Request: request, NewInGit: map[string]bool{}, ByTiming: fsx.PathSet{}}
	projects, err := t.projectsOf(request)
	if err != nil {
		return nil, err
	}
	plan.Paths = withWholeDatabases(plan.Paths, projects)
	for _, p := range projects {
		if slices.ContainsFunc(projects, func(outer *checkpoint.Project) bool { return holds(outer, p, request.Point) }) {
			continue
		}
		part := &projectPlan{Timeline: t, plan: plan, project: p, skipped: fsx.PathSet{}}
		if err := part.readEvents(); err != nil {
			return nil, err
		}
		part.followPaths()
		plan.projects = append(plan.projects, part)
	}
	for _, part := range plan.projects {
		part.findConflicts()
	}
	if err := t.planItems(plan); err != nil {
		return nil, err
	}
	for _, part := range plan.projects {
		part.chooseChanges()
	}
	plan.projects = slices.DeleteFunc(plan.projects, (*projectPlan).goesWithAnother)
	for _, part := range plan.projects {
		if err := part.planGit(); err != nil {
			return nil, err
		}
		part.describe()
	}
	plan.sort()
	return plan, nil
}

// withWholeDatabases adds the files that only make sense together with one of the paths.
func withWholeDatabases(paths []string, projects []*checkpoint.Project) []string {
	for _, path := range paths {
		unit := sqlite.UnitOf(path)
		isDatabase := func(p *checkpoint.Project) bool { return p.Now(unit).Has(tree.Database) }
		if fsx.Gone(unit) || slices.ContainsFunc(projects, isDatabase) {
			paths = slices.Concat(paths, sqlite.MembersOf(unit))
		}
	}
	return paths
}

// projectsOf returns the projects in which a request may have something to do.
func (t *Timeline) projectsOf(request Request) ([]*checkpoint.Project, error) {
	if request.IsExact() {
		here, err := t.here()
		return []*checkpoint.Project{here}, err
	}
	var projects []*checkpoint.Project
	home := t.Root
	if request.Point.Prompt != nil {
		home = request.Point.Prompt.Root
	}
	if home != "" { // where a command may have run since the last checkpoint
		p, err := t.reader.Project(home, true)
		if err == nil {
			err = t.checkReach(p, request.Point)
		}
		if err != nil {
			return nil, err
		}
		projects = append(projects, p)
	}
	others, err := t.reader.ProjectsWith(request.Point.Time, func(log *checkpoint.Log) bool { return t.hasWorkOf(log, request.takes) })
	return append(projects, slices.DeleteFunc(others, func(p *checkpoint.Project) bool { return slices.Contains(projects, p) })...), err
}

func (p *Plan) sort() {
	slices.SortFunc(p.Files, func(a, b File) int { return tree.ComparePaths(a.Path, b.Path) })
	slices.SortFunc(p.Conflicts, func(a, b quarantine.Conflict) int {
		return cmp.Or(cmp.Compare(b.Fact, a.Fact), cmp.Compare(a.Path, b.Path))
	})
	slices.SortFunc(p.Left.Lacking, func(a, b Lack) int { return cmp.Compare(a.Path, b.Path) })
	p.Files = slices.Compact(p.Files)
	p.Conflicts = slices.CompactFunc(p.Conflicts, func(a, b quarantine.Conflict) bool { return a == b || (a.Path == b.Path && a.Fact+b.Fact == "") })
	p.Left.Lacking = slices.CompactFunc(p.Left.Lacking, func(a, b Lack) bool { return a.Path == b.Path })
	for _, list := range []*[]string{&p.Git, &p.Outside, &p.prompts, &p.Left.Live, &p.Left.Outside, &p.Left.OutsideGit, &p.Left.Git, &p.Left.Running} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
}

// note records whose work goes with a path, or with a part of git's state.
func (p *Plan) note(what string, e event) {
	switch {
	case e.IsReversal:
	case e.ID == "":
		p.Outside = append(p.Outside, what)
	case !slices.ContainsFunc(p.Sessions, func(o quarantine.Origin) bool { return o.Session == e.Session }):
		p.Sessions = append(p.Sessions, quarantine.Origin{Agent: e.Agent, Session: e.Session})
	}
}

// conflict adds one unless the rewind is forced, and reports whether it has.
func (p *Plan) conflict(c quarantine.Conflict) bool {
	if p.Force && c.Forceable {
		return false
	}
	p.Conflicts = append(p.Conflicts, c)
	return true
}

// whose says for a conflict who else has changed something.
func whose(other Actor, request Request) string {
	switch {
	case other.IsReversal:
		return "an undo has changed it too"
	case other.ID == "":
		return "it was changed from outside too"
	case request.Point.Prompt != nil && other.Session == request.Point.Prompt.Session:
		return "another prompt has changed it too"
	case other.Session == "":
		return "command " + other.ID + " has changed it too"
	}
	return "another session has changed it too"
}

func isNothing(err error) bool { return errors.Is(err, quarantine.ErrNothingSelected) }
