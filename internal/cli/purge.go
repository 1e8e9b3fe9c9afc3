package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"safeswap/internal/space/usage"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/quarantine"
)

func onlyTheUser(what string) error {
	return fail(what + " deletes for good, so it does not run inside a shimmed command: ask the user to run it")
}

func purge(c *call, flags *pflag.FlagSet) func([]string) error {
	yes := flags.BoolP("yes", "y", false, "do not ask")
	path := flags.String("path", "", "only this `PATH`, which also goes from the checkpoints")
	flags.String("older", "", "every receipt that is older than this `AGE`")
	kindWord := flags.String("kind", "", "only this `KIND`: "+strings.Join(kindWords(), ", "))
	return func(args []string) error {
		kind, err := c.kindNamed(*kindWord, flags)
		if err != nil {
			return err
		}
		before, err := c.when(flags, "older")
		if err != nil {
			return err
		}
		var paths []string
		if flags.Changed("path") {
			if paths, err = c.locateAll([]string{*path}); err != nil {
				return err
			}
		}
		byID := len(args) > 0
		byAge := !before.IsZero()
		byPath := len(paths) > 0
		switch {
		case byID && byAge, byPath && kind != "", !byID && !byAge && !byPath && kind == "":
			return c.usage("--purge takes either ids or --older, or one of --path and --kind with or without those")
		case underAgent():
			return onlyTheUser("--purge")
		}
		var receipts []quarantine.Receipt
		if byID {
			receipts, err = c.findAll(args, paths...)
		} else {
			receipts = c.search(query{path: first(paths), tools: true, only: func(r quarantine.Receipt) bool {
				return r.Undoable() && (!byAge || r.Began.Before(before))
			}})
		}
		if err != nil {
			return err
		}
		if byPath {
			defer c.tellOfPacks(paths[0])
			if receipts, err = c.holding(receipts, paths[0], byID); err != nil {
				return err
			}
		}
		if receipts, err = c.unpinned(receipts, byID); err != nil {
			return err
		}
		request := purgeRequest{paths: paths, kind: kind, withCheckpoints: byPath && !byID && !byAge, isConfirmed: *yes}
		if err := c.choose(&request, receipts); err != nil {
			return err
		}
		return c.purge(request)
	}
}

// purgeRequest is what the user has asked to be deleted: the receipts, or only what they have at the paths or of the kind.
type purgeRequest struct {
	paths []string
	kind  usage.Kind
	// withCheckpoints has the checkpoints' copies of the paths deleted too.
	withCheckpoints bool
	isConfirmed     bool

	receipts []quarantine.Receipt
	only     map[string][]string // the paths to take from each receipt that does not go whole
}

func kindWords() (words []string) {
	for _, kind := range usage.KindsInReceipts() {
		words = append(words, kind.Word())
	}
	return words
}

// kindNamed returns "" if --kind is not given.
func (c *call) kindNamed(word string, flags *pflag.FlagSet) (usage.Kind, error) {
	if at := slices.Index(kindWords(), word); at >= 0 {
		return usage.KindsInReceipts()[at], nil
	}
	if flags.Changed("kind") {
		return "", c.usage("--kind takes one of " + strings.Join(kindWords(), ", "))
	}
	return "", nil
}

// choose gives the request those of the receipts from which it takes anything.
func (c *call) choose(request *purgeRequest, receipts []quarantine.Receipt) error {
	request.only = map[string][]string{}
	for _, r := range receipts {
		paths := request.paths
		if request.kind != "" {
			c.progress.set("looking at " + r.ID)
			contents, err := c.history().Read(r.ID)
			if err != nil {
				return fail("cannot read receipt " + r.ID + ": " + err.Error() + "; nothing was deleted")
			}
			if paths = usage.PathsOf(c.Settings, contents, request.kind); len(paths) == 0 {
				continue
			}
		}
		request.receipts, request.only[r.ID] = append(request.receipts, r), paths
	}
	return nil
}

func (c *call) findAll(ids []string, paths ...string) (receipts []quarantine.Receipt, err error) {
	for _, id := range ids {
		r, err := c.find(id, paths...)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(receipts, r) {
			receipts = append(receipts, r)
		}
	}
	return receipts, nil
}

// holding returns those of the receipts that may hold path. It is an error if the user has named one that does not.
func (c *call) holding(receipts []quarantine.Receipt, path string, named bool) (rest []quarantine.Receipt, err error) {
	for _, r := range receipts {
		if !c.lacks(r.ID, path) {
			rest = append(rest, r)
		} else if named {
			return nil, fail("receipt "+r.ID+" does not hold "+c.path(path)+"; nothing was deleted",
				"Those that do: "+c.program+" --list --path "+c.path(path))
		}
	}
	return rest, nil
}

// lacks reports whether a receipt is known to hold nothing at path. If it cannot be read, acting on it reports why.
func (c *call) lacks(id, path string) bool {
	contents, err := c.history().Read(id, path)
	return err == nil && len(contents.Items) == 0
}

