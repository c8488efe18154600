package consensus

import (
	"maps"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/identity"
)

// GroupID numbers the groups from zero.
type GroupID uint16

// replicaID is a Raft id. A group never uses one twice, so a peer that is dropped and added again, having
// forgotten its votes, is a stranger to Raft.
type replicaID = uint64

// roster is a group's membership as of its applied index.
type roster struct {
	Voters, Learners []replicaID
	// Outgoing and Demoted are set during a joint change: the old voters, and those of them that become learners.
	Outgoing, Demoted []replicaID
	Peers             map[replicaID]identity.PeerID
	Next              replicaID
	// Epoch is that of the newest ring that has shaped the group. A leader with an older ring leaves it alone.
	Epoch uint64
}

// change travels with a Raft configuration change.
type change struct {
	Epoch    uint64
	Newcomer identity.PeerID // gets the id roster.Next
}

func (r roster) joint() bool { return len(r.Outgoing) > 0 }

func (r roster) confState() *pb.ConfState {
	return &pb.ConfState{
		Voters: slices.Clone(r.Voters), Learners: slices.Clone(r.Learners),
		VotersOutgoing: slices.Clone(r.Outgoing), LearnersNext: slices.Clone(r.Demoted), AutoLeave: new(r.joint()),
	}
}

// after returns the roster that results from a change which Raft has turned into state.
func (r roster) after(c change, state *pb.ConfState) roster {
	next := roster{
		Voters: state.GetVoters(), Learners: state.GetLearners(),
		Outgoing: state.GetVotersOutgoing(), Demoted: state.GetLearnersNext(),
		Peers: maps.Clone(r.Peers), Next: r.Next, Epoch: max(r.Epoch, c.Epoch),
	}
	if c.Newcomer != "" {
		next.Peers[next.Next] = c.Newcomer
		next.Next++
	}
	members := slices.Concat(next.Voters, next.Learners, next.Outgoing)
	maps.DeleteFunc(next.Peers, func(id replicaID, _ identity.PeerID) bool { return !slices.Contains(members, id) })
	return next
}

// dropped reports whether the replica was in the group once and is out for good.
func (r roster) dropped(id replicaID) bool { return id < r.Next && r.Peers[id] == "" }

// idOf returns zero for a peer that has no replica.
func (r roster) idOf(peer identity.PeerID) replicaID {
	for id, holder := range r.Peers {
		if holder == peer {
			return id
		}
	}
	return 0
}

func (r roster) votes(peer identity.PeerID) bool { return slices.Contains(r.Voters, r.idOf(peer)) }

func (r roster) peersOf(ids []replicaID) []identity.PeerID {
	peers := make([]identity.PeerID, len(ids))
	for i, id := range ids {
		peers[i] = r.Peers[id]
	}
	return peers
}

const founderID replicaID = 1

func soleRoster(founder identity.PeerID) roster {
	return roster{Voters: []replicaID{founderID}, Peers: map[replicaID]identity.PeerID{founderID: founder}, Next: founderID + 1}
}
