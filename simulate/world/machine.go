package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

// superviseInterval is how soon a peer that has ended is started again.
const superviseInterval = 50 * time.Millisecond

// machine keeps a peer running, as an init system does, unless a fault holds it down.
type machine struct {
	world  *World
	number scenario.Peer
	// card can be read while mu is held through a slow halt.
	card atomic.Pointer[card]

	mu        sync.Mutex
	hardware  hardware
	holds     int
	downSince report.Seconds
	// excused is set if the running peer has met disk errors, which may end it.
	excused  bool
	troubles int
}

// card is what the rest of the world knows of a machine.
type card struct {
	address identity.Address
	id      identity.PeerID // empty until the peer has been seen in the ring
	former  identity.PeerID // of the peer that was here before a wipe
	running bool
	leaving bool
	retired bool // it will not run again
}

func (m *machine) amend(change func(*card)) {
	for {
		old := m.card.Load()
		next := *old
		if change(&next); m.card.CompareAndSwap(old, &next) {
			return
		}
	}
}

// use runs action with the hardware to itself. A failure there is the simulator's, not the cluster's.
func (m *machine) use(action func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := action(); err != nil {
		m.world.abort(fmt.Errorf("machine %d: %w", m.number, err))
	}
}

func (m *machine) supervise(ctx context.Context) {
	for routine.Wait(ctx, superviseInterval, nil) {
		m.use(func() error {
			if m.card.Load().running {
				m.checkExit()
			} else if m.holds == 0 && !m.card.Load().retired {
				return m.start(m.world.seedsFor(m))
			}
			return nil
		})
	}
}

func (m *machine) start(seeds []identity.Address) error {
	if m.downSince != 0 {
		m.recordOutage()
	}
	m.excused = m.troubles > 0
	m.amend(func(c *card) { c.running, c.address = true, m.hardware.address() })
	return m.hardware.start(seeds)
}

func (m *machine) recordOutage() {
	outage := report.Span{What: "not running", Peer: m.number, Start: m.downSince, End: m.world.recorder.Now(), Outcome: report.OK}
	m.world.recorder.Edit(func(r *report.Report) { r.Outages = append(r.Outages, outage) })
}

func (m *machine) checkExit() {
	ended, err := m.hardware.exited()
	if !ended {
		return
	}
	m.halt(kill)
	switch c := m.card.Load(); {
	case c.leaving && (err == nil || errors.Is(err, ring.ErrDeparted)):
		m.amend(func(c *card) { c.retired = true })
	case c.id != "" && !m.excused: // a peer that is new may fail to join while the others are out of reach
		m.world.recorder.Violate(report.Peers, errors.Join(fmt.Errorf("peer %d stopped at %s", m.number, m.downSince), err))
	default:
		m.world.options.Log.Warn("the peer has stopped, and is started again", "machine", m.number, "error", err)
	}
}

func (m *machine) halt(how halt) {
	if m.card.Load().running {
		m.amend(func(c *card) { c.running = false })
		m.downSince = m.world.recorder.Now()
		m.hardware.halt(how)
	}
}

// hold halts the peer, runs meanwhile if it is not nil, and keeps the peer down until release is called.
func (m *machine) hold(how halt, meanwhile func() error) (release func()) {
	m.use(func() error {
		m.holds++
		if m.halt(how); meanwhile != nil {
			return meanwhile()
		}
		return nil
	})
	return m.locked(func() { m.holds-- })
}

// locked returns action, made to take its turn with the hardware.
func (m *machine) locked(action func()) func() {
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		action()
	}
}

func (m *machine) wipe() error {
	m.amend(func(c *card) { c.id, c.former = "", cmp.Or(c.id, c.former) })
	return m.hardware.wipe()
}
