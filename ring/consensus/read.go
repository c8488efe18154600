package consensus

import (
	"context"
	"encoding/binary"
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/starling/starling/ring/kv"
)

// Witness says that a replica had not gone beyond some term. That is all that its answer to a heartbeat tells a leader,
// so a read that brings one from a voter of three needs no round of heartbeats. The leader and that voter are a
// majority, and so no later leader had been elected when the read began.
type Witness struct {
	_       struct{} `cbor:",toarray"`
	Replica replicaID
	Term    uint64
}

// Witness speaks for this peer's replica of a group, or is nil. It is good only for a read that has already begun.
func (h *Host) Witness(group GroupID) *Witness { return h.witnesses[group].Load() }

// updateWitness must be called before any message of a new term is sent.
func (h *Host) updateWitness(r *replica) {
	now := Witness{Replica: r.log.ID, Term: r.node.BasicStatus().GetTerm()}
	if last := h.Witness(r.log.Group); last == nil || *last != now {
		h.witnesses[r.log.Group].Store(new(now))
	}
}

func (w *Witness) confirms(group roster, leader replicaID, term uint64) bool {
	return w != nil && w.Term <= term && w.Replica != leader && !group.joint() && len(group.Voters) <= 3 &&
		slices.Contains(group.Voters, w.Replica) && slices.Contains(group.Voters, leader)
}

// Read calls look with a state that holds every command committed before Read was called, and returns its index.
// If the read is another peer's and brings its witness, that is every command committed before the witness was taken.
func (h *Host) Read(ctx context.Context, group GroupID, witness *Witness, look func(kv.Reader) error) (uint64, error) {
	a := h.askReplica(ctx, group, func(r *replica, done chan<- answer) { r.read(witness, done) })
	if a.err != nil {
		return 0, a.err
	}
	return h.look(group, a.index, look)
}

// Peek calls look with this peer's state of a group, however old that is. It costs no message.
func (h *Host) Peek(group GroupID, look func(kv.Reader) error) error {
	_, err := h.look(group, FoundingIndex, look)
	return err
}

func (h *Host) look(group GroupID, index uint64, look func(kv.Reader) error) (uint64, error) {
	view := h.config.Store.View()
	defer view.Close()
	stored, err := loadRecord(view, group)
	if err != nil {
		return 0, err
	}
	if stored.Applied.Index < index {
		return 0, &NotLeader{} // the replica has been dropped since
	}
	return stored.Applied.Index, look(stateReader{view, stored.statePrefix()})
}

// readBatch is the reads that share one round of heartbeats.
type readBatch struct {
	id      uint64
	asked   bool
	index   uint64 // zero until a majority has confirmed the leader
	waiters []chan<- answer
}

func (r *replica) read(witness *Witness, done chan<- answer) {
	if !r.leads() {
		done <- answer{err: r.notLeader()}
		return
	}
	if status := r.node.BasicStatus(); r.established() && witness.confirms(r.log.Roster, r.log.ID, status.GetTerm()) {
		r.reads = slices.Insert(r.reads, 0, &readBatch{asked: true, index: status.GetCommit(), waiters: []chan<- answer{done}})
		r.answerReads()
		return
	}
	if len(r.reads) == 0 || r.reads[len(r.reads)-1].asked {
		r.nextRead++
		r.reads = append(r.reads, &readBatch{id: r.nextRead})
	}
	gathering := r.reads[len(r.reads)-1]
	gathering.waiters = append(gathering.waiters, done)
}

// askForReads starts the round of heartbeats for the reads that have gathered.
func (r *replica) askForReads() {
	if n := len(r.reads); n > 0 && !r.reads[n-1].asked && r.established() {
		r.reads[n-1].asked = true
		r.node.ReadIndex(binary.BigEndian.AppendUint64(nil, r.reads[n-1].id))
	}
}

func (r *replica) confirmReads(states []raft.ReadState) {
	for _, state := range states {
		id := binary.BigEndian.Uint64(state.RequestCtx)
		if i := slices.IndexFunc(r.reads, func(b *readBatch) bool { return b.id == id }); i >= 0 {
			r.reads[i].index = state.Index
		}
	}
}

// answerReads must be called only when what has been applied is committed to the store.
func (r *replica) answerReads() {
	r.reads = slices.DeleteFunc(r.reads, func(b *readBatch) bool {
		if b.index == 0 || b.index > r.log.Applied.Index {
			return false
		}
		for _, done := range b.waiters {
			done <- answer{index: b.index}
		}
		return true
	})
}
