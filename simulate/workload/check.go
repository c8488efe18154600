package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/world"
)

// finalTimeout is for one try at a step of the last checks.
const finalTimeout = 10 * time.Second

// Check records in the report every way in which the cluster has broken its word. Each check has the patience to
// itself, so that one which cannot finish does not hide what the others would find.
func (w *Workload) Check(ctx context.Context, patience time.Duration) {
	run := func(check func(context.Context) error, names ...report.CheckName) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := check(ctx); err != nil {
			w.recorder.Violate(names[0], fmt.Errorf("the check could not finish: %w", err))
		} else {
			w.recorder.Ran(names...)
		}
	}
	run(w.finishJobs, report.Jobs)
	run(w.checkKeepsakes, report.Files, report.Deletes)
	run(w.checkHistory, report.History)
	run(w.checkMeters, report.Quotas)
	if w.plan.Soak {
		run(w.awaitExpiry, report.Deletes)
	}
}

// Blocks lists the blocks of every file in the cluster.
func (w *Workload) Blocks(ctx context.Context) (blocks []block.Info, err error) {
	err = w.insist(ctx, func(v visit) error {
		blocks = nil
		return v.walk("/", func(_ string, info files.Info) error {
			for b := range info.Content.Blocks {
				b.Replication = info.Layout.Replication // which is what the user is shown
				blocks = append(blocks, b)
			}
			return nil
		})
	})
	return blocks, err
}

// insist takes a step through one peer after another until it succeeds or ctx ends.
func (w *Workload) insist(ctx context.Context, step func(visit) error) error {
	return world.Retry(ctx, func() error {
		running := w.world.Running()
		if len(running) == 0 {
			return errors.New("no peer is running")
		}
		limited, cancel := context.WithTimeout(ctx, finalTimeout)
		defer cancel()
		peer := running[rand.N(len(running))]
		return step(visit{Workload: w, Client: w.world.Client(peer), ctx: limited, peer: peer})
	})
}
