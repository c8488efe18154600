package consensus

import (
	"slices"

	"github.com/starling/starling/ring/kv"
)

// A command may be this large, and applying it may write this much. Two such units fit in one transaction.
const (
	MaxApplyBytes  = kv.MaxTxnBytes / 2
	MaxApplyWrites = kv.MaxTxnWrites / 2
	// writeOverhead is what the database counts for a write beyond its key and value.
	writeOverhead = 12
)

// batch gathers the writes of all replicas in one turn of the loop, so that they share a sync. If they outgrow a
// transaction it commits early, but only between units (one entry appended or applied), and always with the
// records that describe them.
type batch struct {
	store         kv.Store
	txn           kv.Txn
	bytes, writes int
	touched       []*record
}

// begin starts a unit that will change the given record.
func (b *batch) begin(r *record) error {
	if b.bytes > MaxApplyBytes || b.writes > MaxApplyWrites {
		if err := b.commit(); err != nil {
			return err
		}
	}
	if b.txn == nil {
		b.txn = b.store.Begin()
	}
	if !slices.Contains(b.touched, r) {
		b.touched = append(b.touched, r)
	}
	return nil
}

func (b *batch) Set(key, value []byte) error {
	b.bytes += len(key) + len(value) + writeOverhead
	b.writes++
	return b.txn.Set(key, value)
}

func (b *batch) Delete(key []byte) error {
	b.bytes += len(key) + writeOverhead
	b.writes++
	return b.txn.Delete(key)
}

func (b *batch) commit() error {
	if b.txn == nil {
		return nil
	}
	defer b.discard()
	for _, r := range b.touched {
		if err := r.save(b.txn); err != nil {
			return err
		}
	}
	return b.txn.Commit()
}

func (b *batch) discard() {
	if b.txn != nil {
		b.txn.Close()
	}
	*b = batch{store: b.store}
}

// State is one group's keys, as Config.Apply sees them.
type State interface {
	kv.Reader
	kv.Writer
}

type stateReader struct {
	reader kv.Reader
	prefix []byte
}

func (s stateReader) key(key []byte) []byte { return slices.Concat(s.prefix, key) }

func (s stateReader) Get(key []byte) ([]byte, error) { return s.reader.Get(s.key(key)) }

func (s stateReader) Scan(prefix, from []byte, visit func(key, value []byte) bool) error {
	return s.reader.Scan(s.key(prefix), s.key(from), func(key, value []byte) bool {
		return visit(key[len(s.prefix):], value)
	})
}

type stateWriter struct {
	stateReader
	writer kv.Writer
}

func (s stateWriter) Set(key, value []byte) error { return s.writer.Set(s.key(key), value) }
func (s stateWriter) Delete(key []byte) error     { return s.writer.Delete(s.key(key)) }
