package cluster

import (
	"context"
	"time"

	"github.com/starling/starling/jobs/coordinator"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
)

const (
	watchInterval = time.Second
	// maxMisses is how many looks in a row a coordinator may fail to answer while gossip has it alive.
	maxMisses = 3
)

// watch looks after the active jobs in the shards that this peer leads.
func (r *Runner) watch(ctx context.Context) {
	for misses := map[task.Lease]int{}; routine.Wait(ctx, watchInterval, nil); {
		earlier := misses
		misses = map[task.Lease]int{}
		for _, shard := range r.config.Node.Ledger.LedWith(ctx, ledger.TableActiveJobs) {
			for entry, err := range r.config.Node.Ledger.Scan(ctx, ledger.Partition{Table: ledger.TableActiveJobs, ID: uint64(shard)}) {
				if err == nil {
					err = r.lookAfter(ctx, task.JobID(entry.Name), earlier, misses)
				}
				if err != nil {
					r.config.Log.Debug("cannot look after a job", "job", entry.Name, "error", err)
				}
			}
		}
	}
}

func (r *Runner) lookAfter(ctx context.Context, id task.JobID, earlier, misses map[task.Lease]int) error {
	stored, err := r.load(ctx, id)
	if err != nil {
		return err
	}
	if stored.State == Killed || stored.State == Failed { // perhaps with no coordinator to see to it
		r.work.Go(func(ctx context.Context) { r.release(ctx, id, stored.Spec) })
	}
	if stored.State != Running {
		return r.retire(ctx, id)
	}
	progress, err := r.askCoordinator(ctx, stored, 0)
	if err == nil && progress != nil {
		return nil
	}
	misses[stored.lease()] = earlier[stored.lease()] + 1
	if err != nil && r.config.Node.View().Health(stored.Peer) == ring.Alive && misses[stored.lease()] < maxMisses {
		return err
	}
	return r.takeOver(ctx, stored)
}

// takeOver elects this peer for the next term. If the job has ended or changed hands since it was loaded, it fails.
func (r *Runner) takeOver(ctx context.Context, stored record) error {
	stored.Term, stored.Peer, stored.Coordinator = stored.Term+1, r.config.Node.ID(), r.config.Node.Address()
	g := r.claim(stored.lease(), stored.RunAs, stored.Staging, stored.Spec)
	if g == nil {
		return nil
	}
	var txn ledger.Txn
	r.save(&txn, stored)
	err := r.config.Node.Ledger.Commit(ctx, txn)
	if err != nil || !r.work.Go(func(ctx context.Context) { g.succeed(ctx, stored) }) {
		g.end()
	}
	return err
}

func (g *reign) succeed(ctx context.Context, stored record) {
	if stored.Manifest != "" {
		g.finish(ctx, stored)
		return
	}
	c, err := g.resume(ctx, stored)
	if err == nil {
		g.rule(ctx, c)
		return
	}
	defer g.end() // unless the job is failed here, the next look finds it disowned
	if kind := errs.KindOf(err); kind != errs.Unavailable && kind != errs.Unknown && ctx.Err() == nil {
		err = g.fail(ctx, err, g.status())
	}
	if err != nil {
		g.runner.config.Log.Warn("cannot resume a job yet", "job", stored.ID, "error", err)
	}
}

func (g *reign) resume(ctx context.Context, stored record) (*coordinator.Coordinator, error) {
	saved, winners, err := g.runner.readJournal(ctx, stored.ID)
	if err != nil {
		return nil, err
	}
	if saved != nil {
		return coordinator.Resume(g.config(), *saved, winners), nil
	}
	planned, err := g.plan(ctx, stored.Spec)
	if err != nil {
		return nil, err
	}
	return coordinator.New(g.config(), planned), nil
}
