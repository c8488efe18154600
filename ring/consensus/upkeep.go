package consensus

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

const (
	// maxLag is how many entries a replica may be behind and count as caught up: a few turns of a busy leader.
	maxLag = 256
	// handOffTicks spaces out hand-overs, because one that fails stops writes for an election timeout.
	handOffTicks = 5 * electionTicks
	// lonelyTicks is how long a replica goes without a leader before it asks whether it has been dropped.
	lonelyTicks = 5 * electionTicks
	// slowFollowerFactor times KeepEntries is the most log that a leader keeps for a follower that is catching up.
	slowFollowerFactor = 64
	// keepBytes bounds a log of large entries, which would otherwise come to gigabytes.
	keepBytes     = 4 << 20
	rosterTimeout = time.Second
)

var rosterMethod = transport.Call[GroupID, roster]("consensus.roster")

// caughtUp returns a test for followers that answer and have nearly the whole log.
func (h *Host) caughtUp(r *replica) func(replicaID) bool {
	current := map[replicaID]bool{}
	r.node.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		heard, ever := r.heard[id]
		current[id] = id == r.log.ID ||
			ever && h.now-heard < electionTicks/2 && progress.Match > 0 && progress.Match+maxLag >= r.log.Commit
	})
	return func(id replicaID) bool { return current[id] }
}

// reshape takes a leader's next step towards the ring. Raft ignores a change proposed while an earlier one is
// unapplied, so any change that takes effect was planned on the roster that it alters.
func (h *Host) reshape(r *replica) {
	if h.now < r.calmUntil || !r.established() {
		return
	}
	candidates := h.config.Candidates(r.log.Group)
	if candidates.Epoch < r.log.Roster.Epoch {
		return
	}
	next := nextStep(r.log.Roster, idealShape(r.log.Roster, candidates.Ranked), r.log.ID, h.caughtUp(r))
	switch {
	case len(next.changes) > 0:
		r.calmUntil = h.now + electionTicks
		// If Raft drops the proposal, it is made again once the calm is over.
		_ = r.node.ProposeConfChange(&pb.ConfChangeV2{
			Changes: next.changes, Context: wire.Encode(change{Epoch: candidates.Epoch, Newcomer: next.newcomer}),
		})
	case next.handOver != 0 && h.now >= r.noHandOff:
		r.noHandOff = h.now + handOffTicks
		r.node.TransferLeader(next.handOver)
	}
}

func (h *Host) steady(r *replica) bool {
	candidates := h.config.Candidates(r.log.Group)
	ranked, caughtUp := slices.Clone(candidates.Ranked), h.caughtUp(r)
	for i, c := range ranked {
		if c.Health != Alive {
			ranked[i].Health = Gone // its replacement is only a matter of time
		} else if r.log.Roster.votes(c.Peer) && !caughtUp(r.log.Roster.idOf(c.Peer)) {
			return false
		}
	}
	return candidates.Epoch >= r.log.Roster.Epoch && idealShape(r.log.Roster, ranked).reached(r.log.Roster)
}

// truncate forgets the start of a log that has grown to twice KeepEntries, or twice keepBytes.
func (h *Host) truncate(r *replica) error {
	keep := min(h.config.Tuning.KeepEntries, 1+keepBytes/max(r.meanEntry, 1))
	if r.log.Applied.Index-r.log.Truncated.Index < 2*keep {
		return nil
	}
	index := r.log.Applied.Index - keep
	if r.leads() && r.log.Applied.Index-r.log.Truncated.Index < slowFollowerFactor*keep {
		// Otherwise a follower that needs a long snapshot would need another as soon as it had it.
		r.node.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
			if id != r.log.ID && h.now-r.heard[id] < electionTicks {
				index = min(index, max(progress.Match, progress.PendingSnapshot))
			}
		})
	}
	if index < r.log.Truncated.Index+keep {
		return nil
	}
	term, err := r.log.Term(index)
	if err != nil {
		return err
	}
	r.log.Truncated = position{Index: index, Term: term}
	if err := kv.Update(h.config.Store, func(txn kv.Txn) error { return r.log.save(txn) }); err != nil {
		return err
	}
	prefix, from, end := r.log.Generation.prefix(kv.SpaceLog, r.log.Group), r.log.logKey(r.logFrom), r.log.logKey(index+1)
	r.logFrom = index + 1
	h.tidy(func(ctx context.Context) error { return kv.DeleteRange(ctx, h.config.Store, prefix, from, end) })
	return nil
}

func (h *Host) discard(group GroupID, g generation) {
	h.tidy(func(ctx context.Context) error { return deleteGeneration(ctx, h.config.Store, group, g) })
}

// tidy deletes in the background. Whatever it misses is found after the next start.
func (h *Host) tidy(remove func(context.Context) error) {
	h.work.Go(func(ctx context.Context) {
		if err := remove(ctx); err != nil && ctx.Err() == nil {
			h.config.Log.Warn("cannot free old ledger data", "error", err)
		}
	})
}

// drop deletes a replica that its group has removed.
func (h *Host) drop(r *replica) error {
	group := r.log.Group
	remains := record{Group: group, ID: r.log.ID, Dropped: true}
	if err := kv.Update(h.config.Store, func(txn kv.Txn) error { return remains.save(txn) }); err != nil {
		return err
	}
	r.failWaiters()
	h.discardSnapshots(r)
	h.discard(group, r.log.Generation)
	h.replicas[group], h.dropped[group] = nil, r.log.ID
	return nil
}

// checkIfDropped covers the usual case that a replica is not told of its removal.
func (h *Host) checkIfDropped(r *replica) {
	if r.leads() || h.now-r.lastLed < lonelyTicks {
		return
	}
	r.lastLed = h.now
	group, id := r.log.Group, r.log.ID
	candidates := slices.DeleteFunc(slices.Clone(h.config.Candidates(group).Ranked), func(c Candidate) bool { return c.Health != Alive })
	h.work.Go(func(ctx context.Context) {
		for _, c := range candidates[:min(len(candidates), maxVoters)] {
			limited, cancel := context.WithTimeout(ctx, rosterTimeout)
			theirs, err := rosterMethod.Do(limited, h.config.Node.To(c.Peer), group)
			cancel()
			if err == nil && theirs.dropped(id) {
				_ = h.enqueue(ctx, func() error { // fails only when the host is stopping
					if h.replicas[group] != r {
						return nil
					}
					return h.drop(r)
				})
				return
			}
		}
	})
}

func (h *Host) tellRoster(_ context.Context, group GroupID) (roster, error) {
	view := h.config.Store.View()
	defer view.Close()
	stored, err := loadRecord(view, group)
	return stored.Roster, err
}
