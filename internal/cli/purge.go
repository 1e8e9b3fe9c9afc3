package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"safeswap/internal/config"
	"safeswap/internal/note"
	"safeswap/internal/run"
	"safeswap/quarantine"
)

func purge(c *call, flags *pflag.FlagSet) func([]string) error {
	older, yes := flags.String("older", "", ""), flags.BoolP("yes", "y", false, "")
	return func(args []string) error {
		if flags.Changed("older") == (len(args) > 0) {
			return c.usage("--purge takes either ids or --older")
		}
		if _, err := run.Join(); err == nil {
			return fail("--purge deletes for good, so it does not run inside a shimmed command: ask the user to run it")
		}
		receipts, err := c.toPurge(args, *older)
		if err != nil {
			return err
		}
		if len(receipts) == 0 {
			c.say("Nothing to purge.")
			return nil
		}
		if !*yes {
			if err := c.confirm(receipts); err != nil {
				return err
			}
		}
		var purged []quarantine.Receipt
		for _, r := range receipts {
			if failed := c.history().Purge(r.ID); failed != nil {
				err = errors.Join(err, fmt.Errorf("cannot purge %s: %w", r.ID, failed))
			} else {
				purged = append(purged, r)
			}
		}
		c.say("Purged " + holdings(purged) + ".")
		return err
	}
}

func (c *call) toPurge(ids []string, older string) ([]quarantine.Receipt, error) {
	var receipts []quarantine.Receipt
	for _, id := range ids {
		r, err := c.find(id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(receipts, r) {
			receipts = append(receipts, r)
		}
	}
	if len(ids) > 0 {
		return receipts, nil
	}
	span, err := config.ParseSpan(older)
	if err != nil {
		return nil, c.usage("--older: " + err.Error())
	}
	return slices.DeleteFunc(c.recent(-1), func(r quarantine.Receipt) bool {
		return !r.Undoable() || time.Since(r.Began) < span
	}), nil
}

func holdings(receipts []quarantine.Receipt) string {
	var sum quarantine.Amount
	for _, r := range receipts {
		if r.Undoable() {
			sum.Files, sum.Bytes, sum.More = sum.Files+r.Files, sum.Bytes+r.Bytes, sum.More || r.More
		}
	}
	return fmt.Sprintf("%s (%s)", note.Count(int64(len(receipts)), "receipt"), note.Amount(sum.Files, sum.Bytes, sum.More))
}

func (c *call) confirm(receipts []quarantine.Receipt) error {
	table := firstFew(c.table(receipts))
	if !term.IsTerminal(0) {
		return fail("this would delete "+holdings(receipts)+" for good; add --yes to go ahead", table...)
	}
	fmt.Fprintf(os.Stderr, "%s\nDelete %s for good? [y/N] ", strings.Join(table, "\n"), holdings(receipts))
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return fail("nothing was deleted")
	}
	return nil
}
