package gossip

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

const (
	tunnel    transport.Tunnel = "gossip"
	maxPacket                  = 64 << 10
)

// carrier is memberlist's transport. Packets use the peer's UDP port. Streams ride on its connections, which
// leaves one port to open in a firewall.
type carrier struct {
	node      *transport.Node
	socket    net.PacketConn
	advertise netip.AddrPort
	packets   chan *memberlist.Packet
	streams   chan net.Conn
	work      *routine.Group
}

func newCarrier(node *transport.Node, socket net.PacketConn, advertise netip.AddrPort) *carrier {
	c := &carrier{
		node: node, socket: socket, advertise: advertise,
		packets: make(chan *memberlist.Packet), streams: make(chan net.Conn), work: routine.NewGroup(),
	}
	tunnel.Handle(node, func(_ context.Context, conn net.Conn) {
		select {
		case c.streams <- conn:
		case <-c.work.Context().Done():
			_ = conn.Close()
		}
	})
	c.work.Go(c.receive)
	return c
}

func (c *carrier) receive(ctx context.Context) {
	buffer := make([]byte, maxPacket)
	for ctx.Err() == nil {
		n, from, err := c.socket.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if n == 0 {
			continue
		}
		select {
		case c.packets <- &memberlist.Packet{Buf: append([]byte(nil), buffer[:n]...), From: from, Timestamp: time.Now()}:
		case <-ctx.Done():
		}
	}
}

func (c *carrier) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return c.advertise.Addr().AsSlice(), int(c.advertise.Port()), nil
}

func (c *carrier) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := netip.ParseAddrPort(address)
	if err == nil {
		_, err = c.socket.WriteTo(packet, net.UDPAddrFromAddrPort(to))
	}
	return time.Now(), err
}

func (c *carrier) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(c.work.Context(), timeout)
	defer cancel()
	return tunnel.Open(ctx, c.node.At(identity.Address(address)))
}

func (c *carrier) PacketCh() <-chan *memberlist.Packet { return c.packets }
func (c *carrier) StreamCh() <-chan net.Conn           { return c.streams }

func (c *carrier) Shutdown() error {
	err := c.socket.Close()
	c.work.Stop()
	return err
}
