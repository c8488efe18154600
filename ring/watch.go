package ring

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/starling/starling/ring/gossip"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/placement"
	"github.com/starling/starling/ring/routine"
)

// watchInterval is how late a Silent member may be declared Gone.
const watchInterval = 250 * time.Millisecond

// watch keeps the view in step with gossip.
func (n *Node) watch(ctx context.Context) {
	for {
		news := n.gossip.Changed()
		n.refresh()
		if !routine.Wait(ctx, watchInterval, news) {
			return
		}
	}
}

// announce gossips each new epoch.
func (n *Node) announce(ctx context.Context) {
	for announced := Epoch(0); ctx.Err() == nil; {
		changed := n.Changed()
		if epoch := n.View().Epoch; epoch != announced {
			announced = epoch
			if err := n.gossip.Announce(uint64(epoch)); err != nil {
				n.config.Log.Debug("the epoch will spread slowly", "error", err)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (n *Node) refresh() {
	n.mu.Lock()
	defer n.mu.Unlock()
	view := n.View()
	n.publish(view.record, view.circle)
}

// adopt moves on to a ring that has been committed, if it is newer.
func (n *Node) adopt(ring record) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	old, me := n.View(), n.self
	if n.ended != nil || ring.Epoch <= old.Epoch {
		return n.ended
	}
	save := func(txn kv.Txn) error { return me.save(txn, ring) }
	if me.Departed = old.index(n.ID()) >= 0 && ring.index(n.ID()) < 0; me.Departed {
		if slices.Contains(ring.Left, n.ID()) {
			return n.end(ErrLeft, save)
		}
		return n.end(ErrDeparted, save)
	}
	if ring.retires(n.Secret()) {
		return n.leaveSecret(ring, save)
	}
	err := kv.Update(n.config.Store, save)
	if err == nil {
		n.publish(ring, ring.circle())
	}
	return err
}

// end makes a last change to what the store says of this peer, and has the peer stopped. The caller holds n.mu.
func (n *Node) end(reason error, last func(kv.Txn) error) error {
	if n.ended == nil {
		if err := kv.Update(n.config.Store, last); err != nil {
			return err
		}
		n.ended = reason
		n.config.Fatal(reason)
	}
	return n.ended
}

// ending returns why the peer must stop, if it must.
func (n *Node) ending() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.ended
}

func saveNothing(kv.Txn) error { return nil }

// publish makes a new view if the ring or anyone's health has changed.
func (n *Node) publish(ring record, circle *placement.Circle) {
	// Until it would be Gone, a stranger may yet turn out to be a Silent member of a newer ring.
	n.gossip.Forget(func(id identity.PeerID, rumour gossip.Rumour) bool {
		return !rumour.Alive && ring.index(id) < 0 && time.Since(rumour.Since) >= n.config.GoneAfter
	})
	rumours := n.gossip.Rumours()
	health, addresses := map[identity.PeerID]Health{}, map[identity.PeerID]identity.Address{}
	for id, rumour := range rumours {
		addresses[id] = rumour.Address // it may be joining, or have joined a newer ring than ours
	}
	for _, member := range ring.Members {
		rumour, address := rumours[member.ID], member.Address
		switch {
		case member.ID == n.ID() && n.stopping.Load():
			health[member.ID] = Silent
		case member.ID == n.ID():
			health[member.ID], address = Alive, n.Address()
		case rumour.Alive:
			health[member.ID], address = Alive, rumour.Address
		case min(time.Since(n.started), time.Since(rumour.Since)) < n.config.GoneAfter:
			health[member.ID] = Silent
		default:
			health[member.ID] = Gone
		}
		addresses[member.ID] = address
	}
	n.Transport.SetAddresses(addresses)
	old := n.View()
	if old != nil && old.Epoch == ring.Epoch && maps.Equal(old.health, health) {
		return
	}
	n.view.Store(newView(ring, circle, health, n.self.Shards))
	n.changed.Notify()
	if old == nil {
		return
	}
	for _, member := range old.Members {
		if ring.index(member.ID) < 0 {
			n.config.Log.Info("peer is no longer a member", "peer", member.Address)
			n.Transport.Disconnect(member.ID)
		}
	}
	for id, now := range health {
		if id == n.ID() || (old.Health(id) == Alive) == (now == Alive) {
			continue
		}
		switch address := addresses[id]; {
		case now == Alive:
			n.config.Log.Info("peer is alive", "peer", address)
			continue
		case rumours[id].Stopped:
			n.config.Log.Info("peer has been stopped", "peer", address)
		default:
			n.config.Log.Warn("peer has fallen silent", "peer", address)
		}
		n.Transport.Disconnect(id)
	}
}
