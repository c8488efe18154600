package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/trace"
	"github.com/starling/starling/ring/wire"
)

// errRestart means that a transaction did nothing, through no fault of its conditions.
var errRestart = errs.Unavailable.New("the ledger is too busy to finish a transaction")

// Commit applies a transaction. It fails with errs.Conflict if a condition does not hold, and with errs.Unknown if
// it cannot tell whether the transaction took effect. After any other error it did not, and never will.
func (l *Ledger) Commit(ctx context.Context, txn Txn) error {
	parts, err := l.split(txn)
	if err != nil || len(parts) == 0 {
		return err
	}
	ctx, cancel := l.patiently(ctx)
	defer cancel()
	for {
		if err := l.attempt(ctx, parts); !errors.Is(err, errRestart) || ctx.Err() != nil {
			return err
		}
	}
}

// leastTries is for a transaction that takes longer to build than the ledger waits.
const leastTries = 3

// Update commits the transaction that build fills in, and starts again for as long as its conditions fail.
func (l *Ledger) Update(ctx context.Context, build func(*Txn) error) error {
	deadline := time.Now().Add(l.beats(patienceBeats))
	for try, pause := 1, time.Millisecond; ; try, pause = try+1, min(2*pause, l.beats(1)) {
		var txn Txn
		if err := build(&txn); err != nil {
			return err
		}
		err := l.Commit(ctx, txn)
		// Rivals pause for different times, so that one of them gets through.
		if errs.KindOf(err) != errs.Conflict || try >= leastTries && time.Now().After(deadline) || !routine.Wait(ctx, mathrand.N(pause), nil) {
			return err
		}
	}
}

func (l *Ledger) attempt(ctx context.Context, parts map[Shard]Txn) error {
	var id txnID
	rand.Read(id[:])
	var tickets []ticket
	for _, shard := range slices.Sorted(maps.Keys(parts)) {
		tickets = append(tickets, ticket{ID: id, Shard: shard, Since: l.route(shard).index})
	}
	home, others := tickets[len(tickets)-1], tickets[:len(tickets)-1]

	for i, t := range others {
		if err := l.prepare(ctx, t, home, parts[t.Shard]); err != nil {
			l.unlockSoon(others[:i+1], opRelease)
			return err
		}
		trace.Mark(l.config.Log, trace.TxnPrepared)
	}
	c := command{Op: opCommit, Ticket: home, Txn: parts[home.Shard], Others: others}
	reply, doubt, err := l.sendPastLocks(ctx, request{Shard: home.Shard, Command: wire.Encode(c)})
	switch verdict := reply.Result.Verdict; {
	case err == nil && verdict == committed:
		if len(others) > 0 {
			trace.Mark(l.config.Log, trace.TxnDecided)
		}
		l.unlockSoon(others, opComplete)
		return nil
	case err == nil && verdict == failed:
		err = errs.Conflict
	case err == nil && (verdict == aborted || !doubt):
		err = errRestart
	case err == nil:
		return errs.Unknown.New("the change may or may not have been made: the ledger no longer remembers it")
	case doubt:
		return errs.Unknown.New("the change may or may not have been made: %w", err)
	}
	l.unlockSoon(others, opRelease)
	return err
}

func (l *Ledger) prepare(ctx context.Context, t, home ticket, part Txn) error {
	c := command{Op: opPrepare, Ticket: t, Txn: part, Home: &home}
	reply, _, err := l.sendPastLocks(ctx, request{Shard: t.Shard, Command: wire.Encode(c)})
	switch {
	case err != nil || reply.Result.Verdict == prepared:
		return err
	case reply.Result.Verdict == failed:
		return errs.Conflict
	default:
		return errRestart
	}
}

// unlockSoon does not make the caller wait. The decision stands, and whoever needs the keys first will wait.
func (l *Ledger) unlockSoon(tickets []ticket, op operation) {
	for _, t := range tickets {
		l.work.Go(func(ctx context.Context) {
			ctx, cancel := l.patiently(ctx)
			defer cancel()
			_, _ = l.execute(ctx, command{Op: op, Ticket: t}) // a lock that stays is found by tidy
		})
	}
}

// execute sends a command that no lock can block and that may be repeated.
func (l *Ledger) execute(ctx context.Context, c command) (verdict, error) {
	reply, _, err := l.send(ctx, request{Shard: c.Ticket.Shard, Command: wire.Encode(c)})
	return reply.Result.Verdict, err
}
