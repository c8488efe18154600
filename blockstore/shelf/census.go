package shelf

import (
	"sync"
	"time"

	"github.com/starling/starling/ring/kv"
)

// censusRest keeps counting to a tenth of one core, however often it is asked for.
const censusRest = 10

// Census is how much a shelf holds.
type Census struct {
	Blocks int
	Bytes  int64
}

type lastCensus struct {
	mu sync.Mutex
	Census
	until time.Time
}

// Census counts the blocks in the index. On a large shelf the answer may be some seconds old.
func (s *Shelf) Census() (Census, error) {
	s.census.mu.Lock()
	defer s.census.mu.Unlock()
	began := time.Now()
	if began.Before(s.census.until) {
		return s.census.Census, nil
	}
	view := s.store.View()
	defer view.Close()
	var counted Census
	err := kv.Each(view, []byte{kv.SpaceBlockIndex}, nil, func(_ []byte, e entry) bool {
		counted = Census{counted.Blocks + 1, counted.Bytes + e.Info.Size}
		return true
	})
	if err == nil {
		s.census.Census, s.census.until = counted, began.Add(censusRest*time.Since(began))
	}
	return counted, err
}

// Arriving counts the blocks that are being stored.
func (s *Shelf) Arriving() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.arriving)
}
