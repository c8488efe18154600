// Package cluster runs jobs on the peers, with no master and no resource manager.
//
// The peer that receives a job plans it, and elects itself by writing the job's record with term 1. Every later
// write of that coordinator, the publishing of the output above all, is conditional on the record still having its
// term. The leader of the record's shard watches over the coordinator, and takes over with the next term when it
// dies or disowns the job. The successor resumes from the plan and the winners in the journal.
package cluster

import (
	"context"
	"log/slog"
	"sync"

	"github.com/starling/starling/blockstore"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/jobs/worker"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/routine"
)

// Config is what Start needs.
type Config struct {
	Node     *ring.Node
	Store    *blockstore.Store
	Disk     disk.Disk // for scratch files
	Registry jobs.Registry
	Cores    int
	Memory   int64
	Clock    routine.Clock
	Log      *slog.Logger
}

// Runner is one peer's part in running jobs: a worker, and a coordinator of the jobs that it has won.
type Runner struct {
	config  Config
	worker  *worker.Worker
	workers *workers
	work    *routine.Group

	mu     sync.Mutex
	reigns map[task.Lease]*reign
}

// Start serves tasks and watches over jobs until Stop.
func Start(config Config) (*Runner, error) {
	r := &Runner{config: config, work: routine.NewGroup(), reigns: map[task.Lease]*reign{}}
	r.workers = &workers{node: config.Node, log: config.Log}
	var err error
	r.worker, err = worker.New(worker.Config{
		ID: task.WorkerID(config.Node.ID()), Cores: config.Cores, Memory: config.Memory, Disk: config.Disk,
		Registry: config.Registry, Storage: store{blocks: config.Store}, Shuffle: r.workers,
	})
	if err != nil {
		return nil, err
	}
	r.workers.serve(r.worker)
	progressMethod.Handle(config.Node.Transport, r.serveProgress)
	r.work.Go(r.workers.learnSlots)
	r.work.Go(r.watch)
	r.work.Go(r.releaseLeftovers)
	return r, nil
}

// Load is how many tasks the peer is running or has queued, and how many it can run at once.
func (r *Runner) Load() (tasks, slots int) { return int(r.workers.serving.Load()), r.worker.Slots() }

// Stop gives up this peer's tasks and jobs, which other peers then take over.
func (r *Runner) Stop() error {
	r.work.Stop()
	return r.worker.Close()
}

// releaseLeftovers frees the map output of jobs whose coordinator could not say that they were over.
func (r *Runner) releaseLeftovers(ctx context.Context) {
	for routine.Wait(ctx, leftoverInterval, nil) {
		for _, lease := range r.worker.Jobs() {
			if stored, err := r.load(ctx, lease.Job); err == nil && stored.State != Running || errs.KindOf(err) == errs.NotFound {
				if err := r.worker.Release(lease); err != nil {
					r.config.Log.Warn("cannot free a job's scratch files", "job", lease.Job, "error", err)
				}
			}
		}
	}
}
