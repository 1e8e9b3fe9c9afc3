package testenv

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on that many cases from a fixed seed. The flags
// -rapid.seed and -rapid.checks, where given, explore others.
func Property(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			Must(t, f.Value.Set(value))
			defer f.Value.Set(f.DefValue) //nolint:errcheck // it is the flag's own default
		}
	}
	rapid.Check(t, property)
}

// Under returns the world with its failures going to a property's check.
func (w *World) Under(t *rapid.T) *World {
	under := *w
	under.T = propertyT{w.T, t}
	return &under
}

type propertyT struct {
	testing.TB
	check *rapid.T
}

func (t propertyT) Fatal(args ...any)                 { t.check.Fatal(args...) }
func (t propertyT) Fatalf(format string, args ...any) { t.check.Fatalf(format, args...) }
