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
	homesDir     = "/user"
)

// tidy keeps the data of a soak bounded. It gives old arenas and jobs their last checks early, and deletes them.
func (w *Workload) tidy(ctx context.Context) {
	for {
		w.mu.Lock()
		arenas, jobs := w.arenas[:max(0, len(w.arenas)-1)], w.jobs[:max(0, len(w.jobs)-jobRunners)]
		w.mu.Unlock()
		if !routine.Wait(ctx, tidyInterval, nil) {
			return
		}
		round, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		for ; w.tidiedArenas < len(arenas); w.tidiedArenas++ {
			a := arenas[w.tidiedArenas]
			w.checkArena(round, a)
			w.discard(round, a.root, report.Quotas, w.checkMeterOf(round, a))
		}
		for ; w.tidiedJobs < len(jobs) && jobs[w.tidiedJobs].left.Load(); w.tidiedJobs++ {
			j := jobs[w.tidiedJobs]
			w.discard(round, j.spec.Output, report.Jobs, w.checkJob(round, j))
		}
		cancel()
	}
}

// discard deletes a tree, unless its check did not finish.
func (w *Workload) discard(ctx context.Context, dir string, check report.CheckName, unfinished error) {
	if unfinished != nil {
		w.recorder.Violate(check, fmt.Errorf("the check of %s could not finish: %w", dir, unfinished))
		return
	}
	err := w.insist(ctx, func(v visit) error {
		if err := v.Remove(v.ctx, dir, true); errs.KindOf(err) != errs.NotFound {
			return err
		}
		return nil
	})
	if err != nil {
		w.recorder.Violate(report.Deletes, fmt.Errorf("%s cannot be deleted: %w", dir, err))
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
