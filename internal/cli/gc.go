package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"safeswap/internal/config"
	"safeswap/internal/space/gc"
	"safeswap/internal/space/retention"
	"safeswap/internal/sys/fsx"
	"safeswap/internal/text/note"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
	"safeswap/rules"
)

// autoTime is how long one turn of retention.auto goes on planning, and then again how long it goes on deleting.
const autoTime = 10 * time.Second

func collect(c *call, flags *pflag.FlagSet) func([]string) error {
	roots := flags.StringSlice("roots", nil, "also judge each entry of this `DIR`; commas part several")
	protect := flags.StringArray("protect", nil, "keep this `PATH` too")
	budget := flags.String("budget", "", "how much may stay, as a `SIZE` such as 5G")
	receipt := flags.String("receipt", "", "also write the decisions to this `FILE`, as JSON")
	offline := flags.Bool("offline", false, "ask no remote, and so keep every checkout that has one")
	inJSON := flags.Bool("json", false, aboutJSON)
	really := flags.Bool("collect", false, "delete what could go")
	auto := flags.Bool("auto", false, "collect one slice, as retention.auto does")
	flags.String("older", "", "keep whatever is younger than this `AGE`")
	return func(args []string) error {
		switch {
		case len(args) > 0:
			return c.usage("--gc takes no " + note.Word(args[0]) + "; other directories go after --roots")
		case *auto && (flags.NFlag() > 1 || !c.AutoCollect):
			return c.usage("--auto takes nothing else, and needs retention.auto in the config")
		case *auto:
			return c.collectAuto()
		}
		collector := c.collector()
		collector.Offline = *offline
		protected, err := c.protected(*protect)
		if err != nil {
			return err
		}
		collector.Protect = func() []string { return append(config.Load().Protect, protected...) }
		if collector.Roots, err = c.roots(*roots); err != nil {
			return err
		}
		before, err := c.when(flags, "older")
		if err != nil {
			return err
		}
		collector.Before = cmp.Or(before, collector.Before)
		if flags.Changed("budget") {
			if collector.Budget, err = config.ParseSize(*budget); err != nil {
				return c.usage("--budget " + err.Error())
			}
		}
		if *really && underAgent() {
			return onlyTheUser("--gc --collect")
		}
		if *really && len(c.Problems) > 0 {
			return fail("nothing was deleted: the config has a problem, so a path that it protects may not be")
		}
		return c.collect(collector, *really, *inJSON, *receipt)
	}
}

func (c *call) collector() *gc.Collector {
	return &gc.Collector{
		History: c.history(), Home: c.Home, Budget: c.Budget, Before: time.Now().Add(-c.OlderThan), Show: c.wholePath,
		Protect: func() []string { return config.Load().Protect }, Working: func(what string) { c.progress.set("looking at " + what) },
	}
}

// protected returns the paths of --protect, which takes lists with commas as --roots does.
// A path that is not known to exist is an error, because a typo would leave the intended one unprotected.
func (c *call) protected(words []string) (paths []string, err error) {
	known := func(word string) bool {
		path, err := c.locate(word)
		return err == nil && (fsx.Exists(path) || len(c.search(query{path: path, tools: true, most: 1})) > 0)
	}
	for _, word := range words {
		list := []string{word}
		if !known(word) {
			list = strings.Split(word, ",")
		}
		if at := slices.IndexFunc(list, func(word string) bool { return !known(word) }); at >= 0 {
			return nil, fail("--protect: there is no " + note.Word(list[at]) + ", on disk or in a receipt; nothing was deleted")
		}
		paths = append(paths, list...)
	}
	return c.locateAll(paths)
}

