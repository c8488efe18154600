package network

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/starling/starling/ring/routine"
)

const (
	// backlog is how many connections or packets wait at a port.
	backlog = 256
	// A connection holds window segments in flight in each direction.
	window      = 32
	segmentSize = 16 << 10
)

// port is an address that is open for both connections and packets.
type port struct {
	plug             *Plug
	address          netip.AddrPort
	streams, packets context.Context // each ends when its half is closed
	accepted         chan net.Conn
	received         chan packet
}

func (p *port) connect(from *Plug) (net.Conn, error) {
	near, nearWire := net.Pipe()
	far, farWire := net.Pipe()
	if p.streams.Err() != nil || len(p.accepted) > backlog/2 {
		return nil, syscall.ECONNREFUSED
	}
	p.accepted <- far
	n := from.network
	n.work.Go(func(ctx context.Context) {
		ctx, end := context.WithCancel(ctx)
		defer end()
		defer context.AfterFunc(from.alive, end)()
		defer context.AfterFunc(p.plug.alive, end)()
		context.AfterFunc(ctx, func() { _, _ = nearWire.Close(), farWire.Close() })
		back := make(chan struct{})
		go func() {
			defer close(back)
			n.carry(ctx, p.plug, from, farWire, nearWire)
		}()
		n.carry(ctx, from, p.plug, nearWire, farWire)
		<-back
	})
	return near, nil
}

type segment struct {
	data []byte
	due  time.Time
}

// carry moves one direction of a connection, and then its end.
func (n *Network) carry(ctx context.Context, from, to *Plug, source, sink net.Conn) {
	inFlight := make(chan segment, window)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, segmentSize); ; {
			size, err := source.Read(buffer)
			if err != nil {
				return
			}
			f := n.draw(from, to)
			if f.lost {
				f.delay += retransmission
			}
			inFlight <- segment{bytes.Clone(buffer[:size]), time.Now().Add(f.delay)}
		}
	}()
	for s := range inFlight {
		if wait := time.Until(s.due); wait > 0 {
			routine.Wait(ctx, wait, nil)
		}
		if n.awaitPath(ctx, from, to) {
			_, _ = sink.Write(s.data) // if the receiver has closed, the other direction says so
		}
	}
	n.awaitPath(ctx, from, to)
	_ = sink.Close()
}

type listener struct {
	*port
	close context.CancelFunc
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.streams.Done():
		return nil, net.ErrClosed
	}
}

func (l listener) Close() error   { l.close(); return nil }
func (l listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.address) }

type packet struct {
	data []byte
	from netip.AddrPort
}

type socket struct {
	*port
	close context.CancelFunc
}

func (s socket) ReadFrom(p []byte) (int, net.Addr, error) {
	select {
	case got := <-s.received:
		return copy(p, got.data), net.UDPAddrFromAddrPort(got.from), nil
	case <-s.packets.Done():
		return 0, nil, net.ErrClosed
	}
}

func (s socket) WriteTo(p []byte, address net.Addr) (int, error) {
	n := s.plug.network
	to := n.find(address.String())
	if to == nil {
		return len(p), nil
	}
	sent := packet{bytes.Clone(p), s.address}
	deliver := func(f fate) {
		if f.cut || f.lost {
			return
		}
		time.AfterFunc(f.delay, func() {
			select {
			case to.received <- sent:
			default: // a full buffer drops packets
			}
		})
	}
	first := n.draw(s.plug, to.plug)
	if deliver(first); first.doubled {
		second := n.draw(s.plug, to.plug)
		second.delay += retransmission
		deliver(second)
	}
	return len(p), nil
}

func (s socket) Close() error        { s.close(); return nil }
func (s socket) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(s.address) }

// Gossip sets no deadline on its socket.
func (socket) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (socket) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (socket) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
