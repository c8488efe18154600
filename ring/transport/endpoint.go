package transport

import (
	"context"
	"errors"
	"net"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

// Lane picks one of the two connections to a node.
type Lane uint8

// The lanes.
const (
	Bulk Lane = iota
	Urgent
)

// Endpoint is a node that can be called.
type Endpoint struct {
	from    *Node
	peer    identity.PeerID
	address identity.Address
}

// To is the given peer, wherever it was last known to be. It may be this node.
func (n *Node) To(peer identity.PeerID) Endpoint {
	return Endpoint{from: n, peer: peer, address: n.Address(peer)}
}

// At is whichever member has the given address.
func (n *Node) At(address identity.Address) Endpoint { return Endpoint{from: n, address: address} }

// Address is where the endpoint is dialed.
func (e Endpoint) Address() identity.Address { return e.address }

// Via is the same endpoint, called from another node.
func (e Endpoint) Via(from *Node) Endpoint {
	e.from = from
	return e
}

func (e Endpoint) String() string {
	if e.address == "" {
		return "peer " + e.peer.Short()
	}
	return string(e.address)
}

func (e Endpoint) open(ctx context.Context, lane Lane) (conn net.Conn, err error) {
	if e.peer == e.from.id {
		conn, err = e.from.loopBack(ctx)
	} else {
		conn, err = e.from.open(ctx, route{peer: e.peer, address: e.address, lane: lane})
	}
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, errs.Denied) && e.peer == "":
		return nil, errs.Denied.New("%s refused the connection: %w", e, err)
	default:
		return nil, errs.Unavailable.New("cannot reach %s: %w", e, err)
	}
}

func (n *Node) loopBack(ctx context.Context) (net.Conn, error) {
	if ctx.Err() != nil { // or the call would race with the closing of its stream
		return nil, context.Cause(ctx)
	}
	near, far := net.Pipe()
	if !n.dispatch(caller{id: n.id}, far) {
		return nil, net.ErrClosed
	}
	return near, nil
}
