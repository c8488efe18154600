package consensus

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/wire"
)

// position is a place in a log.
type position struct{ Index, Term uint64 }

// generation names one log and one state of a group on this peer.
type generation uint64

func newGeneration() generation { return generation(rand.Uint64() >> 1) }

// record is everything about a replica but its log and state.
type record struct {
	Group GroupID
	ID    replicaID
	// Dropped marks what is left of a replica, which keeps a late message from reviving it.
	Dropped            bool
	Generation         generation
	Term, Vote, Commit uint64
	Truncated          position // the last entry that is no longer in the log
	Last               uint64
	Applied            position
	Roster             roster
}

func groupPrefix(space byte, group GroupID) []byte {
	return binary.BigEndian.AppendUint16([]byte{space}, uint16(group))
}

func (g generation) prefix(space byte, group GroupID) []byte {
	return slices.Clip(binary.BigEndian.AppendUint64(groupPrefix(space, group), uint64(g)))
}

func (r *record) logKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64(r.Generation.prefix(kv.SpaceLog, r.Group), index)
}

func (r *record) statePrefix() []byte { return r.Generation.prefix(kv.SpaceState, r.Group) }

func (r *record) save(txn kv.Writer) error {
	return txn.Set(groupPrefix(kv.SpaceReplica, r.Group), wire.Encode(r))
}

func loadRecord(reader kv.Reader, group GroupID) (record, error) {
	r, _, err := kv.Load[record](reader, groupPrefix(kv.SpaceReplica, group))
	return r, err
}

// FoundingIndex is the index at which a group's first state counts as applied. No log holds it, so every later
// replica starts from a snapshot.
const FoundingIndex = 1

// Found adds to txn a group with the founder as its only voter, and returns the group's state for filling in.
func Found(txn kv.Txn, group GroupID, founder identity.PeerID) (State, error) {
	start := position{Index: FoundingIndex, Term: 1}
	r := record{
		Group: group, ID: founderID, Generation: newGeneration(),
		Term: start.Term, Commit: start.Index, Truncated: start, Last: start.Index, Applied: start,
		Roster: soleRoster(founder),
	}
	return stateWriter{stateReader{txn, r.statePrefix()}, &batch{txn: txn}}, r.save(txn)
}

// deleteGeneration frees a log and a state that no record names.
func deleteGeneration(ctx context.Context, store kv.Store, group GroupID, g generation) error {
	if err := kv.DeleteRange(ctx, store, g.prefix(kv.SpaceLog, group), nil, nil); err != nil {
		return err
	}
	return kv.DeleteRange(ctx, store, g.prefix(kv.SpaceState, group), nil, nil)
}

// strayGenerations finds what a crash left of snapshots and dropped replicas.
func strayGenerations(reader kv.Reader, live record) ([]generation, error) {
	var strays []generation
	for _, space := range []byte{kv.SpaceLog, kv.SpaceState} {
		prefix := groupPrefix(space, live.Group)
		for from := prefix; from != nil; {
			start := from
			from = nil
			err := reader.Scan(prefix, start, func(key, _ []byte) bool {
				g := generation(binary.BigEndian.Uint64(key[len(prefix):]))
				if g != live.Generation {
					strays = append(strays, g)
				}
				from = (g + 1).prefix(space, live.Group)
				return false
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return strays, nil
}
