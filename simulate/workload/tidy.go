package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/report"
)

const (
	// tidyInterval outlasts any operation, so nobody still uses what was out of use a round ago.
	tidyInterval = 3 * operationTimeout
	tidyTimeout  = 90 * time.Second
	// maxUntidy is in arenas, of which about three are filled in a round.
	maxUntidy = 12
	homesDir  = "/user"
)

// tidy keeps the data of a soak bounded. It gives old arenas, jobs and keepsakes in doubt their last checks early, and
// deletes them.
func (w *Workload) tidy(ctx context.Context) {
	for {
		w.mu.Lock()
		arenas, jobs, strays := w.arenas[:max(0, len(w.arenas)-1)], w.jobs[:max(0, len(w.jobs)-jobRunners)], w.strays
		w.strays = nil
		w.mu.Unlock()
		if !routine.Wait(ctx, tidyInterval, nil) {
			return
		}
		for ; w.tidiedArenas < len(arenas) && ctx.Err() == nil; w.tidiedArenas++ {
			a := arenas[w.tidiedArenas]
			w.discard(ctx, a.root, report.Quotas, func(ctx context.Context) error {
				w.checkArena(ctx, a)
				return w.checkMeterOf(ctx, a)
			})
			w.untidy.Add(-1)
		}
		for ; w.tidiedJobs < len(jobs) && jobs[w.tidiedJobs].left.Load() && ctx.Err() == nil; w.tidiedJobs++ {
			j := jobs[w.tidiedJobs]
			w.discard(ctx, j.spec.Output, report.Jobs, func(ctx context.Context) error { return w.checkJob(ctx, j) })
		}
		for i := 0; i < len(strays) && ctx.Err() == nil; i++ {
			w.discard(ctx, strays[i].name, report.Files, func(ctx context.Context) error {
				return w.insist(ctx, func(v visit) error { return v.checkKeepsake(strays[i], v.verify) })
			})
		}
	}
}

// behind tells the clients to rest, so that the data stays bounded on a machine too slow for the checks to keep up.
func (w *Workload) behind() bool { return w.plan.Soak && w.untidy.Load() > maxUntidy }

// discard checks a path and deletes it. It finishes even if ctx ends.
func (w *Workload) discard(ctx context.Context, name string, claim report.CheckName, check func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	if err := check(ctx); err != nil {
		w.recorder.Violate(claim, fmt.Errorf("the check of %s could not finish: %w", name, err))
		return
	}
	err := w.insist(ctx, func(v visit) error {
		if err := v.Remove(v.ctx, name, true); errs.KindOf(err) != errs.NotFound {
			return err
		}
		return nil
	})
	if err != nil {
		w.recorder.Violate(report.Deletes, fmt.Errorf("%s cannot be deleted: %w", name, err))
	}
}

// awaitExpiry waits for the cluster to delete what it keeps only for a while: the trash, and jobs with their logs and
// shipped files.
func (w *Workload) awaitExpiry(ctx context.Context) error {
	return w.insist(ctx, func(v visit) error {
		if jobs, err := v.Jobs(v.ctx); err != nil {
			return err
		} else if len(jobs) > 0 {
			return fmt.Errorf("job %s has not been forgotten", jobs[0].ID)
		}
		return v.walk(homesDir, func(name string, _ files.Info) error { return fmt.Errorf("%s has not expired", name) })
	})
}
