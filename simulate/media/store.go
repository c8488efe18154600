package media

import (
	"bytes"
	"strings"

	"github.com/google/btree"

	"github.com/starling/starling/ring/kv"
)

// pair is a key and its value. In a list of changes, a nil value is a deletion.
type pair struct {
	key   string
	value []byte
}

func (p pair) applyTo(tree *btree.BTreeG[pair]) {
	if p.value == nil {
		tree.Delete(p)
	} else {
		tree.ReplaceOrInsert(p)
	}
}

// Store returns the database. Its commits are atomic and durable, which is what Badger promises. Runs on real
// processes are what put that promise to the test.
func (m *Mount) Store() kv.Store { return store{m} }

type store struct{ mount *Mount }

func (s store) View() kv.View { return s.Begin() }
func (s store) Close() error  { return nil }

func (s store) Begin() kv.Txn {
	t := &txn{mount: s.mount}
	t.err = s.mount.do(reliable, func() error {
		t.pairs = s.mount.media.pairs.Clone()
		return nil
	})
	return t
}

type txn struct {
	mount   *Mount
	pairs   *btree.BTreeG[pair]
	changes []pair
	err     error
}

func (t *txn) Get(key []byte) ([]byte, error) {
	if t.err != nil {
		return nil, t.err
	}
	found, _ := t.pairs.Get(pair{key: string(key)})
	return bytes.Clone(found.value), nil
}

func (t *txn) Scan(prefix, from []byte, visit func(key, value []byte) bool) error {
	if t.err == nil {
		t.pairs.AscendGreaterOrEqual(pair{key: max(string(prefix), string(from))}, func(p pair) bool {
			return strings.HasPrefix(p.key, string(prefix)) && visit([]byte(p.key), p.value)
		})
	}
	return t.err
}

func (t *txn) Set(key, value []byte) error { return t.change(pair{string(key), bytes.Clone(value)}) }
func (t *txn) Delete(key []byte) error     { return t.change(pair{key: string(key)}) }

func (t *txn) change(p pair) error {
	if t.err == nil {
		t.changes = append(t.changes, p)
		p.applyTo(t.pairs)
	}
	return t.err
}

func (t *txn) Commit() error {
	return t.mount.do(commit, func() error {
		for _, p := range t.changes {
			p.applyTo(t.mount.media.pairs)
		}
		return nil
	})
}

func (*txn) Close() {}
