package kv_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/ringtest"
)

func TestDeleteRangeLargerThanATransaction(t *testing.T) {
	store, err := kv.OpenBadger(t.TempDir(), ringtest.Log(t))
	ringtest.Must(t, err)
	defer store.Close()
	const count = 2 * kv.MaxTxnWrites
	key := func(n int) []byte { return fmt.Appendf(nil, "b%06d", n) }
	keys := [][]byte{[]byte("a"), []byte("c")}
	for n := range count {
		keys = append(keys, key(n))
	}
	for batch := range slices.Chunk(keys, kv.MaxTxnWrites) {
		ringtest.Must(t, kv.Update(store, func(txn kv.Txn) error {
			for _, key := range batch {
				ringtest.Must(t, txn.Set(key, []byte{1}))
			}
			return nil
		}))
	}
	wantLeft := func(want ...string) {
		t.Helper()
		view := store.View()
		defer view.Close()
		var left []string
		ringtest.Must(t, view.Scan(nil, nil, func(key, _ []byte) bool {
			left = append(left, string(key))
			return len(left) < 10
		}))
		if !slices.Equal(left, want) {
			t.Fatalf("%q are left, not %q", left, want)
		}
	}
	ringtest.Must(t, kv.DeleteRange(t.Context(), store, []byte("b"), key(1), key(count-1)))
	wantLeft("a", string(key(0)), string(key(count-1)), "c")
	over, cancel := context.WithCancel(t.Context())
	cancel()
	if err := kv.DeleteRange(over, store, []byte("b"), nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("after its context had ended, it gave %v", err)
	}
	wantLeft("a", string(key(0)), string(key(count-1)), "c")
	ringtest.Must(t, kv.DeleteRange(t.Context(), store, []byte("b"), nil, nil))
	wantLeft("a", "c")
}
