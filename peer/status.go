package peer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/repair"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/build"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// reportTimeout keeps a peer that has just died from holding up the answer.
const reportTimeout = 2 * time.Second

// handOverTime is ample for a leader to pass a shard to another peer.
const handOverTime = 500 * time.Millisecond

// report is what a peer says of itself.
type report struct {
	Version      string
	Space        disk.Space
	Census       shelf.Census
	Arriving     int
	Tasks, Slots int
	Repair       repair.Status
	Shards       []consensus.GroupStatus
}

var reportMethod = transport.Call[transport.None, report]("peer.report")

func (p *Peer) serveStatus() {
	t := p.Node.Transport
	reportMethod.Handle(t, p.report)
	api.ClusterStatus.Handle(t, func(ctx context.Context, _ transport.None) (api.Status, error) { return p.Status(ctx), nil })
	serveCall(p, api.ClusterSpace, func(s session, _ transport.None) (api.Space, error) { return p.space(s.ctx), nil })
	serveCall(p, api.Addresses, func(session, transport.None) (addresses []identity.Address, err error) {
		for _, id := range p.Node.View().Alive() {
			addresses = append(addresses, t.Address(id))
		}
		return addresses, nil
	})
}

func (p *Peer) space(ctx context.Context) api.Space { return p.Status(ctx).Space() }

func (p *Peer) report(ctx context.Context, _ transport.None) (r report, err error) {
	r.Version = build.This().Version
	r.Tasks, r.Slots = p.Runner.Load()
	// In this order, a put that fails meanwhile shows in one or the other.
	r.Arriving = p.Store.Shelf.Arriving()
	r.Repair = p.Store.Repair.Status()
	if r.Space, err = p.Store.Shelf.Space(); err != nil {
		return r, err
	}
	if r.Census, err = p.Store.Shelf.Census(); err != nil {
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

// leaders returns each shard that has a leader, as the leader sees it.
func leaders(reports []*report) map[consensus.GroupID]consensus.GroupStatus {
	led := map[consensus.GroupID]consensus.GroupStatus{}
	for _, r := range reports {
		for i := 0; r != nil && i < len(r.Shards); i++ {
			if shard := r.Shards[i]; shard.Leads && shard.LastTerm > led[shard.Group].LastTerm {
				led[shard.Group] = shard
			}
		}
	}
	return led
}

// Status asks every live peer. It needs no majority, so it also describes a cluster that is in trouble.
func (p *Peer) Status(ctx context.Context) api.Status {
	view, began := p.Node.View(), time.Now()
	reports := p.gather(ctx, view)
	// A shard that is changing hands has no leader for a moment, which is no outage.
	for len(leaders(reports)) < p.Node.Ledger.Shards() && len(view.Alive()) >= view.Quorum() &&
		time.Since(began) < handOverTime && routine.Wait(ctx, handOverTime/10, nil) {
		reports = p.gather(ctx, view)
	}
	shards := leaders(reports)
	status := api.Status{
		Cluster: p.Node.Cluster(), Epoch: view.Epoch, Reporter: p.Node.ID(), Recovery: view.Recovery, Left: view.Left,
		Available: len(shards) == p.Node.Ledger.Shards(),
	}
	status.Settled = status.Available && view.Recovery.Phase != ring.Mending
	var answered []identity.PeerID
	for i, r := range reports {
		peer := p.describe(view, view.Members[i], r)
		if peer.State != api.Dead {
			// What a peer found in another view of the cluster says nothing about this one.
			status.Settled = status.Settled && peer.State == api.Alive && r != nil &&
				r.Repair.Settled && r.Repair.Epoch == view.Epoch && slices.Equal(r.Repair.Alive, view.Alive())
		}
		if r != nil {
			answered = append(answered, peer.ID)
			status.UnderReplicated += r.Repair.UnderReplicated
		}
		status.Peers = append(status.Peers, peer)
	}
	for _, shard := range shards {
		status.Settled = status.Settled && shard.Steady
	}
	if status.Available {
		status.CanLose = margin(answered, reports, shards)
	}
	return status
}

func (p *Peer) describe(view *ring.View, member ring.Member, r *report) api.PeerStatus {
	peer := api.PeerStatus{
		Member: api.Member{ID: member.ID, Listen: p.Node.Transport.Address(member.ID)},
		State:  api.Alive, Zone: member.Zone, Weight: member.Weight,
	}
	if view.Health(member.ID) != ring.Alive {
		peer.State = api.Dead
	} else if member.Leaving {
		peer.State = api.Leaving
	}
	if r != nil {
		peer.Capacity, peer.Free, peer.Tasks, peer.Slots = r.Space.Capacity, r.Space.Free, r.Tasks, r.Slots
		peer.Blocks, peer.Stored, peer.Repairing, peer.RepairingBytes = r.Census.Blocks, r.Census.Bytes, r.Repair.Pending, r.Repair.PendingBytes
		peer.Ruined, peer.Arriving, peer.Version = r.Repair.Ruined, r.Arriving, r.Version
		peer.ShardsLed = len(leaders([]*report{r}))
	}
	return peer
}

// margin is how many of the live peers can die before a shard loses its majority or a block its last copy.
func margin(live []identity.PeerID, reports []*report, shards map[consensus.GroupID]consensus.GroupStatus) int {
	absent := func(peers []identity.PeerID) int {
		return len(slices.DeleteFunc(slices.Clone(peers), func(id identity.PeerID) bool { return slices.Contains(live, id) }))
	}
	spare := len(live)
	for _, shard := range shards {
		spare = min(spare, (len(shard.Voters)-1)/2-absent(shard.Voters))
	}
	for _, r := range reports {
		if r != nil && r.Repair.Fewest > 0 {
			spare = min(spare, r.Repair.Fewest-1-absent(r.Repair.Alive)) // each death since it counted may have cost a copy
		}
	}
	return max(spare, 0)
}
