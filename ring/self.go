package ring

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

const (
	// MaxShards keeps a shard's number within a byte, and heartbeats cheap.
	MaxShards = 64
	// seedPatience lets machines that are started together come up in any order.
	seedPatience = 20 * time.Second
	seedPause    = 200 * time.Millisecond
)

var (
	selfKey       = []byte{kv.SpaceSelf, 's'}
	cachedRingKey = []byte{kv.SpaceSelf, 'r'}
	ringKey       = ledger.Partition{Table: ledger.TableRing}.Key("")
)

// self is made once and kept for the life of a data directory.
type self struct {
	Key     identity.Key
	Cluster identity.ClusterID
	Shards  int
	// Departed is set once the peer is out of its cluster for good.
	Departed bool
	// Recovery is the plan of the latest recovery that the peer took part in.
	Recovery *RecoveryPlan
}

// save also writes the copy of the ring that tells a restarted peer where the others were.
func (me *self) save(txn kv.Txn, ring record) error {
	return errors.Join(txn.Set(selfKey, wire.Encode(me)), txn.Set(cachedRingKey, wire.Encode(ring)))
}

// Initialised reports whether a store already belongs to a cluster.
func Initialised(store kv.Store) (bool, error) {
	_, _, found, err := loadSelf(store)
	return found, err
}

func loadSelf(store kv.Store) (me self, ring record, found bool, err error) {
	view := store.View()
	defer view.Close()
	if me, found, err = kv.Load[self](view, selfKey); !found {
		return me, ring, false, err
	}
	ring, _, err = kv.Load[record](view, cachedRingKey)
	return me, ring, true, err
}

// establish returns the peer's identity and the last ring that it knew. An empty store founds a cluster if there
// are no seeds, and otherwise learns from one which cluster it belongs to.
func (n *Node) establish(ctx context.Context) (self, record, error) {
	me, ring, found, err := loadSelf(n.config.Store)
	switch {
	case err == nil && me.Departed:
		return me, ring, ErrDeparted
	case err == nil && me.Recovery != nil && me.Recovery.From == me.Cluster:
		err = me.carryOut(n.config.Store)
		return me, me.Recovery.Ring, err
	case err != nil || found:
		return me, ring, err
	}
	if me.Key, err = identity.NewKey(); err != nil {
		return me, ring, err
	}
	_, id, err := me.Key.Open()
	if err != nil {
		return me, ring, err
	}
	founding := len(n.config.Seeds) == 0
	if founding {
		me.Cluster, me.Shards = identity.NewClusterID(), n.config.Shards
		ring = record{Epoch: 1, Standard: n.config.Capacity}
		ring.Members = []Member{n.asMember(id, ring)}
	} else {
		host, err := n.findSeed(ctx, me.Key)
		if err != nil {
			return me, ring, err
		}
		me.Cluster, me.Shards, ring = host.Cluster, host.Shards, host.Ring
	}
	return me, ring, kv.Update(n.config.Store, func(txn kv.Txn) error {
		err := me.save(txn, ring)
		if err == nil && founding {
			err = ledger.Found(txn, me.Shards, id, ringKey, wire.Encode(ring))
		}
		return err
	})
}

func (n *Node) newTransport(key identity.Key, cluster identity.ClusterID, retired ...identity.Secret) (*transport.Node, error) {
	return transport.New(transport.Config{
		Network: n.config.Network, Key: key, Secret: n.config.Secret, Retired: retired, Cluster: cluster, Log: n.config.Log,
	})
}

func (n *Node) findSeed(ctx context.Context, key identity.Key) (card, error) {
	visitor, err := n.newTransport(key, "")
	if err != nil {
		return card{}, err
	}
	defer visitor.Close()
	deadline := time.Now().Add(seedPatience)
	for round := 0; ; round++ {
		var failures error
		for _, seed := range n.config.Seeds {
			if seed == n.Address() {
				failures = errors.Join(failures, fmt.Errorf("%s is this peer's own address", seed))
				continue
			}
			host, err := cardMethod.Do(ctx, visitor.At(seed), card{})
			if err == nil || errs.KindOf(err) == errs.Denied {
				return host, err
			}
			failures = errors.Join(failures, err)
		}
		if round == 0 {
			n.config.Log.Warn("waiting for a peer to join through", "error", failures)
		}
		if time.Now().After(deadline) || !routine.Wait(ctx, seedPause, nil) {
			return card{}, errs.Unavailable.New("found no cluster to join: %w", failures)
		}
	}
}
