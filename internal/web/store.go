package web

import (
	"safeswap/internal/run"
	"safeswap/internal/space/usage"
	"safeswap/internal/text/note"
)

type storeAnswer struct {
	Kinds []usage.Kind `json:"kinds"`
	// Projects are the largest first, and the last row is their sum.
	Projects []projectRow `json:"projects"`
	Remarks  []string     `json:"remarks"`
}

type projectRow struct {
	Name string `json:"name"`
	// Sizes has one for each kind, which is empty if it takes nothing.
	Sizes []string `json:"sizes"`
	Total string   `json:"total"`
}

func (s *site) store(nothing) (storeAnswer, error) {
	report, err := usage.Measure(s.settings, s.root, s.history())
	a := storeAnswer{Kinds: usage.Kinds(), Remarks: []string{
		"Checkpoints expire by themselves after " + note.Age(s.settings.Checkpoint.Keep) + ", or past " + note.Bytes(s.settings.Checkpoint.Budget) + ".",
		"To see what else could go: " + run.Program() + " --gc",
	}}
	if err != nil {
		a.Remarks = append(a.Remarks, "Not everything could be measured: "+note.Readable(err.Error()))
	}
	add := func(name string, p usage.Project) {
		row := projectRow{Name: name, Total: note.Bytes(p.Total), Sizes: make([]string, len(a.Kinds))}
		for n, kind := range a.Kinds {
			if p.Bytes[kind] > 0 {
				row.Sizes[n] = note.Bytes(p.Bytes[kind])
			}
		}
		a.Projects = append(a.Projects, row)
	}
	for _, p := range report.Projects {
		if p.Root == "" {
			add("In no project", p)
		} else {
			add(s.wholeNameOf(p.Root), p)
		}
	}
	add("All", report.Sum())
	return a, nil
}
