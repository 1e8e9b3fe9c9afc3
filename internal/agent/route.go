package agent

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"safeswap/internal/agent/confedit"
	"safeswap/internal/agent/handover"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
	"safeswap/internal/text/note"
)

// site is an agent's place on this machine, with its config read.
type site struct {
	Agent
	home, dir string
	// shells is the directory with our shells and start-up files, which the config is to name.
	shells   handover.Dir
	document confedit.Document
	files    *draft
	// before returns what a setting was before we changed it. Only Agent.settings may call it.
	before func(name string) string
}

// readSite reads the agent's config into files. If that fails, the site lacks only its document.
func (a Agent) readSite(home string, files *draft) (s site, err error) {
	a.program = handover.Program(home)
	s = site{Agent: a, home: home, dir: a.configDir(home), shells: handover.LastingAt(home), files: files}
	s.document, err = files.document(s.configPath())
	return s, err
}

// byEachBinary returns the site once for each binary that its hooks may name: the copy, the one beside the shell that its config names,
// which differs if XDG_DATA_HOME did, and as earlier releases had it, the running one.
func (s site) byEachBinary() (sites []site) {
	for _, program := range []string{s.program, handover.ProgramFor(s.get(s.key)), route.Self()} {
		s.program = program
		sites = append(sites, s)
	}
	return sites
}

func (s site) configPath() string { return s.configFile(s.dir) }

func (s site) keyOf(name string) []string { return append(slices.Clone(s.table), name) }

// get returns a setting of the agent's table, or "".
func (s site) get(name string) string {
	value, _ := s.document.Get(s.keyOf(name)...)
	return value
}

func (s site) switchesUsOff() bool { return strings.EqualFold(s.get("SAFE_SWAP"), "off") }

// variableNames returns the names of the variables that --setup may put into the agent's table.
func (a Agent) variableNames() []string {
	if a.shellVariable == "" {
		return handover.Names()
	}
	return append(handover.Names(), a.shellVariable)
}

// Route is how an agent that has been set up starts a command.
type Route struct {
	Config    string
	Args      []string
	Variables []handover.Variable
	// Hooked says that its own file tools are covered too.
	Hooked bool
	// HooksOff is the setting that keeps the hook from running, if there is one.
	HooksOff string
}

// ErrNotSetUp says that an agent's config does not lead to the shim.
var ErrNotSetUp = errors.New("not set up")

// Hindrance is why a config that leads to the shim would not protect the agent.
type Hindrance struct{ Cause, Fix string }

func (h *Hindrance) Error() string { return h.Cause + ": " + h.Fix }

// Route reads the agent's config, and returns what it would do with a command. With a *Hindrance it returns the route too.
func (a Agent) Route(home, command string) (Route, error) {
	s, err := a.readSite(home, &draft{})
	if err != nil {
		return Route{}, err
	}
	if !handover.IsOurs(s.get(a.key)) {
		return Route{}, ErrNotSetUp
	}
	r := Route{Config: s.configPath(), Args: a.start(s, command), Hooked: slices.ContainsFunc(s.byEachBinary(), a.hook.isInstalled), HooksOff: s.hooksOff()}
	for _, name := range a.variableNames() {
		if value := s.get(name); value != "" {
			r.Variables = append(r.Variables, handover.Variable{Name: name, Value: value})
		}
	}
	return r, s.hindered()
}

func (s site) hindered() error {
	if s.switchesUsOff() {
		return &Hindrance{Cause: "its config sets SAFE_SWAP to off", Fix: "take that out"}
	}
	if s.hindrance != nil {
		return s.hindrance(s)
	}
	return nil
}

// setting is one value in a file of the agent's directory. The names of its key are joined with dots.
type setting struct{ file, key, value string }

// hooksOff returns the setting that has switched the agent's hooks off, or "".
func (s site) hooksOff() string {
	off := s.hookSwitch
	if off.file == "" {
		return ""
	}
	paths := []string{filepath.Join(s.dir, off.file)}
	for _, name := range s.projectConfigs {
		paths = append(paths, filepath.Join(fsx.ProjectOf(fsx.WorkingDir()), name))
	}
	for _, path := range paths {
		document, err := s.files.document(path)
		if err != nil {
			continue // the agent cannot take a setting from it either
		}
		if value, _ := document.Get(strings.Split(off.key, ".")...); value == off.value {
			return off.key + " in " + note.Word(path)
		}
	}
	return ""
}

// Override is a project's file that takes an agent off its route.
type Override struct {
	File string
	// NeedsWrap says that the file does so by being there, so that no edit of it helps.
	NeedsWrap bool
}

// Override looks for such a file in the project at dir.
func (a Agent) Override(home, dir string) (o Override, found bool) {
	if a.findOverride != nil {
		s, _ := a.readSite(home, &draft{}) // Route reports a config that cannot be read
		o = Override{File: a.findOverride(s, dir), NeedsWrap: true}
		return o, o.File != ""
	}
	project := fsx.ProjectOf(dir)
	for above := range fsx.Upward(dir) {
		for _, name := range a.projectConfigs {
			// In the home directory, the file of that name is the user's own config.
			if path := filepath.Join(above, name); above != home && a.leadsAway(path) {
				return Override{File: path}, true
			}
		}
		if above == project {
			break
		}
	}
	return Override{}, false
}

// leadsAway reports whether the config at path picks another shell, or switches us off.
func (a Agent) leadsAway(path string) bool {
	document, err := new(draft).document(path)
	if err != nil {
		return false // the agent cannot take a setting from it either
	}
	s := site{Agent: a, document: document}
	value := s.get(a.key)
	return (value != "" && !handover.IsOurs(value)) || s.switchesUsOff()
}
