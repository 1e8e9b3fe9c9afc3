package cli

import "testing"

func TestWideCharactersTakeTwoColumns(t *testing.T) {
	lines := aligned([][]cell{{{text: "资料"}, {text: "rm 这是一个很长的文件名字"}}, {{text: "e\u0301"}, {text: "x"}}}, 20, false)
	if lines[0] != "资料  rm 这是一个很…" || lines[1] != "e\u0301     x" || tail("/项目/资料", 6) != "…/资料" {
		t.Fatalf("%q, %q", lines, tail("/项目/资料", 6))
	}
}
