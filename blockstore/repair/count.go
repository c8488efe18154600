package repair

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/transport"
)

// Count is the copies of a block on the live peers.
type Count struct {
	Sound, Damaged, Wanted int
	// Holders have the sound ones.
	Holders []ring.Member
}

// Short reports whether the block has fewer sound copies than it should.
func (c Count) Short() bool { return c.Sound < c.Wanted }

var rereadMethod = transport.Call[[]block.Info, []shelf.State]("repair.reread")

// Count asks every live peer about some blocks, and with reread has each read its copies through.
func (r *Repairer) Count(ctx context.Context, blocks []block.Info, reread bool) ([]Count, error) {
	view := r.Node.View()
	alive := view.LiveMembers()
	answers := make([][]shelf.State, len(alive))
	calls, ctx := errgroup.WithContext(ctx)
	for i, peer := range alive {
		calls.Go(func() (err error) {
			if to := r.Node.Transport.To(peer.ID); reread {
				answers[i], err = rereadMethod.Do(ctx, to, blocks)
			} else {
				var held stock
				held, err = stockMethod.Do(ctx, to, idsOf(blocks))
				answers[i] = held.States
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, err
	}
	counts := make([]Count, len(blocks))
	for i, b := range blocks {
		counts[i].Wanted = min(b.Replication, view.Staying())
		for peer, states := range answers {
			switch states[i] {
			case shelf.Sound:
				counts[i].Sound, counts[i].Holders = counts[i].Sound+1, append(counts[i].Holders, alive[peer])
			case shelf.Damaged:
				counts[i].Damaged++
			}
		}
	}
	return counts, nil
}

// reread verifies this peer's copies of some blocks, and returns what it found.
func (r *Repairer) reread(ctx context.Context, blocks []block.Info) ([]shelf.State, error) {
	states, err := r.Shelf.States(idsOf(blocks)...)
	for i := 0; i < len(states) && err == nil; i++ {
		if err = ctx.Err(); states[i] == shelf.Sound && err == nil {
			states[i], err = r.Shelf.Verify(blocks[i])
		}
	}
	return states, err
}
