package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/coordinator"
	"github.com/starling/starling/jobs/plan"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/trace"
	"github.com/starling/starling/ring/wire"
)

// retryPause is the wait before a coordinator tries the ledger again.
const retryPause = 500 * time.Millisecond

// A job's record holds its paths twice, and must still fit in a transaction with its counters or its error.
const (
	maxSpecBytes   = 128 << 10
	maxErrorLength = 8 << 10
)

// reign is one term of one job on this peer. It is known to the peer before the ledger names it, so that the peer
// never disowns a job that it has just won.
type reign struct {
	runner  *Runner
	lease   task.Lease
	user    files.User
	staging files.Staging
	running atomic.Pointer[coordinator.Coordinator]
	over    chan struct{}
}

// claim returns nil if this peer is already after the same lease.
func (r *Runner) claim(lease task.Lease, user files.User, staging files.Staging) *reign {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reigns[lease] != nil {
		return nil
	}
	r.reigns[lease] = &reign{runner: r, lease: lease, user: user, staging: staging, over: make(chan struct{})}
	return r.reigns[lease]
}

func (g *reign) end() {
	g.runner.mu.Lock()
	defer g.runner.mu.Unlock()
	delete(g.runner.reigns, g.lease)
	close(g.over)
}

// Submit plans a job, which is when bad input and a taken output are refused, and starts it. Paths are absolute.
// Submitting an id again does nothing.
func (r *Runner) Submit(ctx context.Context, user files.User, id task.JobID, spec jobs.Spec) error {
	submitted := r.config.Clock()
	if size := len(wire.Encode(spec)); size > maxSpecBytes {
		return errs.Invalid.New("the job's paths and arguments come to %d bytes, over the limit of %d; name a directory or a pattern instead", size, maxSpecBytes)
	}
	if _, err := r.load(ctx, id); errs.KindOf(err) != errs.NotFound {
		return err
	}
	staging, err := r.config.Store.Files.NewStaging(r.home(id), block.Layout{Replication: spec.Replication})
	if err != nil {
		return err
	}
	g := r.claim(task.Lease{Job: id, Term: 1}, user, staging)
	if g == nil {
		return errs.Unknown.New("job %s is still being submitted", id)
	}
	planned, err := g.plan(ctx, spec)
	if err == nil {
		err = g.elect(ctx, planned.Setup.Spec, submitted)
	}
	if err == nil && r.work.Go(func(ctx context.Context) { g.rule(ctx, coordinator.New(g.config(), planned)) }) {
		return nil
	}
	g.end() // if the record was written after all, a successor will run the job
	if errs.KindOf(err) == errs.Conflict {
		return nil // another peer got the same submission
	}
	return err
}

func (g *reign) store() store { return store{g.runner.config.Store, g.user, g} }

func (g *reign) plan(ctx context.Context, spec jobs.Spec) (plan.Plan, error) {
	live, _ := g.runner.workers.Live()
	return plan.Make(ctx, g.runner.config.Registry, g.store(), spec, live)
}

func (g *reign) config() coordinator.Config {
	return coordinator.Config{Lease: g.lease, Workers: g.runner.workers, Output: g.store(), Journal: g}
}

func (g *reign) elect(ctx context.Context, spec jobs.Spec, submitted time.Time) error {
	r := g.runner
	var txn ledger.Txn
	r.save(&txn, record{
		Job: Job{
			ID: g.lease.Job, State: Running, User: g.user.Name, Name: spec.Name, Inputs: spec.Inputs, Output: spec.Output,
			Coordinator: r.config.Node.Address(), Term: g.lease.Term, Submitted: submitted,
		},
		Spec: spec, RunAs: g.user, Peer: r.config.Node.ID(), Staging: g.staging,
	})
	txn.Put(r.key(ledger.TableActiveJobs, g.lease.Job, ""), nil)
	g.staging.Stage(&txn)
	return r.config.Node.Ledger.Commit(ctx, txn)
}

// rule runs the job until it is over, has a successor, or the peer stops.
func (g *reign) rule(ctx context.Context, c *coordinator.Coordinator) {
	log := g.runner.config.Log.With("job", g.lease.Job, "term", g.lease.Term)
	log.Info("coordinating a job")
	g.running.Store(c)
	trace.Mark(log, trace.JobElected)
	err := c.Run(ctx)
	if err != nil && ctx.Err() == nil && !errors.Is(err, coordinator.ErrSuperseded) {
		log.Warn("a job failed", "error", err)
		err = g.fail(ctx, err)
	}
	g.end()
	if err == nil {
		// Whatever is missed here is found by the workers themselves and by the watcher of the job's shard.
		if err := errors.Join(c.Clean(ctx), g.runner.retire(ctx, g.lease.Job)); err != nil {
			log.Debug("cannot clean up after a job yet", "error", err)
		}
	}
}

func (g *reign) status() task.Status {
	if c := g.running.Load(); c != nil {
		return c.Status()
	}
	return task.Status{Phase: task.Mapping}
}

// fail records that the job has failed, trying for as long as the reign lasts.
func (g *reign) fail(ctx context.Context, cause error) error {
	r := g.runner
	for {
		err := r.config.Node.Ledger.Update(ctx, func(txn *ledger.Txn) error {
			stored, err := r.hold(ctx, txn, g.lease)
			stored.State, stored.Error, stored.Finished, stored.Status = Failed, fmt.Sprintf("%.*s", maxErrorLength, cause), r.config.Clock(), g.status()
			r.save(txn, stored)
			r.config.Store.Files.Abandon(txn, g.staging)
			return err
		})
		if err == nil || errors.Is(err, coordinator.ErrSuperseded) || !routine.Wait(ctx, retryPause, nil) {
			return err
		}
	}
}

// Stage checks the right to the output, and only names the staging area. It is made along with the job's record.
func (g *reign) Stage(ctx context.Context, spec jobs.Spec) (task.Staging, error) {
	return wire.Encode(g.staging), g.runner.config.Store.Files.As(g.user).CheckPublish(ctx, spec.Output, spec.Overwrite)
}

// Discard has nothing left to do: the staging area ends in the transaction that ends the job.
func (g *reign) Discard(context.Context, task.Staging) error { return nil }

var errPublished = errors.New("published already")

// Publish marks the job as succeeded in the transaction that shows its output.
func (g *reign) Publish(ctx context.Context, _ task.Staging, spec jobs.Spec, parts []storage.Part) error {
	r := g.runner
	picks := []files.Pick{{Name: storage.SuccessFile}}
	for _, part := range parts {
		picks = append(picks, files.Pick(part))
	}
	guard := func(txn *ledger.Txn, last bool) error {
		stored, err := r.hold(ctx, txn, g.lease)
		if stored.State == Succeeded {
			return errPublished
		}
		if last {
			stored.State, stored.Finished, stored.Status = Succeeded, r.config.Clock(), g.status()
			stored.Phase = task.Done
			if short := stored.Counters.ShortCopies; short > 0 {
				stored.Shortfall = copies.Shortfall{Copies: short, Wanted: min(g.staging.Layout.Replication, r.config.Node.View().Staying())}
			}
			r.save(txn, stored)
		}
		return err
	}
	trace.Mark(r.config.Log, trace.JobPublishing)
	err := r.config.Store.Files.As(g.user).Publish(ctx, g.staging, files.Publication{Picks: picks, Path: spec.Output, Overwrite: spec.Overwrite, Guard: guard})
	if err == nil || errors.Is(err, errPublished) {
		trace.Mark(r.config.Log, trace.JobPublished)
		return nil
	}
	return err
}
