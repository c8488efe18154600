package consensus

import (
	"log/slog"
	"reflect"
	"strings"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/kv"
)

func TestReseedAppliesTheWholeLogAndIgnoresItsMembers(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := kv.OpenBadger(t.TempDir(), slog.New(slog.DiscardHandler))
	must(err)
	defer store.Close()
	load := func() record {
		view := store.View()
		defer view.Close()
		stored, err := loadRecord(view, 0)
		must(err)
		return stored
	}
	must(kv.Update(store, func(txn kv.Txn) error {
		_, err := Found(txn, 0, "dead")
		return err
	}))
	// The survivor has entries that it was never told were committed.
	entry := func(index uint64, command string) *pb.Entry {
		return &pb.Entry{Index: new(index), Term: new(uint64(3)), Data: append(make([]byte, proposalIDSize), command...)}
	}
	entries := []*pb.Entry{entry(2, "a"), entry(3, "no command"), entry(4, "b")}
	entries[1].Type = pb.EntryConfChangeV2.Enum()
	log, b := raftLog{record: load(), store: store}, batch{store: store}
	must(log.persist(&b, &pb.HardState{Term: new(uint64(3)), Commit: new(uint64(1))}, nil, entries))
	must(b.commit())

	var applied string
	for range 2 { // as after a crash
		must(Reseed(store, 0, "survivor", func(_ State, _ uint64, command []byte) ([]byte, error) {
			applied += string(command)
			return nil, nil
		}))
	}
	got := load()
	if applied != "ab" || got.Applied.Index != 4 || got.Truncated != got.Applied || got.Term <= 3 || !reflect.DeepEqual(got.Roster, soleRoster("survivor")) {
		t.Errorf("after applying %q, the record is %+v", applied, got)
	}
}

func TestALogThatCannotBeReadIsAnErrorAndNoPanic(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	store, err := kv.OpenBadger(t.TempDir(), log)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	h := &Host{config: Config{Store: store, Log: log}}
	_, err = h.newReplica(record{ID: founderID, Roster: soleRoster("a"), Last: 5})
	if err == nil || !strings.Contains(err.Error(), "entry 5 is missing") {
		t.Errorf("starting a replica gave %v", err)
	}
}
