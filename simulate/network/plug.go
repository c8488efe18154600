package network

import (
	"context"
	"net"
	"net/netip"
	"syscall"

	"github.com/starling/starling/ring/identity"
)

// Plug is the sockets of one process on a host. It implements transport.Network.
type Plug struct {
	network *Network
	host    Host
	alive   context.Context
	reset   context.CancelFunc
	dark    bool // guarded by the network's lock
}

// Plug connects a new process.
func (n *Network) Plug(host Host) *Plug {
	p := &Plug{network: n, host: host}
	p.alive, p.reset = context.WithCancel(n.work.Context())
	return p
}

// Darken is a power cut: nothing passes any more, and nobody is told.
func (p *Plug) Darken() { p.network.change(func() { p.dark = true }) }

// Reset is the end of the process, or its machine coming back without it: connections break, and ports refuse.
func (p *Plug) Reset() {
	p.reset()
	p.network.change(func() {
		p.dark = true
		for address, port := range p.network.ports {
			if port.plug == p {
				delete(p.network.ports, address)
			}
		}
	})
}

// Listen implements transport.Network.
func (p *Plug) Listen(address netip.AddrPort) (net.Listener, net.PacketConn, error) {
	n := p.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if old := n.ports[address]; p.dark || old != nil && old.streams.Err() == nil {
		return nil, nil, syscall.EADDRINUSE
	}
	opened := &port{plug: p, address: address, accepted: make(chan net.Conn, backlog), received: make(chan packet, backlog)}
	l, s := listener{port: opened}, socket{port: opened}
	opened.streams, l.close = context.WithCancel(p.alive)
	opened.packets, s.close = context.WithCancel(p.alive)
	n.ports[address] = opened
	return l, s, nil
}

func (n *Network) find(address string) *port {
	parsed, _ := netip.ParseAddrPort(address) // what is not an address has no port
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.ports[parsed]
}

// Dial implements transport.Network.
func (p *Plug) Dial(ctx context.Context, address identity.Address) (net.Conn, error) {
	for n := p.network; ; {
		changed := n.changed.Next()
		to := n.find(string(address))
		if to == nil || p.alive.Err() != nil {
			return nil, syscall.ECONNREFUSED
		}
		if !n.draw(p, to.plug).cut && !n.draw(to.plug, p).cut {
			return to.connect(p)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
