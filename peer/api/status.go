package api

import (
	"slices"
	"strings"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/placement"
)

// PeerState is how a member stands.
type PeerState string

// The states of a peer.
const (
	Alive   PeerState = "alive"
	Leaving PeerState = "leaving" // and alive
	Dead    PeerState = "dead"
)

// Status is the cluster as one peer finds it.
type Status struct {
	Cluster identity.ClusterID `json:"cluster"`
	Epoch   ring.Epoch         `json:"epoch"`
	// Reporter is the peer that found it so.
	Reporter identity.PeerID `json:"reporter"`
	Peers    []PeerStatus    `json:"peers"`
	// Left is the last few peers that have handed over all that they held, and left.
	Left []identity.PeerID `json:"-" cbor:"Left"`
	// Available is set if every shard of the ledger has a leader.
	Available bool `json:"available"`
	// UnderReplicated counts the blocks that have a live copy, but fewer than they should.
	UnderReplicated int `json:"under_replicated"`
	// CanLose is how many more peers, whichever they are, may die at once with nothing lost or unavailable.
	CanLose int `json:"can_lose"`
	// Settled is set once nothing is left to move or repair among the live peers.
	Settled  bool          `json:"settled"`
	Recovery ring.Recovery `json:"recovery,omitzero"`
}

// Member names a peer.
type Member struct {
	ID     identity.PeerID  `json:"id"`
	Listen identity.Address `json:"listen"`
}

func (m Member) String() string { return string(m.Listen) + " (" + m.ID.Short() + ")" }

// PeerStatus describes a member. The numbers are zero for one that did not answer.
type PeerStatus struct {
	Member
	State     PeerState        `json:"state"`
	Version   string           `json:"version"` // of its build
	Zone      placement.Zone   `json:"zone"`
	Weight    placement.Weight `json:"weight"`
	Capacity  int64            `json:"capacity"`
	Free      int64            `json:"free"`
	Blocks    int              `json:"blocks"`
	Stored    int64            `json:"stored"`
	Arriving  int              `json:"arriving"` // blocks
	Tasks     int              `json:"tasks"`
	Slots     int              `json:"slots"`
	ShardsLed int              `json:"shards_led"`
	// Repairing counts the peer's blocks that it has yet to see copied elsewhere, or to drop.
	Repairing      int   `json:"repairing"`
	RepairingBytes int64 `json:"repairing_bytes"`
	// Ruined counts the peer's blocks of which every live copy is damaged.
	Ruined int `json:"ruined"`
}

// Answered is false if the peer's numbers are unknown. Every peer has a slot.
func (p PeerStatus) Answered() bool { return p.Slots > 0 }

// Space sums up the disks of the peers that answered.
func (s Status) Space() (sum Space) {
	for _, p := range s.Peers {
		sum = Space{Capacity: sum.Capacity + p.Capacity, Used: sum.Used + p.Stored, Free: sum.Free + p.Free}
	}
	return sum
}

// Peer returns the member with an id, if there is one.
func (s Status) Peer(id identity.PeerID) (PeerStatus, bool) {
	if i := slices.IndexFunc(s.Peers, func(p PeerStatus) bool { return p.ID == id }); i >= 0 {
		return s.Peers[i], true
	}
	return PeerStatus{}, false
}

// Find returns the member that a person means by an id, a short id, an address or a host. An address may have passed
// from a dead member to a live one, and dead says which of those is meant.
func (s Status) Find(name string, dead bool) (PeerStatus, error) {
	found := slices.DeleteFunc(slices.Clone(s.Peers), func(p PeerStatus) bool {
		return name != string(p.ID) && name != p.ID.Short() && !strings.HasPrefix(string(p.Listen)+":", name+":")
	})
	if len(found) > 1 && !slices.ContainsFunc(found, func(p PeerStatus) bool { return p.Listen != found[0].Listen }) {
		if meant := slices.DeleteFunc(slices.Clone(found), func(p PeerStatus) bool { return (p.State == Dead) != dead }); len(meant) > 0 {
			found = meant
		}
	}
	switch len(found) {
	case 0:
		return PeerStatus{}, errs.NotFound.New("%q is not the id or the address of a member; 'peer status' lists them", name)
	case 1:
		return found[0], nil
	}
	return PeerStatus{}, errs.Invalid.New("%q could be %s or %s; give the id", name, found[0], found[1])
}

// Space is the bytes of the live peers' disks. Used counts every copy, and Free leaves out the reserves.
type Space struct{ Capacity, Used, Free int64 }
