package ring

import (
	"slices"

	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/placement"
)

// Epoch counts the changes of the ring.
type Epoch uint64

// Member is a peer's entry in the ring.
type Member struct {
	placement.Member
	Address identity.Address
	// Leaving is set while the member hands over what it holds. It owns nothing, and is still read from.
	Leaving bool
}

// record is the ring as the ledger holds it.
type record struct {
	Epoch   Epoch
	Members []Member // in the order of joining
	// Standard is the capacity that has the standard weight: the founder's.
	Standard int64
	// Left is the last few peers that left having handed everything over, as opposed to being removed.
	Left []identity.PeerID
	// Generation counts recoveries.
	Generation int
	Recovery   Recovery
	// Retired is the last few former secrets, and Offer names the one that took the place of the latest.
	Retired []identity.Secret
	Offer   offerID
}

func (r record) index(id identity.PeerID) int {
	return slices.IndexFunc(r.Members, func(m Member) bool { return m.ID == id })
}

func (r record) circle() *placement.Circle {
	var members []placement.Member
	for _, member := range r.Members {
		if !member.Leaving {
			members = append(members, member.Member)
		}
	}
	return placement.New(members)
}

func (r *record) drop(id identity.PeerID) {
	r.Members = slices.DeleteFunc(r.Members, func(m Member) bool { return m.ID == id })
}

// Staying counts the members that are not leaving, whatever their health.
func (r record) Staying() (count int) {
	for _, member := range r.Members {
		if !member.Leaving {
			count++
		}
	}
	return count
}

// Health is what gossip says of a member.
type Health = consensus.Health

// The states of health.
const (
	Alive  = consensus.Alive
	Silent = consensus.Silent
	Gone   = consensus.Gone
)

// View is one epoch of the ring with the health of its members at one moment. It never changes.
type View struct {
	record
	health  map[identity.PeerID]Health
	circle  *placement.Circle
	leavers []identity.PeerID
	shards  []consensus.Candidates
}

// Health is Gone for a peer that is not a member.
func (v *View) Health(id identity.PeerID) Health {
	if health, member := v.health[id]; member {
		return health
	}
	return Gone
}

// Alive lists the live members in the order of joining.
func (v *View) Alive() []identity.PeerID {
	var alive []identity.PeerID
	for _, member := range v.Members {
		if v.health[member.ID] == Alive {
			alive = append(alive, member.ID)
		}
	}
	return alive
}

// LiveMembers describes the peers that Alive names.
func (v *View) LiveMembers() []Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m Member) bool { return v.Health(m.ID) != Alive })
}

// Leaving reports whether a peer is a member that is leaving.
func (v *View) Leaving(id identity.PeerID) bool { return slices.Contains(v.leavers, id) }

// Order ranks all members for a key, whatever their health. Those that are leaving come last.
func (v *View) Order(key []byte) []identity.PeerID { return append(v.circle.Order(key), v.leavers...) }

// FirstLive is the start of Order, up to count members, without those that are leaving or not alive.
func (v *View) FirstLive(key []byte, count int) (live []identity.PeerID) {
	for id := range v.circle.Ranking(key) {
		if len(live) < count && v.health[id] == Alive {
			live = append(live, id)
		}
		if len(live) >= count {
			break
		}
	}
	return live
}

// Arcs describes the circle of the members that are not leaving.
func (v *View) Arcs() []placement.Arc { return v.circle.Arcs() }

// Quorum is how many peers a shard of the ledger needs.
func (v *View) Quorum() int { return consensus.Voters(v.Staying())/2 + 1 }

func newView(ring record, circle *placement.Circle, health map[identity.PeerID]Health, shards int) *View {
	v := &View{record: ring, health: health, circle: circle, shards: make([]consensus.Candidates, shards)}
	for _, member := range ring.Members {
		if member.Leaving {
			v.leavers = append(v.leavers, member.ID)
		}
	}
	for shard := range v.shards {
		v.shards[shard].Epoch = uint64(ring.Epoch)
		for _, id := range v.Order([]byte{'s', byte(shard)}) {
			v.shards[shard].Ranked = append(v.shards[shard].Ranked, consensus.Candidate{Peer: id, Health: health[id], Leaving: v.Leaving(id)})
		}
	}
	return v
}