// tellOfPacks is for someone who purges a secret: git's objects cannot be deleted by path.
func (c *call) tellOfPacks(path string) {
	var ids []string
	gitDir := fsx.ProjectOf(filepath.Dir(path)) + "/.git"
	for _, r := range c.search(query{path: gitDir, tools: true, only: quarantine.Receipt.Undoable}) {
		if contents, err := c.history().Read(r.ID); err != nil || slices.ContainsFunc(contents.Items, mayHoldPack) {
			ids = append(ids, r.ID)
		}
	}
	if len(ids) > 0 {
		c.sayFolded("", "Git objects, which may hold a copy, stay in receipt "+note.Some(ids)+". They go only with "+c.program+" --purge ID.", 0)
	}
}

func mayHoldPack(item quarantine.Item) bool {
	if item.Entry == "" {
		return false
	}
	_, err := fsx.Lstat(item.Entry + "/objects.pack")
	return err == nil || (item.Fact.Name != "" && !fsx.Absent(err))
}

// unpinned returns those of the receipts that may be deleted. It is an error if the user has named one that may not.
func (c *call) unpinned(receipts []quarantine.Receipt, named bool) (rest []quarantine.Receipt, err error) {
	for _, r := range receipts {
		switch {
		case !r.Pinned:
			rest = append(rest, r)
		case named:
			return nil, fail("receipt "+r.ID+" is pinned; nothing was deleted", "First: "+c.program+" --unpin "+r.ID)
		default:
			c.say("Receipt " + r.ID + " is pinned, and stays.")
		}
	}
	return rest, nil
}

func (c *call) purge(request purgeRequest) (err error) {
	receipts, paths, withCheckpoints := request.receipts, request.paths, request.withCheckpoints
	var copies int64
	if withCheckpoints {
		if copies, err = c.checkpoints().Purge(paths, true); err != nil {
			return fail("cannot look through the checkpoints: " + err.Error() + "; nothing was deleted")
		}
	}
	if len(receipts) == 0 && copies == 0 {
		c.say("Nothing to purge.")
		return nil
	}
	var parts, table []string
	if len(receipts) > 0 {
		parts, table = append(parts, c.holdings(request)), firstFew(c.table(receipts))
	}
	if copies > 0 {
		parts = append(parts, note.Count(copies, "version")+" of "+c.path(paths[0])+" from the checkpoints")
	}
	holdings := strings.Join(parts, " and ")
	if !request.isConfirmed {
		if !term.IsTerminal(0) {
			return fail("this would delete "+holdings+" for good; add --yes to go ahead", table...)
		}
		c.progress.stop()
		fmt.Fprintln(os.Stderr, strings.Join(table, "\n"))
		if !c.confirm("Delete " + holdings + " for good?") {
			return fail("nothing was deleted")
		}
	}
	for i, r := range receipts {
		c.progress.set(fmt.Sprintf("purging %d of %d", i+1, len(receipts)))
		var failed error
		if only := request.only[r.ID]; len(only) > 0 {
			failed = c.history().PurgePaths(r.ID, only...)
		} else {
			failed = c.history().Purge(r.ID)
		}
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("cannot purge all of %s: %w", r.ID, failed))
		}
	}
	if withCheckpoints {
		_, failed := c.checkpoints().Purge(paths, false)
		err = errors.Join(err, failed)
	}
	if err == nil {
		c.say("Purged " + holdings + ".")
	}
	if err == nil && copies > 0 && fsx.Exists(paths[0]) && !c.Skips(paths[0]) {
		c.sayFolded("", "The next checkpoint copies "+c.path(paths[0])+" again, unless it is under skip in the config.", 0)
	}
	return err
}

// holdings says what a purge takes. A file that has another name elsewhere frees nothing.
func (c *call) holdings(request purgeRequest) string {
	pieces := fsx.PathSet{}
	var blocks fsx.Blocks
	var files int64
	var uncounted bool // the purge may take more than can be seen
	for _, r := range request.receipts {
		c.progress.set("measuring " + r.ID)
		contents, err := c.history().Read(r.ID, request.only[r.ID]...)
		uncounted = uncounted || err != nil
		for _, item := range contents.Items {
			if item.IsPacked() {
				files += item.Amount().Files
			}
			for _, path := range item.Pieces() {
				if info, err := fsx.Lstat(path); err == nil && !pieces[path] {
					pieces[path] = true
					blocks.Add(info)
				}
			}
			if item.Entry == "" {
				continue
			}
			held := fsx.Measure(item.Entry, func(_ string, info fsx.Info) { blocks.Add(info) })
			uncounted = uncounted || held.Err != nil
			if item.IsFiles() {
				files += held.Files
			}
		}
	}
	what := note.Count(int64(len(request.receipts)), "receipt")
	switch {
	case len(request.paths) > 0:
		what = c.path(request.paths[0]) + " from " + what
	case request.kind == usage.Regenerable:
		what = "what can be regenerated from " + what
	case request.kind != "":
		what = "the " + string(request.kind) + " from " + what
	}
	count := note.Count(files, "file")
	if uncounted {
		count = "at least " + count
	}
	return fmt.Sprintf("%s (%s, freeing %s)", what, count, note.Bytes(blocks.Freed))
}
