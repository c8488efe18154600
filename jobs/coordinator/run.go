package coordinator

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/jobs/schedule"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

const (
	// tick is how often the schedule is asked for what has come due with no event to prompt it. It matches the
	// shortest delay before a retry.
	tick = 50 * time.Millisecond
	// journalEvery spaces the batches. A successor repeats at most this much finished work.
	journalEvery = 100 * time.Millisecond
	// maxBatch keeps a batch to some tens of kilobytes, well inside one entry of the ledger.
	maxBatch = 128
)

// run is the state of one call of Run.
type run struct {
	*Coordinator
	ctx   context.Context
	stop  context.CancelCauseFunc
	calls sync.WaitGroup
	// finished and won each hold a token when there is news.
	finished, won chan struct{}

	// These are guarded by the coordinator's lock.
	kill       map[task.AttemptID]context.CancelFunc
	unrecorded []task.Winner
}

func newRun(ctx context.Context, stop context.CancelCauseFunc, c *Coordinator) *run {
	return &run{
		Coordinator: c, ctx: ctx, stop: stop,
		finished: make(chan struct{}, 1), won: make(chan struct{}, 1),
		kill: map[task.AttemptID]context.CancelFunc{},
	}
}

func notify(news chan<- struct{}) {
	select {
	case news <- struct{}{}:
	default:
	}
}

// loop returns nil once every part has been written.
func (r *run) loop() error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	changed := r.refreshWorkers()
	for r.ctx.Err() == nil {
		if done, err := r.step(); done || err != nil {
			return err
		}
		select {
		case <-changed:
			changed = r.refreshWorkers()
		case <-r.finished:
		case <-ticker.C:
		case <-r.ctx.Done():
		}
	}
	return context.Cause(r.ctx)
}

func (r *run) refreshWorkers() <-chan struct{} {
	live, changed := r.config.Workers.Live()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schedule.SetWorkers(time.Now(), live)
	return changed
}

func (r *run) step() (done bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	orders := r.schedule.Next(time.Now())
	for _, id := range orders.Kill {
		if kill := r.kill[id]; kill != nil {
			kill()
		}
	}
	for _, start := range orders.Start {
		ctx, kill := context.WithCancel(r.ctx)
		r.kill[start.Attempt], r.used[start.Worker] = kill, true
		r.calls.Go(func() {
			defer kill()
			r.attempt(ctx, start)
		})
	}
	if len(orders.Record) > 0 {
		r.unrecorded = append(r.unrecorded, orders.Record...)
		notify(r.won)
	}
	return r.schedule.Done(), r.schedule.Err()
}

func (r *run) attempt(ctx context.Context, start schedule.Start) {
	id := start.Attempt
	assignment := task.Assignment{Lease: r.config.Lease, Attempt: id, Setup: r.plan.Setup, Sources: start.Sources}
	if id.Task.Kind == task.Map {
		assignment.Splits = r.plan.Maps[id.Task.Index].Splits
	}
	outcome, err := r.config.Workers.Run(ctx, start.Worker, assignment, func(progress task.Progress) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.schedule.Progressed(time.Now(), id, progress)
	})
	if errors.Is(err, errs.Conflict) {
		r.stop(ErrSuperseded)
	}
	if err != nil {
		outcome = task.Outcome{Failure: errs.ToWire(errs.Unavailable.New("worker %s: %w", start.Worker, err))}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.kill, id)
	r.schedule.Finished(time.Now(), id, outcome)
	notify(r.finished)
}

// keepJournal saves the plan and then the winners, until the run ends.
func (r *run) keepJournal() {
	journal := r.config.Journal
	if !r.resumed {
		r.persist(func() error { return journal.SavePlan(r.ctx, r.plan) })
	}
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.won:
		}
		r.mu.Lock()
		winners := r.unrecorded
		r.unrecorded = nil
		r.mu.Unlock()
		for batch := range slices.Chunk(winners, maxBatch) {
			r.persist(func() error { return journal.Record(r.ctx, batch) })
		}
		pause(r.ctx, journalEvery)
	}
}

// persist tries write for as long as the run lasts.
func (r *run) persist(write func() error) {
	for r.ctx.Err() == nil {
		switch err := write(); {
		case err == nil:
			return
		case errors.Is(err, errs.Conflict):
			r.stop(ErrSuperseded)
		}
		pause(r.ctx, retryDelay)
	}
}
