package attempt

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/internal/shuffle"
	"github.com/starling/starling/jobs/internal/spool"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

const (
	// maxFanIn bounds the runs in one merge, whose frames would otherwise outgrow the processor's cache.
	maxFanIn = 1024
	// maxSpools bounds those that it reads from, each of which may hold a file descriptor.
	maxSpools = 128
)

type reduceAttempt struct {
	*attempt
	quota  *semaphore.Weighted // of memory for the spools
	spools []*spool.Spool
	// done counts each byte as often as it is fetched or merged, and total is where it will end.
	done, total atomic.Int64
}

func (r *reduceAttempt) progress() (done, total int64) { return r.done.Load(), r.total.Load() }

// frameMemory is the part of the task's memory for the frames of a merge. The rest is for spools.
func (r *reduceAttempt) frameMemory() int64 { return r.host.Memory / 4 }

func (r *reduceAttempt) newSpool() *spool.Spool {
	r.mu.Lock()
	defer r.mu.Unlock()
	created := r.host.NewSpool(r.quota)
	r.spools = append(r.spools, created)
	return created
}

func (r *reduceAttempt) run() error {
	r.quota = semaphore.NewWeighted(r.host.Memory - r.frameMemory())
	defer func() {
		for _, s := range r.spools {
			_ = s.Remove() // The result does not depend on it, and the next start clears what is left.
		}
	}()
	runs, err := r.gather()
	if err != nil {
		return err
	}
	r.counters.ShuffleBytes = shuffle.Size(runs)
	r.total.Store(r.done.Load() + shuffle.Size(runs))
	for n := nextMerge(runs, r.frameMemory()); n < len(runs); n = nextMerge(runs, r.frameMemory()) {
		merged, err := r.mergeToRun(runs[:n])
		if err != nil {
			return err
		}
		runs = append(runs[n:], merged)
	}
	return r.writePart(func(part *partWriter) error {
		return r.merge(runs, func(sorted records) error {
			groups := newGroups(sorted, r.job.Compare, r.job.SameGroup)
			if err := r.reduce(r.job.NewReducer, part, groups); err != nil {
				return err
			}
			r.counters.ReduceInputRecords, r.counters.Heaviest = groups.read, task.Group{Key: r.showKey(groups), Records: groups.most}
			return nil
		})
	})
}

// showKey puts the key of the largest group into words.
func (r *reduceAttempt) showKey(g *groups) string {
	text := string(g.largest)
	if r.job.ShowKey != nil && g.most > 0 {
		text = r.job.ShowKey(g.largest)
	}
	return text[:min(len(text), MaxName)]
}

// nextMerge puts the smallest runs first and returns how many of them to merge: all if they fit in one merge, and
// otherwise no more than will make the rest fit.
func nextMerge(runs []shuffle.Run, memory int64) int {
	slices.SortStableFunc(runs, func(a, b shuffle.Run) int { return cmp.Compare(a.Size, b.Size) })
	fit, spools := 0, map[*spool.Spool]bool{}
	for ; fit < min(len(runs), maxFanIn); fit++ {
		spools[runs[fit].Spool] = true
		if memory -= int64(runs[fit].MaxFrame + runs[fit].MaxKey); memory < 0 && fit >= 2 || len(spools) > maxSpools {
			break
		}
	}
	if fit == len(runs) {
		return fit
	}
	return min(fit, len(runs)-fit+1)
}

func (r *reduceAttempt) mergeToRun(runs []shuffle.Run) (shuffle.Run, error) {
	r.counters.ExtraMerges++
	r.total.Add(shuffle.Size(runs))
	merged := shuffle.Run{Spool: r.newSpool()}
	writer := segment.NewWriter(merged.Spool)
	err := r.merge(runs, func(sorted records) error {
		for key, value, ok := sorted.Next(); ok; key, value, ok = sorted.Next() {
			writer.Add(key, value)
		}
		return context.Cause(r.ctx)
	})
	merged.Segment = writer.End()
	err = cmp.Or(err, writer.Flush(), merged.Spool.Seal())
	for _, consumed := range runs {
		if consumed.Origin == nil {
			err = cmp.Or(err, consumed.Spool.Remove())
		}
	}
	return merged, err
}

// merge has consume read the records of runs in order. If one cannot be read the attempt fails, and then the
// records end.
func (r *reduceAttempt) merge(runs []shuffle.Run, consume func(records) error) error {
	readers := make([]*segment.Reader, len(runs))
	for i, run := range runs {
		stored := run.Spool.Open(run.Offset, run.Size)
		defer stored.Close()
		readers[i] = segment.NewReader(metered{stored, r}, run.Segment, func(err error) {
			if run.Origin != nil {
				err = lost(err, *run.Origin)
			} else {
				err = errs.Unavailable.New("merge: %w", err)
			}
			r.fail(err)
		})
	}
	return consume(segment.Merge(readers, r.job.Compare))
}

// metered counts what is read as progress, and stops when the attempt does.
type metered struct {
	io.Reader
	attempt *reduceAttempt
}

func (m metered) Read(p []byte) (int, error) {
	if err := m.attempt.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.Reader.Read(p)
	m.attempt.done.Add(int64(n))
	return n, err
}
