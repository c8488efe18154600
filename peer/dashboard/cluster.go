package dashboard

import (
	"slices"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

// colours is how many the style sheet has for peers.
const colours = 8

// colourOf is the same on every page.
func colourOf(view *ring.View, id identity.PeerID) int {
	return max(0, slices.IndexFunc(view.Members, func(m ring.Member) bool { return m.ID == id })) % colours
}

type peerRow struct {
	api.PeerStatus
	Colour int
	// Share is of the circle, and Start the sum of the shares before it.
	Share, Start float64
	// Strands is a path through the places on the circle where its own points lie.
	Strands string
}

// Full is the part of its disk that is taken, by anything.
func (p peerRow) Full() float64 { return ratio(p.Capacity-p.Free, p.Capacity) }

type clusterView struct {
	api.Status
	Rows  []peerRow
	Sum   api.PeerStatus
	Alive int
	Zoned bool
}

func (clusterView) template() string { return "cluster" }

// InPlace is the part of the wanted copies that need no repair. It counts one as missing for a block that is short.
func (c clusterView) InPlace() float64 {
	return 1 - min(1, ratio(int64(max(c.Sum.Repairing, c.UnderReplicated)), int64(c.Sum.Blocks+c.UnderReplicated)))
}

// Full is the part of all the disks that is taken.
func (c clusterView) Full() float64 { return peerRow{PeerStatus: c.Sum}.Full() }

// Dead counts the members that are not alive.
func (c clusterView) Dead() int { return len(c.Peers) - c.Alive }

// Mending and Unaccepted are the phases of a recovery.
func (c clusterView) Mending() bool    { return c.Recovery.Phase == ring.Mending }
func (c clusterView) Unaccepted() bool { return c.Recovery.Phase == ring.Unaccepted }

func (v visit) cluster() (page, error) {
	if !v.caller.Super {
		return page{}, errs.Forbidden.New("only the superuser can see the peers")
	}
	c, view := clusterView{Status: v.Status(v.ctx)}, v.Node.View()
	arcs := view.Arcs()
	shares, strands, start := sharesOf(arcs), strandsOf(arcs), 0.0
	for _, p := range c.Peers {
		c.Rows = append(c.Rows, peerRow{p, colourOf(view, p.ID), shares[p.ID], start, strands[p.ID]})
		start += shares[p.ID]
		if p.State != api.Dead {
			c.Alive++
		}
		c.Zoned = c.Zoned || p.Zone != ""
		s := &c.Sum
		s.Capacity, s.Free, s.Stored, s.Blocks = s.Capacity+p.Capacity, s.Free+p.Free, s.Stored+p.Stored, s.Blocks+p.Blocks
		s.Tasks, s.Slots, s.Ruined = s.Tasks+p.Tasks, s.Slots+p.Slots, s.Ruined+p.Ruined
		s.Repairing, s.RepairingBytes = s.Repairing+p.Repairing, s.RepairingBytes+p.RepairingBytes
	}
	return page{Title: "Cluster", View: c, Live: true}, nil
}
