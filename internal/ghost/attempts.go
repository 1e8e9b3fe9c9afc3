package ghost

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"safeswap/internal/ghost/view"
	"safeswap/internal/keep"
	"safeswap/internal/splice"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/rules"
)

// RecordAttempts lists what a script tries that the view does not allow, and returns the notes that say so.
// isRoutine knows the files that an agent keeps for itself, whatever it is asked to do.
func RecordAttempts(v *view.View, text, dir string, isRoutine func(path string) bool) (notes []string) {
	record := func(what, why string) {
		_ = v.Record(view.Attempt{Command: secret.Mask(note.Shorten(text, 200)), What: what}) // the kernel stops it either way
		if !v.Copy {
			notes = append(notes, "ghost mode: "+why)
		}
	}
	isOnline := os.Getenv(view.RunVariable) == v.Project+" online"
	if !isOnline && wantsNetwork(text) {
		record("tried to reach the network", "the network is off")
	}
	paths := touchedBy(text, dir)
	if at := slices.IndexFunc(paths, func(path string) bool { return !v.MayWrite(path) && !isRoutine(path) }); at >= 0 {
		record("tried to change "+paths[at]+", outside the project", "only the project and the temp directory can be written")
	}
	return notes
}

// touchedBy returns the paths that a script would change, as far as the rules know.
func touchedBy(text, dir string) (paths []string) {
	commands, _ := splice.Preview(text, dir)
	for _, command := range commands {
		if len(command.Args) > 0 {
			paths = append(paths, keep.Touched(command.Plan(rules.For), command.Args)...)
		}
	}
	return paths
}

// The programs that use the network: always, and with some subcommands.
const (
	networkClients  = "curl|wget|ssh|scp|sftp|nc|ncat|telnet|ftp|ping|dig|gh|aws|gcloud|kubectl|docker"
	packageManagers = "npm|pnpm|yarn|pip|pip3|uv|cargo|go|gem|apt|apt-get|brew"
)

func wantsNetwork(text string) bool {
	holdsAny := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	// Most commands are spared the compiling of the pattern.
	if !holdsAny(text, strings.Split(networkClients+"|"+packageManagers+"|git|/dev/tcp/", "|")...) {
		return false
	}
	const (
		commandStart = `(?m)(?:^|[;&|(` + "`" + `]|\b(?:sudo|xargs|env|exec|time|then|do)\s)\s*(?:\w+=\S*\s+)*(?:\S*/)?`
		client       = `(?:` + networkClients + `)\s`
		remoteGit    = `git\s+(?:-\S+\s+\S+\s+)*(?:push|pull|fetch|clone|ls-remote)\b`
		download     = `(?:` + packageManagers + `)\s+(?:install|add|ci|get|publish|update|i)\b`
		pattern      = commandStart + `(?:` + client + `|` + remoteGit + `|` + download + `)[^;&|\n]*|/dev/tcp/\S*`
	)
	return slices.ContainsFunc(regexp.MustCompile(pattern).FindAllString(text, -1), func(command string) bool {
		return !holdsAny(command, "localhost", "127.0.0.1", "[::1]", "--offline", "--version", "--help")
	})
}
