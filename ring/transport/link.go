package transport

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/libp2p/go-yamux/v5"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
)

// route names an outgoing connection.
type route struct {
	peer    identity.PeerID // empty if any member will do
	address identity.Address
	lane    Lane
}

// link is an outgoing connection, or the attempt at one that concurrent callers share.
type link struct {
	dialed  chan struct{} // closed once session or err is set
	session *yamux.Session
	err     error
	hangUp  context.CancelFunc
	asked   bool         // since the last look at whether it is idle; guarded by Node.mu
	opening atomic.Int64 // callers that have been given it, and have no stream yet
	resting chan reusable
	turn    chan struct{} // held by a token's caller while it counts the streams and opens one
}

func (n *Node) open(ctx context.Context, to route) (net.Conn, error) {
	link := n.link(to)
	defer link.opening.Add(-1)
	select {
	case <-ctx.Done():
	case <-link.dialed:
	}
	if ctx.Err() != nil { // yamux would keep for good a stream that it had begun to open
		return nil, context.Cause(ctx)
	}
	if link.err != nil {
		return nil, link.err
	}
	select {
	case stream := <-link.resting:
		return stream, nil
	default:
	}
	if n.claims.Token != "" {
		// The other end would reset a stream too many without saying why.
		select {
		case link.turn <- struct{}{}:
			defer func() { <-link.turn }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if link.session.NumStreams() >= maxTokenStreams {
			return nil, errs.Unavailable.New("the token has reached its limit of %d calls under way on one connection", maxTokenStreams)
		}
	}
	stream, err := link.session.OpenStream(ctx)
	if errors.Is(err, yamux.ErrStreamsExhausted) {
		link.hangUp() // a new connection numbers its streams from the start
	}
	if err != nil {
		return nil, err
	}
	return reusable{stream, link}, nil
}

func (n *Node) link(to route) *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	if existing := n.links[to]; existing != nil && !existing.ended() {
		existing.asked = true
		existing.opening.Add(1)
		return existing
	}
	ctx, hangUp := context.WithCancel(n.work.Context())
	fresh := &link{
		dialed: make(chan struct{}), hangUp: hangUp, asked: true,
		resting: make(chan reusable, maxResting), turn: make(chan struct{}, 1),
	}
	fresh.opening.Add(1)
	n.links[to] = fresh
	started := n.work.Go(func(context.Context) {
		defer hangUp()
		fresh.session, fresh.err = n.dial(ctx, to)
		close(fresh.dialed)
		for n.keep(to, fresh) && routine.Wait(ctx, n.idleAfter, fresh.session.CloseChan()) {
			fresh.dropResting()
		}
		if fresh.err == nil {
			_ = fresh.session.Close() // it never fails
		}
	})
	if !started {
		fresh.err = net.ErrClosed
		close(fresh.dialed)
	}
	return fresh
}

func (l *link) ended() bool {
	select {
	case <-l.dialed:
		return l.err != nil || l.session.IsClosed()
	default:
		return false
	}
}

// keep reports whether a link is in use. If not, no later call gets it.
func (n *Node) keep(to route, l *link) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	used := !l.ended() && (l.asked || l.opening.Load() > 0 || l.session.NumStreams() > 0)
	if l.asked = false; !used && n.links[to] == l {
		delete(n.links, to)
	}
	return used
}

func (n *Node) dial(ctx context.Context, to route) (*yamux.Session, error) {
	if to.address == "" {
		return nil, errors.New("its address is not known")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, handshakeTimeout, errs.Unavailable.New("no answer in %s", handshakeTimeout))
	defer cancel()
	raw, err := n.network.Dial(ctx, to.address)
	if err != nil {
		return nil, err
	}
	conn, err := shake(ctx, raw, func(plain net.Conn) (*proven, error) { return n.greet(ctx, plain, to.peer) })
	if err != nil {
		return nil, err
	}
	return yamux.Client(conn, multiplexing(Claims{}), nil)
}
