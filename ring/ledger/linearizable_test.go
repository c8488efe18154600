package ledger_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/ringtest"
)

// registers is the model's state: one key in each shard, each holding a number that is written only once.
type registers [4]int

func register(n int) ledger.Key {
	return ledger.Partition{Table: ledger.TableEntries, ID: uint64(n)}.Key("register")
}

// operation is a read of one register, or else a transaction.
type operation struct {
	read           int
	expect, writes map[int]int
}

type outcome struct {
	value int
	kind  errs.Kind
	ok    bool
}

var model = porcupine.NondeterministicModel{
	Init: func() []any { return []any{registers{}} },
	Step: func(state, input, output any) []any {
		before, op, out := state.(registers), input.(operation), output.(outcome)
		after, holds := before, true
		for n, value := range op.expect {
			holds = holds && before[n] == value
		}
		for n, value := range op.writes {
			after[n] = value
		}
		switch {
		case op.writes == nil && before[op.read] == out.value,
			out.kind == errs.Conflict && !holds,
			out.kind == errs.Unknown && !holds:
			return []any{before}
		case op.writes != nil && out.ok && holds:
			return []any{after}
		case out.kind == errs.Unknown:
			return []any{before, after}
		}
		return nil
	},
}

type history struct {
	start time.Time
	mu    sync.Mutex
	ops   []porcupine.Operation

	nextValue, commits, crossShard, conflicts atomic.Int64
}

func (h *history) record(op operation, run func() (outcome, bool)) outcome {
	call := time.Since(h.start)
	out, keep := run()
	end := time.Since(h.start)
	if out.kind == errs.Unknown {
		end = time.Hour
	}
	if keep {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.ops = append(h.ops, porcupine.Operation{Input: op, Output: out, Call: int64(call), Return: int64(end)})
	}
	return out
}

// transact reads some registers and then, if they are unchanged, writes some.
func (h *history) transact(ctx context.Context, l *ledger.Ledger, random *rand.Rand) {
	var txn ledger.Txn
	op := operation{expect: map[int]int{}, writes: map[int]int{}}
	for _, n := range random.Perm(len(registers{}))[:random.IntN(3)] {
		out := h.record(operation{read: n}, func() (outcome, bool) {
			entry, err := l.Get(ctx, register(n))
			value, _ := strconv.Atoi(string(entry.Value)) // zero while absent
			txn.Require(register(n), entry.Version)
			return outcome{value: value, ok: err == nil}, err == nil
		})
		if op.expect[n] = out.value; !out.ok {
			return
		}
	}
	for _, n := range random.Perm(len(registers{}))[:1+random.IntN(2)] {
		op.writes[n] = int(h.nextValue.Add(1))
		txn.Put(register(n), []byte(strconv.Itoa(op.writes[n])))
	}
	h.record(op, func() (outcome, bool) {
		err := l.Commit(ctx, txn)
		kind := errs.KindOf(err)
		if err == nil {
			h.commits.Add(1)
			h.crossShard.Add(int64(len(op.writes) - 1))
		} else if kind == errs.Conflict {
			h.conflicts.Add(1)
		}
		// A transaction that is reported as not done is left out, so the check fails if anyone reads its values.
		return outcome{ok: err == nil, kind: kind}, err == nil || kind == errs.Conflict || kind == errs.Unknown
	})
}

func TestHistoriesAreLinearizableWhileLeadersAreKilled(t *testing.T) {
	t.Parallel()
	c := ringtest.Cluster{Adjust: func(config *ring.Config) { config.Tuning.KeepEntries = 16 }}
	c.Grow(t, 3)
	h := &history{start: time.Now()}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()

	// Each peer has its own clients, which die with it in the middle of whatever they were doing.
	seed := uint64(0)
	serve := func(p *ringtest.Peer) (kill func()) {
		ctx, cancel := context.WithCancel(ctx)
		var own sync.WaitGroup
		for range 2 {
			seed++
			random := rand.New(rand.NewPCG(seed, 0))
			own.Go(func() {
				for ctx.Err() == nil {
					h.transact(ctx, p.Ledger, random)
				}
			})
		}
		clients.Go(own.Wait)
		return func() {
			p.Transport.Close()
			cancel()
			own.Wait()
			c.Kill(p)
		}
	}
	kills := map[*ringtest.Peer]func(){}
	for _, p := range c.Live() {
		kills[p] = serve(p)
	}
	progress := func() {
		target := h.commits.Load() + 60
		ringtest.Eventually(t, func() error {
			if done := h.commits.Load(); done < target {
				return fmt.Errorf("%d of %d transactions have committed", done, target)
			}
			return nil
		})
	}
	for round := range 4 {
		progress()
		victim := leaderOf(t, &c, ledger.Shard(round))
		kills[victim]()
		progress()
		again := c.Start(t, victim.Dir)
		kills[again] = serve(again)
		if round == 1 { // the groups change from three voters to five under load
			for range 2 {
				newcomer := c.Start(t, t.TempDir())
				kills[newcomer] = serve(newcomer)
			}
		}
		c.Settle(t)
	}
	stop()
	clients.Wait()

	if h.crossShard.Load() == 0 || h.conflicts.Load() == 0 {
		t.Fatalf("the run had %d commits across shards and %d conflicts", h.crossShard.Load(), h.conflicts.Load())
	}
	if verdict := porcupine.CheckOperationsTimeout(model.ToModel(), h.ops, time.Minute); verdict != porcupine.Ok {
		t.Fatalf("the history of %d operations is %s", len(h.ops), verdict)
	}
	t.Logf("%d operations, %d commits, %d across shards", len(h.ops), h.commits.Load(), h.crossShard.Load())
}

func leaderOf(t *testing.T, c *ringtest.Cluster, shard ledger.Shard) (leader *ringtest.Peer) {
	ringtest.Eventually(t, func() error {
		for _, leader = range c.Live() {
			if slices.Contains(leader.Ledger.Led(t.Context()), shard) {
				return nil
			}
		}
		return fmt.Errorf("shard %d has no leader", shard)
	})
	return leader
}

func TestModelRejectsHalfATransaction(t *testing.T) {
	ops := []porcupine.Operation{
		{Input: operation{writes: map[int]int{0: 1, 1: 2}}, Output: outcome{kind: errs.Unknown}, Call: 0, Return: 100},
		{Input: operation{read: 0}, Output: outcome{value: 1, ok: true}, Call: 1, Return: 2},
		{Input: operation{read: 1}, Output: outcome{value: 0, ok: true}, Call: 3, Return: 4},
	}
	if porcupine.CheckOperations(model.ToModel(), ops) || !porcupine.CheckOperations(model.ToModel(), ops[:2]) {
		t.Fatal("the model does not tell a torn transaction from a whole one")
	}
}
