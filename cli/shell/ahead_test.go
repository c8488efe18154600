package shell

import (
	"iter"
	"sync/atomic"
	"testing"
)

func TestLookaheadReadsEachEntryOnce(t *testing.T) {
	const dirs, each, wanted = 3 * defaultThreads, 3 * alignedEntries, 20
	var read, open atomic.Int64
	ahead := &lookahead{waiting: make([]item, dirs), list: func(item) iter.Seq2[item, error] {
		return func(yield func(item, error) bool) {
			open.Add(1)
			defer open.Add(-1)
			for range each {
				if read.Add(1); !yield(item{}, nil) {
					return
				}
			}
		}
	}}
	seen := 0
	for range wanted {
		listing := ahead.next()
		for _, err := range listing.all {
			if err == nil {
				seen++
			}
		}
		listing.stop()
	}
	ahead.stop()
	if early := int64(defaultThreads - 1); seen != wanted*each || read.Load() != wanted*each+early || open.Load() != 0 {
		t.Errorf("saw %d entries of the %d that were read, and left %d listings open", seen, read.Load(), open.Load())
	}
}
