package ledger

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/trace"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// patienceBeats is how many heartbeats an operation waits for a shard to find a leader: several elections.
const patienceBeats = 150

// Ledger is one peer's way into the ledger, and its share of the shards. It is safe for concurrent use.
type Ledger struct {
	config consensus.Config
	host   *consensus.Host
	work   *routine.Group

	mu     sync.Mutex
	routes []route // by shard
}

// route is what a peer last learned of a shard.
type route struct {
	leader identity.PeerID
	index  uint64
}

// Found adds to txn a new ledger of the given number of shards, all on the founder, that holds one value.
func Found(txn kv.Txn, shards int, founder identity.PeerID, key Key, value []byte) error {
	for shard := range Shard(shards) {
		state, err := consensus.Found(txn, shard, founder)
		if err == nil && shard == shardOf(key.Partition, shards) {
			err = state.Set(key.stored(), storedValue(consensus.FoundingIndex, value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Reseed is consensus.Reseed for a shard.
func Reseed(store kv.Store, shard Shard, self identity.PeerID) error {
	return consensus.Reseed(store, shard, self, apply)
}

// Start runs this peer's shards until Stop. It sets config.Apply itself.
func Start(config consensus.Config) (*Ledger, error) {
	config.Apply = apply
	host, err := consensus.Start(config)
	if err != nil {
		return nil, err
	}
	l := &Ledger{config: config, host: host, work: routine.NewGroup(), routes: make([]route, config.Groups)}
	requestMethod.Handle(config.Node, l.serve)
	l.work.Go(l.tidy)
	return l, nil
}

// Stop waits for background work to end.
func (l *Ledger) Stop() {
	l.work.Stop()
	l.host.Stop()
}

// Shards is the number of shards, fixed at founding.
func (l *Ledger) Shards() int { return l.config.Groups }

// Status describes this peer's replicas of shards.
func (l *Ledger) Status(ctx context.Context) ([]consensus.GroupStatus, error) {
	return l.host.Status(ctx)
}

// Led lists the shards that this peer leads. Background work is shared out by it; two peers may briefly both
// believe that they lead a shard.
func (l *Ledger) Led(ctx context.Context) []Shard {
	groups, _ := l.host.Status(ctx) // none when the host has stopped
	var shards []Shard
	for _, group := range groups {
		if group.Leads {
			shards = append(shards, group.Group)
		}
	}
	return shards
}

// LedWith is Led without the shards whose own partitions of some tables seem to be empty. It asks no other peer, so
// looking for work in an idle cluster costs next to nothing.
func (l *Ledger) LedWith(ctx context.Context, tables ...Table) []Shard {
	return slices.DeleteFunc(l.Led(ctx), func(shard Shard) bool {
		empty := true
		err := l.host.Peek(shard, func(state kv.Reader) (err error) {
			for i := 0; i < len(tables) && empty && err == nil; i++ {
				err = state.Scan(Partition{Table: tables[i], ID: uint64(shard)}.stored(), nil, func(_, _ []byte) bool {
					empty = false
					return false
				})
			}
			return err
		})
		return empty && err == nil
	})
}

// beats scales a wait to the pace of elections.
func (l *Ledger) beats(n int) time.Duration { return time.Duration(n) * l.config.Tuning.Heartbeat }

var errImpatient = errors.New("timed out")

func (l *Ledger) patiently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.beats(patienceBeats), errImpatient)
}

var requestMethod = transport.Call[request, response]("ledger.request")

// request is for a shard's leader. It holds a command or a query.
type request struct {
	Shard   Shard              `cbor:"1,keyasint"`
	Command []byte             `cbor:"2,keyasint,omitempty"`
	Query   *query             `cbor:"3,keyasint,omitempty"`
	Witness *consensus.Witness `cbor:"4,keyasint,omitempty"`
}

type response struct {
	Redirect *consensus.NotLeader `cbor:"1,keyasint,omitempty"`
	Index    uint64               `cbor:"2,keyasint"`
	Result   result               `cbor:"3,keyasint"`
	Page     Page                 `cbor:"4,keyasint"`
	Locks    []ticket             `cbor:"5,keyasint,omitempty"`
	IDs      []uint64             `cbor:"6,keyasint,omitempty"`
}

func (l *Ledger) serve(ctx context.Context, r request) (reply response, err error) {
	if r.Query != nil {
		reply.Index, err = l.host.Read(ctx, r.Shard, r.Witness, func(state kv.Reader) error { return r.Query.run(state, &reply) })
	} else {
		var encoded []byte
		if encoded, reply.Index, err = l.host.Propose(ctx, r.Shard, r.Command); err == nil {
			trace.Mark(l.config.Log, trace.LedgerCommitted)
			reply.Result, err = wire.Decode[result](encoded)
		}
	}
	if redirect, ok := errors.AsType[*consensus.NotLeader](err); ok {
		return response{Redirect: redirect}, nil
	}
	return reply, err
}

func (l *Ledger) route(shard Shard) route {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.routes[shard]
}

func (l *Ledger) learn(shard Shard, leader identity.PeerID, index uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.routes[shard] = route{leader: leader, index: max(index, l.routes[shard].index)}
}

// send finds a shard's leader and has it serve a request, trying until ctx ends. doubt reports whether an earlier
// try may also have been acted on.
func (l *Ledger) send(ctx context.Context, r request) (reply response, doubt bool, err error) {
	reason := errors.New("it has no leader")
	limit, pause := l.beats(10), time.Millisecond
	for {
		tried := map[identity.PeerID]bool{"": true}
		for peer := l.route(r.Shard).leader; ctx.Err() == nil; {
			if tried[peer] {
				if peer = l.untried(r.Shard, tried); peer == "" {
					break
				}
			}
			tried[peer] = true
			began := time.Now()
			switch reply, err = l.sendTo(ctx, peer, r, limit); {
			case err == nil && reply.Redirect == nil:
				l.learn(r.Shard, peer, reply.Index)
				return reply, doubt, nil
			case err == nil:
				peer = reply.Redirect.Leader
			case errs.KindOf(err) == errs.Invalid:
				return reply, doubt, err
			default:
				reason, doubt = err, doubt || errs.KindOf(err) != errs.Unavailable
				l.learn(r.Shard, "", 0)
				if time.Since(began) >= limit {
					limit += l.beats(10) // the leader may be slow rather than dead
				}
			}
		}
		if !routine.Wait(ctx, pause, nil) {
			if cause := context.Cause(ctx); !errors.Is(cause, errImpatient) {
				reason = cause
			}
			return reply, doubt, errs.Unavailable.New("cannot reach a majority of the peers of ledger shard %d: %w", r.Shard, reason)
		}
		pause = min(2*pause, l.beats(1))
	}
}

func (l *Ledger) sendTo(ctx context.Context, peer identity.PeerID, r request, limit time.Duration) (response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errImpatient)
	defer cancel()
	if peer == l.config.Node.ID() {
		return l.serve(ctx, r)
	}
	if r.Query != nil {
		r.Witness = l.host.Witness(r.Shard)
	}
	return requestMethod.Do(ctx, l.config.Node.To(peer), r)
}

// untried returns the next peer to ask where the leader is: this one, then the live members in the shard's order.
func (l *Ledger) untried(shard Shard, tried map[identity.PeerID]bool) identity.PeerID {
	if self := l.config.Node.ID(); !tried[self] {
		return self
	}
	for _, c := range l.config.Candidates(shard).Ranked {
		if c.Health == consensus.Alive && !tried[c.Peer] {
			return c.Peer
		}
	}
	return ""
}
