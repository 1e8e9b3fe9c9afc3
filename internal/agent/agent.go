// Package agent puts the shim under particular agents: their configs, their hooks, and how each starts a shell.
//
// All that is known of an agent is in one file, as an Agent value, and list.go lists them. No other code asks for an agent by name.
package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"safeswap/internal/agent/handover"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/sys/route"
)

// Agent describes one coding agent. Those of All need the fields that are marked as required.
type Agent struct {
	// Name is its program's name, which is also the word for it in verbs, and Title is how it spells itself. Both are required.
	Name, Title string
	// AfterSetup is what the user has to know or do once it is set up.
	AfterSetup string

	// How it is recognized.

	// sign is a variable that it sets for its commands.
	sign string
	// sessionVariable holds the id of its session in a command's environment. For a subagent it is the parent's, as in hook events.
	sessionVariable string
	// promptVariable holds the id of the prompt there. It is for an agent whose hooks we do not know.
	promptVariable string
	// sandboxTemp returns the temp directory that its sandbox gives to commands, if that is not its own.
	sandboxTemp func() string
	// dir returns the directory of its config. Without it, that is ~/.NAME.
	dir func(home string) string
	// snapshotDir is the directory inside dir in which it records its shell's state.
	snapshotDir string
	// unwrap returns the model's command, if text is the script that this agent puts around it. args are $0 and the positionals.
	unwrap func(text string, args []string) (command string, ok bool)
	// dropPreparation takes out of that script the steps that change no file, but look as if they might.
	dropPreparation func(text string) string
	// passesOn reports whether program is its own check on a command, which then runs the next program of that name on PATH.
	passesOn func(program string) bool

	// What --wrap does for it.

	// shellVariable names its shell, if SHELL does not.
	shellVariable string
	// rejectsSh says that it takes only bash or zsh there.
	rejectsSh bool
	// wrapGap returns why some of its commands would get past --wrap on this machine.
	wrapGap func() error
	// lendHooks returns the flags or variables that give it our hooks beside the user's own.
	lendHooks func(l loan) (Launch, error)

	// What --setup writes, and --doctor tries.

	// configFile returns the file that picks its shell, given dir. It is JSON, TOML or .env. Required.
	configFile func(dir string) string
	// table is where the settings go in that file, if not at the top.
	table []string
	// key is the one of them that shows it to be set up. Required.
	key string
	// settings returns what the table has to hold. Required.
	settings func(s site) []handover.Variable
	// hindrance returns why the settings would not reach a command, as a *Hindrance.
	hindrance func(s site) error
	// start returns the argv with which it runs a command. Required.
	start func(s site, command string) []string
	// projectConfigs are a project's files whose settings win over the user's.
	projectConfigs []string
	// findOverride takes the place of the search through projectConfigs. Only --wrap gets around the file that it returns.
	findOverride func(s site, dir string) string
	// commandFile returns the file in dir that defines a slash command, if it has custom ones.
	commandFile func(c slashCommand) (file, text string)

	// What --hook hears and answers.

	// hook is how it is made to call --hook. Required.
	hook hookInstaller
	// hookSwitch is its setting that switches all hooks off.
	hookSwitch setting
	// trustsHooks reports whether the user has trusted the hooks of a set-up, if it skips them until then.
	trustsHooks func(s site) bool
	// shellTool, which is required, fileTools and webTools are its tools' names, as its hook events give them.
	shellTool           string
	fileTools, webTools []string
	// otherTools are regular expressions for the whole names of its tools that may write to files which their input does not name.
	otherTools []string
	// ownMessage begins the texts that it sends itself as prompts, and with which it goes on with the user's.
	ownMessage string
	// pathFields are the fields of a file tool's input that name a file, besides file_path.
	pathFields []string
	// patchField is the field that holds a patch, besides command.
	patchField string
	// denial returns the JSON with which a hook blocks a tool call. Required.
	denial func(reason string) string

	// program is the binary that its hooks and slash commands call, if that is not the running one. readSite sets it.
	program string
}

// binary returns the path that the agent's hooks and slash commands call.
func (a Agent) binary() string { return cmp.Or(a.program, route.Self()) }

// Names returns the names of All.
func Names() (names []string) {
	for _, a := range All() {
		names = append(names, a.Name)
	}
	return names
}

// Choices lists the names of All for a sentence: "a, b or c".
func Choices() string {
	names := Names()
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// Named returns the agent that a user means by name, which may also be its title.
func Named(name string) (Agent, error) {
	word := strings.ToLower(name)
	for _, a := range All() {
		if word == a.Name || strings.ReplaceAll(word, "-", " ") == strings.ToLower(a.Title) {
			return a, nil
		}
	}
	return Agent{}, fmt.Errorf("%q is none of %s", name, strings.Join(Names(), ", "))
}

// knownAgents is made on first use and only once, because every shell command asks several times.
var knownAgents struct {
	once sync.Once
	list []Agent
}

// known returns All, and then the agents that we know less of. The list is for reading only.
func known() []Agent {
	knownAgents.once.Do(func() { knownAgents.list = slices.Concat(All(), others()) })
	return knownAgents.list
}

// byProgram returns the agent whose program has this name. If there is none, it returns one with nothing but the name.
func byProgram(name string) (a Agent, isKnown bool) {
	for _, a := range known() {
		if a.Name == name {
			return a, true
		}
	}
	return Agent{Name: name}, false
}

// Present reports whether the agent seems to be in use here.
func (a Agent) Present(home string) bool {
	holdsProgram := func(dir string) bool { return fsx.Exists(filepath.Join(dir, a.Name)) }
	return fsx.Exists(a.configDir(home)) || slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), holdsProgram)
}
