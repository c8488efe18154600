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

type countRequest struct {
	Blocks []block.Info
	Reread bool
}

var countMethod = transport.Call[countRequest, []shelf.State]("repair.count")

// Count asks every live peer about some blocks, and with reread has each read its copies through.
func (r *Repairer) Count(ctx context.Context, blocks []block.Info, reread bool) ([]Count, error) {
	view := r.Node.View()
	alive := view.LiveMembers()
	answers := make([][]shelf.State, len(alive))
	calls, ctx := errgroup.WithContext(ctx)
	for i, peer := range alive {
		calls.Go(func() (err error) {
			answers[i], err = countMethod.Do(ctx, r.Node.Transport.To(peer.ID), countRequest{blocks, reread})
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

// serveCount returns the states of this peer's copies, after verifying them if it is asked to.
func (r *Repairer) serveCount(ctx context.Context, request countRequest) ([]shelf.State, error) {
	states, err := r.Shelf.Held(idsOf(request.Blocks)...)
	for i := 0; request.Reread && i < len(states) && err == nil; i++ {
		if err = ctx.Err(); states[i] == shelf.Sound && err == nil {
			states[i], err = r.Shelf.Verify(request.Blocks[i])
		}
	}
	return states, err
}
