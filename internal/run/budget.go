package run

import (
	"bytes"
	"errors"
	"time"

	"safeswap/internal/text/note"
	"safeswap/internal/text/record"
	"safeswap/internal/text/secret"
	"safeswap/quarantine"
)

// Journal is a quarantine.Journal whose copies count against the run's limits.
type Journal struct {
	*quarantine.Journal
	budget budget
}

// Pause comes before the real program. It tells the run's other twins what has been copied, and stops the
// clock until the next copy. After an error the copies may not outlast a crash.
func (j *Journal) Pause() error {
	defer j.budget.publish()
	return j.Flush()
}

// Skip masks the secrets in the line that it leaves.
func (j *Journal) Skip(what, why string) { j.Journal.Skip(secret.Mask(what), secret.Mask(why)) }

// Close ends the journal.
func (j *Journal) Close() {
	_ = j.Pause() // whoever has destroyed something has paused before that, and has seen the error
	j.Journal.Close()
}

// CheckCopy returns an error if the run may not copy that many bytes in all.
func (r *Run) CheckCopy(bytes int64) error {
	if bytes > r.MaxCopy {
		return limitError("a copy would pass max_copy, " + note.Bytes(r.MaxCopy))
	}
	return nil
}

// Cost is what copying has taken of a run's limits.
type Cost struct {
	bytes int64
	time  time.Duration
}

// Plus returns the sum.
func (c Cost) Plus(other Cost) Cost { return Cost{c.bytes + other.bytes, c.time + other.time} }

func (c Cost) minus(other Cost) Cost { return Cost{c.bytes - other.bytes, c.time - other.time} }

// IsZero reports whether nothing has been copied.
func (c Cost) IsZero() bool { return c == Cost{} }

// TakeCost returns the cost of the journal's copies since it was last called.
func (j *Journal) TakeCost() Cost {
	all := j.budget.published.Plus(j.budget.current())
	cost := all.minus(j.budget.taken)
	j.budget.taken = all
	return cost
}

// Refund is for a copy that has turned out needless, and has been dropped.
func (j *Journal) Refund(cost Cost) { j.budget.refunded = j.budget.refunded.Plus(cost) }

// IsOverLimit reports whether a copy has failed for max_copy or max_copy_time.
func IsOverLimit(err error) bool {
	_, is := errors.AsType[limitError](err)
	return is
}

type limitError string

func (e limitError) Error() string { return string(e) }

// budget holds a run to max_copy and max_copy_time.
type budget struct {
	run *Run
	// These are about the stretch of copying that is under way.
	since  time.Time // zero if there is none
	bytes  int64
	before Cost // what the whole run had spent when it began

	refunded         Cost // and not published yet
	published, taken Cost // of all its stretches, for TakeCost
}

func (b *budget) current() Cost {
	if b.since.IsZero() {
		return Cost{}
	}
	return Cost{b.bytes, time.Since(b.since)}
}

func (b *budget) spend(bytes int64) error {
	if b.since.IsZero() {
		b.before = b.run.totalSpent()
		b.since = time.Now()
	}
	spent := b.before.Plus(b.current()).minus(b.refunded)
	if err := b.run.CheckCopy(spent.bytes + bytes); err != nil {
		return err
	}
	if spent.time > b.run.MaxCopyTime {
		return limitError("copying has passed max_copy_time, " + b.run.MaxCopyTime.String())
	}
	b.bytes += bytes
	return nil
}

func (b *budget) publish() {
	cost := b.current()
	if change := cost.minus(b.refunded); !change.IsZero() {
		b.run.recordSpent(change)
	}
	b.published, b.refunded, b.since, b.bytes = b.published.Plus(cost), Cost{}, time.Time{}, 0
}

const spentMarker = "spent"

// spending is the sum of a run's "spent" markers. Each of them repeats that sum as far as its writer had read, so a
// twin starts from the last one, however many there are.
type spending struct {
	sum    Cost
	offset int64 // in the run's file, up to which the sum goes
	unsent Cost  // of a process that does not write to that
}

func (r *Run) recordSpent(cost Cost) {
	if !r.Going() {
		r.spent.unsent = r.spent.unsent.Plus(cost)
		return
	}
	r.mark(record.New(spentMarker).WithInt("bytes", cost.bytes).WithInt("nanoseconds", int64(cost.time)).WithInt("offset", r.spent.offset).
		WithInt("sum-bytes", r.spent.sum.bytes).WithInt("sum-nanoseconds", int64(r.spent.sum.time)), "")
}

func (r *Run) totalSpent() Cost {
	if r.spent.offset == 0 {
		last := r.lastSpent()
		r.spent.offset, r.spent.sum = last.Int("offset"), Cost{last.Int("sum-bytes"), time.Duration(last.Int("sum-nanoseconds"))}
	}
	text := r.linesFrom(r.spent.offset)
	for marker := range record.Read(text) {
		if marker.Kind == spentMarker {
			r.spent.sum = r.spent.sum.Plus(Cost{marker.Int("bytes"), time.Duration(marker.Int("nanoseconds"))})
		}
	}
	r.spent.offset += int64(len(text))
	return r.spent.sum.Plus(r.spent.unsent)
}

// lastSpent reads backwards in growing windows. It returns the zero record if there is none.
func (r *Run) lastSpent() (last record.Record) {
	for window, size := int64(4096), r.fileSize(); ; window *= 8 {
		text := r.linesFrom(max(size-window, 0))
		if at := bytes.LastIndex(text, []byte("\n"+spentMarker+" ")); at >= 0 {
			line, _, _ := bytes.Cut(text[at+1:], []byte("\n"))
			last, _ = record.Parse(string(line)) // after a torn one, all are read
			return last
		}
		if window >= size {
			return last
		}
	}
}
