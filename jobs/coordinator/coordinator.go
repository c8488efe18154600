// Package coordinator runs one job on a set of workers. The decisions are package schedule's; this is the shell
// that carries them out.
//
// The caller, having won the job's term:
//
//  1. makes a plan with plan.Make, or loads the plan and the winners that the journal was given;
//  2. calls New or Resume, and then Run;
//  3. if the job is over for good, as opposed to passing to a successor, calls Clean.
package coordinator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/jobs/plan"
	"github.com/starling/starling/jobs/schedule"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// ErrSuperseded is the error of a coordinator whose job has been taken over.
var ErrSuperseded = errors.New("the job has a newer coordinator")

// Workers reaches the workers. It is safe for concurrent use.
type Workers interface {
	// Live returns the workers that are alive, and a channel that is closed or sent to when that may have changed.
	// The channel may be nil.
	Live() ([]task.Worker, <-chan struct{})
	// Run calls a worker's Run and passes on its progress. It must return soon after ctx ends, and stop the attempt.
	// An error of kind errs.Conflict means that the term is old; any other is held against the machine.
	Run(ctx context.Context, worker task.WorkerID, assignment task.Assignment, progress func(task.Progress)) (task.Outcome, error)
	// Release calls a worker's Release.
	Release(ctx context.Context, worker task.WorkerID, lease task.Lease) error
}

// Journal keeps what a successor needs. It is called from one goroutine, beside the job and never holding it up.
// After an error a call is made again, unless the kind is errs.Conflict, which means that the term is old.
type Journal interface {
	// SavePlan is called first, and only for a new job. A plan must never be loaded in part.
	SavePlan(ctx context.Context, p plan.Plan) error
	// Record adds winners to those recorded. A task may win again, and recording a winner twice does no harm.
	Record(ctx context.Context, winners []task.Winner) error
}

// Config is what a coordinator needs.
type Config struct {
	Lease   task.Lease
	Workers Workers
	Output  storage.Output
	// Journal is nil if there can be no successor.
	Journal Journal
}

// Coordinator runs a job once. Status may be called at any time.
type Coordinator struct {
	config  Config
	plan    plan.Plan
	resumed bool

	mu        sync.Mutex
	schedule  *schedule.Schedule
	published bool
	used      map[task.WorkerID]bool
}

// New returns the first coordinator of a plan.
func New(config Config, p plan.Plan) *Coordinator {
	c := Resume(config, p, nil)
	c.resumed = false
	return c
}

// Resume returns a coordinator that keeps the finished work of earlier ones.
func Resume(config Config, p plan.Plan, winners []task.Winner) *Coordinator {
	return &Coordinator{
		config:   config,
		plan:     p,
		resumed:  true,
		schedule: schedule.New(p, config.Lease.Term, winners),
		used:     map[task.WorkerID]bool{},
	}
}

// Status returns a snapshot of the job.
func (c *Coordinator) Status() task.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.schedule.Status()
	if c.published {
		status.Phase = task.Done
	}
	return status
}

// Run runs the job and publishes its output. None of its calls is still under way when it returns. If it returns
// ErrSuperseded or the cause of ctx, the job has not failed and another coordinator may finish it.
func (c *Coordinator) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	r := newRun(ctx, stop, c)
	defer r.calls.Wait()
	defer stop(nil)
	if c.config.Journal != nil {
		r.calls.Go(r.keepJournal)
	}
	if err := r.loop(); err != nil {
		return err
	}
	return c.publish(ctx)
}

const (
	// retryDelay is the pause before the journal or the output is tried again.
	retryDelay = 250 * time.Millisecond
	// publishTries adds up to a minute of pauses, as a task is given.
	publishTries = 240
)

func (c *Coordinator) publish(ctx context.Context) error {
	var parts []storage.Part
	c.mu.Lock()
	for _, attempt := range c.schedule.Parts() {
		parts = append(parts, storage.Part{Staged: attempt.String(), Name: attempt.Task.Part()})
	}
	c.mu.Unlock()
	setup := c.plan.Setup
	for try := 1; ; try++ {
		err := c.config.Output.Publish(ctx, setup.Staging, setup.Spec, parts)
		switch kind := errs.KindOf(err); {
		case err == nil:
			c.mu.Lock()
			defer c.mu.Unlock()
			c.published = true
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case kind != errs.Unavailable && kind != errs.Unknown || try == publishTries:
			return fmt.Errorf("output %s: %w", setup.Spec.Output, err)
		}
		pause(ctx, retryDelay)
	}
}

// pause returns after d, or when ctx ends.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Clean discards the staging area and releases the job on the live workers that may have run any of it. It is called
// after Run, or instead of it. The job's result does not depend on its error.
func (c *Coordinator) Clean(ctx context.Context) error {
	var group errgroup.Group
	live, _ := c.config.Workers.Live()
	for _, worker := range live {
		if c.resumed || c.used[worker.ID] {
			group.Go(func() error { return c.config.Workers.Release(ctx, worker.ID, c.config.Lease) })
		}
	}
	// Attempts stop first, so that none writes to the staging area as it goes.
	return errors.Join(group.Wait(), c.config.Output.Discard(ctx, c.plan.Setup.Staging))
}
