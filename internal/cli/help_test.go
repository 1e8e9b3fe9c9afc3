package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"safeswap/internal/testenv"
)

func expectWidth(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if len(line) > 80 {
			t.Errorf("this does not fit into 80 columns: %s", line)
		}
	}
}

func TestTheOverviewFitsOneScreenAndNamesEveryVerb(t *testing.T) {
	_, overview := newUser(t).run("--help")
	if expectWidth(t, overview); strings.Count(overview, "\n") > 23 {
		t.Errorf("with a prompt, this needs more than 24 lines:\n%s", overview)
	}
	words := strings.Fields(strings.ReplaceAll(overview, ",", ""))
	for _, v := range verbs() {
		if !slices.Contains(words, v.name) {
			t.Errorf("%s is missing", v.name)
		}
	}
}

func TestEachVerbExplainsItsOptions(t *testing.T) {
	u := newUser(t)
	for _, v := range verbs() {
		_, text := u.run("--help " + v.name[2:])
		expectWidth(t, text)
		for _, line := range []string{"--help " + v.name, v.name + " --help", v.name + " -h"} {
			u.want(line, statusOK, text)
		}
		for _, option := range v.options() {
			if testenv.Contains(t, text, "\n  "+option.name+"  "); option.text == "" {
				t.Errorf("%s %s has no help", v.name, option.name)
			}
		}
	}
	u.want("--help environment", statusOK, "SAFE_SWAP_HOME")
	u.want("--help nonsense", statusUsage, "there is no verb nonsense")
	u.want("--list x", statusUsage, "--help list")
}

func TestTheExamplesUseOnlyOptionsThatExist(t *testing.T) {
	for _, v := range verbs() {
		for _, example := range v.examples {
			words, err := shell.Fields(example, func(string) string { return "" })
			testenv.Must(t, err)
			flags := v.flags()
			flags.SetInterspersed(true)
			if err := flags.Parse(words[1:]); err != nil || words[0] != v.name {
				t.Errorf("%s: %v", example, err)
			}
		}
	}
}

func TestTheManualPageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/safe-swap-sh.1")
	testenv.Must(t, err)
	if _, text := newUser(t).run("--help --man"); text != string(page) {
		t.Error("renew it: go run ./cmd/ssh-shell --help --man >docs/safe-swap-sh.1")
	}
}
