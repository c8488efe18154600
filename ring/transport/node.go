package transport

import (
	"errors"
	"log/slog"
	"sync"
	"time"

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
	tls     *timelessTLS
	secret  identity.Secret // that of the token, if there is one
	retired []identity.Secret
	claims  Claims
	log     *slog.Logger
	work    *routine.Group

	// idleAfter is how long a connection must go without a call to be closed. It may last twice that.
	idleAfter time.Duration

	mu          sync.RWMutex
	handlers    map[string]handler
	gates       map[string]Gate // of the methods that holders of tokens may call
	addresses   map[identity.PeerID]identity.Address
	links       map[route]*link
	connections map[identity.TokenID]int // that are being served
}

// New returns a node with no connections.
func New(config Config) (*Node, error) {
	private, id, err := config.Key.Open()
	if err != nil {
		return nil, err
	}
	tls, err := newTLS(private)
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
		idleAfter:   time.Minute,
		work:        routine.NewGroup(),
		handlers:    map[string]handler{},
		links:       map[route]*link{},
		connections: map[identity.TokenID]int{},
	}, nil
}

// ID is the id that this node proves to others.
func (n *Node) ID() identity.PeerID { return n.id }

// Close ends every connection and waits for running handlers.
func (n *Node) Close() { n.work.Stop() }

// SetAddresses replaces the map in which To finds peers. The caller must not change it afterwards.
func (n *Node) SetAddresses(addresses map[identity.PeerID]identity.Address) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addresses = addresses
}

// Address returns what SetAddresses recorded, if anything.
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
