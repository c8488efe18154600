package writes

import (
	"context"
	"maps"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// Reconcile makes the committed writes exactly those that are linked, which are given with their replication,
// after a recovery. It returns how many it released.
// No write may be committed or released meanwhile. guard adds conditions to each transaction.
func (w *Writes) Reconcile(ctx context.Context, linked map[block.WriteID]int, guard func(*ledger.Txn)) (released int, err error) {
	doubtful := maps.Clone(linked)
	for shard := range uint64(w.node.Ledger.Shards()) {
		for entry, err := range w.node.Ledger.Scan(ctx, ledger.Partition{Table: ledger.TableWrites, ID: shard}) {
			if err != nil {
				return 0, err
			}
			doubtful[block.WriteID([]byte(entry.Name))] = 0
		}
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(doubtful)), ledger.MaxTxnItems/3) {
		open, err := w.recorded(ctx, ledger.TableOpenWrites, ids)
		if err != nil {
			return 0, err
		}
		recorded, err := w.Needed(ctx, ids)
		if err != nil {
			return 0, err
		}
		var txn ledger.Txn
		for i, id := range ids {
			switch {
			case linked[id] > 0 && !recorded[i]:
				txn.Put(key(ledger.TableWrites, id), wire.Encode(Terms{Replication: linked[id]}))
			case linked[id] > 0 && open[i]:
				Commit(&txn, id)
			case linked[id] == 0 && !open[i]:
				Release(&txn, id)
				released++
			}
		}
		guard(&txn)
		if err := w.node.Ledger.Commit(ctx, txn); err != nil {
			return 0, err
		}
	}
	return released, nil
}
