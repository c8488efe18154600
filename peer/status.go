package peer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/repair"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/transport"
)

// reportTimeout keeps a peer that has just died from holding up the answer.
const reportTimeout = 2 * time.Second

// report is what a peer says of itself.
type report struct {
	Space        disk.Space
	Tasks, Slots int
	Repair       repair.Status
	Shards       []consensus.GroupStatus
}

var reportMethod = transport.Call[transport.None, report]("peer.report")

func (p *Peer) serveStatus() {
	t := p.Node.Transport
	reportMethod.Handle(t, p.report)
	api.ClusterStatus.Handle(t, func(ctx context.Context, _ transport.None) (api.Status, error) { return p.Status(ctx), nil })
	api.Addresses.Handle(t, func(context.Context, transport.None) (addresses []identity.Address, err error) {
		for _, id := range p.Node.View().Alive() {
			addresses = append(addresses, t.Address(id))
		}
		return addresses, nil
	})
}

func (p *Peer) report(ctx context.Context, _ transport.None) (r report, err error) {
	r.Tasks, r.Slots = p.Runner.Load()
	r.Repair = p.Store.Repair.Status()
	if r.Space, err = p.Store.Shelf.Space(); err != nil {
		return r, err
	}
	r.Shards, err = p.Node.Ledger.Status(ctx)
	return r, err
}

// gather returns a report for each member, or nil where there is none to be had.
func (p *Peer) gather(ctx context.Context, view *ring.View) []*report {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	reports := make([]*report, len(view.Members))
	var calls sync.WaitGroup
	for i, member := range view.Members {
		if view.Health(member.ID) == ring.Alive {
			calls.Go(func() {
				if r, err := reportMethod.Do(ctx, p.Node.Transport.To(member.ID), transport.None{}); err == nil {
					reports[i] = &r
				}
			})
		}
	}
	calls.Wait()
	return reports
}

// Status asks every live peer. It needs no majority, so it also describes a cluster that is in trouble.
func (p *Peer) Status(ctx context.Context) api.Status {
	view := p.Node.View()
	status := api.Status{Cluster: p.Node.Cluster(), Epoch: view.Epoch, Settled: true}
	steady := map[consensus.GroupID]bool{} // of the shards that have a leader
	for i, r := range p.gather(ctx, view) {
		member := view.Members[i]
		peer := api.PeerStatus{ID: member.ID, Listen: p.Node.Transport.Address(member.ID), State: api.Dead, Zone: member.Zone, Weight: member.Weight}
		if view.Health(member.ID) == ring.Alive {
			peer.State = api.Alive
			// What a peer found in another view of the cluster says nothing about this one.
			status.Settled = status.Settled && r != nil &&
				r.Repair.Settled && r.Repair.Epoch == view.Epoch && slices.Equal(r.Repair.Alive, view.Alive())
		}
		if r != nil {
			peer.Capacity, peer.Free, peer.Tasks, peer.Slots = r.Space.Capacity, r.Space.Free, r.Tasks, r.Slots
			peer.Repairing = r.Repair.Pending
			status.UnderReplicated += r.Repair.UnderReplicated
			for _, shard := range r.Shards {
				if shard.Leads {
					peer.ShardsLed++
					steady[shard.Group] = shard.Steady
					status.Settled = status.Settled && shard.Steady
				}
			}
		}
		status.Peers = append(status.Peers, peer)
	}
	status.Available = len(steady) == p.Node.Ledger.Shards()
	status.Settled = status.Settled && status.Available
	return status
}
