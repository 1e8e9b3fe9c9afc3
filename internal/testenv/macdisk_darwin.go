package testenv

import "testing"

func mountMacDisk(t testing.TB, _, _ string) {
	t.Helper()
	t.Skip("this disk tells cases apart")
}
