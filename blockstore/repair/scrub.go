package repair

import (
	"context"
	"crypto/rand"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring/routine"
)

// scrubRestBytes is how long the scrubber rests between passes, as the time that it takes to read this much.
// At the default rate that is most of a day, so a peer with little data does not re-read it all day long.
const scrubRestBytes = 256 << 30

func (r *Repairer) tidy(ctx context.Context) {
	for more := true; more; more = routine.Wait(ctx, leastPause, nil) {
		if err := r.Shelf.Tidy(); err != nil {
			r.Log.Warn("cannot remove files that hold no block", "error", err)
		}
	}
}

// scrub re-reads every block, slowly, to find damage while there are still sound copies.
func (r *Repairer) scrub(ctx context.Context) {
	// A random start covers every block even on a peer that restarts more often than it finishes a pass.
	after := &block.ID{}
	rand.Read(after.Write[:])
	after.Write[0] %= byte(r.Node.Ledger.Shards())
	for {
		batch, err := r.Shelf.List(nil, after, batchSize)
		if err != nil {
			r.Log.Warn("cannot list blocks to scrub", "error", err)
		}
		if after = nil; len(batch) == 0 && !routine.Wait(ctx, timeFor(scrubRestBytes, r.ScrubRate), nil) {
			return
		}
		for _, b := range batch {
			if !routine.Wait(ctx, timeFor(max(b.Size, block.ChunkSize), r.ScrubRate), nil) {
				return
			}
			r.verify(b)
			after = &b.ID
		}
	}
}

func (r *Repairer) verify(b block.Info) {
	if state, err := r.Shelf.Verify(b); err != nil {
		r.Log.Warn("a copy of a block cannot be read", "block", b.ID, "error", err)
	} else if state == shelf.Damaged {
		r.Log.Warn("a copy of a block is damaged", "block", b.ID)
	}
}
