package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// sweepInterval bounds how long a peer that has missed the end of a job goes on with it.
const sweepInterval = 5 * time.Second

var haltMethod = transport.Call[task.Lease, transport.None]("jobs.halt")

// Kill ends a running job, as Status last described it, with no output. It is decided in the ledger, so it works whatever has become of the
// coordinator. Killing a job again does nothing.
func (r *Runner) Kill(ctx context.Context, snapshot Job, by string) error {
	var stored record
	err := r.config.Node.Ledger.Update(ctx, func(txn *ledger.Txn) (err error) {
		if stored, err = r.load(ctx, snapshot.ID); err != nil || stored.State == Killed {
			return err
		}
		if stored.State != Running {
			return errs.Invalid.New("job %s has already %s", stored.ID, stored.State)
		}
		if stored.Manifest != "" {
			return errs.Invalid.New("job %s is already showing its output on S3, and stopping it would leave a part of that", stored.ID)
		}
		r.abandon(txn, stored, Killed, "killed by "+by, snapshot.Status)
		return nil
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*askTimeout)
	defer cancel()
	_, _ = haltMethod.Do(ctx, r.config.Node.Transport.To(stored.Peer), stored.lease()) // or each peer soon finds out for itself
	return nil
}

// abandon adds to txn the end of a running job that will have no output.
func (r *Runner) abandon(txn *ledger.Txn, stored record, state State, reason string, status task.Status) {
	status.Waiting = ""
	stored.State, stored.Error, stored.Finished, stored.Status = state, fmt.Sprintf("%.*s", maxErrorLength, reason), r.config.Clock(), status
	r.save(txn, stored)
	r.config.Store.Files.Abandon(txn, stored.Staging)
}

// serveHalt returns once the job's tasks have been stopped.
func (r *Runner) serveHalt(ctx context.Context, lease task.Lease) (none transport.None, err error) {
	if g := r.reignOf(lease); g != nil {
		g.halt()
		routine.Wait(ctx, 2*askTimeout, g.gone)
	}
	return none, nil
}

// sweepUp ends what this peer still has of jobs that are over, where nobody could tell it so.
func (r *Runner) sweepUp(ctx context.Context) {
	for routine.Wait(ctx, sweepInterval, nil) {
		r.mu.Lock()
		reigns := slices.Collect(maps.Values(r.reigns))
		r.mu.Unlock()
		for _, g := range reigns {
			if stored, err := r.load(ctx, g.lease.Job); err == nil && stored.State == Killed {
				g.halt()
			}
		}
		for _, lease := range r.worker.Jobs() {
			if stored, err := r.load(ctx, lease.Job); err == nil && stored.State != Running || errs.KindOf(err) == errs.NotFound {
				if err := r.worker.Release(lease); err != nil {
					r.config.Log.Warn("cannot free a job's scratch files", "job", lease.Job, "error", err)
				}
			}
		}
	}
}
