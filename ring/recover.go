package ring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// A recovery gives the survivors a new cluster id, which shuts out the peers that were given up for lost. One peer
// stores the plan and restarts, and that is the commit. Each other survivor hears of the plan when it next meets a
// peer with the new id, stores it and restarts too. The plan is carried out while the ledger is not running.

// ErrRestart ends a peer that must be started again at once, on the same store.
var ErrRestart = errors.New("restarting")

var errRecovering = fmt.Errorf("%w to take part in a recovery", ErrRestart)

// RecoveryPhase is how far the cluster has come since "peer recover".
type RecoveryPhase string

// The phases, in order. Nothing is collected in either. The zero phase is that of a cluster in good order.
const (
	Mending    RecoveryPhase = "mending" // files cannot be changed
	Unaccepted RecoveryPhase = "unaccepted"
)

// Recovery is the state of a recovery.
type Recovery struct {
	Phase RecoveryPhase `json:"phase"`
	// Findings are sentences on what mending found.
	Findings []string `json:"findings"`
}

// RecoveryPlan says what a recovery does.
type RecoveryPlan struct {
	From, To identity.ClusterID
	Ring     record
	Lost     []Member
	// Sources has, for each shard with no majority, the survivor whose replica it starts again from.
	Sources map[ledger.Shard]identity.PeerID
	// Emptied are those shards of which no survivor has a replica.
	Emptied []ledger.Shard
}

var replicasMethod = transport.Call[transport.None, []consensus.GroupStatus]("ring.replicas")

// probeBeats is how long a shard has to show that it has a majority: a few elections.
const probeBeats = 60

// PlanRecovery finds what it would take to go on with the live peers alone. It changes nothing.
func (n *Node) PlanRecovery(ctx context.Context) (RecoveryPlan, error) {
	stuck := n.stuckShards(ctx)
	if len(stuck) == 0 {
		return RecoveryPlan{}, errs.Invalid.New("every shard of the ledger has its majority, so there is nothing to recover: 'peer remove' drops a dead peer")
	}
	view := n.View()
	plan := RecoveryPlan{From: n.self.Cluster, To: identity.NewClusterID(), Ring: view.record, Sources: map[ledger.Shard]identity.PeerID{}}
	plan.Ring.Members, plan.Ring.Recovery = nil, Recovery{Phase: Mending}
	for _, member := range view.Members {
		if view.Health(member.ID) == Alive {
			member.Leaving, member.Address = false, n.Transport.Address(member.ID)
			plan.Ring.Members = append(plan.Ring.Members, member)
		} else {
			plan.Lost = append(plan.Lost, member)
		}
	}
	replicas, err := n.surveyReplicas(ctx, plan.Ring.Members)
	best := map[ledger.Shard]consensus.GroupStatus{}
	for i, groups := range replicas {
		for _, group := range groups {
			plan.Ring.Epoch = max(plan.Ring.Epoch, Epoch(group.Epoch))
			if slices.Contains(stuck, group.Group) && group.Applied > 0 && isAhead(group, best[group.Group]) {
				best[group.Group], plan.Sources[group.Group] = group, plan.Ring.Members[i].ID
			}
		}
	}
	for _, shard := range stuck {
		if plan.Sources[shard] == "" {
			plan.Sources[shard], plan.Emptied = n.ID(), append(plan.Emptied, shard)
		}
	}
	plan.Ring.Epoch++
	plan.Ring.Generation++
	return plan, err
}

// isAhead compares logs as an election does. The log that is ahead holds every committed entry that the other does.
func isAhead(a, b consensus.GroupStatus) bool {
	return cmp.Or(cmp.Compare(a.LastTerm, b.LastTerm), cmp.Compare(a.LastIndex, b.LastIndex)) > 0
}

