package worker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

const (
	// progressEvery is often enough for a progress bar to look smooth.
	progressEvery = 200 * time.Millisecond
	// maxCounters bounds an outcome, which the coordinator records, against a job that names counters after its data.
	maxCounters = 256
)

// attempt is what maps and reduces have in common.
type attempt struct {
	task.Assignment
	worker *Worker
	job    jobs.Job
	ctx    context.Context
	fail   context.CancelCauseFunc

	counters task.Counters
	mu       sync.Mutex
	user     map[string]*atomic.Int64
}

// body is what they do differently.
type body interface {
	run() (*mapOutput, error)
	// progress is called while run is.
	progress() task.Progress
}

// execute returns the output of a map that has succeeded and has reducers.
func (w *Worker) execute(ctx context.Context, assignment task.Assignment, report func(task.Progress)) (task.Outcome, *mapOutput) {
	a := &attempt{Assignment: assignment, worker: w, user: map[string]*atomic.Int64{}}
	a.ctx, a.fail = context.WithCancelCause(ctx)
	var work body = &reduceAttempt{attempt: a}
	if assignment.Attempt.Task.Kind == task.Map {
		work = newMapAttempt(a)
	}
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer a.fail(nil)
	reporter.Go(func() { a.watch(work, report) })

	var output *mapOutput
	err := guard.Call(func() (err error) {
		if a.job, err = w.config.Registry.Build(assignment.Setup.Spec); err == nil {
			output, err = work.run()
		}
		return err
	})
	if err != nil {
		outcome := task.Outcome{Failure: errs.ToWire(err)}
		if lost, ok := errors.AsType[*lostError](err); ok {
			outcome.Lost = lost.outputs
		}
		return outcome, nil
	}
	outcome := task.Outcome{Counters: a.finalCounters()}
	if output != nil {
		outcome.Digest = output.digest
	}
	return outcome, output
}

func (a *attempt) watch(work body, report func(task.Progress)) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	var last task.Progress
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-ticker.C:
			if now := work.progress(); now != last {
				last = now
				report(now)
			}
		}
	}
}

// Context implements jobs.Task.
func (a *attempt) Context() context.Context { return a.ctx }

// Counter implements jobs.Task.
func (a *attempt) Counter(name string) *atomic.Int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	counter := a.user[name]
	if counter == nil {
		counter = new(atomic.Int64)
		if len(a.user) < maxCounters {
			a.user[name] = counter
		} else {
			a.fail(errs.Invalid.New("a task may have at most %d counters", maxCounters))
		}
	}
	return counter
}

func (a *attempt) finalCounters() task.Counters {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.user) > 0 {
		a.counters.User = map[string]int64{}
	}
	for name, counter := range a.user {
		a.counters.User[name] = counter.Load()
	}
	return a.counters
}

// check ends the attempt if err is not nil. It is how Emit, which returns nothing, reports a failure.
func (a *attempt) check(err error) {
	if err != nil {
		a.fail(err)
	}
}
