package usage

import (
	"os"
	"testing"

	"safeswap/internal/config"
	. "safeswap/internal/testenv"
	"safeswap/quarantine"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestEachByteIsOfOneProjectAndOneKind(t *testing.T) {
	const unit = 1 << 20
	w := New(t)
	w.Sh(`fill() { mkdir -p "$(dirname "$1")"; head -c $(($2 << 20)) /dev/urandom >"$1"; }
		fill app/node_modules/big 3; fill app/notes 2; fill ~/other/data 5; fill ~/loose 4
		"$SHIM" -c 'rm -r app'; "$SHIM" -c 'cp /dev/null ~/loose'; cd ~/other; "$SHIM" --checkpoint`)
	report, err := Measure(config.LoadFrom(w.Home, ""), w.Project, quarantine.Open(w.Store, w.Project))
	Must(t, err)
	got := map[string]map[Kind]int64{}
	for _, p := range report.Projects {
		got[p.Root] = p.Bytes
	}
	for _, want := range []struct {
		root  string
		kind  Kind
		units int64
	}{{w.Project, Regenerable, 3}, {w.Project, RemovedWork, 2}, {w.Project, Checkpoints, 0}, {"", OldVersions, 4}, {w.Home + "/other", Checkpoints, 5}} {
		if bytes := got[want.root][want.kind]; bytes/unit != want.units {
			t.Errorf("%+v: got %d in %v", want, bytes, got)
		}
	}
}
