package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/routine"
)

const (
	// lockBeats is how long a lock's owner is given to finish before others do it for them.
	lockBeats = 5
	// tidyBeats is the time between a leader's looks for what dead peers left half done.
	tidyBeats = 50
	// maxTidied bounds the decisions that one look holds in memory.
	maxTidied = 16 * MaxTxnItems
)

// sendPastLocks is send, repeated until no other transaction's lock is in the way.
func (l *Ledger) sendPastLocks(ctx context.Context, r request) (response, bool, error) {
	var doubt bool
	var blocker claim
	var since time.Time
	for pause := 250 * time.Microsecond; ; pause = min(2*pause, l.beats(1)/4) {
		reply, doubted, err := l.send(ctx, r)
		doubt = doubt || doubted
		if err != nil || reply.Result.Blocker == nil {
			return reply, doubt, err
		}
		if *reply.Result.Blocker != blocker {
			blocker, since = *reply.Result.Blocker, time.Now()
		}
		if time.Since(since) >= l.beats(lockBeats) {
			err = l.resolve(ctx, blocker)
		} else if !routine.Wait(ctx, pause, nil) {
			err = errs.Unavailable.New("ledger shard %d is locked by other changes: %w", r.Shard, context.Cause(ctx))
		}
		if err != nil {
			return response{}, doubt, err
		}
	}
}

// resolve finishes someone else's transaction on one shard. If the home shard no longer knows the transaction,
// either it never committed, or every lock of it is gone already and the release does nothing.
func (l *Ledger) resolve(ctx context.Context, c claim) error {
	verdict, err := l.execute(ctx, command{Op: opDecide, Ticket: c.Home})
	if err != nil {
		return err
	}
	op := opRelease
	if verdict == committed {
		op = opComplete
	}
	_, err = l.execute(ctx, command{Op: op, Ticket: c.Ticket})
	return err
}

// tidy resolves locks that nobody has met, and forgets decisions that are no longer needed.
func (l *Ledger) tidy(ctx context.Context) {
	seen := make([]map[claim]bool, l.Shards())
	for routine.Wait(ctx, l.beats(tidyBeats), nil) {
		for _, shard := range l.Led(ctx) {
			var err error
			if seen[shard], err = l.tidyShard(ctx, shard, seen[shard]); err != nil {
				l.config.Log.Debug("cannot tidy a ledger shard", "shard", shard, "error", err)
			}
		}
	}
}

// tidyShard resolves the locks that the last look also saw, and returns those that it sees.
func (l *Ledger) tidyShard(ctx context.Context, shard Shard, old map[claim]bool) (map[claim]bool, error) {
	ctx, cancel := l.patiently(ctx)
	defer cancel()
	var locks []lock
	var decisions []decision
	_, err := l.host.Read(ctx, shard, nil, func(state kv.Reader) (err error) {
		if locks, err = loadLocks(state); err != nil {
			return err
		}
		return kv.Each(state, []byte{prefixDecision}, nil, func(_ []byte, d decision) bool {
			decisions = append(decisions, d)
			return len(decisions) < maxTidied
		})
	})
	seen := map[claim]bool{}
	for _, held := range locks {
		if seen[held.Claim] = true; old[held.Claim] && err == nil {
			err = l.resolve(ctx, held.Claim)
		}
	}
	if err != nil {
		return seen, err
	}
	return seen, l.forget(ctx, shard, decisions)
}

// forget drops the decisions whose locks are all gone. A transaction is decided only once it holds all its locks,
// and never takes one twice, so a lock that is missing afterwards is missing for good.
func (l *Ledger) forget(ctx context.Context, home Shard, decisions []decision) error {
	held := map[Shard][]ticket{}
	var done []ticket
	for _, d := range decisions {
		complete := true
		for _, other := range d.Others {
			if _, asked := held[other.Shard]; !asked {
				reply, _, err := l.send(ctx, request{Shard: other.Shard, Query: &query{Locks: true}})
				if err != nil {
					return err
				}
				held[other.Shard] = reply.Locks
			}
			complete = complete && !slices.Contains(held[other.Shard], other)
		}
		if complete {
			done = append(done, d.Ticket)
		}
	}
	for batch := range slices.Chunk(done, MaxTxnItems) {
		if _, err := l.execute(ctx, command{Op: opForget, Ticket: ticket{Shard: home}, Others: batch}); err != nil {
			return err
		}
	}
	return nil
}
