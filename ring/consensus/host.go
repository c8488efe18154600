package consensus

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// Apply executes a committed command and returns its result. It must be deterministic, and write no more than
// MaxApplyBytes and MaxApplyWrites. An error means that the state cannot be read or written, and stops the host.
type Apply func(state State, index uint64, command []byte) ([]byte, error)

// Tuning sets a host's pace.
type Tuning struct {
	// Heartbeat is a tenth of the shortest election timeout.
	Heartbeat time.Duration
	// KeepEntries is how far a replica may fall behind and still catch up without a snapshot.
	KeepEntries uint64
}

// DefaultTuning suits a local network.
var DefaultTuning = Tuning{Heartbeat: 100 * time.Millisecond, KeepEntries: 2048}

// Config is what Start needs.
type Config struct {
	Node   *transport.Node
	Store  kv.Store
	Groups int
	Apply  Apply
	// Candidates is called often, and must not block.
	Candidates func(GroupID) Candidates
	// Room fails unless the given number of bytes fit on the disk.
	Room func(int64) error
	// Fatal is told when the host has stopped because its store failed.
	Fatal  func(error)
	Tuning Tuning
	Log    *slog.Logger
}

// NotLeader is the error of a host that did nothing because it does not lead the group, or cannot just now.
type NotLeader struct {
	Leader identity.PeerID // a guess, or empty
}

func (*NotLeader) Error() string { return "not the leader" }

// inboxSize is also the most that one turn of the loop takes on, which bounds the time between heartbeats.
const inboxSize = 1024

// Host runs the replicas of one peer.
type Host struct {
	config    Config
	work      *routine.Group
	inbox     chan func() error
	stopped   chan struct{}
	sending   chan struct{}             // a slot for each snapshot being sent
	witnesses []atomic.Pointer[Witness] // by group

	// Only the loop touches these.
	now        tick
	ticked     bool        // since the last turn
	replicas   []*replica  // by group; nil where this peer has none
	dropped    []replicaID // by group: the highest id that this peer has had and given up
	outboxes   map[identity.PeerID]*outbox
	proposalID uint64
}

// Start loads the replicas that the store holds and runs them until Stop.
func Start(config Config) (*Host, error) {
	h := &Host{
		config: config, work: routine.NewGroup(),
		inbox: make(chan func() error, inboxSize), stopped: make(chan struct{}), sending: make(chan struct{}, maxSnapshotsOut),
		replicas: make([]*replica, config.Groups), dropped: make([]replicaID, config.Groups),
		witnesses: make([]atomic.Pointer[Witness], config.Groups),
		outboxes:  map[identity.PeerID]*outbox{}, proposalID: rand.Uint64(),
	}
	for group := range GroupID(config.Groups) {
		if err := h.load(group); err != nil {
			h.work.Stop()
			return nil, err
		}
	}
	messagesMethod.Handle(config.Node, h.receiveMessages)
	snapshotMethod.Handle(config.Node, h.receiveSnapshot)
	rosterMethod.Handle(config.Node, h.tellRoster)
	h.work.Go(func(ctx context.Context) {
		defer close(h.stopped)
		if err := h.run(ctx); err != nil {
			config.Fatal(err)
		}
	})
	return h, nil
}

func (h *Host) load(group GroupID) error {
	view := h.config.Store.View()
	defer view.Close()
	stored, err := loadRecord(view, group)
	if err != nil {
		return err
	}
	stored.Group = group
	strays, err := strayGenerations(view, stored)
	for _, stray := range strays {
		h.discard(group, stray)
	}
	if stored.Dropped {
		h.dropped[group] = stored.ID
	} else if stored.ID != 0 && err == nil {
		h.replicas[group], err = h.newReplica(stored)
	}
	return err
}

// Stop returns once the host no longer uses the store, apart from handlers that the node is still running.
func (h *Host) Stop() { h.work.Stop() }

