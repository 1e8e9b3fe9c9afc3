package agent

import (
	_ "embed"
	"path/filepath"
	"slices"

	"safeswap/internal/text/record"
)

//go:embed SKILL.md
var skill string

const skillFile = "skills/safe-swap/SKILL.md"

// guideLine is the ledger's line for a guide. It has the checksum of the text that the set-up wrote.
const guideLine = "guide"

// guide is a text for the model that a set-up puts into the agent's directory: the skill, or a slash command.
type guide struct {
	path, text string
	// command is the slash command's name. It is empty for the skill.
	command string
}

func (s site) guides() []guide {
	guides := []guide{{path: filepath.Join(s.dir, skillFile), text: skill}}
	if s.commandFile == nil {
		return guides
	}
	for _, c := range s.slashCommands() {
		file, text := s.commandFile(c)
		guides = append(guides, guide{path: filepath.Join(s.dir, file), text: text, command: "/" + c.name})
	}
	return guides
}

// unnotedSkills returns the checksums of the skills of the releases whose ledgers had no line for them.
func unnotedSkills() []string {
	return []string{
		"8822d126cf3a169da9fa6e35407c00dfcdbee0ae01d51699a6d32d5dd4c9390a",
		"f2231ce501ae1bc2d995634537920d8b4421ff541dcb08b97013e4b52c5a18af",
		"4b11a580f5e38f804888771c6d3bf6e0b3110483c11036acb2598f5bd7ca886c",
	}
}

// guideSum returns the checksum of the guide that a set-up wrote at path, or "".
func (l ledger) guideSum(path string) string {
	for _, line := range l {
		if line.Kind == guideLine && line.Get("path") == path {
			return line.Get("sum")
		}
	}
	return ""
}

// guideState is what lies at a guide's path.
type guideState int

const (
	guideMissing        guideState = iota
	guideCurrent                   // as this release writes it
	guideOld                       // as an earlier set-up wrote it
	guideEdited                    // this release's, with changes by the user
	guideOldAndEdited              // an earlier one, with changes by the user
	guideTakenByTheUser            // a command of the user's own that has the same name
)

func (s site) stateOf(g guide, notes ledger) (guideState, error) {
	c, err := s.files.file(g.path)
	if err != nil {
		return guideMissing, err
	}
	found, written := checksum(c.Before), notes.guideSum(g.path)
	switch {
	case c.Before == nil:
		return guideMissing, nil
	case string(c.Before) == g.text:
		return guideCurrent, nil
	case found == written || slices.Contains(unnotedSkills(), found):
		return guideOld, nil
	case written == checksum([]byte(g.text)):
		return guideEdited, nil
	case written == "" && g.command != "":
		return guideTakenByTheUser, nil
	}
	return guideOldAndEdited, nil
}

// installGuides adds the guides to the draft, or takes them out. It returns the ledger that goes with adding them.
func (s site) installGuides(earlier ledger, remove bool) (ledger, error) {
	notes := slices.DeleteFunc(slices.Clone(earlier), func(line record.Record) bool { return line.Kind == guideLine })
	for _, g := range s.guides() {
		state, err := s.stateOf(g, earlier)
		if err != nil {
			return nil, err
		}
		if state == guideTakenByTheUser {
			continue
		}
		c, err := s.files.own(g.path, []byte(g.text), remove)
		if err != nil {
			return nil, err
		}
		c.Ours = state != guideEdited && state != guideOldAndEdited // the user's changes get a diff and a backup
		notes = append(notes, record.New(guideLine).With("path", g.path).With("sum", checksum([]byte(g.text))))
	}
	return notes, nil
}
