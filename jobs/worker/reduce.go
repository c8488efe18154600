package worker

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/internal/spool"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// maxFanIn bounds the runs in one merge, each of which may hold a file descriptor.
const maxFanIn = 128

// run is a segment that a reduce has at hand.
type run struct {
	segment.Segment
	spool *spool.Spool
	// origin is the map that made it, or nil if an earlier merge did.
	origin *task.AttemptID
}

type reduceAttempt struct {
	*attempt
	quota  *semaphore.Weighted // of memory for the spools
	spools []*spool.Spool
	// done counts each byte as often as it is fetched or merged, and total is where it will end.
	done, total atomic.Int64
}

func (r *reduceAttempt) progress() task.Progress {
	return task.Progress{Done: r.done.Load(), Total: r.total.Load()}
}

// frameMemory is the part of the task's memory for the frames of a merge. The rest is for spools.
func (r *reduceAttempt) frameMemory() int64 { return r.worker.taskMemory / 4 }

func (r *reduceAttempt) newSpool() *spool.Spool {
	r.mu.Lock()
	defer r.mu.Unlock()
	created := spool.New(r.worker.config.Disk, r.worker.scratchName(), r.quota)
	r.spools = append(r.spools, created)
	return created
}

func (r *reduceAttempt) run() (*mapOutput, error) {
	r.quota = semaphore.NewWeighted(r.worker.taskMemory - r.frameMemory())
	defer func() {
		for _, s := range r.spools {
			_ = s.Remove() // The result does not depend on it, and the next start clears what is left.
		}
	}()
	runs, err := r.gather()
	if err != nil {
		return nil, err
	}
	r.counters.ShuffleBytes = sizeOf(runs)
	r.total.Store(r.done.Load() + sizeOf(runs))
	for n := nextMerge(runs, r.frameMemory()); n < len(runs); n = nextMerge(runs, r.frameMemory()) {
		merged, err := r.mergeToRun(runs[:n])
		if err != nil {
			return nil, err
		}
		runs = append(runs[n:], merged)
	}
	return nil, r.writePart(func(part *partWriter) error {
		return r.merge(runs, func(sorted records) error {
			return r.reduce(r.job.NewReducer, part, newGroups(sorted, r.job.Compare, r.job.SameGroup))
		})
	})
}

// nextMerge puts the smallest runs first and returns how many of them to merge: all if they fit in one merge, and
// otherwise no more than will make the rest fit.
func nextMerge(runs []run, memory int64) int {
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.Size, b.Size) })
	fit := 0
	for ; fit < min(len(runs), maxFanIn); fit++ {
		if memory -= int64(runs[fit].MaxFrame); memory < 0 && fit >= 2 {
			break
		}
	}
	if fit == len(runs) {
		return fit
	}
	return min(fit, len(runs)-fit+1)
}

func (r *reduceAttempt) mergeToRun(runs []run) (run, error) {
	r.counters.ExtraMerges++
	r.total.Add(sizeOf(runs))
	merged := run{spool: r.newSpool()}
	writer := segment.NewWriter(merged.spool)
	err := r.merge(runs, func(sorted records) error {
		for key, value, ok := sorted.Next(); ok; key, value, ok = sorted.Next() {
			writer.Add(key, value)
		}
		return context.Cause(r.ctx)
	})
	merged.Segment = writer.End()
	err = cmp.Or(err, writer.Flush(), merged.spool.Seal())
	for _, consumed := range runs {
		if consumed.origin == nil {
			err = cmp.Or(err, consumed.spool.Remove())
		}
	}
	return merged, err
}

// merge has consume read the records of runs in order. If one cannot be read the attempt fails, and then the
// records end.
func (r *reduceAttempt) merge(runs []run, consume func(records) error) error {
	readers := make([]*segment.Reader, len(runs))
	for i, run := range runs {
		stored := run.spool.Open(run.Offset, run.Size)
		defer stored.Close()
		readers[i] = segment.NewReader(metered{stored, r}, run.Segment, func(err error) {
			if run.origin != nil {
				err = lost(err, *run.origin)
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

func sizeOf(runs []run) int64 {
	var size int64
	for _, run := range runs {
		size += run.Size
	}
	return size
}
