package memory

import (
	"slices"
	"sync"
	"time"
)

// keepSpare is long enough for the next task of a job to start.
const keepSpare = time.Second

// spareBlocks have been given back and are still resident. They spare the system the clearing of fresh pages, which
// costs more than filling them. As many bytes of them are freed as any new block takes, so they never raise a peak.
type spareBlocks struct {
	mu     sync.Mutex
	blocks []Block[byte]
	expiry *time.Timer
}

var spares spareBlocks

// Borrow is Alloc for bytes that need not start as zeros.
func Borrow(n int) Block[byte] {
	if block, found := spares.take(n); found {
		return block
	}
	return Alloc[byte](n)
}

// GiveBack frees a block from Borrow, unless it is borrowed again soon.
func GiveBack(block Block[byte]) {
	if block.mapping == nil {
		return
	}
	spares.mu.Lock()
	defer spares.mu.Unlock()
	spares.blocks = append(spares.blocks, block)
	if spares.expiry == nil {
		spares.expiry = time.AfterFunc(keepSpare, spares.expire)
	}
}

func (s *spareBlocks) take(size int) (block Block[byte], found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.blocks, func(b Block[byte]) bool { return len(b.Items) == size })
	if i < 0 {
		return block, false
	}
	block = s.blocks[i]
	s.blocks = slices.Delete(s.blocks, i, i+1)
	return block, true
}

func (s *spareBlocks) release(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; size > 0 && len(s.blocks) > 0; s.blocks = s.blocks[1:] {
		size -= len(s.blocks[0].Items)
		s.blocks[0].Free()
	}
}

func (s *spareBlocks) expire() {
	s.mu.Lock()
	blocks := s.blocks
	s.blocks, s.expiry = nil, nil
	s.mu.Unlock()
	for _, block := range blocks {
		block.Free()
	}
}
