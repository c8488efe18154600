package ring

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/gossip"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/placement"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// Config is what Start needs.
type Config struct {
	Network transport.Network
	Store   kv.Store
	Listen  netip.AddrPort
	// Advertise is where others reach this peer. Port 0 stands for the port that it listens on.
	Advertise netip.AddrPort
	Seeds     []identity.Address
	// Secret is the one that the peer last ran with. GivenSecret, if it is another, takes its place once a member is
	// found to have it. KeepSecret, if set, is told of a new secret before that is used.
	Secret, GivenSecret identity.Secret
	KeepSecret          func(identity.Secret) error
	Zone                placement.Zone
	Capacity            int64 // of the disk, in bytes
	Shards              int   // used only when founding
	// GoneAfter is how long a member is Silent before it is Gone.
	GoneAfter time.Duration
	Tuning    consensus.Tuning
	Room      func(int64) error // see consensus.Config
	// Fatal is told when the peer must stop: ErrDeparted, ErrRestart, ErrSecretChanged or a failure of the store. It must not block.
	Fatal func(error)
	Log   *slog.Logger
}

// Node is one peer's place in a cluster.
type Node struct {
	Transport *transport.Node
	Ledger    *ledger.Ledger

	config   Config
	self     self
	gossip   *gossip.Gossip
	started  time.Time
	work     *routine.Group
	stopping atomic.Bool

	mu      sync.Mutex // held while a new view is made
	ended   error      // why the peer must stop, once it must
	view    atomic.Pointer[View]
	changed routine.Signal
}

// Start opens the peer's port, founds or finds its cluster, and runs its share of the ledger.
func Start(ctx context.Context, config Config) (*Node, error) {
	listener, socket, err := config.Network.Listen(config.Listen)
	if err != nil {
		return nil, err
	}
	if config.Advertise.Port() == 0 {
		port := netip.MustParseAddrPort(listener.Addr().String()).Port()
		config.Advertise = netip.AddrPortFrom(config.Advertise.Addr(), port)
	}
	n := &Node{config: config, started: time.Now(), work: routine.NewGroup()}
	if err := n.start(ctx, socket); err != nil {
		_, _ = listener.Close(), socket.Close()
		return nil, errors.Join(err, n.Stop())
	}
	cardMethod.Handle(n.Transport, n.serveCard)
	offerMethod.Handle(n.Transport, n.serveOffer)
	callBackMethod.Handle(n.Transport, n.serveCallBack)
	replicasMethod.Handle(n.Transport, func(ctx context.Context, _ transport.None) ([]consensus.GroupStatus, error) {
		return n.Ledger.Status(ctx)
	})
	n.Transport.Serve(listener)
	n.work.Go(n.watch)
	n.work.Go(n.announce)
	n.work.Go(n.followLedger)
	return n, nil
}

func (n *Node) start(ctx context.Context, socket net.PacketConn) (err error) {
	var ring record
	if n.self, ring, err = n.establish(ctx); err != nil {
		return err
	}
	newest, err := n.settleSecret(ctx, ring)
	if err != nil {
		return err
	}
	if n.Transport, err = n.newTransport(n.self.Key, n.self.Cluster, newest.Retired...); err != nil {
		return err
	}
	n.gossip, err = gossip.Start(gossip.Config{
		Node: n.Transport, Socket: socket, Advertise: n.config.Advertise,
		Secret: n.config.Secret, Cluster: n.self.Cluster, Log: n.config.Log,
	})
	if err != nil {
		return err
	}
	n.publish(ring, ring.circle())
	if err := n.adopt(newest); err != nil {
		return err
	}
	n.Ledger, err = ledger.Start(consensus.Config{
		Node: n.Transport, Store: n.config.Store, Groups: n.self.Shards,
		Candidates: func(shard consensus.GroupID) consensus.Candidates { return n.View().shards[shard] },
		Room:       n.config.Room, Fatal: n.config.Fatal, Tuning: n.config.Tuning, Log: n.config.Log,
	})
	return err
}

// ID is this peer's id.
func (n *Node) ID() identity.PeerID { return n.Transport.ID() }

// Cluster is the id of this peer's cluster.
func (n *Node) Cluster() identity.ClusterID { return n.self.Cluster }

// Address is where others reach this peer.
func (n *Node) Address() identity.Address { return identity.Address(n.config.Advertise.String()) }

// View returns the latest view.
func (n *Node) View() *View { return n.view.Load() }

// Changed returns a channel that is closed when there is a newer view.
func (n *Node) Changed() <-chan struct{} { return n.changed.Next() }

// handOverBeats is how long a peer that is stopping waits for others to take over the shards that it leads.
const handOverBeats = 10

// Goodbye spares the others from finding out by timeouts that this peer is about to stop. It stays a member.
func (n *Node) Goodbye(ctx context.Context) {
	n.stopping.Store(true)
	n.refresh()
	ctx, cancel := context.WithTimeout(ctx, handOverBeats*n.config.Tuning.Heartbeat)
	defer cancel()
	for view := n.View(); len(view.Alive()) >= view.Quorum() && view.Quorum() > 1; view = n.View() {
		if len(n.Ledger.Led(ctx)) == 0 || !routine.Wait(ctx, n.config.Tuning.Heartbeat/4, nil) {
			break
		}
	}
	if err := n.gossip.SayGoodbye(); err != nil {
		n.config.Log.Debug("cannot say goodbye", "error", err)
	}
}

// Stop returns once no handler is running and the store is no longer in use.
func (n *Node) Stop() (err error) {
	if n.Transport != nil {
		n.Transport.Close()
	}
	n.work.Stop()
	if n.Ledger != nil {
		n.Ledger.Stop()
	}
	if n.gossip != nil {
		err = n.gossip.Stop()
	}
	return err
}
