package sorter

import (
	"bytes"
	"cmp"
	"testing"
)

func FuzzPrefix(f *testing.F) {
	f.Add([]byte("a"), []byte("a\x00"))
	f.Add([]byte("12345678"), []byte("12345679"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		x, y := prefixOf(a), prefixOf(b)
		if (x != y || x.whole()) && cmp.Compare(x, y) != bytes.Compare(a, b) {
			t.Fatalf("the prefixes %x and %x compare otherwise than their keys", x, y)
		}
	})
}
