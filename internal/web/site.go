package web

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"safeswap/internal/checkpoint"
	"safeswap/internal/config"
	"safeswap/internal/ghost/view"
	"safeswap/internal/run"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

var errStale = errors.New("nothing was touched, because something has changed since this was shown. Look again")

// site is what both views have: a project, and what has been done to it from the page.
type site struct {
	settings config.Settings
	// root is the project's directory, or the working directory where there is no project.
	root string

	mu   sync.Mutex // held by each action
	done []outcome  // newest first
}

// locked returns an action that waits for the others.
func locked[Request, Answer any](s *site, do func(Request) (Answer, error)) action {
	return actionOf(func(request Request) (Answer, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return do(request)
	})
}

// history opens the receipts anew, since stores come and go while a page is open.
func (s *site) history() *quarantine.History {
	checkpoint.StoresFor(s.settings, s.root).CatchUp()
	return quarantine.Open(s.settings.Store, s.root)
}

// nameOf shows a path as people know it.
func (s *site) nameOf(path string) string {
	if name, isInView := view.NameOf(s.settings.Store, path); isInView {
		return name
	}
	if fsx.Below(path, s.root) && s.root != "/" {
		return note.Readable(path[len(s.root)+1:])
	}
	return s.wholeNameOf(path)
}

func (s *site) wholeNameOf(path string) string {
	if home := s.settings.Home; len(home) > 1 && fsx.Within(path, home) {
		path = "~" + path[len(home):]
	}
	return note.Readable(path)
}

// outcome is something that has been done from the page. The server remembers it, so that a reload does not lose its undo.
type outcome struct {
	Message  string   `json:"message"`
	Warnings []string `json:"warnings,omitempty"`
	// Receipt is the id by which it is undone, and Command does that in a terminal. Both are empty once it has been undone.
	Receipt string `json:"receipt,omitempty"`
	Command string `json:"command,omitempty"`
	IsUndo  bool   `json:"isUndo,omitempty"`
}

// conclude remembers what was done. After a failure that is whatever the receipt holds, if there is one.
func (s *site) conclude(o outcome, err error) (outcome, error) {
	if err != nil && o.Receipt == "" {
		return o, err
	}
	if err != nil {
		o.Message = "That was not finished: " + note.Readable(err.Error()) + ". Nothing is lost."
	}
	if o.Receipt != "" {
		o.Command = fmt.Sprint(run.Program(), " --undo ", o.Receipt)
	}
	s.done = slices.Insert(s.done, 0, o)
	return o, nil
}

func readableAll(texts []string) (readable []string) {
	for _, text := range texts {
		readable = append(readable, note.Readable(text))
	}
	return readable
}
