package consensus

import (
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/starling/starling/ring/kv"
)

// cachedBytes is how much of the applied end of a log stays in memory, for followers that are a moment behind.
const cachedBytes = 128 << 10

// raftLog is Raft's storage: a replica's record, and its entries on disk with the newest also in memory.
type raftLog struct {
	record
	store     kv.Store
	tail      []*pb.Entry // ends at record.Last, unless it is empty
	tailBytes int
}

func (l *raftLog) InitialState() (*pb.HardState, *pb.ConfState, error) {
	return &pb.HardState{Term: new(l.record.Term), Vote: new(l.Vote), Commit: new(l.Commit)}, l.Roster.confState(), nil
}

func (l *raftLog) FirstIndex() (uint64, error) { return l.Truncated.Index + 1, nil }
func (l *raftLog) LastIndex() (uint64, error)  { return l.Last, nil }

// Snapshot only describes the state. Its content is read when it is sent.
func (l *raftLog) Snapshot() (*pb.Snapshot, error) { return l.snapshot(), nil }

func (r *record) snapshot() *pb.Snapshot {
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{
		Index: new(r.Applied.Index), Term: new(r.Applied.Term), ConfState: r.Roster.confState(),
	}}
}

func (l *raftLog) Term(index uint64) (uint64, error) {
	switch index {
	case l.Truncated.Index:
		return l.Truncated.Term, nil
	case l.Applied.Index:
		return l.Applied.Term, nil
	}
	entries, err := l.Entries(index, index+1, 0)
	if err != nil {
		return 0, err
	}
	return entries[0].GetTerm(), nil
}

func (l *raftLog) Entries(low, high, maxBytes uint64) ([]*pb.Entry, error) {
	if low <= l.Truncated.Index {
		return nil, raft.ErrCompacted
	}
	if high > l.Last+1 {
		return nil, raft.ErrUnavailable
	}
	cachedFrom := l.Last + 1 - uint64(len(l.tail))
	var view kv.View
	if low < cachedFrom {
		view = l.store.View()
		defer view.Close()
	}
	var entries []*pb.Entry
	for index, size := low, uint64(0); index < high; index++ {
		entry := new(pb.Entry)
		if index >= cachedFrom {
			entry = l.tail[index-cachedFrom]
		} else if err := l.load(view, index, entry); err != nil {
			return nil, readFailure{err}
		}
		if size += uint64(proto.Size(entry)); size > maxBytes && len(entries) > 0 {
			break
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// readFailure is an entry that cannot be read. Raft has no way to return it, and panics with it.
type readFailure struct{ error }

// catchReadFailure is deferred around calls of Raft, and turns that one panic back into an error.
func catchReadFailure(err *error) {
	switch cause := recover().(type) {
	case nil:
	case readFailure:
		*err = fmt.Errorf("the ledger's storage failed: %w", cause.error)
	default:
		panic(cause)
	}
}

func (l *raftLog) load(view kv.Reader, index uint64, entry *pb.Entry) error {
	data, err := view.Get(l.logKey(index))
	if err != nil {
		return err
	}
	if data == nil {
		return fmt.Errorf("entry %d is missing from the log of group %d", index, l.Group)
	}
	return proto.Unmarshal(data, entry)
}

// persist adds a Ready's hard state, snapshot and entries to a batch. Entries replace any from their index on.
func (l *raftLog) persist(b *batch, hard *pb.HardState, snapshot *receivedSnapshot, entries []*pb.Entry) error {
	if hard != nil || snapshot != nil {
		if err := b.begin(&l.record); err != nil {
			return err
		}
	}
	if snapshot != nil {
		l.reset(snapshot)
	}
	commit := l.Commit
	if hard != nil {
		l.record.Term, l.Vote, commit = hard.GetTerm(), hard.GetVote(), hard.GetCommit()
	}
	for _, entry := range entries {
		data, err := proto.Marshal(entry)
		if err != nil {
			return err
		}
		if err := b.begin(&l.record); err != nil {
			return err
		}
		for ; l.Last >= entry.GetIndex() && len(l.tail) > 0; l.Last-- {
			l.tailBytes -= cost(l.tail[len(l.tail)-1])
			l.tail = l.tail[:len(l.tail)-1]
		}
		l.tail, l.tailBytes = append(l.tail, entry), l.tailBytes+cost(entry)
		// The batch may be cut after any entry, and the commit index must never point past the log.
		l.Last, l.Commit = entry.GetIndex(), min(commit, entry.GetIndex())
		if err := b.Set(l.logKey(l.Last), data); err != nil {
			return err
		}
	}
	l.Commit = commit
	return nil
}

func cost(entry *pb.Entry) int {
	const overhead = 128
	return len(entry.GetData()) + overhead
}

// trimCache must be called only when the whole log is committed to the store.
func (l *raftLog) trimCache() {
	n := 0
	for ; n < len(l.tail) && l.tailBytes > cachedBytes && l.tail[n].GetIndex() <= l.Applied.Index; n++ {
		l.tailBytes -= cost(l.tail[n])
	}
	l.tail = slices.Delete(l.tail, 0, n)
}

// reset makes the log start after a snapshot.
func (l *raftLog) reset(s *receivedSnapshot) {
	l.Generation, l.Roster = s.generation, s.roster
	l.Truncated, l.Applied, l.Last, l.Commit = s.at, s.at, s.at.Index, s.at.Index
	l.tail, l.tailBytes = nil, 0
}
