package writes

import (
	"context"
	"fmt"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// pinsPerRecord fills about half a transaction.
const pinsPerRecord = 16 << 10

// Holder names whoever pins writes. It must not contain a slash.
type Holder string

func (w *Writes) pins(near uint64) ledger.Partition {
	return ledger.Partition{Table: ledger.TablePins, ID: uint64(w.node.Ledger.ShardOf(near))}
}

// Pin returns transactions, in the shard of a partition, that keep committed writes from being released when their
// files are deleted. It protects only writes that are pinned within the grace period of their deletion.
func (w *Writes) Pin(near uint64, holder Holder, ids []block.WriteID) []ledger.Txn {
	var txns []ledger.Txn
	for some := range slices.Chunk(ids, pinsPerRecord) {
		var txn ledger.Txn
		txn.Put(w.pins(near).Key(fmt.Sprintf("%s/%d", holder, len(txns))), wire.Encode(some))
		txns = append(txns, txn)
	}
	return txns
}

// Pins is the partition that Pin writes to and the prefix of a holder's names there. Deleting them unpins.
func (w *Writes) Pins(near uint64, holder Holder) ledger.Key {
	return w.pins(near).Key(string(holder) + "/")
}

// Pinned returns every pinned write.
func (w *Writes) Pinned(ctx context.Context) (map[block.WriteID]bool, error) {
	pinned := map[block.WriteID]bool{}
	for shard := range uint64(w.node.Ledger.Shards()) {
		for entry, err := range w.node.Ledger.Scan(ctx, w.pins(shard)) {
			if err != nil {
				return nil, err
			}
			ids, err := wire.Decode[[]block.WriteID](entry.Value)
			if err != nil {
				return nil, err
			}
			for _, id := range ids {
				pinned[id] = true
			}
		}
	}
	return pinned, nil
}