// enqueue has the loop run action. An error from action is fatal to the host.
func (h *Host) enqueue(ctx context.Context, action func() error) error {
	select {
	case h.inbox <- action:
		return nil
	case <-ctx.Done():
		return errs.Unavailable.New("the ledger is busy: %w", context.Cause(ctx))
	case <-h.stopped:
		return errs.Unavailable.New("the peer is stopping")
	}
}

// ask has the loop run start, and waits for the one answer that start must arrange.
func ask[T any](ctx context.Context, h *Host, start func(chan<- T) error) (result T, err error) {
	done := make(chan T, 1)
	if err := h.enqueue(ctx, func() error { return start(done) }); err != nil {
		return result, err
	}
	select {
	case result = <-done:
		return result, nil
	case <-ctx.Done():
		return result, errs.Unknown.New("no majority answered: %w", context.Cause(ctx))
	case <-h.stopped:
		return result, errs.Unknown.New("the peer is stopping")
	}
}

func (h *Host) askReplica(ctx context.Context, group GroupID, start func(*replica, chan<- answer)) answer {
	result, err := ask(ctx, h, func(done chan<- answer) error {
		if r := h.replica(group); r != nil {
			start(r, done)
		} else {
			done <- answer{err: &NotLeader{}}
		}
		return nil
	})
	if err != nil {
		result.err = err
	}
	return result
}

func (h *Host) replica(group GroupID) *replica {
	if int(group) >= len(h.replicas) {
		return nil
	}
	return h.replicas[group]
}

// Propose commits a command and returns its result and index. After an error of kind errs.Unknown the command may
// still be applied; after any other it will not be.
func (h *Host) Propose(ctx context.Context, group GroupID, command []byte) ([]byte, uint64, error) {
	if len(command) > MaxApplyBytes {
		return nil, 0, errs.Invalid.New("a command of %d bytes is over the limit of %d", len(command), MaxApplyBytes)
	}
	a := h.askReplica(ctx, group, func(r *replica, done chan<- answer) {
		h.proposalID++
		r.propose(h.proposalID, command, done)
	})
	return a.result, a.index, a.err
}

// GroupStatus describes one of a peer's replicas.
type GroupStatus struct {
	Group  GroupID
	Leads  bool
	Voters []identity.PeerID
	// Steady is set by a leader whose voters are the best that the live members offer, and have caught up.
	Steady bool
	// FirstIndex and Applied are the oldest entry in the log and the newest in the state.
	FirstIndex, Applied uint64
	// LastIndex and LastTerm are those of the newest entry in the log.
	LastIndex, LastTerm uint64
	// Epoch is that of the newest ring that has shaped the group.
	Epoch uint64
}

// Status describes the replicas on this peer.
func (h *Host) Status(ctx context.Context) ([]GroupStatus, error) {
	return ask(ctx, h, func(done chan<- []GroupStatus) error {
		var groups []GroupStatus
		for r := range h.running {
			lastTerm, err := r.log.Term(r.log.Last)
			if err != nil {
				return err
			}
			groups = append(groups, GroupStatus{
				Group: r.log.Group, Leads: r.established(), Steady: r.established() && h.steady(r),
				Voters:     r.log.Roster.peersOf(r.log.Roster.Voters),
				FirstIndex: r.log.Truncated.Index + 1, Applied: r.log.Applied.Index,
				LastIndex: r.log.Last, LastTerm: lastTerm, Epoch: r.log.Roster.Epoch,
			})
		}
		done <- groups
		return nil
	})
}

// running iterates over the replicas.
func (h *Host) running(yield func(*replica) bool) {
	for _, r := range h.replicas {
		if r != nil && !yield(r) {
			return
		}
	}
}

// raftLogger sends all of Raft's chatter to the debug level. It still panics where Raft asks it to.
func raftLogger(log *slog.Logger) raft.Logger {
	return &raft.DefaultLogger{Logger: slog.NewLogLogger(log.Handler(), slog.LevelDebug)}
}
