package consensus

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/identity"
)

// model is a group whose changes take effect at once. Raft itself works out what each does to the membership.
type model struct {
	t      *testing.T
	raft   *raft.RawNode
	roster roster
	leader replicaID

	joint, handOvers, removals int
}

func newModel(t *testing.T, founder identity.PeerID) *model {
	m := &model{t: t, leader: 1, roster: roster{Voters: []replicaID{1}, Peers: map[replicaID]identity.PeerID{1: founder}, Next: 2}}
	var err error
	m.raft, err = raft.NewRawNode(&raft.Config{
		ID: 1, Storage: &raftLog{record: record{Roster: m.roster}}, ElectionTick: electionTicks, HeartbeatTick: 1,
		MaxSizePerMsg: 1, MaxInflightMsgs: 1, Logger: raftLogger(slog.New(slog.DiscardHandler)),
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// step reports whether there was anything to do.
func (m *model) step(candidates []Candidate, caughtUp func(replicaID) bool) bool {
	before := m.roster
	next := nextStep(before, idealShape(before, candidates), m.leader, caughtUp)
	if next.handOver != 0 {
		if !slices.Contains(before.Voters, next.handOver) || !caughtUp(next.handOver) {
			m.t.Fatalf("%+v is handed to %d", before, next.handOver)
		}
		m.leader = next.handOver
		m.handOvers++
		return true
	}
	if len(next.changes) == 0 {
		return false
	}
	m.roster = before.after(change{Newcomer: next.newcomer}, m.raft.ApplyConfChange(&pb.ConfChangeV2{Changes: next.changes}))
	if m.roster.joint() {
		m.roster = m.roster.after(change{}, m.raft.ApplyConfChange(&pb.ConfChangeV2{}))
		m.joint++
	}
	m.removals += max(0, len(before.Peers)-len(m.roster.Peers))
	for _, id := range m.roster.Voters {
		if !slices.Contains(before.Voters, id) && (!slices.Contains(before.Learners, id) || !caughtUp(id)) {
			m.t.Fatalf("%d votes without having caught up in %+v", id, before)
		}
	}
	if !slices.Contains(m.roster.Voters, m.leader) {
		m.t.Fatalf("leader %d turned %+v into %+v", m.leader, before, m.roster)
	}
	return true
}

func TestGroupsFollowAChangingRing(t *testing.T) {
	var joint, handOvers, removals int
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		ranked := []Candidate{{Peer: "founder"}}
		m := newModel(t, "founder")
		alive := func(id replicaID) bool { return slices.Contains(ranked, Candidate{Peer: m.roster.Peers[id]}) }
		for round := range 30 {
			if i := random.IntN(len(ranked)); len(ranked) < 9 && random.IntN(3) == 0 {
				ranked = slices.Insert(ranked, random.IntN(len(ranked)+1), Candidate{Peer: identity.PeerID(fmt.Sprint("peer ", round))})
			} else if ranked[i].Peer != m.roster.Peers[m.leader] {
				ranked[i].Health = Health(random.IntN(3))
			}
			for range random.IntN(6) {
				lagging, voters := replicaID(random.IntN(int(m.roster.Next))), len(m.roster.Voters)
				m.step(ranked, func(id replicaID) bool { return id != lagging && alive(id) })
				if len(m.roster.Voters) < Voters(voters) {
					t.Fatalf("seed %d: %d voters became %+v, though nobody left the ring", seed, voters, m.roster)
				}
			}
		}

		var best []identity.PeerID
		for i := range ranked {
			ranked[i].Health, best = Alive, append(best, ranked[i].Peer)
		}
		for steps := 0; m.step(ranked, alive); steps++ {
			if steps > 50 {
				t.Fatalf("seed %d: the group never comes to rest: %+v", seed, m.roster)
			}
		}
		if best = best[:Voters(len(best))]; len(best) > 1 {
			if !sameSet(m.roster.peersOf(m.roster.Voters), best) || m.roster.Peers[m.leader] != best[0] || len(m.roster.Learners) > 0 {
				t.Fatalf("seed %d: leader %d rests with %+v, not %q", seed, m.leader, m.roster, best)
			}
		}
		joint, handOvers, removals = joint+m.joint, handOvers+m.handOvers, removals+m.removals
	}
	if joint == 0 || handOvers == 0 || removals == 0 {
		t.Errorf("there were %d joint changes, %d hand-overs and %d removals", joint, handOvers, removals)
	}
}

func TestLeaverKeepsItsSeatUntilThereIsSomeoneToTakeIt(t *testing.T) {
	ranked, m := []Candidate{{Peer: "a"}, {Peer: "b"}, {Peer: "c"}, {Peer: "spare"}}, newModel(t, "a")
	restsWith := func(want ...identity.PeerID) {
		t.Helper()
		for m.step(ranked, func(replicaID) bool { return true }) {
			continue
		}
		if !sameSet(m.roster.peersOf(m.roster.Voters), want) {
			t.Fatalf("%+v gives %+v, not the voters %q", ranked, m.roster, want)
		}
	}
	restsWith("a", "b", "c")
	ranked[0].Leaving, ranked[3].Health = true, Silent
	restsWith("a", "b", "c")
	ranked[3].Health = Alive
	restsWith("b", "c", "spare")
	ranked[1].Leaving = true // now the ring itself is too small for three
	restsWith("c")
}
