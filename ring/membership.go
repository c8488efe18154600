package ring

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/placement"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/wire"
)

// ErrDeparted ends a peer that is out of its cluster for good.
var ErrDeparted = errors.New("this peer is no longer a member: it has left, was removed, or was given up for lost by 'peer recover'; " +
	"to use this machine again, empty its data directory and join anew")

// ErrLeft is the ErrDeparted of a peer that has just handed everything over.
var ErrLeft = fmt.Errorf("%w", ErrDeparted)

// stored reads the ring from the ledger. Just after a recovery the ledger's is of the old generation, or lost, and
// the one that the survivors agreed on stands in for it.
func (n *Node) stored(ctx context.Context) (ring record, entry ledger.Entry, err error) {
	if entry, err = n.Ledger.Get(ctx, ringKey); err == nil && entry.Exists() {
		ring, err = wire.Decode[record](entry.Value)
	}
	if known := n.View().record; ring.Generation < known.Generation {
		known.Epoch, known.Members = max(known.Epoch, ring.Epoch), slices.Clone(known.Members)
		ring = known
	}
	return ring, entry, err
}

// change commits what edit makes of the ring as the next epoch, unless that is no change, and tells the others.
func (n *Node) change(ctx context.Context, edit func(*record) error) error {
	var ring record
	err := n.Ledger.Update(ctx, func(txn *ledger.Txn) (err error) {
		var entry ledger.Entry
		if ring, entry, err = n.stored(ctx); err == nil {
			err = edit(&ring)
		}
		if err != nil || slices.Equal(wire.Encode(ring), entry.Value) {
			return err
		}
		if ring.Staying() == 0 {
			return errs.Invalid.New("that would leave the cluster with no peer to hold its data")
		}
		ring.Epoch++
		txn.Require(ringKey, entry.Version)
		txn.Put(ringKey, wire.Encode(ring))
		return nil
	})
	if err != nil {
		return err
	}
	if ring.index(n.ID()) >= 0 && !ring.retires(n.Secret()) { // otherwise this peer is about to stop, and tells the others first
		if err := n.adopt(ring); err != nil {
			return err
		}
	}
	n.visitAll(ctx, ring, n.others(func(m Member) bool { return n.gossip.Rumours()[m.ID].Alive }))
	return n.adopt(ring)
}

// followLedger has the leader of the ring's shard pick up a change whose author died before telling anyone.
func (n *Node) followLedger(ctx context.Context) {
	for routine.Wait(ctx, rejoinInterval, nil) {
		if !n.LeadsRing(ctx) {
			continue
		}
		ring, entry, err := n.stored(ctx)
		if err == nil && slices.Equal(wire.Encode(ring), entry.Value) {
			err = n.adopt(ring)
		}
		if err != nil {
			n.config.Log.Debug("cannot read the ring", "error", err)
		}
	}
}

// LeadsRing picks one peer, nearly always, for background work that concerns the whole cluster.
func (n *Node) LeadsRing(ctx context.Context) bool {
	return slices.Contains(n.Ledger.Led(ctx), n.Ledger.ShardOf(ringKey.Partition.ID))
}

func (n *Node) asMember(id identity.PeerID, ring record) Member {
	weight := placement.WeightFor(n.config.Capacity, ring.Standard)
	return Member{Member: placement.Member{ID: id, Weight: weight, Zone: n.config.Zone}, Address: n.Address()}
}

// enrol brings this peer's entry in the ring up to date, trying until ctx ends.
func (n *Node) enrol(ctx context.Context) error {
	joining := n.View().index(n.ID()) < 0
	for {
		err := n.change(ctx, func(ring *record) error {
			me := n.asMember(n.ID(), *ring)
			if i := ring.index(me.ID); i >= 0 {
				me.Leaving = ring.Members[i].Leaving
				ring.Members[i] = me
			} else if joining {
				ring.Members = append(ring.Members, me)
			}
			return nil
		})
		if err == nil || n.ending() != nil || !routine.Wait(ctx, rejoinInterval, nil) {
			return err
		}
		n.config.Log.Warn("waiting for a majority of the cluster", "error", err)
	}
}

// SetLeaving starts or calls off the draining of a member.
func (n *Node) SetLeaving(ctx context.Context, id identity.PeerID, leaving bool) error {
	return n.change(ctx, func(ring *record) error {
		i := ring.index(id)
		if i < 0 {
			return errs.NotFound.New("peer %s is not a member", id.Short())
		}
		ring.Members[i].Leaving = leaving
		return nil
	})
}

// rememberedLeavers is enough for a whole cluster to leave at once.
const rememberedLeavers = 64

// Depart takes this peer out of the ring, provided that the epoch in which it found itself drained still holds.
func (n *Node) Depart(ctx context.Context, drained Epoch) error {
	return n.change(ctx, func(ring *record) error {
		if ring.index(n.ID()) < 0 {
			return nil
		}
		if ring.Epoch != drained {
			return errs.Unavailable.New("the ring has changed")
		}
		ring.drop(n.ID())
		ring.Left = appendRecent(ring.Left, n.ID(), rememberedLeavers)
		return nil
	})
}

// Remove takes a dead member out of the ring. Removing it again does nothing.
func (n *Node) Remove(ctx context.Context, id identity.PeerID) error {
	if n.View().Health(id) == Alive {
		return errs.Invalid.New("peer %s is alive: 'peer leave' retires it without risk to its data", id.Short())
	}
	return n.change(ctx, func(ring *record) error {
		ring.drop(id)
		return nil
	})
}
