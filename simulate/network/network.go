// Package network is an in-memory network that can be made to misbehave.
//
// It keeps TCP's promises: on a connection, loss shows as delay, and a cut holds bytes back until it heals. Packets
// may be lost, doubled and reordered.
package network

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/ring/routine"
)

// Host numbers a machine.
type Host int

// Rule harms the traffic in one direction between two sets of hosts.
type Rule struct {
	From, To []Host
	Cut      bool
	// Loss and Duplicate are the shares of packets that are dropped and that arrive twice.
	Loss, Duplicate float64
	// Delay is the longest that a packet is held up.
	Delay time.Duration
}

// retransmission is what a lost segment costs a connection: Linux's shortest timeout.
const retransmission = 200 * time.Millisecond

// Network is safe for concurrent use.
type Network struct {
	work    *routine.Group
	changed routine.Signal

	mu     sync.Mutex
	random *rand.Rand
	rules  []*Rule
	ports  map[netip.AddrPort]*port
}

// New returns a network with no faults.
func New(random *rand.Rand) *Network {
	return &Network{work: routine.NewGroup(), random: random, ports: map[netip.AddrPort]*port{}}
}

// Close breaks every connection.
func (n *Network) Close() { n.work.Stop() }

// Apply holds a rule, on top of any others, until lift is called.
func (n *Network) Apply(rule Rule) (lift func()) {
	n.change(func() { n.rules = append(n.rules, &rule) })
	return func() {
		n.change(func() { n.rules = slices.DeleteFunc(n.rules, func(r *Rule) bool { return r == &rule }) })
	}
}

func (n *Network) change(change func()) {
	defer n.changed.Notify()
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

// fate is what becomes of one packet or segment.
type fate struct {
	cut, lost, doubled bool
	delay              time.Duration
}

func (n *Network) draw(from, to *Plug) fate {
	n.mu.Lock()
	defer n.mu.Unlock()
	f := fate{cut: from.dark || to.dark}
	for _, rule := range n.rules {
		if from.host != to.host && slices.Contains(rule.From, from.host) && slices.Contains(rule.To, to.host) {
			f.cut = f.cut || rule.Cut
			f.lost = f.lost || n.random.Float64() < rule.Loss
			f.doubled = f.doubled || n.random.Float64() < rule.Duplicate
			f.delay += time.Duration(n.random.Float64() * float64(rule.Delay))
		}
	}
	return f
}

// awaitPath reports false if ctx ends before anything can pass from one plug to the other.
func (n *Network) awaitPath(ctx context.Context, from, to *Plug) bool {
	for {
		changed := n.changed.Next()
		if !n.draw(from, to).cut {
			return ctx.Err() == nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
