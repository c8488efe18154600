package repair

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// fetchesAtOnce lets small blocks share syncs. The rate limit keeps large ones from running together.
const fetchesAtOnce = 16

type stock struct {
	States []shelf.State
	Free   int64
}

type confirmRequest struct {
	Epoch  ring.Epoch
	Blocks []block.Info
}

var (
	stockMethod   = transport.Call[[]block.ID, stock]("repair.stock")
	offerMethod   = transport.Call[[]block.Info, int]("repair.offer")
	confirmMethod = transport.Call[confirmRequest, []shelf.State]("repair.confirm")
)

func (r *Repairer) handle() {
	stockMethod.Handle(r.Node.Transport, r.serveStock)
	offerMethod.Handle(r.Node.Transport, r.serveOffer)
	countMethod.Handle(r.Node.Transport, r.serveCount)
	confirmMethod.Handle(r.Node.Transport, r.serveConfirm)
}

func (r *Repairer) serveStock(_ context.Context, ids []block.ID) (stock, error) {
	space, _ := r.Shelf.Space() // a disk that cannot tell has no room
	states, err := r.Shelf.States(ids...)
	return stock{States: states, Free: space.Free}, err
}

// serveOffer fetches the blocks that this peer still lacks, and returns how many it got.
func (r *Repairer) serveOffer(ctx context.Context, blocks []block.Info) (int, error) {
	var taken atomic.Int64
	var fetches errgroup.Group
	fetches.SetLimit(fetchesAtOnce)
	for _, b := range blocks {
		fetches.Go(func() error {
			already, done := r.Shelf.Expect(b.ID) // every holder makes the same offer
			defer done()
			states, err := r.Shelf.States(b.ID)
			if already || err != nil || states[0] == shelf.Sound {
				return err
			}
			if !routine.Wait(ctx, r.intake.book(time.Now(), b.Size), nil) {
				return context.Cause(ctx)
			}
			if err = r.Copies.Fetch(ctx, b); err == nil {
				taken.Add(1)
			}
			return err
		})
	}
	err := fetches.Wait()
	if taken.Load() > 0 {
		err = nil // the rest are offered again
	}
	return int(taken.Load()), err
}

// serveConfirm re-reads each block, because the caller is about to delete a copy on the strength of it.
func (r *Repairer) serveConfirm(ctx context.Context, request confirmRequest) (states []shelf.State, err error) {
	if _, err := r.serveCount(ctx, countRequest{Blocks: request.Blocks, Reread: true}); err != nil {
		return nil, err
	}
	err = r.inEpoch(request.Epoch, func() (err error) {
		states, err = r.Shelf.States(idsOf(request.Blocks)...)
		return err
	})
	return states, err
}
