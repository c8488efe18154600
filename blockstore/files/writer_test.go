package files

import (
	"math"
	"testing"

	"github.com/starling/starling/blockstore/block"
)

func TestAppendsNeverRunOutOfPieces(t *testing.T) {
	const appends = 20_000
	for _, size := range []int64{100, 10 << 20, 1 << 30} {
		var content block.Content
		var copied int64
		for range appends {
			kept := len(content) - worthMerging(content)
			again := content[kept:].Size()
			content, copied = append(content[:kept], block.Extent{Size: again + size, Layout: block.DefaultLayout}), copied+again
			if len(content) > MaxExtents {
				t.Fatalf("appends of %d bytes have made too many pieces at %d", size, content.Size())
			}
		}
		if float64(copied) > math.Log2(appends)*float64(content.Size()) {
			t.Errorf("appends of %d bytes copied %d for a file of %d", size, copied, content.Size())
		}
	}
}
