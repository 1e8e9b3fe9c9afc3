//go:build darwin || portable

package view

import (
	"errors"
	"syscall"
)

var errNoOverlay = errors.New("this system has no overlays")

// Entered reports false: only an overlay is entered.
func (v *View) Entered() bool { return false }

// HoldUp is the holder of an overlay, which is never started here.
func HoldUp(string) {}

// CopiedUp reports false.
func CopiedUp(string) bool { return false }

// Opaque reports false.
func Opaque(string) bool { return false }

func (v *View) hasSurvivors() bool { return false }

func (visit *Visit) join() error { return errNoOverlay }

func (visit *Visit) spawn(string, []string, *syscall.ProcAttr) (int, error) { return 0, errNoOverlay }
