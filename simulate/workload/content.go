package workload

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/world"
)

// pickSize gives mostly small blocks, and now and then a file of several large ones, or an empty one.
func (v visit) pickSize() int {
	return v.random.IntN([]int{1, 4 << 10, 4 << 10, 4 << 10, block.ChunkSize, world.BlockSize, 3 * world.BlockSize}[v.random.IntN(7)])
}

// content is the bytes of every file of that size.
func content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data) // it cannot fail
	return data
}

// verify reads a file. A wrong byte is a violation, and a read that fails is only an error.
func (v visit) verify(name string, info files.Info, want []byte) error {
	var got bytes.Buffer
	err := v.Get(v.ctx, info, &got)
	if !bytes.HasPrefix(want, got.Bytes()) || err == nil && got.Len() != len(want) {
		v.recorder.Violate(report.Files, fmt.Errorf("%s read back as %d bytes that are not the %d that were written", name, got.Len(), len(want)))
	}
	return err
}

// verifyFinally is for when faults have stopped, and a file that cannot be read is lost.
func (v visit) verifyFinally(name string, info files.Info, want []byte) error {
	return v.unlessLost(name, v.verify(name, info, want))
}

func (v visit) unlessLost(name string, err error) error {
	if kind := errs.KindOf(err); kind == errs.NotFound || kind == errs.Corrupt {
		v.recorder.Violate(report.Files, fmt.Errorf("%s: %w", name, err))
		return nil
	}
	return err
}
