package ledger

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memoryShard is a shard's state in a map.
type memoryShard struct {
	t             *testing.T
	pairs         map[string][]byte
	index         uint64
	bytes, writes int // of the last command
}

func newShard(t *testing.T) *memoryShard { return &memoryShard{t: t, pairs: map[string][]byte{}} }

func (s *memoryShard) Get(key []byte) ([]byte, error) { return s.pairs[string(key)], nil }

func (s *memoryShard) Set(key, value []byte) error {
	const overhead = 32 // the group's prefix and the database's accounting
	s.pairs[string(key)] = value
	s.bytes, s.writes = s.bytes+len(key)+len(value)+overhead, s.writes+1
	return nil
}

func (s *memoryShard) Delete(key []byte) error {
	defer delete(s.pairs, string(key))
	return s.Set(key, nil)
}

func (s *memoryShard) Scan(prefix, from []byte, visit func(key, value []byte) bool) error {
	for _, key := range slices.Sorted(maps.Keys(s.pairs)) {
		if strings.HasPrefix(key, string(prefix)) && key >= string(from) && !visit([]byte(key), s.pairs[key]) {
			break
		}
	}
	return nil
}

func (s *memoryShard) want(want verdict, op operation, t ticket, txn Txn, others ...ticket) {
	s.t.Helper()
	s.index, s.bytes, s.writes = s.index+1, 0, 0
	data, err := apply(s, s.index, wire.Encode(command{Op: op, Ticket: t, Txn: txn, Home: &ticket{}, Others: others}))
	must(s.t, err)
	got, err := wire.Decode[result](data)
	must(s.t, err)
	if got.Verdict != want {
		s.t.Fatalf("the verdict is %d, not %d", got.Verdict, want)
	}
	if s.bytes > consensus.MaxApplyBytes || s.writes > consensus.MaxApplyWrites {
		s.t.Fatalf("a command made %d writes of %d bytes", s.writes, s.bytes)
	}
}

func (s *memoryShard) wantValue(want string) {
	s.t.Helper()
	if got := loadedEntry("", s.pairs[string(theKey.stored())]).Value; string(got) != want {
		s.t.Fatalf("the value is %q, not %q", got, want)
	}
}

var theKey = Partition{Table: TableEntries}.Key("key")

func numbered(n int) ticket { return ticket{ID: txnID{byte(n), byte(n >> 8)}} }

func putting(value string) (txn Txn) {
	txn.Put(theKey, []byte(value))
	return txn
}

func requiring(version Version) (txn Txn) {
	txn.Require(theKey, version)
	return txn
}

func TestRepeatedCommandActsOnce(t *testing.T) {
	s := newShard(t)
	s.want(failed, opCommit, numbered(1), requiring(Present))
	s.want(committed, opCommit, numbered(2), putting("first"))
	s.want(prepared, opPrepare, numbered(3), putting("second"))
	s.want(prepared, opPrepare, numbered(3), putting("second"))
	s.wantValue("first")
	s.want(committed, opComplete, numbered(3), Txn{})
	s.wantValue("second")
	s.want(committed, opCommit, numbered(4), putting("third"))

	s.want(failed, opCommit, numbered(1), requiring(Present))
	s.want(committed, opCommit, numbered(2), putting("first"))
	s.want(committed, opPrepare, numbered(3), putting("second"))
	s.want(committed, opComplete, numbered(3), Txn{})
	s.wantValue("third")
}

func TestLateCommandLosesToAnAbort(t *testing.T) {
	s := newShard(t)
	s.want(aborted, opDecide, numbered(1), Txn{})
	s.want(aborted, opCommit, numbered(1), putting("late"))
	s.want(aborted, opRelease, numbered(2), Txn{})
	s.want(aborted, opPrepare, numbered(2), putting("late"))
	s.wantValue("")
}

func TestLocksAreSharedOnlyByConditions(t *testing.T) {
	s := newShard(t)
	s.want(prepared, opPrepare, numbered(1), requiring(Absent))
	s.want(committed, opCommit, numbered(2), requiring(Absent))
	s.want(blocked, opPrepare, numbered(3), putting("value"))
	s.want(aborted, opRelease, numbered(1), Txn{})
	s.want(prepared, opPrepare, numbered(3), putting("value"))
	s.want(blocked, opCommit, numbered(4), requiring(Absent))
	for _, q := range []query{{Keys: []Key{theKey}}, {From: new(theKey.Partition.Key(""))}} {
		var reply response
		if must(t, q.run(s, &reply)); reply.Result.Blocker == nil {
			t.Errorf("%+v read past a prepared write", q)
		}
	}
}

func TestOutcomesExpireAndDecisionsWaitToBeForgotten(t *testing.T) {
	s := newShard(t)
	const old = pruneBatch + 10
	for n := range old {
		s.want(committed, opCommit, numbered(n), putting("old"))
	}
	spanning := numbered(old)
	s.want(committed, opCommit, spanning, putting("kept"), ticket{Shard: 1})
	recent := ticket{ID: numbered(old + 1).ID, Since: memory}
	for _, index := range []uint64{memory + pruneEvery, memory + 2*pruneEvery} {
		s.index = index - 1
		s.want(committed, opCommit, recent, Txn{})
	}
	var outcomes [][]byte
	must(t, s.Scan([]byte{prefixOutcome}, nil, func(key, _ []byte) bool { outcomes = append(outcomes, key); return true }))
	if len(outcomes) != 1 || !bytes.Equal(outcomes[0], recent.outcomeKey()) {
		t.Fatalf("%d outcomes are left", len(outcomes))
	}
	s.want(expired, opCommit, numbered(0), putting("old"))
	s.want(expired, opPrepare, numbered(1), putting("old"))
	s.want(committed, opDecide, spanning, Txn{})
	s.want(committed, opForget, ticket{}, Txn{}, spanning)
	s.want(expired, opCommit, spanning, putting("again"))
	s.wantValue("kept")
}

func TestLargestTransactionsStayWithinACommandsLimits(t *testing.T) {
	largest := func(prefix string) (txn Txn) {
		for n := range MaxTxnItems {
			txn.Put(theKey.Partition.Key(fmt.Sprint(prefix, n)), make([]byte, MaxTxnBytes/MaxTxnItems-16))
		}
		return txn
	}
	l := &Ledger{config: consensus.Config{Groups: 1}}
	_, err := l.split(largest("a"))
	must(t, err)
	s := newShard(t)
	s.want(prepared, opPrepare, numbered(1), largest("a"))
	s.want(blocked, opPrepare, numbered(2), largest("b")) // for want of room alone
	s.want(committed, opComplete, numbered(1), Txn{})
	s.want(prepared, opPrepare, numbered(2), largest("b"))

	tooMany, longName := largest("a"), Txn{}
	tooMany.Require(theKey, Absent)
	longName.Delete(theKey.Partition.Key(strings.Repeat("n", MaxName+1)))
	for _, txn := range []Txn{tooMany, longName, putting(strings.Repeat("v", MaxTxnBytes))} {
		if _, err := l.split(txn); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("got %v", err)
		}
	}
}
