// Package routine holds the small tools with which background work waits, wakes and stops.
package routine

import (
	"context"
	"sync"
	"time"
)

// Group owns goroutines. Stop cancels them and waits for them.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.RWMutex // orders Go before Stop's wait
	running sync.WaitGroup
}

// NewGroup returns an empty group.
func NewGroup() *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel}
}

// Context ends when Stop is called.
func (g *Group) Context() context.Context { return g.ctx }

// Go runs work in a goroutine, and reports false instead if the group has been stopped.
func (g *Group) Go(work func(context.Context)) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.running.Go(func() { work(g.ctx) })
	return true
}

// Stop may be called more than once.
func (g *Group) Stop() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}

// Signal tells any number of waiters that something has changed. The zero value is ready for use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that the next Notify closes. Take it before looking at the state that it guards.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify wakes the current waiters.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Wait returns after d, or sooner if wake is ready. It reports false once ctx has ended. wake may be nil.
func Wait(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
	return ctx.Err() == nil
}

// Clock gives the time of day, for stamps that people read and for deciding when to try something. Peers'
// clocks may disagree by any amount without harm to data.
type Clock func() time.Time
