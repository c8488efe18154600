package consensus

import (
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
)

// Reseed makes this peer's replica the only member of a group whose majority is gone for good, or founds the group
// empty if the peer has no state of it. The whole log counts as committed, since any of it may have been.
//
// No host may be running on the store. Every other replica of the group must be forgotten or shut out before one
// is. After a crash, call it again.
func Reseed(store kv.Store, group GroupID, self identity.PeerID, execute Apply) error {
	view := store.View()
	stored, err := loadRecord(view, group)
	if view.Close(); err != nil {
		return err
	}
	if stored.Applied.Index == 0 {
		return kv.Update(store, func(txn kv.Txn) error {
			_, err := Found(txn, group, self)
			return err
		})
	}
	r, b := replica{log: raftLog{record: stored, store: store}}, batch{store: store}
	defer b.discard()
	for r.log.Commit = r.log.Last; r.log.Applied.Index < r.log.Last; {
		entries, err := r.log.Entries(r.log.Applied.Index+1, r.log.Last+1, maxMessageBytes)
		for i := 0; i < len(entries) && err == nil; i++ {
			entry := entries[i]
			if entry.GetType() == pb.EntryConfChangeV2 {
				entry = &pb.Entry{Index: entry.Index, Term: entry.Term}
			}
			err = r.apply(&b, entry, execute)
		}
		if err != nil {
			return err
		}
	}
	if err := b.begin(&r.log.record); err != nil {
		return err
	}
	r.log.ID, r.log.Roster = founderID, soleRoster(self)
	r.log.record.Term, r.log.Vote, r.log.Truncated = r.log.record.Term+1, 0, r.log.Applied
	return b.commit()
}

// Forget drops this peer's replica of a group that is being reseeded elsewhere. No host may be running on the
// store. The next one frees the replica's log and state.
func Forget(store kv.Store, group GroupID) error {
	return kv.Update(store, func(txn kv.Txn) error { return txn.Delete(groupPrefix(kv.SpaceReplica, group)) })
}
