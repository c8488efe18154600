package transport

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/sec"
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

// handler serves one stream, whose method name has been read, and closes it.
type handler func(ctx context.Context, conn net.Conn)

type callerKey struct{}

// Caller returns the proven id of the node whose request a handler is serving.
func Caller(ctx context.Context) identity.PeerID {
	id, _ := ctx.Value(callerKey{}).(identity.PeerID)
	return id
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
func (n *Node) Serve(listener net.Listener) {
	n.work.Go(func(ctx context.Context) {
		defer listener.Close()
		<-ctx.Done()
	})
	handshakes := make(chan struct{}, maxHandshakes)
	n.work.Go(func(ctx context.Context) {
		for {
			handshakes <- struct{}{}
			done := func() { <-handshakes }
			raw, err := listener.Accept()
			if err != nil {
				done()
				if errors.Is(err, net.ErrClosed) || !routine.Wait(ctx, acceptPause, nil) {
					return
				}
				n.log.Warn("cannot accept a connection", "error", err)
			} else if !n.work.Go(func(ctx context.Context) { n.serveConnection(ctx, raw, done) }) {
				_ = raw.Close()
				return
			}
		}
	})
}

func (n *Node) serveConnection(ctx context.Context, raw net.Conn, shaken func()) {
	limited, cancel := context.WithTimeout(ctx, handshakeTimeout)
	conn, err := shake(limited, raw, func() (sec.SecureConn, error) { return n.admit(limited, raw) })
	cancel()
	shaken()
	if err != nil {
		n.log.Debug("refused a connection", "from", raw.RemoteAddr(), "error", err)
		return
	}
	session, err := yamux.Server(conn, multiplexing(), nil)
	if err != nil {
		_ = conn.Close()
		return
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	for {
		stream, err := session.AcceptStream()
		if err != nil || !n.dispatch(remoteID(conn), stream) {
			return
		}
	}
}

// dispatch hands a new stream to its handler, unless the node has been closed.
func (n *Node) dispatch(caller identity.PeerID, conn net.Conn) bool {
	return n.work.Go(func(ctx context.Context) {
		method, err := wire.ReadFrame(conn, maxMethod)
		if err != nil {
			_ = conn.Close()
			return
		}
		n.mu.RLock()
		serve := n.handlers[string(method)]
		n.mu.RUnlock()
		if serve == nil {
			serve = exchange(func(context.Context, *stream) error {
				return errs.Unavailable.New("the peer does not serve %s, or is still starting", method)
			})
		}
		serve(context.WithValue(ctx, callerKey{}, caller), conn)
	})
}
