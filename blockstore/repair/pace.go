package repair

import (
	"sync"
	"time"
)

// longestWait keeps a very low rate from overflowing a time.Duration.
const longestWait = 365 * 24 * time.Hour

// timeFor is how long size bytes take at a rate in bytes per second.
func timeFor(size, rate int64) time.Duration {
	return time.Duration(min(float64(size)/float64(rate)*float64(time.Second), float64(longestWait)))
}

// pace spaces out transfers. Unlike a token bucket that could admit the largest block, it saves nothing up while idle.
type pace struct {
	rate int64

	mu   sync.Mutex
	free time.Time // when the transfers booked so far have had their time
}

// book returns how long a transfer must wait for its turn.
func (p *pace) book(now time.Time, size int64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait := max(0, p.free.Sub(now))
	p.free = now.Add(wait + timeFor(size, p.rate))
	return wait
}
