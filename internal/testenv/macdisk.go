package testenv

import (
	"strings"
	"testing"

	"safeswap/internal/sys/fsx"
)

// NewOnMacDisk returns an empty world on a disk that takes names for one if they differ only in case or Unicode normalisation.
// On Linux it mounts one with the program in macdisk, which takes root. See PrivateMounts for who sees it.
func NewOnMacDisk(t testing.TB) *World {
	t.Helper()
	w := New(t)
	if fsx.Exists(w.Root + "/HOME") {
		return w
	}
	below, point := w.Home, w.Root+"/other"
	mountMacDisk(t, below, point)
	onDisk := strings.NewReplacer(w.Root, point+"/world")
	for name, value := range w.Env {
		w.Env[name] = onDisk.Replace(value)
	}
	w.Root, w.Home, w.Project, w.Store = onDisk.Replace(w.Root), onDisk.Replace(w.Home), onDisk.Replace(w.Project), onDisk.Replace(w.Store)
	w.isOnSlowDisk = true
	w.Reset()
	return w
}
