package deep

import (
	"path/filepath"
	"slices"
	"strings"
)

// buildTools are compilers, bundlers, package managers and what runs them.
const buildTools = "make gmake ninja cmake meson bazel scons just " +
	"cc c++ gcc g++ clang clang++ as ld ar go cargo rustc zig swift swiftc ghc cabal stack dune mix dotnet " +
	"javac kotlinc mvn mvnw gradle gradlew sbt " +
	"npm npx pnpm yarn bun tsc vite webpack esbuild rollup parcel next nuxt turbo babel " +
	"pip pip3 uv poetry pytest tox mypy sphinx-build hugo jekyll"

// isBuildTool reports whether a process with this argv builds something, as far as that shows.
func isBuildTool(argv []string) bool {
	words := strings.Fields(strings.Join(argv[:min(len(argv), 2)], " ")) // npm puts all its words into the first
	nameOf := func(word string) string {
		name := filepath.Base(word)
		return strings.TrimRight(strings.TrimSuffix(name, filepath.Ext(name)), "0123456789.-")
	}
	if len(words) == 0 {
		return false
	}
	name := nameOf(words[0])
	isInterpreter := slices.Contains([]string{"node", "python", "perl", "ruby", "sh", "bash", "dash", "zsh"}, name)
	if isInterpreter && len(words) > 1 {
		name = nameOf(words[1])
	}
	_, afterTarget, _ := strings.Cut(name, "-linux-gnu-")
	return name == "build" || slices.ContainsFunc(strings.Fields(buildTools), func(tool string) bool { return tool == name || tool == afterTarget })
}
