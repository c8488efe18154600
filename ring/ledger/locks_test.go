package ledger

import (
	"log/slog"
	"testing"
	"time"

	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// startAlone runs two shards on one peer. Its background tidying is off, so that the test says when that happens.
func startAlone(t *testing.T) *Ledger {
	log := slog.New(slog.DiscardHandler)
	store, err := kv.OpenBadger(t.TempDir(), log)
	must(t, err)
	key, err := identity.NewKey()
	must(t, err)
	node, err := transport.New(transport.Config{Key: key, Log: log})
	must(t, err)
	must(t, kv.Update(store, func(txn kv.Txn) error { return Found(txn, 2, node.ID(), theKey, []byte("old")) }))
	l, err := Start(consensus.Config{
		Node: node, Store: store, Groups: 2, Log: log, Fatal: func(err error) { t.Error(err) },
		Tuning: consensus.Tuning{Heartbeat: 50 * time.Millisecond, KeepEntries: 64},
		Candidates: func(Shard) consensus.Candidates {
			return consensus.Candidates{Ranked: []consensus.Candidate{{Peer: node.ID()}}}
		},
	})
	must(t, err)
	l.work.Stop()
	t.Cleanup(func() {
		node.Close()
		l.Stop()
		must(t, store.Close())
	})
	return l
}

func TestOthersFinishForADeadCoordinator(t *testing.T) {
	other, home := numbered(1), ticket{ID: numbered(1).ID, Shard: 1}
	decide := command{Op: opCommit, Ticket: home, Others: []ticket{other}}
	for _, test := range []struct {
		name            string
		decided, tidied bool
		want            verdict
		value           string
	}{
		{"a reader after the prepare", false, false, aborted, "old"},
		{"a reader after the decision", true, false, committed, "new"},
		{"tidying after the prepare", false, true, aborted, "old"},
		{"tidying after the decision", true, true, committed, "new"},
	} {
		t.Run(test.name, func(t *testing.T) {
			l, ctx := startAlone(t), t.Context()
			tidy := func(shard Shard, old map[claim]bool) map[claim]bool {
				seen, err := l.tidyShard(ctx, shard, old)
				must(t, err)
				return seen
			}
			remembered := func() (found bool) {
				_, err := l.host.Read(ctx, home.Shard, nil, func(state kv.Reader) (err error) {
					_, found, err = kv.Load[decision](state, home.decisionKey())
					return err
				})
				must(t, err)
				return found
			}
			must(t, l.prepare(ctx, other, home, putting("new")))
			if test.decided {
				_, err := l.execute(ctx, decide)
				must(t, err)
				if tidy(home.Shard, nil); !remembered() {
					t.Fatal("the decision was forgotten while a lock needed it")
				}
			}
			if test.tidied {
				if first := tidy(0, nil); len(first) != 1 || len(tidy(0, first)) != 1 || len(tidy(0, nil)) != 0 {
					t.Fatal("the second look did not resolve the lock")
				}
			}
			entry, err := l.Get(ctx, theKey)
			must(t, err)
			reply, _, err := l.send(ctx, request{Shard: home.Shard, Command: wire.Encode(decide)}) // it was only slow
			must(t, err)
			if string(entry.Value) != test.value || reply.Result.Verdict != test.want {
				t.Errorf("the value is %q and the verdict %d", entry.Value, reply.Result.Verdict)
			}
			if tidy(home.Shard, nil); remembered() {
				t.Error("the decision outlived the lock")
			}
		})
	}
}
