package cluster

import (
	"context"
	"maps"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/coordinator"
	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// Submit plans a job, which is when bad input and a taken output are refused, and starts it. Paths are absolute, or URIs.
// Submitting an id again does nothing.
func (r *Runner) Submit(ctx context.Context, user files.User, id task.JobID, spec jobs.Spec) error {
	submitted := r.config.Clock()
	spec.Settings = maps.Clone(spec.Settings)
	s3.TakeKeys(spec.Settings) // a record is no place for them, and the peers use their own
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
	g := r.claim(task.Lease{Job: id, Term: 1}, user, staging, spec)
	if g == nil {
		return errs.Unknown.New("job %s is still being submitted", id)
	}
	planned, err := g.plan(ctx, spec)
	if err == nil {
		spec.Copy = planned.Setup.Spec.Copy // a successor could not tell what the output was like before
		err = g.elect(ctx, spec, submitted)
		if kind := errs.KindOf(err); err != nil && kind != errs.Conflict && kind != errs.Unknown { // so the job will never run
			r.release(context.WithoutCancel(ctx), id, spec)
		}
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

func (g *reign) elect(ctx context.Context, spec jobs.Spec, submitted time.Time) error {
	r := g.runner
	var txn ledger.Txn
	r.save(&txn, record{
		Job: Job{
			ID: g.lease.Job, State: Running, User: g.user.Name, Name: spec.Name, Title: spec.Title, Queue: spec.Queue, Inputs: spec.Inputs, Output: storage.Clean(spec.Output),
			Coordinator: r.config.Node.Address(), Term: g.lease.Term, Submitted: submitted,
		},
		Spec: spec, RunAs: g.user, Peer: r.config.Node.ID(), Staging: g.staging,
	})
	txn.Put(r.key(ledger.TableActiveJobs, g.lease.Job, ""), nil)
	g.staging.Stage(&txn)
	return r.config.Node.Ledger.Commit(ctx, txn)
}
