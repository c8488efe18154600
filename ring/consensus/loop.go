package consensus

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/trace"
)

func (h *Host) run(ctx context.Context) (failure error) {
	defer catchReadFailure(&failure)
	ticker := time.NewTicker(h.config.Tuning.Heartbeat)
	defer ticker.Stop()
	immediately := make(chan struct{})
	close(immediately)
	for again := immediately; ; {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			h.tick()
		case action := <-h.inbox:
			err = action()
		case <-again:
		}
		for n := len(h.inbox); n > 0 && err == nil; n-- {
			err = (<-h.inbox)()
		}
		busy := false
		if err == nil {
			busy, err = h.turn()
		}
		if err != nil {
			return fmt.Errorf("the ledger's storage failed: %w", err)
		}
		if again = nil; busy {
			again = immediately
		}
	}
}

func (h *Host) tick() {
	h.now++
	h.ticked = true
	h.forgetIdle()
	for r := range h.running {
		r.node.Tick()
		h.reshape(r)
		h.checkIfDropped(r)
	}
}

// work is one replica's share of a turn.
type work struct {
	*replica
	ready      raft.Ready
	generation generation // before the turn
	term       uint64
}

// reshapes reports whether the turn applies a change of the group's members.
func (w work) reshapes() bool {
	return slices.ContainsFunc(w.ready.CommittedEntries, func(e *pb.Entry) bool { return e.GetType() == pb.EntryConfChangeV2 })
}

// turn does what Raft asks of all replicas with one sync, and reports whether there was anything to do.
func (h *Host) turn() (bool, error) {
	var all []work
	for r := range h.running {
		r.askForReads()
		if r.node.HasReady() {
			h.updateWitness(r)
			all = append(all, work{r, r.node.Ready(), r.log.Generation, r.log.record.Term})
		}
	}
	h.send(all, false)
	if slices.ContainsFunc(all, func(w work) bool { return len(w.ready.Entries) > 0 && w.leads() }) {
		trace.Mark(h.config.Log, trace.LedgerSent)
	}
	b := batch{store: h.config.Store}
	defer b.discard()
	for _, w := range all {
		if err := h.write(&b, w); err != nil {
			return false, fmt.Errorf("group %d: %w", w.log.Group, err)
		}
	}
	if err := b.commit(); err != nil {
		return false, err
	}
	h.send(all, true)
	h.ticked = false
	for _, w := range all {
		if err := h.finish(w); err != nil {
			return false, err
		}
	}
	for r := range h.running {
		h.discardSnapshots(r)
	}
	return len(all) > 0, nil
}

// promisesDurability reports whether a message may be sent only after the turn's sync. The rest go before it, so
// a leader writes its log while its followers write theirs.
func promisesDurability(message *pb.Message) bool {
	kind := message.GetType()
	return kind == pb.MsgAppResp || kind == pb.MsgVoteResp || kind == pb.MsgPreVoteResp
}

func (h *Host) write(b *batch, w work) error {
	var snapshot *receivedSnapshot
	if !raft.IsEmptySnap(w.ready.Snapshot) {
		index := w.ready.Snapshot.GetMetadata().GetIndex()
		snapshot = w.snapshots[slices.IndexFunc(w.snapshots, func(s *receivedSnapshot) bool { return s.at.Index == index })]
	}
	if err := w.log.persist(b, w.ready.HardState, snapshot, w.ready.Entries); err != nil {
		return err
	}
	for _, entry := range w.ready.CommittedEntries {
		if err := w.apply(b, entry, h.config.Apply); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) finish(w work) error {
	r := w.replica
	r.confirmReads(w.ready.ReadStates)
	r.answerReads()
	if !r.leads() || r.log.record.Term != w.term {
		r.failWaiters()
	}
	r.node.Advance(w.ready)
	r.log.trimCache()
	if r.log.Generation != w.generation {
		r.logFrom = 0
		h.discard(r.log.Group, w.generation)
	}
	if r.log.Roster.dropped(r.log.ID) {
		return h.drop(r)
	}
	if w.reshapes() {
		h.reshape(r)
	}
	return h.truncate(r)
}
