package shelf

import "github.com/starling/starling/ring/errs"

// SetDraining says whether the shelf refuses new blocks.
func (s *Shelf) SetDraining(draining bool) { s.draining.Store(draining) }

// admit is called once a block is expected, so that Drained either sees the block or keeps it out.
func (s *Shelf) admit() error {
	if s.draining.Load() {
		return errs.Unavailable.New("it is leaving the cluster")
	}
	return nil
}

// Drained reports whether the shelf is draining, holds nothing, and has nothing on the way.
func (s *Shelf) Drained() (bool, error) {
	draining := s.draining.Load()
	arriving := s.Arriving()
	blocks, err := s.List(nil, nil, 1)
	return draining && arriving == 0 && len(blocks) == 0 && err == nil, err
}
