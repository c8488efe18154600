package files

import (
	"context"
	"encoding/binary"
	"path"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
)

// A lease gives a name to one writer. It holds the id of that writer's write, and lasts while the writer's peer
// answers that the write goes on. Nothing rests on that answer being right: a writer commits only if the lease is
// still its own.

func (f *Files) leases(near uint64) ledger.Partition {
	return ledger.Partition{Table: ledger.TableLeases, ID: uint64(f.config.Ledger.ShardOf(near))}
}

func (f *Files) lease(dir DirID, name string) ledger.Key {
	return f.leases(uint64(dir)).Key(string(binary.BigEndian.AppendUint64(nil, uint64(dir))) + name)
}

// unclaimed is lookUp, and also gives a refusal for each name that is being written, unless by one of own.
func (f *Files) unclaimed(ctx context.Context, dir DirID, dirName string, names []string, own []block.WriteID) ([]slot, []error, error) {
	keys := dir.keys(names)
	for _, name := range names {
		keys = append(keys, f.lease(dir, name))
	}
	entries, err := f.config.Ledger.GetAll(ctx, keys...)
	if err != nil {
		return nil, nil, err
	}
	slots, err := slotsIn(dir, entries[:len(names)])
	refusals := make([]error, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		lease, busy := entries[len(names)+i], false
		if slots[i].lease = lease.Version; lease.Exists() && !slices.Contains(own, block.WriteID(lease.Value)) {
			busy, err = f.config.Writes.GoesOn(ctx, block.WriteID(lease.Value))
		}
		if busy {
			refusals[i] = errs.Busy.At(path.Join(dirName, names[i]))
		}
	}
	return slots, refusals, err
}

// expireLeases deletes a shard's leases whose writes were abandoned.
func (f *Files) expireLeases(ctx context.Context, shard ledger.Shard) error {
	leases := f.leases(uint64(shard))
	page, err := f.config.Ledger.Page(ctx, leases.Key(""))
	if err != nil {
		return err
	}
	some := page.Entries[:min(len(page.Entries), sweptPerTxn)]
	ids := make([]block.WriteID, len(some))
	for i, lease := range some {
		ids[i] = block.WriteID(lease.Value)
	}
	needed, err := f.config.Writes.Needed(ctx, ids)
	if err != nil {
		return err
	}
	var txn ledger.Txn
	for i, lease := range some {
		if !needed[i] {
			txn.Require(leases.Key(lease.Name), lease.Version)
			txn.Delete(leases.Key(lease.Name))
		}
	}
	return f.config.Ledger.Commit(ctx, txn)
}
