package shell

import (
	"iter"
	"slices"
	"sync"
)

// listing is a directory whose first entry, and so its first page, is fetched in the background.
type listing struct {
	fetching sync.WaitGroup
	pull     func() (item, error, bool)
	release  func()

	entry item
	err   error
	found bool
}

func startListing(entries iter.Seq2[item, error]) *listing {
	l := new(listing)
	l.pull, l.release = iter.Pull2(entries)
	l.fetching.Go(l.advance)
	return l
}

func (l *listing) advance() { l.entry, l.err, l.found = l.pull() }

func (l *listing) all(yield func(item, error) bool) {
	for l.fetching.Wait(); l.found && yield(l.entry, l.err); {
		l.advance()
	}
}

func (l *listing) stop() {
	l.fetching.Wait()
	l.release()
}

// lookahead lists a few directories before their turn, since a short listing's time is all in waiting.
type lookahead struct {
	list    func(item) iter.Seq2[item, error]
	waiting []item
	started []*listing
}

func (s *shell) readAhead(entries []item) *lookahead {
	return &lookahead{list: s.children, waiting: slices.DeleteFunc(slices.Clone(entries), func(it item) bool { return !it.IsDir })}
}

// next returns the listing of the next directory, which the caller must stop.
func (a *lookahead) next() (first *listing) {
	for ; len(a.waiting) > 0 && len(a.started) < defaultThreads; a.waiting = a.waiting[1:] {
		a.started = append(a.started, startListing(a.list(a.waiting[0])))
	}
	first, a.started = a.started[0], a.started[1:]
	return first
}

func (a *lookahead) stop() {
	for _, l := range a.started {
		l.stop()
	}
}
