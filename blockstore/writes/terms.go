package writes

import (
	"cmp"
	"context"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// Terms are what has changed about a write since its blocks were stored. They are the value of its record.
type Terms struct {
	// Replication, if set, overrides that which the blocks were stored with.
	Replication int `cbor:"1,keyasint,omitempty"`
	// Blocks, if set, is how many of the first blocks are still needed. It only ever falls.
	Blocks uint32 `cbor:"2,keyasint,omitempty"`
}

func termsOf(record ledger.Entry) (Terms, error) {
	if len(record.Value) == 0 {
		return Terms{}, nil
	}
	return wire.Decode[Terms](record.Value)
}

// Amend adds to txn a change to the terms of those writes that have not been released.
func (w *Writes) Amend(ctx context.Context, txn *ledger.Txn, ids []block.WriteID, change func(*Terms)) error {
	records, err := w.read(ctx, ledger.TableWrites, ids)
	for i := 0; i < len(ids) && err == nil; i++ {
		var terms Terms
		if terms, err = termsOf(records[i]); records[i].Exists() {
			change(&terms)
			txn.Require(key(ledger.TableWrites, ids[i]), records[i].Version)
			txn.Put(key(ledger.TableWrites, ids[i]), wire.Encode(terms))
		}
	}
	return err
}

// Sift parts blocks into those that must be kept, each with the replication that it should now have, and those that
// will never be needed again.
func (w *Writes) Sift(ctx context.Context, blocks []block.Info) (kept, garbage []block.Info, err error) {
	ids := make([]block.WriteID, len(blocks))
	for i, b := range blocks {
		ids[i] = b.ID.Write
	}
	records, err := w.read(ctx, ledger.TableWrites, ids)
	if err != nil {
		return nil, nil, err
	}
	for i, b := range blocks {
		terms, err := termsOf(records[i])
		if err != nil {
			return nil, nil, err
		}
		if b.Replication = cmp.Or(terms.Replication, b.Replication); !records[i].Exists() || terms.Blocks > 0 && b.ID.Index >= terms.Blocks {
			garbage = append(garbage, b)
		} else {
			kept = append(kept, b)
		}
	}
	return kept, garbage, nil
}
