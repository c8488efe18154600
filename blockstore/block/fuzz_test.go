package block_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/errs"
)

// A frame opens only if it is unchanged and in its own place.
func FuzzFrame(f *testing.F) {
	f.Add([]byte("chunk"), uint32(1), int64(2), []byte{}, uint32(1), int64(2), uint16(0))
	f.Add([]byte("chunk"), uint32(1), int64(2), []byte{0, 4}, uint32(1), int64(2), uint16(0))
	f.Add([]byte("chunk"), uint32(1), int64(2), []byte{}, uint32(2), int64(1), uint16(0))
	f.Add([]byte("chunk"), uint32(1), int64(2), []byte{}, uint32(1), int64(2), uint16(6))
	f.Fuzz(func(t *testing.T, data []byte, index uint32, chunk int64, flips []byte, readIndex uint32, readChunk int64, lost uint16) {
		sealed := block.Seal(bytes.Clone(data), 0, block.ID{Index: index}, chunk)
		frame := bytes.Clone(sealed[:max(0, len(sealed)-int(lost))])
		for i := range min(len(flips), len(frame)) {
			frame[len(frame)-1-i] ^= flips[i]
		}
		got, err := block.Open(frame, block.ID{Index: readIndex}, readChunk)
		sound := len(data) > 0 && bytes.Equal(frame, sealed) && index == readIndex && chunk == readChunk
		if sound && (err != nil || !bytes.Equal(got, data)) || !sound && !errors.Is(err, errs.Corrupt) {
			t.Fatalf("got %q and %v", got, err)
		}
	})
}

// A block's file has one name, and no other file is taken for it.
func FuzzName(f *testing.F) {
	f.Add([]byte{1, 0xab}, uint32(7), "01ab0000000000000000000000000000-07")
	f.Fuzz(func(t *testing.T, write []byte, index uint32, other string) {
		id := block.ID{Index: index}
		copy(id.Write[:], write)
		if got, ok := block.ParseID(id.String()); !ok || got != id {
			t.Fatalf("%s came back as %s", id, got)
		}
		if got, ok := block.ParseID(other); ok && got.String() != other {
			t.Fatalf("%q was taken for %s", other, got)
		}
	})
}
