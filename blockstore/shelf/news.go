package shelf

import "github.com/starling/starling/blockstore/block"

// maxNews bounds the memory of a peer that stores blocks faster than repair looks at them.
const maxNews = 1 << 16

// News is the blocks that repair should look at before its next pass over all of them.
type News struct {
	Changed  []block.Info
	Suspects []block.Info // a reader could not read them
	Overflow bool         // some were left out of Changed
}

// Empty reports whether there is nothing to look at.
func (n News) Empty() bool { return len(n.Changed) == 0 && len(n.Suspects) == 0 && !n.Overflow }

func (s *Shelf) report(add func(*News)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	add(&s.news)
	if len(s.news.Changed) > maxNews {
		s.news.Changed, s.news.Overflow = nil, true
	}
	s.news.Suspects = s.news.Suspects[:min(len(s.news.Suspects), maxNews)]
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Suspect asks for a block to be verified.
func (s *Shelf) Suspect(b block.Info) {
	s.report(func(n *News) { n.Suspects = append(n.Suspects, b) })
}

// Recheck asks for blocks to be looked at again.
func (s *Shelf) Recheck(blocks []block.Info) {
	if len(blocks) > 0 {
		s.report(func(n *News) { n.Changed = append(n.Changed, blocks...) })
	}
}

// HasNews is ready when there may be news, for one receiver.
func (s *Shelf) HasNews() <-chan struct{} { return s.wake }

// TakeNews returns what has happened since it was last called.
func (s *Shelf) TakeNews() News {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := s.news
	s.news = News{}
	return news
}

// Quiet reports whether no news is waiting, and nothing is left for Tidy.
func (s *Shelf) Quiet() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.news.Empty() && len(s.strays) == 0 && s.doubts.Load() == 0
}
