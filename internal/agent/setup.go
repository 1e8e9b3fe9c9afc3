package agent

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"safeswap/internal/agent/handover"
	"safeswap/internal/text/record"
)

// ledger is the file in which a set-up notes what each setting was before ("set"), which files it made ("made"),
// which skill and commands it wrote ("guide"), and how the other files were laid out ("layout").
type ledger []record.Record

func (a Agent) ledgerPath(home string) string {
	return filepath.Join(filepath.Dir(handover.Program(home)), a.ledgerName(a.configDir(home)))
}

func (a Agent) readLedger(home string) (*Change, ledger, error) {
	file, err := new(draft).file(a.ledgerPath(home))
	if err != nil {
		return nil, nil, err
	}
	file.Ours = true
	return file, slices.Collect(record.Read(file.Before)), nil
}

// entry returns the line of a setting, which is empty if there is none.
func (l ledger) entry(name string) (line record.Record, found bool) {
	for _, line := range l {
		if line.Kind == "set" && line.Get("name") == name {
			return line, true
		}
	}
	return record.Record{}, false
}

func (l ledger) made(path string) bool {
	return slices.ContainsFunc(l, func(line record.Record) bool { return line.Kind == "made" && line.Get("path") == path })
}

// Setup returns the changes that put the shim under the agent for good, or with
// remove those that take it out again. It writes nothing.
func (a Agent) Setup(home string, remove bool) ([]Change, error) {
	ledgerFile, notes, err := a.readLedger(home)
	if err != nil {
		return nil, err
	}
	// The ledger is written first and removed last, so that no interruption forgets a value.
	if remove {
		files, err := a.removal(home, &draft{}, notes)
		if err != nil {
			return nil, err
		}
		ledgerFile.After = nil
		files.files = append(files.files, ledgerFile)
		return files.changes(), nil
	}
	files, notes, err := a.installation(home, notes)
	if err != nil {
		return nil, err
	}
	ledgerFile.After = record.Lines(notes...)
	files.files = slices.Insert(files.files, 0, ledgerFile)
	return files.changes(), nil
}

// installation returns the agent's files as they are to be when it is set up, and the ledger that goes with them.
func (a Agent) installation(home string, earlier ledger) (*draft, ledger, error) {
	files := &draft{}
	s, err := a.readSite(home, files)
	if err != nil {
		return nil, nil, err
	}
	notes, err := s.configure(slices.Clone(earlier))
	if err != nil {
		return nil, nil, err
	}
	if err := a.hook.install(s, false); err != nil {
		return nil, nil, err
	}
	for _, c := range files.files {
		if c.Before == nil && c.document != nil && !notes.made(c.Path) {
			notes = append(notes, record.New("made").With("path", c.Path))
		}
	}
	if notes, err = s.installGuides(notes, false); err != nil {
		return nil, nil, err
	}
	files.render()
	notes, err = a.noteLayouts(home, files.changes(), earlier, notes)
	return files, notes, err
}

// removal takes all that a set-up has added out of the files, and returns them. A config that a set-up made goes once it is empty.
func (a Agent) removal(home string, files *draft, notes ledger) (*draft, error) {
	s, err := a.readSite(home, files)
	if err != nil {
		return nil, err
	}
	_, err = s.installGuides(notes, true)
	if err := errors.Join(err, s.restore(notes), a.hook.install(s, true)); err != nil {
		return nil, err
	}
	files.render()
	for _, c := range files.files {
		isEmpty := len(bytes.Trim(c.After, "{} \r\n")) == 0
		switch {
		case c.document == nil:
		case isEmpty && notes.made(c.Path):
			c.After = nil
		default:
			c.After = notes.withLayout(c.Path, c.After)
		}
	}
	return files, nil
}

// configure gives the config our settings, and returns the ledger with what they replace.
func (s site) configure(notes ledger) (ledger, error) {
	s.before = func(name string) string {
		if line, _ := notes.entry(name); line.Bool("had") && handover.IsOurs(s.get(name)) {
			return line.Get("was")
		}
		return s.get(name)
	}
	for _, v := range s.settings(s) {
		was, had := s.document.Get(s.keyOf(v.Name)...)
		if was == v.Value {
			continue
		}
		line, isNoted := notes.entry(v.Name)
		userChangedIt := !handover.IsOurs(was) && was != line.Get("value")
		if !isNoted || userChangedIt {
			notes = slices.DeleteFunc(notes, func(line record.Record) bool { return line.Get("name") == v.Name })
			line = record.New("set").With("name", v.Name).With("value", v.Value)
			notes = append(notes, line.WithBool("had", had && !handover.IsOurs(was)).With("was", was))
		}
		if err := s.document.Set(v.Value, s.keyOf(v.Name)...); err != nil {
			return nil, unusable(s.configPath(), err)
		}
	}
	if err := s.hindered(); err != nil {
		return nil, fmt.Errorf("%s would not be protected: %w", s.Title, err)
	}
	return notes, nil
}

// restore gives the config its old settings back. It leaves alone what the user has changed since.
func (s site) restore(notes ledger) error {
	for _, name := range append(s.variableNames(), s.key) {
		line, _ := notes.entry(name)
		now := s.get(name)
		userChangedIt := now != line.Get("value") && !handover.IsOurs(now)
		var err error
		switch {
		case now == "" || userChangedIt:
		case line.Bool("had"):
			err = s.document.Set(line.Get("was"), s.keyOf(name)...)
		default:
			err = s.document.Unset(s.keyOf(name)...)
		}
		if err != nil {
			return unusable(s.configPath(), err)
		}
	}
	return nil
}
