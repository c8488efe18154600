// Package kv is the seam between a peer and its one local database, which holds the ledger's replicas, the block
// index and the peer's identity. The first byte of a key says whose it is.
package kv

import (
	"context"

	"github.com/starling/starling/ring/wire"
)

// The first bytes of keys.
const (
	SpaceSelf       = 'i' // the peer's identity and its copy of the ring
	SpaceReplica    = 'r' // the state of each Raft replica
	SpaceLog        = 'l' // Raft logs
	SpaceState      = 's' // what the logs have been applied to
	SpaceBlockIndex = 'b'
	SpaceBlockData  = 'd' // small blocks
)

// Limits of one transaction. They leave room under Badger's own, which is 15% of its memtable.
const (
	MaxTxnBytes  = 2 << 20
	MaxTxnWrites = 20_000
)

// Store is an ordered key-value store that is safe for concurrent use.
type Store interface {
	// View returns the store as it is now, unaffected by later commits. The caller must Close it.
	View() View
	// Begin starts a transaction. Transactions do not detect conflicts: writers of one key must take turns.
	Begin() Txn
	Close() error
}

// Reader is used by one goroutine at a time.
type Reader interface {
	// Get returns a copy of the value, or nil if there is none.
	Get(key []byte) ([]byte, error)
	// Scan visits the keys that start with prefix and are not below from, in order, until visit returns false.
	// The slices are valid only during the visit.
	Scan(prefix, from []byte, visit func(key, value []byte) bool) error
}

// View is a Reader of one moment.
type View interface {
	Reader
	Close()
}

// Writer keeps the slices that it is given until its writes are committed. Values must not be empty.
type Writer interface {
	Set(key, value []byte) error
	Delete(key []byte) error
}

// Txn reads its own writes. The caller must Close it, which discards whatever was not committed.
type Txn interface {
	View
	Writer
	// Commit applies all of the writes or none. They are durable on return.
	Commit() error
}

// Update runs change in a transaction and commits it.
func Update(store Store, change func(Txn) error) error {
	txn := store.Begin()
	defer txn.Close()
	if err := change(txn); err != nil {
		return err
	}
	return txn.Commit()
}

// Load decodes the value of a key, and reports whether there is one.
func Load[T any](reader Reader, key []byte) (value T, found bool, err error) {
	data, err := reader.Get(key)
	if data == nil || err != nil {
		return value, false, err
	}
	value, err = wire.Decode[T](data)
	return value, err == nil, err
}

// Each decodes the values that Scan would visit.
func Each[T any](reader Reader, prefix, from []byte, visit func(key []byte, value T) bool) error {
	var failure error
	err := reader.Scan(prefix, from, func(key, data []byte) bool {
		var value T
		value, failure = wire.Decode[T](data)
		return failure == nil && visit(key, value)
	})
	if err != nil {
		return err
	}
	return failure
}

// DeleteRange removes the keys that Scan would visit, stopping before end unless that is nil. It takes as many
// transactions as it needs, so a crash or the end of ctx may leave some of the keys.
func DeleteRange(ctx context.Context, store Store, prefix, from, end []byte) error {
	for more := true; more; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		more = false
		err := Update(store, func(txn Txn) error {
			var keys [][]byte
			size := 0
			err := txn.Scan(prefix, from, func(key, _ []byte) bool {
				if end != nil && string(key) >= string(end) {
					return false
				}
				from = append([]byte(nil), key...)
				keys, size = append(keys, from), size+len(key)
				more = len(keys) >= MaxTxnWrites/2 || size >= MaxTxnBytes/2
				return !more
			})
			for i := 0; i < len(keys) && err == nil; i++ {
				err = txn.Delete(keys[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