// roots returns the directories of --roots, each once.
func (c *call) roots(words []string) (roots []string, err error) {
	paths, err := c.locateAll(words)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		root := fsx.Real(path)
		if why := c.whyNoRoot(root); why != "" {
			return nil, fail("refused ("+why+"): --roots "+note.Word(root), "Name a directory that holds only what may go, such as old work trees.")
		}
		if !isDir(root) {
			return nil, fail("--roots: " + note.Word(root) + " is not a directory")
		}
		for _, other := range roots {
			if fsx.Below(root, other) || fsx.Below(other, root) {
				return nil, c.usage("--roots: " + note.Word(root) + " and " + note.Word(other) + " overlap")
			}
		}
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// whyNoRoot returns why the entries of dir must never be candidates for deletion, or "".
func (c *call) whyNoRoot(dir string) string {
	// These are system directories too, but people do keep old work trees in them.
	usual := slices.Contains([]string{"/tmp", "/private/tmp", "/mnt", "/srv"}, dir)
	if why := (&rules.Protected{}).Refuses(dir); why != "" && !usual {
		return why
	}
	for _, home := range []string{c.Home, config.PasswdHome()} {
		if home != "" && fsx.Within(fsx.Real(home), dir) {
			return "this is, or holds, your home directory"
		}
	}
	return ""
}

func (c *call) collect(collector *gc.Collector, really, inJSON bool, receipt string) error {
	decisions, err := collector.Plan()
	if err != nil {
		return err
	}
	for i := range decisions {
		decisions[i].Command = secret.Mask(decisions[i].Command)
	}
	// The decisions are written before they are carried out as well as after, so that no deletion goes unrecorded.
	if err := writeDecisions(receipt, decisions); err != nil {
		return fail("cannot write " + note.Word(receipt) + ": " + note.Cause(err) + "; nothing was deleted")
	}
	if really {
		for i, d := range decisions {
			decisions[i] = collector.Carry(d)
		}
	}
	sums := c.account(decisions)
	expired, expiryErr := c.checkpoints().Expire(!really)
	if inJSON {
		for _, d := range decisions {
			sayJSON(c, d)
		}
	} else {
		c.sayDecisions(decisions)
		c.sayOutcome(decisions, sums, collector.Budget, really)
		c.sayExpiry(expired, really)
	}
	if err := writeDecisions(receipt, decisions); err != nil {
		return err
	}
	if slices.ContainsFunc(decisions, func(d gc.Decision) bool { return d.Action == gc.Failed }) {
		return fail("not everything could be deleted")
	}
	if expiryErr != nil {
		return fail("the checkpoints could not all be looked through: " + expiryErr.Error())
	}
	return nil
}

// account returns the bytes for each action, and records what the stores hold now.
func (c *call) account(decisions []gc.Decision) map[gc.Action]int64 {
	sums := map[gc.Action]int64{}
	var inStores int64
	for _, d := range decisions {
		sums[d.Action] += d.Bytes
		if d.ID != "" && d.Action != gc.Collected {
			inStores += d.Bytes
		}
	}
	retention.Counted(c.Store, inStores)
	return sums
}

func writeDecisions(path string, decisions []gc.Decision) error {
	if path == "" {
		return nil
	}
	var text bytes.Buffer
	for _, d := range decisions {
		if err := json.NewEncoder(&text).Encode(d); err != nil {
			return err
		}
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}

// collectAuto is one bounded turn of retention.auto. It asks no remote, so a checkout that has one stays.
func (c *call) collectAuto() error {
	if len(c.Problems) > 0 { // a path that the config protects may not be
		return nil
	}
	lock, err := os.OpenFile(quarantine.CollectorArea.In(c.Store), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	err = fsx.Flock(lock, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) { // another process is taking this turn
		return nil
	}
	if err != nil {
		return err
	}
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 10) // only a courtesy to the user's commands
	collector := c.collector()
	collector.Offline = true
	collector.Until = time.Now().Add(autoTime)
	decisions, err := collector.Plan()
	if err != nil {
		return err
	}
	end := time.Now().Add(autoTime)
	for i := 0; i < len(decisions) && time.Now().Before(end); i++ {
		decisions[i] = collector.Carry(decisions[i])
	}
	c.account(decisions)
	return nil
}
