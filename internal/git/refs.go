package git

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"safeswap/internal/sys/fsx"
	"safeswap/quarantine"
)

// symbolic starts the value of a ref that names another.
const symbolic = "ref: "

const reflogMessage = "safe-swap-sh --undo"

// ref has an object or another ref as its value.
type ref struct {
	valueOnly
	repo *Repo
	name string
}

func (t ref) look() (string, error) {
	t.name = t.repo.spelled(t.name)
	// A listing reads all the refs beside it, so it is only for a name that turns out to mean another.
	if out, err := t.repo.Output("rev-parse", "--revs-only", t.name, "--symbolic-full-name", t.name); err == nil {
		if object, name, _ := strings.Cut(out, "\n"); out == "" || name == t.name+"\n" {
			return object, nil
		}
	}
	out, err := t.repo.Output("for-each-ref", "--format=%(refname) %(objectname) %(symref)", t.name)
	for line := range strings.Lines(out) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2 || fields[0] != t.name: // a pattern also matches what is below it
		case len(fields) > 2:
			return symbolic + fields[2], nil
		default:
			return fields[1], nil
		}
	}
	return "", err
}

// objectsIn returns all that looks like an object's name.
func objectsIn(text string) []string {
	return regexp.MustCompile(`\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b`).FindAllString(text, -1)
}

func isObjectName(text string) bool {
	return text != "" && strings.Trim(text, "0123456789abcdef") == ""
}

// IsAncestor reports whether the history of tip is known to hold commit.
func (r *Repo) IsAncestor(commit, tip string) bool {
	_, err := r.Output("merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

func (t ref) restore(old quarantine.HeldFact, _ string, _ *quarantine.Journal) error {
	return t.repo.setRef(t.name, old.Value)
}

// setRef points a ref at an object or at another ref. An empty value deletes it.
func (r *Repo) setRef(name, value string) (err error) {
	switch target, isSymbolic := strings.CutPrefix(value, symbolic); {
	case value == "":
		_, err = r.Output("update-ref", "--no-deref", "-d", "--", name)
	case isSymbolic:
		_, err = r.Output("symbolic-ref", "-m", reflogMessage, "--", name, target)
	default:
		_, err = r.Output("update-ref", "--no-deref", "-m", reflogMessage, "--", name, value)
	}
	return err
}

func (t ref) describe(old, now string) (label, change string) {
	return refLabel(t.name), moved(old, now)
}

func moved(old, now string) string {
	return fmt.Sprintf("it is at %s now, and the old tip is %s", short(now), short(old))
}

func refLabel(name string) string {
	if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
		return "branch " + branch
	}
	if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
		return "tag " + tag
	}
	return name
}

// stash has a line for each entry as its value, newest first.
type stash struct {
	valueOnly
	repo *Repo
}

const stashRef = "refs/stash"

func (t stash) look() (string, error) {
	return t.repo.Output("log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "--date=raw",
		"--format=%H%x09%gd%x09%gn%x09%ge%x09%gs", stashRef, "--")
}

// restore keeps on top what was stashed after the run.
func (t stash) restore(old quarantine.HeldFact, now string, _ *quarantine.Journal) error {
	known := slices.Collect(strings.Lines(old.Value + old.Left + old.After))
	// The stash is a reflog, which can only be built anew, oldest entry first.
	later := slices.DeleteFunc(slices.Collect(strings.Lines(now)), func(line string) bool { return slices.Contains(known, line) })
	if err := t.repo.setRef(stashRef, ""); err != nil {
		return err
	}
	for _, line := range slices.Backward(slices.AppendSeq(later, strings.Lines(old.Value))) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 5)
		if len(fields) < 5 {
			return fmt.Errorf("a stash entry is damaged: %q", line)
		}
		_, date, _ := strings.Cut(strings.TrimSuffix(fields[1], "}"), "@{")
		cmd := t.repo.Command("update-ref", "--create-reflog", "-m", fields[4], "--", stashRef, fields[0])
		cmd.Env = append(cmd.Env, "GIT_COMMITTER_DATE=@"+date, "GIT_COMMITTER_NAME="+fields[2], "GIT_COMMITTER_EMAIL="+fields[3])
		if err := finish(cmd, "update-ref"); err != nil {
			return err
		}
	}
	return nil
}

func (stash) describe(string, string) (label, change string) {
	return "the stash", "changed since; newer entries would stay on top"
}

// CurrentBranch returns the ref that HEAD names, or "" if it is detached.
func (r *Repo) CurrentBranch() string {
	value, _ := r.headValue() // the client remembers an error
	if branch, attached := strings.CutPrefix(value, symbolic); attached {
		return r.spelled(branch)
	}
	return ""
}

// FullName returns the ref that a command means by name. It resolves @{-1} and
// the like, and otherwise puts prefix before the name.
func (r *Repo) FullName(prefix, name string) string {
	if name == "-" {
		name = "@{-1}"
	}
	if strings.Contains(name, "@{") || name == "HEAD" || name == "@" {
		return r.Line("rev-parse", "--symbolic-full-name", name)
	}
	return r.spelled(prefix + name)
}

// spelled returns the name under which git lists a ref. On a disk that ignores case, any spelling leads git to the ref's file.
func (r *Repo) spelled(ref string) string {
	if !strings.HasPrefix(ref, "refs/") || !filepath.IsLocal(ref) || filepath.Clean(ref) != ref {
		return ref
	}
	return strings.TrimPrefix(fsx.Spelled(r.Common+"/"+ref, r.Common), r.Common+"/")
}
