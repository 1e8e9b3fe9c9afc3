package record

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func FuzzAnyBytesSurviveAndNoTornLineParses(f *testing.F) {
	for _, seed := range []string{"plain", "a b", "new\nline\t\xff\xfe", `q" ;`, " ;", `\`, "é 日本", "k=v", "\u2028\x1b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		line := New("step").With("path", value).With("last", "x").String()
		got, ok := Parse(line)
		if !ok || got.Get("path") != value || got.Get("last") != "x" || strings.ContainsAny(line, "\n\r\x1b") {
			t.Fatalf("%q became %q, then %+v", value, line, got)
		}
		for cut := range len(line) {
			if torn, ok := Parse(line[:cut]); ok {
				t.Fatalf("%q parses as %+v", line[:cut], torn)
			}
		}
	})
}

func TestReadPassesOverBadLines(t *testing.T) {
	var kinds []string
	for r := range Read([]byte("one ;\ntwo n=\"1\n\x00\x00\nthree n=3 ;\r\nfour n=4")) {
		kinds = append(kinds, r.Kind)
	}
	if !slices.Equal(kinds, []string{"one", "three"}) {
		t.Fatal(kinds)
	}
}

func TestFieldsKeepTheirTypesAndZeroValuesAreNotWritten(t *testing.T) {
	when := time.Date(2026, 3, 1, 9, 30, 0, 1, time.UTC)
	line := New("step").WithInt("n", -3).WithBool("late", true).WithTime("time", when).With("only", "a").With("only", "b c").
		WithInt("none", 0).WithBool("none", false).WithTime("none", time.Time{}).With("none", "").String()
	if want := `step n=-3 late=yes time=2026-03-01T09:30:00.000000001Z only=a only="b c" ;`; line != want {
		t.Fatal(line)
	}
	r, _ := Parse(line)
	if r.Int("n") != -3 || !r.Bool("late") || !r.Time("time").Equal(when) {
		t.Errorf("%+v", r)
	}
	if !slices.Equal(r.All("only"), []string{"a", "b c"}) {
		t.Errorf("%+v", r)
	}
}

func TestRecordsBuiltFromOneShareNothing(t *testing.T) {
	base := New("step").With("a", "1").With("b", "2").With("c", "3")
	one, two := base.With("d", "one"), base.With("d", "two")
	if one.Get("d") != "one" || two.Get("d") != "two" {
		t.Errorf("%v, %v", one, two)
	}
}

func TestWithAllIsWithForEachValue(t *testing.T) {
	base := New("step").WithAll("n", []string{"1", "2", "3"}) // which leaves room in its fields
	first, _ := base.WithAll("path", []string{"", "a"}), base.WithAll("path", []string{"b"})
	if want := base.With("path", "").With("path", "a"); first.String() != want.String() {
		t.Errorf("got %s, want %s", first, want)
	}
}
