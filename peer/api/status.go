package api

import (
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/placement"
)

// PeerState is how a member stands.
type PeerState string

// The states of a peer.
const (
	Alive PeerState = "alive"
	Dead  PeerState = "dead"
)

// Status is the cluster as one peer finds it.
type Status struct {
	Cluster identity.ClusterID `json:"cluster"`
	Epoch   ring.Epoch         `json:"epoch"`
	Peers   []PeerStatus       `json:"peers"`
	// Available is set if every shard of the ledger has a leader.
	Available bool `json:"available"`
	// UnderReplicated counts the blocks that have a live copy, but fewer than they should.
	UnderReplicated int `json:"under_replicated"`
	// Settled is set once nothing is left to move or repair among the live peers.
	Settled bool `json:"settled"`
}

// PeerStatus describes a member. The numbers are zero for one that did not answer.
type PeerStatus struct {
	ID        identity.PeerID  `json:"id"`
	Listen    identity.Address `json:"listen"`
	State     PeerState        `json:"state"`
	Zone      placement.Zone   `json:"zone"`
	Weight    placement.Weight `json:"weight"`
	Capacity  int64            `json:"capacity"`
	Free      int64            `json:"free"`
	Tasks     int              `json:"tasks"`
	Slots     int              `json:"slots"`
	ShardsLed int              `json:"shards_led"`
	// Repairing counts the peer's blocks that it has yet to copy elsewhere or drop.
	Repairing int `json:"repairing"`
}
