// Package worker runs the attempts of every job on one peer, within that peer's cores and memory.
//
// The caller makes one Worker, passes on to it the calls Run, ServeFetch and Release from other peers, and closes
// it. A worker keeps a job's map output until the job is released; Jobs lists those whose release may have been lost.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// scratchDir is the worker's own directory on its disk.
const scratchDir = "scratch"

// minSlotMemory is what a slot needs of the budget for its sorted runs to be of a useful size.
const minSlotMemory = 32 << 20

// Config is what a worker needs.
type Config struct {
	ID task.WorkerID
	// Cores is the most attempts to run at once. Fewer run if Memory is short.
	Cores int
	// Memory is the budget in bytes for all attempts and the map output that they leave.
	Memory   int64
	Disk     disk.Disk
	Registry jobs.Registry
	Storage  storage.Storage
	// Shuffle is never asked for the worker's own output, so a lone worker needs none.
	Shuffle Shuffle
}

// Shuffle reaches other workers.
type Shuffle interface {
	// Fetch returns the bytes that ServeFetch writes on another worker. Reads must fail once ctx ends.
	Fetch(ctx context.Context, from task.WorkerID, request task.Fetch) (io.ReadCloser, error)
}

// Worker is safe for concurrent use.
type Worker struct {
	config     Config
	slots      int
	free       *semaphore.Weighted // slots, first come first served
	taskMemory int64
	kept       *semaphore.Weighted // bytes of map output in memory
	files      atomic.Uint64       // how many scratch names have been given out

	mu     sync.Mutex
	jobs   map[task.JobID]*jobState
	closed bool
}

// jobState is guarded by the worker's lock.
type jobState struct {
	term    task.Term
	running map[task.AttemptID]context.CancelCauseFunc
	idle    sync.WaitGroup
	outputs map[task.AttemptID]*mapOutput
}

// New returns a worker, having deleted whatever an earlier one left on the disk.
func New(config Config) (*Worker, error) {
	if config.Cores < 1 || config.Memory < 1 {
		return nil, errs.Invalid.New("a worker needs cores and memory, and has %d and %d bytes", config.Cores, config.Memory)
	}
	if err := config.Disk.Remove(scratchDir); err != nil {
		return nil, fmt.Errorf("clear scratch space: %w", err)
	}
	slots := min(int64(config.Cores), max(config.Memory/minSlotMemory, 1))
	// An eighth is left over for the buffers of reading, writing and decompressing.
	return &Worker{
		config:     config,
		slots:      int(slots),
		free:       semaphore.NewWeighted(slots),
		taskMemory: config.Memory / 8 * 5 / slots,
		kept:       semaphore.NewWeighted(config.Memory / 4),
		jobs:       map[task.JobID]*jobState{},
	}, nil
}

// Slots is how many attempts the worker runs at once. Others wait their turn.
func (w *Worker) Slots() int { return w.slots }

// Run runs an attempt to its end, or until ctx ends. Meanwhile it calls progress from one goroutine. The attempt's
// own failure is in the outcome. An error means that the worker refused or gave up the attempt: errs.Conflict if the
// job has a newer coordinator, and errs.Unavailable if the worker is closing.
func (w *Worker) Run(ctx context.Context, assignment task.Assignment, progress func(task.Progress)) (task.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	job, err := w.admit(assignment, stop)
	if err != nil {
		return task.Outcome{}, err
	}
	defer job.idle.Done()

	var outcome task.Outcome
	var output *mapOutput
	if w.free.Acquire(ctx, 1) == nil {
		outcome, output = w.execute(ctx, assignment, progress)
		w.free.Release(1)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(job.running, assignment.Attempt)
	if output != nil {
		job.outputs[assignment.Attempt] = output
	}
	return outcome, context.Cause(ctx)
}

func (w *Worker) admit(assignment task.Assignment, stop context.CancelCauseFunc) (*jobState, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, errs.Unavailable.New("the worker is shutting down")
	}
	lease, id := assignment.Lease, assignment.Attempt
	job := w.jobs[lease.Job]
	if job == nil {
		job = &jobState{running: map[task.AttemptID]context.CancelCauseFunc{}, outputs: map[task.AttemptID]*mapOutput{}}
		w.jobs[lease.Job] = job
	}
	if err := job.obey(lease); err != nil {
		return nil, err
	}
	if job.running[id] != nil || job.outputs[id] != nil {
		return nil, errs.Unavailable.New("attempt %s was sent twice", id)
	}
	job.running[id] = stop
	job.idle.Add(1)
	return job, nil
}

// obey refuses an old coordinator, and stops the attempts of one that has just become old.
func (j *jobState) obey(lease task.Lease) error {
	superseded := func() error { return errs.Conflict.New("job %s has a newer coordinator (term %d)", lease.Job, j.term) }
	if lease.Term < j.term {
		return superseded()
	}
	if lease.Term > j.term {
		j.term = lease.Term
		j.stop(superseded())
	}
	return nil
}

func (j *jobState) stop(cause error) {
	for _, stop := range j.running {
		stop(cause)
	}
}

// Jobs lists the jobs that have not been released, each with the newest term that the worker has seen.
func (w *Worker) Jobs() []task.Lease {
	w.mu.Lock()
	defer w.mu.Unlock()
	var leases []task.Lease
	for id, job := range w.jobs {
		leases = append(leases, task.Lease{Job: id, Term: job.term})
	}
	return leases
}

// Release stops a job's attempts, waits for them, and drops its map output. It refuses an old term with
// errs.Conflict. Releasing an unknown job does nothing.
func (w *Worker) Release(lease task.Lease) error {
	job, err := w.forget(lease)
	if job == nil {
		return err
	}
	job.idle.Wait()
	for _, output := range job.outputs {
		err = errors.Join(err, output.spool.Remove())
	}
	return err
}

func (w *Worker) forget(lease task.Lease) (*jobState, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	job := w.jobs[lease.Job]
	if job == nil {
		return nil, nil
	}
	if err := job.obey(lease); err != nil {
		return nil, err
	}
	job.stop(errs.Unavailable.New("the worker has released the job"))
	delete(w.jobs, lease.Job)
	return job, nil
}

// Close refuses further attempts and releases every job.
func (w *Worker) Close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	var err error
	for _, lease := range w.Jobs() {
		err = errors.Join(err, w.Release(lease))
	}
	return err
}

// scratchName is made of numbers, so that nothing from the network becomes part of a path.
func (w *Worker) scratchName() string {
	return path.Join(scratchDir, strconv.FormatUint(w.files.Add(1), 10))
}
