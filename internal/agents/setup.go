package agents

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"safeswap/internal/caller"
	"safeswap/internal/confedit"
	"safeswap/internal/entry"
	"safeswap/internal/record"
	"safeswap/internal/route"
)

//go:embed SKILL.md
var skill []byte

//go:embed plugin.ts
var plugin string

const (
	skillFile  = "skills/safe-swap/SKILL.md"
	pluginFile = "plugins/safe-swap.ts"
)

// Setup returns the changes that put the shim under the agent for good, or with
// remove those that take it out again. It writes nothing.
func (a Agent) Setup(home string, remove bool) ([]Change, error) {
	files := &draft{}
	// The ledger says what each setting was before, and which files we made.
	// It is written first, so that no interruption forgets a value.
	ledgerPath := filepath.Join(filepath.Dir(entry.LastingAt(home).Path), a.Name+"."+caller.Print(caller.ConfigDir(home, a.Name))+".setup")
	stored, err := files.file(ledgerPath)
	if err != nil {
		return nil, err
	}
	ledger := slices.Collect(record.Read(stored.Before))
	s, err := a.visit(home, files)
	if err != nil {
		return nil, err
	}
	if remove {
		err = s.restore(ledger)
	} else {
		ledger, err = s.configure(ledger)
	}
	if err == nil {
		err = s.install(files, remove)
	}
	if err != nil {
		return nil, err
	}
	made := func(path string) bool {
		return slices.ContainsFunc(ledger, func(r record.Record) bool { return r.Kind == "made" && r.Get("path") == path })
	}
	for _, c := range files.files {
		if c.Before == nil && c.document != nil && !made(c.Path) {
			ledger = append(ledger, record.New("made").With("path", c.Path))
		}
	}
	if stored.After, stored.Ours = record.Lines(ledger...), true; remove {
		stored.After, files.files = nil, append(files.files[1:], stored)
	}
	return files.changes(made), nil
}

func lineFor(ledger []record.Record, name string) int {
	return slices.IndexFunc(ledger, func(r record.Record) bool { return r.Kind == "set" && r.Get("name") == name })
}

func (s site) configure(ledger []record.Record) ([]record.Record, error) {
	s.before = func(name string) string {
		if at := lineFor(ledger, name); at >= 0 && entry.IsOurs(s.get(name)) && ledger[at].Bool("had") {
			return ledger[at].Get("was")
		}
		return s.get(name)
	}
	for _, v := range s.settings(s) {
		was, had := s.document.Get(s.keyOf(v.Name)...)
		if was == v.Value {
			continue
		}
		if at := lineFor(ledger, v.Name); at < 0 || !entry.IsOurs(was) && was != ledger[at].Get("value") {
			ledger = append(slices.DeleteFunc(ledger, func(r record.Record) bool { return r.Get("name") == v.Name }),
				record.New("set").With("name", v.Name).With("value", v.Value).WithBool("had", had && !entry.IsOurs(was)).With("was", was))
		}
		if err := s.document.Set(v.Value, s.keyOf(v.Name)...); err != nil {
			return nil, unreadable(s.config(s.dir), err)
		}
	}
	if err := s.hindered(); err != nil {
		return nil, fmt.Errorf("%s would not be protected: %w", s.Title, err)
	}
	return ledger, nil
}

// restore leaves alone what the user has changed since.
func (s site) restore(ledger []record.Record) error {
	for _, name := range append(entry.Names(), s.key) {
		var line record.Record
		if at := lineFor(ledger, name); at >= 0 {
			line = ledger[at]
		}
		var err error
		switch now := s.get(name); {
		case now == "" || now != line.Get("value") && !entry.IsOurs(now):
		case line.Bool("had"):
			err = s.document.Set(line.Get("was"), s.keyOf(name)...)
		default:
			err = s.document.Unset(s.keyOf(name)...)
		}
		if err != nil {
			return unreadable(s.config(s.dir), err)
		}
	}
	return nil
}

