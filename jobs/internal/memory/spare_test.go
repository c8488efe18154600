package memory

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestSpareBlocksAreLentOnlyUntilMemoryIsNeededOrTimeHasPassed(t *testing.T) {
	const mark = 7
	for name, c := range map[string]struct {
		meanwhile func()
		want      byte
	}{
		"at once":           {func() {}, mark},
		"after a new block": {func() { other := Alloc[uint64](hugePage); other.Free() }, 0},
		"later":             {func() { <-time.After(2 * keepSpare) }, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			spares = spareBlocks{}
			block := Borrow(hugePage)
			block.Items[0] = mark
			GiveBack(block)
			c.meanwhile()
			next := Borrow(hugePage)
			defer next.Free()
			if next.Items[0] != c.want {
				t.Errorf("%s: the next block starts with %d", name, next.Items[0])
			}
		})
	}
}
