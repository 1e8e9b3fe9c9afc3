//go:build real

package main

import "testing"

func TestRealBuildIsTheSameInDeepMode(t *testing.T) {
	t.Parallel()
	work := deepWorks("1")[0]
	sameInDeepMode(deepWorld(t, work), work)
}