// install adds or removes the hook and the skill.
func (s site) install(files *draft, remove bool) error {
	content := func(text []byte) []byte {
		if remove {
			return nil
		}
		return text
	}
	err := files.own(filepath.Join(s.dir, skillFile), content(skill))
	if c, _ := files.file(filepath.Join(s.dir, skillFile)); err == nil && c.Before != nil && !bytes.Equal(c.Before, skill) {
		c.Ours = false // the user may have edited it
	}
	if s.hookFile == "" {
		text := strings.Replace(plugin, `"safe-swap-sh"`, jsonString(route.Self()), 1)
		return errors.Join(err, files.own(filepath.Join(s.dir, pluginFile), content([]byte(text))))
	}
	path := filepath.Join(s.dir, s.hookFile)
	document, failed := files.document(path)
	if err = errors.Join(err, failed); err != nil {
		return err
	}
	hooks := document.(*confedit.JSON)
	for i, name := range s.hookEvents {
		tools := s.fileTools
		if i == 0 || s.Name == "codex" { // whose shell tool takes patches too
			tools = slices.Concat(tools, s.webTools, []string{s.shellTool})
		}
		if err := s.placeHook(hooks, name, "^("+strings.Join(tools, "|")+")$", remove); err != nil {
			return unreadable(path, err)
		}
	}
	return nil
}

// placeHook leaves exactly one hook of ours for the event, or none. The user's may share its group.
func (s site) placeHook(hooks *confedit.JSON, event, matcher string, remove bool) (err error) {
	missing := !remove
	for group := len(hooks.Elements("hooks", event)) - 1; group >= 0; group-- {
		key := []string{"hooks", event, strconv.Itoa(group)}
		matches, _ := hooks.Get(append(key, "matcher")...)
		key = append(key, "hooks")
		for at := len(hooks.Elements(key...)) - 1; at >= 0; at-- {
			switch command, _ := hooks.Get(append(key, strconv.Itoa(at), "command")...); {
			case !strings.HasSuffix(command, s.hookCall()) || command != s.hookCommand() && !strings.Contains(command, "safe-swap"):
			case missing && command == s.hookCommand() && matches == matcher:
				missing = false
			case len(hooks.Elements(key...)) == 1:
				err = errors.Join(err, hooks.Remove(group, "hooks", event))
			default:
				err = errors.Join(err, hooks.Remove(at, key...))
			}
		}
	}
	if missing && err == nil {
		return hooks.Append(fmt.Sprintf(`{"matcher":%s,"hooks":[{"type":"command","command":%s}]}`,
			jsonString(matcher), jsonString(s.hookCommand())), "hooks", event)
	}
	return err
}

func (a Agent) hookCommand() string { return route.Quote(route.Self()) + a.hookCall() }

func (a Agent) hookCall() string { return " --hook " + a.Name }

// hooked reports whether the hook is in place, and leads to this binary.
func (s site) hooked(files *draft) bool {
	if s.hookFile == "" {
		text, _ := os.ReadFile(filepath.Join(s.dir, pluginFile))
		return strings.Contains(string(text), jsonString(route.Self()))
	}
	document, err := files.document(filepath.Join(s.dir, s.hookFile))
	return err == nil && slices.ContainsFunc(document.(*confedit.JSON).Elements("hooks", s.hookEvents[0]), func(element string) bool {
		return strings.Contains(element, jsonString(s.hookCommand()))
	})
}

// hooksOff returns the setting that has switched the agent's hooks off, or "".
func (s site) hooksOff(files *draft) string {
	name, setting, _ := strings.Cut(s.hookSwitch, " ")
	key, off, _ := strings.Cut(setting, "=")
	if document, err := files.document(filepath.Join(s.dir, name)); name != "" && err == nil {
		if value, _ := document.Get(strings.Split(key, ".")...); value == off {
			return key + " in " + name
		}
	}
	return ""
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
