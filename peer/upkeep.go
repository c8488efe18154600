package peer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
)

const upkeepInterval = 250 * time.Millisecond

// upkeep carries out what the ring says that an operator has asked for, so that no client needs to stay for it.
func (p *Peer) upkeep(ctx context.Context) {
	for routine.Wait(ctx, upkeepInterval, nil) {
		var err error
		switch view := p.Node.View(); {
		case view.Recovery.Phase == ring.Mending && p.Node.LeadsRing(ctx):
			err = p.Node.Mend(ctx, func(guard func(*ledger.Txn)) ([]string, error) {
				return p.Store.Files.Mend(ctx, guard, p.Runner.Staged)
			})
		case view.Leaving(p.Node.ID()):
			err = p.departIfDrained(ctx, view)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, ring.ErrDeparted) {
			p.log.Warn("cannot finish leaving or recovering yet", "error", err)
		}
	}
}

// departIfDrained waits until this peer holds no block, and every shard is steady without it.
func (p *Peer) departIfDrained(ctx context.Context, view *ring.View) error {
	if drained, err := p.Store.Shelf.Drained(); !drained {
		return err
	}
	shards := leaders(p.gather(ctx, view))
	for shard := range ledger.Shard(p.Node.Ledger.Shards()) {
		if !shards[shard].Steady || slices.Contains(shards[shard].Voters, p.Node.ID()) {
			return nil
		}
	}
	return p.Node.Depart(ctx, view.Epoch)
}

// ageTrash looks at the trash often enough that nothing stays much longer than it should.
func (p *Peer) ageTrash(ctx context.Context) {
	for p.trash.Keep > 0 && routine.Wait(ctx, min(max(p.trash.Keep/8, upkeepInterval), time.Minute), nil) {
		if !p.Node.LeadsRing(ctx) || p.Node.View().Recovery.Phase != "" {
			continue
		}
		if err := p.trash.Age(ctx); err != nil && ctx.Err() == nil {
			p.log.Warn("cannot empty the trash yet", "error", err)
		}
	}
}
