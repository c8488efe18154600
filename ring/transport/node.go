package transport

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"net"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/sec"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-yamux/v5"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
)

// ErrSelf is the result of dialing an address that leads back to the dialer.
var ErrSelf = errors.New("that is this peer's own address")

// ErrOtherCluster is the result of dialing a peer that has the same secret and belongs to another cluster.
var ErrOtherCluster = errs.Denied.New("the two peers belong to different clusters")

// Config describes one end of connections.
type Config struct {
	Network Network
	Key     identity.Key
	Secret  identity.Secret
	Cluster identity.ClusterID // empty for a client
	// Retired are the cluster's former secrets. A caller that proves one is refused with ErrRetiredSecret.
	Retired []identity.Secret
	// Token, if set, is what a client proves instead of the secret. Otherwise it may say what User it goes by.
	Token identity.Token
	User  string
	Log   *slog.Logger
}

// Node is a peer's or a client's end of its connections. It is safe for concurrent use.
type Node struct {
	id      identity.PeerID
	cluster identity.ClusterID
	network Network
	tls     *libp2ptls.Transport
	secret  identity.Secret // that of the token, if there is one
	retired []identity.Secret
	claims  Claims
	log     *slog.Logger
	work    *routine.Group

	mu        sync.RWMutex
	handlers  map[string]handler
	gates     map[string]Gate // of the methods that holders of tokens may call
	addresses map[identity.PeerID]identity.Address
	links     map[route]*link
}

// New returns a node with no connections.
func New(config Config) (*Node, error) {
	private, id, err := config.Key.Open()
	if err != nil {
		return nil, err
	}
	tls, err := libp2ptls.New(libp2ptls.ID, private, nil)
	if err != nil {
		return nil, err
	}
	secret, claims := config.Secret, Claims{User: config.User}
	if config.Token != "" {
		if claims.Token, secret = config.Token.Open(); secret == "" {
			return nil, errs.Denied.New("the token is not one that 'peer token create' printed")
		}
	}
	return &Node{
		id: id, cluster: config.Cluster, network: config.Network, tls: tls, log: config.Log,
		secret: secret, retired: config.Retired, claims: claims, gates: map[string]Gate{},
		work:      routine.NewGroup(),
		handlers:  map[string]handler{},
		addresses: map[identity.PeerID]identity.Address{},
		links:     map[route]*link{},
	}, nil
}

// ID is the id that this node proves to others.
func (n *Node) ID() identity.PeerID { return n.id }

// Close ends every connection and waits for running handlers.
func (n *Node) Close() { n.work.Stop() }

// SetAddress records where To finds a peer.
func (n *Node) SetAddress(peer identity.PeerID, address identity.Address) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addresses[peer] = address
}

// Address returns what SetAddress recorded, if anything.
func (n *Node) Address(peer identity.PeerID) identity.Address {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.addresses[peer]
}

// Disconnect fails the calls in flight to a peer, which would otherwise wait for TCP to give up. Later calls
// dial again.
func (n *Node) Disconnect(peer identity.PeerID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for route, link := range n.links {
		if route.peer == peer {
			link.hangUp()
			delete(n.links, route)
		}
	}
}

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
}

func (n *Node) open(ctx context.Context, to route) (net.Conn, error) {
	link := n.link(to)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-link.dialed:
	}
	if link.err != nil {
		return nil, link.err
	}
	stream, err := link.session.OpenStream(ctx)
	if errors.Is(err, yamux.ErrStreamsExhausted) {
		link.hangUp() // a new connection numbers its streams from the start
	}
	if err != nil {
		return nil, err
	}
	return stream, nil
}

func (n *Node) link(to route) *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	if existing := n.links[to]; existing != nil && !existing.ended() {
		return existing
	}
	ctx, hangUp := context.WithCancel(n.work.Context())
	fresh := &link{dialed: make(chan struct{}), hangUp: hangUp}
	n.links[to] = fresh
	started := n.work.Go(func(context.Context) {
		defer hangUp()
		fresh.session, fresh.err = n.dial(ctx, to)
		close(fresh.dialed)
		if fresh.err == nil {
			holdOpen(ctx, fresh.session)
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

func holdOpen(ctx context.Context, session *yamux.Session) {
	defer session.Close()
	select {
	case <-ctx.Done():
	case <-session.CloseChan():
	}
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
	conn, err := shake(ctx, raw, func(plain net.Conn) (sec.SecureConn, error) { return n.greet(ctx, plain, to.peer) })
	if err != nil {
		return nil, err
	}
	return yamux.Client(conn, multiplexing(Claims{}), nil)
}

// shake runs half a handshake, and closes the connection if that fails or outlasts ctx.
func shake(ctx context.Context, raw net.Conn, half func(net.Conn) (sec.SecureConn, error)) (sec.SecureConn, error) {
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	plain := &socket{Conn: raw}
	conn, err := half(plain)
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return secured{conn, plain}, nil
}

// maxTokenStreams bounds the calls that the holder of a token has under way on one connection.
const maxTokenStreams = 1024

func multiplexing(remote Claims) *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.ReadBufSize = 0 // TLS buffers already
	config.MaxMessageSize = maxMessage
	// Holders of the secret bound their own calls.
	if config.MaxIncomingStreams = math.MaxUint32; remote.Token != "" {
		config.MaxIncomingStreams = maxTokenStreams
	}
	// A slow reader lets this much pile up for each stream. It fills a 10 Gbit/s link with a round trip of 1.6 ms.
	config.MaxStreamWindowSize = 2 << 20
	// With the write timeout of 10 s, this ends a connection to a machine that lost power within 15 s.
	config.KeepAliveInterval = 5 * time.Second
	return config
}
