package consensus

import (
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/identity"
)

// maxVoters lets a group survive two deaths. More would only slow every write.
const maxVoters = 5

// Health is what gossip says of a member.
type Health uint8

// The states of health.
const (
	Alive  Health = iota
	Silent        // perhaps rebooting: keeps what it has, and is given nothing new
	Gone          // silent for long enough to be replaced
)

// Candidate is a member of the ring.
type Candidate struct {
	Peer   identity.PeerID
	Health Health
	// Leaving members are given no seat, and lose theirs.
	Leaving bool
}

// Candidates are all the members of one epoch of the ring, best first.
type Candidates struct {
	Epoch  uint64
	Ranked []Candidate
}

// Voters is the size of a group in a cluster of the given size.
func Voters(members int) int { return (min(max(members, 1), maxVoters) - 1) | 1 }

// shape is what a group should look like.
type shape struct {
	voters, learners []identity.PeerID
	leader           identity.PeerID
}

// idealShape picks the best candidates that can serve. A voter that is dead or leaving keeps its seat until someone
// can take it, so a group gets smaller only when the ring does.
func idealShape(current roster, candidates []Candidate) shape {
	var able, gone, leaving []identity.PeerID
	for _, c := range candidates {
		switch seated := current.votes(c.Peer); {
		case c.Leaving && seated:
			leaving = append(leaving, c.Peer)
		case c.Leaving:
		case c.Health == Alive || c.Health == Silent && seated:
			able = append(able, c.Peer)
		case seated:
			gone = append(gone, c.Peer)
		}
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return c.Leaving })
	if able = append(able, gone...); len(able) < Voters(len(candidates)) {
		able = append(able, leaving...)
	}
	want := shape{voters: able[:min(len(able), Voters(min(len(able), len(candidates))))]}
	if len(want.voters) == 1 {
		// Scattering single voters would make the death of either of two peers fatal. They stay where they are,
		// and the other peer keeps a copy.
		if i := slices.IndexFunc(able, current.votes); i > 0 {
			want.voters = able[i : i+1]
		}
		for _, c := range candidates {
			if c.Peer != want.voters[0] && (c.Health == Alive || current.idOf(c.Peer) != 0) {
				want.learners = append(want.learners, c.Peer)
			}
		}
	}
	for _, c := range candidates {
		if c.Health == Alive && slices.Contains(want.voters, c.Peer) {
			want.leader = c.Peer
			break
		}
	}
	return want
}

// step is the one thing that a leader should do next. The zero step is to wait.
type step struct {
	changes  []*pb.ConfChangeSingle
	newcomer identity.PeerID
	handOver replicaID
}

func (s *step) add(kind pb.ConfChangeType, id replicaID) {
	s.changes = append(s.changes, &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(id)})
}

func (want shape) reached(current roster) bool {
	return !current.joint() && sameSet(want.voters, current.peersOf(current.Voters))
}

func sameSet(a, b []identity.PeerID) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// nextStep moves a group towards a shape. A replica joins as a learner and votes only once it has caught up. It
// leaves as a learner too, so that it is still there to vote until everyone knows that the joint change is over.
func nextStep(current roster, want shape, leader replicaID, caughtUp func(replicaID) bool) (next step) {
	if current.joint() || len(want.voters) == 0 {
		return next
	}
	wanted := slices.Concat(want.voters, want.learners)
	for _, peer := range wanted {
		if current.idOf(peer) == 0 {
			next.newcomer = peer
			next.add(pb.ConfChangeAddLearnerNode, current.Next)
			return next
		}
	}
	if !want.reached(current) {
		return changeVoters(current, want.voters, leader, caughtUp)
	}
	for _, id := range current.Learners {
		if !slices.Contains(wanted, current.Peers[id]) {
			next.add(pb.ConfChangeRemoveNode, id)
			return next
		}
	}
	if id := current.idOf(want.leader); id != 0 && id != leader && caughtUp(id) {
		next.handOver = id
	}
	return next
}

func changeVoters(current roster, peers []identity.PeerID, leader replicaID, caughtUp func(replicaID) bool) (next step) {
	var voters []replicaID
	ready := 0
	for _, peer := range peers {
		id := current.idOf(peer)
		voters = append(voters, id)
		if id == leader || caughtUp(id) {
			ready++
		} else if !current.votes(peer) {
			return next
		}
	}
	if ready <= len(voters)/2 {
		return next
	}
	if !slices.Contains(voters, leader) {
		// A leader never demotes itself. It hands over, first making a successor if it must.
		for _, id := range voters {
			if slices.Contains(current.Voters, id) && caughtUp(id) {
				return step{handOver: id}
			}
		}
		voters = append(voters, leader)
	}
	for _, id := range voters {
		if !slices.Contains(current.Voters, id) {
			next.add(pb.ConfChangeAddNode, id)
		}
	}
	for _, id := range current.Voters {
		if !slices.Contains(voters, id) {
			next.add(pb.ConfChangeAddLearnerNode, id)
		}
	}
	return next
}
