package transport

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

// Network is the seam between a peer and its sockets.
type Network interface {
	// Listen opens one port for both TCP and UDP. Port 0 picks a free one.
	Listen(address netip.AddrPort) (net.Listener, net.PacketConn, error)
	// Dial opens a TCP connection.
	Dial(ctx context.Context, address identity.Address) (net.Conn, error)
}

// OS is the operating system's network.
type OS struct{}

// freePortTries bounds the search for a port that is free for UDP as well as for TCP.
const freePortTries = 16

// Listen implements Network.
func (OS) Listen(address netip.AddrPort) (net.Listener, net.PacketConn, error) {
	for try := 1; ; try++ {
		streams, packets, err := listenOnBoth(address)
		switch {
		case !errors.Is(err, syscall.EADDRINUSE):
			return streams, packets, err
		case address.Port() != 0 || try == freePortTries:
			return nil, nil, errs.Exists.New("cannot listen on %s: the port is already in use", address)
		}
	}
}

func listenOnBoth(address netip.AddrPort) (net.Listener, net.PacketConn, error) {
	streams, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, nil, err
	}
	port := netip.MustParseAddrPort(streams.Addr().String()).Port()
	packets, err := net.ListenPacket("udp", netip.AddrPortFrom(address.Addr(), port).String())
	if err != nil {
		return nil, nil, errors.Join(err, streams.Close())
	}
	return streams, packets, nil
}

// Dial implements Network.
func (OS) Dial(ctx context.Context, address identity.Address) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", string(address))
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return nil, cause.Err // the caller names the address
	}
	return conn, err
}
