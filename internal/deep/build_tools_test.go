package deep

import (
	"strings"
	"testing"
)

func TestABuildToolIsKnownByItsArgv(t *testing.T) {
	for argv, want := range map[string]bool{
		"make|-j4": true, "/usr/bin/x86_64-linux-gnu-gcc-12|-c": true, "ld.lld": true, "npm run build": true,
		"node|/p/node_modules/vite/bin/vite.js": true, "python3.12|build.py": true,
		"python3|train.py|make": false, "perl|-e|make": false, "bash|-c|make": false, "node": false, "": false,
	} {
		if got := isBuildTool(strings.Split(argv, "|")); got != want {
			t.Errorf("%q: %v", argv, got)
		}
	}
}