// stuckShards lists the shards that cannot answer a read. They commit nothing, so their replicas stay as surveyed.
func (n *Node) stuckShards(ctx context.Context) (stuck []ledger.Shard) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(probeBeats)*n.config.Tuning.Heartbeat)
	defer cancel()
	var mu sync.Mutex
	var probes sync.WaitGroup
	for shard := range ledger.Shard(n.self.Shards) {
		probes.Go(func() {
			if _, err := n.Ledger.Get(ctx, ledger.Partition{Table: ledger.TableRing, ID: uint64(shard)}.Key("probe")); err != nil {
				mu.Lock()
				defer mu.Unlock()
				stuck = append(stuck, shard)
			}
		})
	}
	probes.Wait()
	slices.Sort(stuck)
	return stuck
}

func (n *Node) surveyReplicas(ctx context.Context, survivors []Member) ([][]consensus.GroupStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	replicas := make([][]consensus.GroupStatus, len(survivors))
	var calls errgroup.Group
	for i, survivor := range survivors {
		calls.Go(func() (err error) {
			if replicas[i], err = replicasMethod.Do(ctx, n.Transport.To(survivor.ID), transport.None{}); err != nil {
				return errs.Unavailable.New("%s seems alive but does not answer; try again: %w", survivor.Address, err)
			}
			return nil
		})
	}
	return replicas, calls.Wait()
}

// Recover commits this peer, and through it the other survivors, to a plan. Config.Fatal is then told ErrRestart.
func (n *Node) Recover(plan RecoveryPlan) error {
	if err := n.heed(&plan); !errors.Is(err, errRecovering) {
		return cmp.Or(err, errs.Conflict.New("another recovery has begun"))
	}
	return nil
}

// heed acts on a plan, if it is for this peer's generation, and returns why the peer must then stop.
func (n *Node) heed(plan *RecoveryPlan) error {
	if plan == nil || plan.From != n.self.Cluster {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if plan.Ring.index(n.ID()) < 0 {
		// This is not written down: the operator may yet prefer this generation, and stop the other instead.
		return n.end(ErrDeparted, saveNothing)
	}
	me := n.self
	me.Recovery = plan
	return n.end(errRecovering, func(txn kv.Txn) error { return txn.Set(selfKey, wire.Encode(me)) })
}

// carryOut moves a store to the generation of its plan. After a crash it is done again.
func (me *self) carryOut(store kv.Store) error {
	_, id, err := me.Key.Open()
	for shard, source := range me.Recovery.Sources {
		if err != nil {
			return err
		}
		if source == id {
			err = ledger.Reseed(store, shard, id)
		} else {
			err = consensus.Forget(store, shard)
		}
	}
	if err != nil {
		return err
	}
	me.Cluster = me.Recovery.To
	return kv.Update(store, func(txn kv.Txn) error { return me.save(txn, me.Recovery.Ring) })
}

// Mend runs mend, which must add guard to each of its transactions, and then lets files be changed again. The guard
// stops a peer that is slower than another at the same work.
func (n *Node) Mend(ctx context.Context, mend func(guard func(*ledger.Txn)) ([]string, error)) error {
	if err := n.change(ctx, func(*record) error { return nil }); err != nil {
		return err
	}
	ring, entry, err := n.stored(ctx)
	if err != nil || ring.Recovery.Phase != Mending {
		return err
	}
	findings, err := mend(func(txn *ledger.Txn) { txn.Require(ringKey, entry.Version) })
	if err != nil {
		return err
	}
	return n.change(ctx, func(ring *record) error {
		if ring.Recovery.Phase == Mending {
			ring.Recovery = Recovery{Phase: Unaccepted, Findings: findings}
		}
		return nil
	})
}

// AcceptRecovery lets collection go on.
func (n *Node) AcceptRecovery(ctx context.Context) error {
	return n.change(ctx, func(ring *record) error {
		if ring.Recovery.Phase == Mending {
			return errs.Unavailable.New("the recovery has not finished")
		}
		ring.Recovery = Recovery{}
		return nil
	})
}
