package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"safeswap/internal/sys/fsx"
	. "safeswap/internal/testenv"
)

// docPages returns the text of each page, by its path.
func docPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	Must(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../CONTRIBUTING.md") {
		text, err := os.ReadFile(path)
		Must(t, err)
		pages[path] = string(text)
	}
	return pages
}

// varying matches the words of a transcript that differ from run to run: ids and hashes, which in the docs mix digits and letters, and
// then dates, times, ages, sizes and the spaces that align them.
var varying = regexp.MustCompile(`\b([0-9a-z]{8}|[0-9a-f]{12})\b|\w+day, [\d-]{10}|\d\d:\d\d:\d\d|\b\d+[smhd]\b|[\d.]+ [kMG]?B\b| {2,}`)

// outputPattern returns a pattern for what a transcript shows, and the ids that its groups stand for.
func outputPattern(shown string) (pattern *regexp.Regexp, ids []string) {
	var text strings.Builder
	end := 0
	for _, at := range varying.FindAllStringSubmatchIndex(shown, -1) {
		word, isIDLike := shown[at[0]:at[1]], at[2] >= 0
		if isIDLike && !strings.ContainsAny(word, "0123456789") {
			continue
		}
		text.WriteString(regexp.QuoteMeta(shown[end:at[0]]))
		if end = at[1]; isIDLike {
			ids = append(ids, word)
			fmt.Fprintf(&text, "([0-9a-z]{%d})", len(word))
		} else {
			text.WriteString(`(?:\w+day, [\d-]{10}|[\d:]{8}|\d+[smhd]|[\d.]+ [kMG]?B| +)`)
		}
	}
	text.WriteString(regexp.QuoteMeta(shown[end:]))
	return regexp.MustCompile("^" + strings.ReplaceAll(text.String(), `\.\.\.`+"\n", "(?:.*\n)*") + "$"), ids
}

// replay runs a transcript's commands, each with the ids that the earlier ones have really printed.
func replay(w *World, transcript string) {
	realIDs := map[string]string{}
	for _, exchange := range regexp.MustCompile(`(?m)^\$ `).Split(transcript, -1)[1:] {
		command, shown, _ := strings.Cut(exchange, "\n")
		for shownID, realID := range realIDs {
			command = strings.ReplaceAll(command, shownID, realID)
		}
		printed := w.Run("bash", "-c", "exec 2>&1; "+command).Stdout
		pattern, ids := outputPattern(shown)
		match := pattern.FindStringSubmatch(printed)
		if match == nil {
			w.T.Fatalf("for %s the docs show\n%s\nbut it prints\n%s", command, shown, printed)
		}
		for i, id := range ids {
			realIDs[id] = match[i+1]
		}
	}
}

func TestEveryTranscriptInTheDocsIsReal(t *testing.T) {
	t.Parallel()
	Need(t, "git")
	Need(t, "python3")
	scenes, err := os.ReadFile("testdata/scenes.sh")
	Must(t, err)
	transcripts := 0
	for path, text := range docPages(t) {
		for _, block := range regexp.MustCompile("(?s)(?:<!-- scene: (\\w+) -->\n)?```console\n(.*?)```").FindAllStringSubmatch(text, -1) {
			transcripts++
			t.Run(filepath.Base(path)+"/"+block[1], func(t *testing.T) {
				t.Parallel()
				if block[1] == "" {
					t.Fatalf("this transcript names no scene:\n%s", block[2])
				}
				w := New(t)
				w.Env["PATH"] += ":" + filepath.Dir(Binary)
				w.Env["SAFE_SWAP_CONFIG"] = ""
				w.Sh(string(scenes) + block[1])
				replay(w, block[2])
			})
		}
	}
	if transcripts < 10 {
		t.Errorf("only %d transcripts were found", transcripts)
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages := docPages(t)
	hasHeading := func(text, anchor string) bool {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			if strings.ReplaceAll(words, " ", "-") == anchor {
				return true
			}
		}
		return false
	}
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if !fsx.Exists(target) || (link[2] != "" && !hasHeading(pages[target], link[2])) {
				t.Errorf("%s: %s leads nowhere", path, link[0][1:])
			}
		}
	}
}
