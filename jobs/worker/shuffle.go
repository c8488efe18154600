package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/wire"
)

const (
	// fetchers is how many peers a reduce reads from at once: enough to fill a link while one of them is slow.
	fetchers = 4
	// fetchTries lets a broken stream be opened again, which is far cheaper than making its maps again.
	fetchTries = 2
	// copyBuffer is enough to make the cost of a system call small.
	copyBuffer = 256 << 10
)

// manifest opens the answer to a fetch. Unless something is missing, the bytes of its segments follow in order.
type manifest struct {
	Missing []task.AttemptID
	Runs    []manifestRun
}

type manifestRun struct {
	Origin  task.AttemptID
	Segment segment.Segment
}

// lostError says that map outputs must be made again.
type lostError struct {
	error
	outputs []task.AttemptID
}

func (e *lostError) Unwrap() error { return e.error }

func lost(cause error, outputs ...task.AttemptID) error {
	return &lostError{errs.Unavailable.New("output of %s: %w", outputs[0].Task, cause), outputs}
}

var errMissing = errors.New("its worker no longer has it")

// ServeFetch writes one partition of some map outputs to out. The reduce that reads it verifies its checksums.
func (w *Worker) ServeFetch(request task.Fetch, out io.Writer) error {
	runs, missing := w.find(request)
	answer := manifest{Missing: missing}
	for _, run := range runs {
		answer.Runs = append(answer.Runs, manifestRun{*run.origin, run.Segment})
	}
	if err := wire.Write(out, answer); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, int(min(sizeOf(runs), copyBuffer))) // Segments may be many and tiny.
	for _, run := range runs {
		stored := run.spool.Open(run.Offset, run.Size)
		_, err := buffered.ReadFrom(stored)
		if err := errors.Join(err, stored.Close()); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// find returns either the runs that a fetch asks for, or the outputs that are missing.
func (w *Worker) find(request task.Fetch) (runs []run, missing []task.AttemptID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	job := w.jobs[request.Job]
	if job == nil {
		return nil, request.Outputs
	}
	for _, id := range request.Outputs {
		output := job.outputs[id]
		if output == nil || request.Partition < 0 || request.Partition >= len(output.segments) {
			missing = append(missing, id)
			continue
		}
		for _, segment := range output.segments[request.Partition] {
			runs = append(runs, run{segment, output.spool, &id})
		}
	}
	if len(missing) > 0 {
		return nil, missing
	}
	return runs, nil
}

// gather finds the reduce's partition of every map output. Those on this worker are read where they lie.
func (r *reduceAttempt) gather() ([]run, error) {
	var group errgroup.Group
	group.SetLimit(fetchers)
	partition := r.Attempt.Task.Index
	gathered := make([][]run, len(r.Sources))
	for i := range r.Sources {
		i = (i + partition) % len(r.Sources) // Each reduce starts at a different peer.
		group.Go(func() (err error) {
			source := r.Sources[i]
			gathered[i], err = r.gatherFrom(source.Worker, task.Fetch{Job: r.Lease.Job, Outputs: source.Outputs, Partition: partition})
			r.check(err)
			return err
		})
	}
	if group.Wait() != nil {
		return nil, context.Cause(r.ctx)
	}
	return slices.Concat(gathered...), nil
}

func (r *reduceAttempt) gatherFrom(holder task.WorkerID, request task.Fetch) ([]run, error) {
	if holder == r.worker.config.ID {
		runs, missing := r.worker.find(request)
		if len(missing) > 0 {
			return nil, lost(errMissing, missing...)
		}
		return runs, nil
	}
	for try := 1; ; try++ {
		runs, err := r.fetch(holder, request)
		broken, ok := errors.AsType[streamError](err)
		if !ok {
			return runs, err
		}
		if try == fetchTries || r.ctx.Err() != nil {
			return nil, lost(fmt.Errorf("fetch from %s: %w", holder, broken.error), request.Outputs...)
		}
	}
}

// streamError is a failure to hear from another worker, as opposed to one to keep what it sent.
type streamError struct{ error }

func (r *reduceAttempt) fetch(holder task.WorkerID, request task.Fetch) ([]run, error) {
	stream, err := r.worker.config.Shuffle.Fetch(r.ctx, holder, request)
	if err != nil {
		return nil, streamError{err}
	}
	defer stream.Close()
	answer, err := wire.Read[manifest](stream)
	if err != nil {
		return nil, streamError{err}
	}
	if len(answer.Missing) > 0 {
		return nil, lost(errMissing, answer.Missing...)
	}
	copied := r.newSpool()
	runs := make([]run, len(answer.Runs))
	var size int64
	for i, sent := range answer.Runs {
		sent.Segment.Offset = size
		runs[i] = run{sent.Segment, copied, &sent.Origin}
		size += sent.Segment.Size
	}
	for buffer := make([]byte, min(size, copyBuffer)); size > 0; {
		n, err := io.ReadFull(metered{stream, r}, buffer[:min(size, int64(len(buffer)))])
		if err != nil {
			return nil, streamError{errs.NoEOF(err)}
		}
		if _, err := copied.Write(buffer[:n]); err != nil {
			return nil, err
		}
		size -= int64(n)
	}
	return runs, copied.Seal()
}
