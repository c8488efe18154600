package consensus

import (
	"encoding/binary"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/wire"
)

// tick counts the host's heartbeat intervals.
type tick int64

const (
	// electionTicks gives a leader one to two seconds of silence before it is replaced.
	electionTicks = 10
	// These bound what a leader holds in memory for a slow follower and for a group that cannot commit.
	maxInflightBytes    = 4 << 20
	maxUncommittedBytes = 16 << 20
	maxMessageBytes     = 512 << 10
	// proposalIDSize is the length of the id that goes before a command, by which its proposer finds the result.
	proposalIDSize = 8
)

// replica is this peer's part in one group. Only the host's loop touches it.
type replica struct {
	log  raftLog
	node *raft.RawNode

	senders   map[replicaID]identity.PeerID // for answering replicas that the roster does not have yet
	heard     map[replicaID]tick
	lastLed   tick // when a leader was last heard from
	calmUntil tick // no reshaping before then
	noHandOff tick // no hand-over of leadership before then
	logFrom   uint64
	meanEntry uint64 // a moving average of the size of those applied
	snapshots []*receivedSnapshot

	proposals map[uint64]chan<- answer
	reads     []*readBatch // oldest first; the last may still be gathering
	nextRead  uint64
}

// answer ends a wait for a proposal or a read.
type answer struct {
	result []byte
	index  uint64
	err    error
}

func (h *Host) newReplica(stored record) (r *replica, err error) {
	defer catchReadFailure(&err)
	r = &replica{
		log: raftLog{record: stored, store: h.config.Store}, lastLed: h.now,
		senders: map[replicaID]identity.PeerID{}, heard: map[replicaID]tick{}, proposals: map[uint64]chan<- answer{},
	}
	r.node, err = raft.NewRawNode(&raft.Config{
		ID: stored.ID, Storage: &r.log, Applied: stored.Applied.Index,
		ElectionTick: electionTicks, HeartbeatTick: 1,
		MaxSizePerMsg: maxMessageBytes, MaxCommittedSizePerReady: maxInflightBytes,
		MaxInflightMsgs: 256, MaxInflightBytes: maxInflightBytes, MaxUncommittedEntriesSize: maxUncommittedBytes,
		CheckQuorum: true, PreVote: true, DisableProposalForwarding: true, StepDownOnRemoval: true,
		Logger: raftLogger(h.config.Log.With("group", stored.Group)),
	})
	if err == nil && !stored.Roster.joint() && slices.Equal(stored.Roster.Voters, []replicaID{stored.ID}) {
		err = r.node.Campaign() // nobody else could win, so there is no need to wait
	}
	return r, err
}

func (r *replica) peer(id replicaID) identity.PeerID {
	if peer := r.log.Roster.Peers[id]; peer != "" {
		return peer
	}
	return r.senders[id]
}

func (r *replica) leads() bool { return r.node.BasicStatus().RaftState == raft.StateLeader }

// established reports whether the replica leads and has applied everything that earlier leaders committed.
func (r *replica) established() bool {
	status := r.node.BasicStatus()
	return status.RaftState == raft.StateLeader && status.GetTerm() == r.log.Applied.Term
}

func (r *replica) notLeader() error {
	status := r.node.BasicStatus()
	if status.LeadTransferee != 0 {
		return &NotLeader{Leader: r.peer(status.LeadTransferee)}
	}
	return &NotLeader{Leader: r.peer(status.Lead)}
}

func (r *replica) step(from identity.PeerID, message *pb.Message, now tick) {
	r.senders[message.GetFrom()], r.heard[message.GetFrom()] = from, now
	if fromLeader(message) {
		r.lastLed = now
	}
	_ = r.node.Step(message) // Raft refuses only replies from replicas that have left the group
}

func fromLeader(message *pb.Message) bool {
	kind := message.GetType()
	return kind == pb.MsgApp || kind == pb.MsgHeartbeat || kind == pb.MsgSnap
}

func (r *replica) propose(id uint64, command []byte, done chan<- answer) {
	if r.node.Propose(append(binary.BigEndian.AppendUint64(nil, id), command...)) != nil {
		done <- answer{err: r.notLeader()}
		return
	}
	r.proposals[id] = done
}

// failWaiters ends the waits that began under a leadership which is over.
func (r *replica) failWaiters() {
	for _, done := range r.proposals {
		done <- answer{err: errs.Unknown.New("the leader of ledger shard %d changed", r.log.Group)}
	}
	clear(r.proposals)
	for _, b := range r.reads {
		for _, done := range b.waiters {
			done <- answer{err: r.notLeader()}
		}
	}
	r.reads = nil
}

func (r *replica) apply(b *batch, entry *pb.Entry, execute Apply) error {
	if err := b.begin(&r.log.record); err != nil {
		return err
	}
	r.log.Applied = position{Index: entry.GetIndex(), Term: entry.GetTerm()}
	data := entry.GetData()
	r.meanEntry += uint64(len(data))/64 - r.meanEntry/64
	if entry.GetType() == pb.EntryConfChangeV2 {
		return r.applyChange(data)
	}
	if len(data) == 0 {
		return nil // a new leader's first entry
	}
	state := stateWriter{stateReader{b.txn, r.log.statePrefix()}, b}
	result, err := execute(state, entry.GetIndex(), data[proposalIDSize:])
	if err != nil {
		return fmt.Errorf("apply entry %d: %w", entry.GetIndex(), err)
	}
	id := binary.BigEndian.Uint64(data)
	if done := r.proposals[id]; done != nil {
		// The answer need not wait for the state's sync: a majority has the entry, and any replica applies it alike.
		delete(r.proposals, id)
		done <- answer{result: result, index: entry.GetIndex()}
	}
	return nil
}

func (r *replica) applyChange(data []byte) error {
	raftChange := new(pb.ConfChangeV2)
	err := proto.Unmarshal(data, raftChange)
	var ours change
	if context := raftChange.GetContext(); err == nil && len(context) > 0 { // Raft ends a joint change with none
		ours, err = wire.Decode[change](context)
	}
	if err != nil {
		return err
	}
	r.log.Roster = r.log.Roster.after(ours, r.node.ApplyConfChange(raftChange))
	r.calmUntil = 0
	return nil
}
