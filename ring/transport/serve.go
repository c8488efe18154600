package transport

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/wire"
)

const (
	// maxHandshakes bounds the memory and descriptors that strangers can tie up.
	maxHandshakes = 256
	// acceptPause keeps the listener from spinning while the process is out of descriptors.
	acceptPause = 100 * time.Millisecond
	maxMethod   = 256
)

// handler serves a method whose name has been read. It closes the stream, or returns the name of the next method on it.
type handler func(ctx context.Context, conn net.Conn) (next []byte)

type callerKey struct{}

type caller struct {
	id identity.PeerID
	Claims
}

// Caller returns the proven id of the node whose request a handler is serving.
func Caller(ctx context.Context) identity.PeerID {
	from, _ := ctx.Value(callerKey{}).(caller)
	return from.id
}

// ClaimsOf returns who that node has proved itself to be. Whether a token is still valid is for a Gate to check.
func ClaimsOf(ctx context.Context) Claims { return ctx.Value(callerKey{}).(caller).Claims }

// Gate sees a call before its request is read. It returns the handler's context, or why the call is refused.
type Gate func(context.Context) (context.Context, error)

// AllowTokens lets holders of tokens call a method, and puts a gate before it for every caller. They can call no other.
func (n *Node) AllowTokens(method string, gate Gate) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.gates[method] = gate
}

func (n *Node) register(method string, serve handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.handlers[method] != nil {
		panic("two handlers for " + method)
	}
	n.handlers[method] = serve
}

// Serve accepts connections in the background until the node is closed, and then closes the listener.
func (n *Node) Serve(unlimited net.Listener) {
	listener := Limit(unlimited, maxHandshakes)
	listener.untilAnswered = true
	n.work.Go(func(ctx context.Context) {
		defer listener.Close()
		<-ctx.Done()
	})
	n.work.Go(func(ctx context.Context) {
		for {
			raw, err := listener.Accept()
			if err != nil {
				if errors.Is(err, net.ErrClosed) || !routine.Wait(ctx, acceptPause, nil) {
					return
				}
				n.log.Warn("cannot accept a connection", "error", err)
			} else if !n.work.Go(func(ctx context.Context) { n.serveConnection(ctx, raw.(*LimitedConn)) }) {
				_ = raw.Close()
				return
			}
		}
	})
}

func (n *Node) serveConnection(ctx context.Context, raw *LimitedConn) {
	limited, cancel := context.WithTimeout(ctx, handshakeTimeout)
	var claims Claims
	conn, err := shake(limited, raw, func(plain net.Conn) (*proven, error) { return n.admit(limited, plain, &claims) })
	cancel()
	raw.Release()
	if err != nil {
		n.log.Debug("refused a connection", "from", raw.RemoteAddr(), "error", err)
		return
	}
	n.countConnections(claims.Token, 1)
	defer n.countConnections(claims.Token, -1)
	session, err := yamux.Server(conn, multiplexing(claims), nil)
	if err != nil {
		_ = conn.Close()
		return
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	for {
		stream, err := session.AcceptStream()
		if err != nil || !n.dispatch(caller{conn.remote, claims}, stream) {
			return
		}
	}
}

// maxTokenConnections keeps one user from taking all of a peer's descriptors. Handshakes under way can add to it.
const maxTokenConnections = 256

// countConnections changes how many a token has. Those of the secret are not counted.
func (n *Node) countConnections(token identity.TokenID, change int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.connections[token] += change; n.connections[token] == 0 || token == "" {
		delete(n.connections, token)
	}
}

func (n *Node) connectionsOf(token identity.TokenID) int {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.connections[token]
}

// dispatch hands a new stream to its handlers, unless the node has been closed.
func (n *Node) dispatch(from caller, conn net.Conn) bool {
	return n.work.Go(func(ctx context.Context) {
		method, err := wire.ReadFrame(conn, maxMethod)
		if err != nil {
			_ = conn.Close()
			return
		}
		for ctx = context.WithValue(ctx, callerKey{}, from); method != nil; {
			method = n.serveMethod(ctx, string(method), conn)
		}
	})
}

func (n *Node) serveMethod(ctx context.Context, method string, conn net.Conn) (next []byte) {
	n.mu.RLock()
	serve, gate := n.handlers[method], n.gates[method]
	n.mu.RUnlock()
	switch {
	case serve == nil:
		serve = refuse(errs.Unavailable.New("the peer does not serve %s, or is still starting", method))
	case gate != nil:
		if admitted, err := gate(ctx); err != nil {
			serve = refuse(err)
		} else {
			ctx = admitted
		}
	case ClaimsOf(ctx).Token != "":
		serve = refuse(errs.Forbidden.New("permission denied: that takes the cluster's secret, not a token"))
	}
	return serve(ctx, conn)
}

func refuse(reason error) handler {
	return exchange(func(context.Context, *stream) error { return reason })
}
