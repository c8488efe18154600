// Package gossip tells a peer which others are alive, where they listen and which epoch of the ring they have
// seen. It is a hint: peers may disagree for a while, so it never decides who owns what.
package gossip

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/serf/serf"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

const epochTag = "epoch"

// Config is what Start needs.
type Config struct {
	Node      *transport.Node
	Socket    net.PacketConn // closed by Stop
	Advertise netip.AddrPort
	Secret    identity.Secret
	Cluster   identity.ClusterID
	Log       *slog.Logger
}

// Rumour is the latest news of a peer.
type Rumour struct {
	Alive   bool
	Stopped bool      // it said goodbye
	Since   time.Time // when Alive last changed
	Address identity.Address
	Epoch   uint64
}

// Gossip is one peer's part in Serf.
type Gossip struct {
	serf    *serf.Serf
	work    *routine.Group
	changed routine.Signal

	mu      sync.Mutex
	rumours map[identity.PeerID]Rumour
}

// Start begins to gossip, alone until Join is called or another peer joins this one.
func Start(config Config) (*Gossip, error) {
	g := &Gossip{work: routine.NewGroup(), rumours: map[identity.PeerID]Rumour{}}
	// Serf sends events while holding its member lock, so they are drained from before it starts until after it stops.
	events := make(chan serf.Event, 64)
	g.work.Go(func(ctx context.Context) { g.listen(ctx, events) })

	var err error
	if g.serf, err = serf.Create(serfConfig(config, events)); err != nil {
		g.work.Stop()
		return nil, err
	}
	return g, nil
}

func serfConfig(config Config, events chan<- serf.Event) *serf.Config {
	logger := slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug)
	c := serf.DefaultConfig()
	c.NodeName = string(config.Node.ID())
	c.EventCh = events
	c.Logger, c.LogOutput = logger, nil
	c.DisableCoordinates = true
	// The vote would shut down a peer that returns on a new address.
	c.EnableNameConflictResolution = false
	c.BroadcastTimeout = time.Second
	c.LeavePropagateDelay = 0

	m := c.MemberlistConfig
	m.Transport = newCarrier(config.Node, config.Socket, config.Advertise)
	m.Logger = logger
	// Packets have no handshake, so the key is what keeps out those of another protocol.
	m.SecretKey = config.Secret.Derive("gossip " + strconv.Itoa(transport.Protocol) + " of " + string(config.Cluster))
	m.DeadNodeReclaimTime = time.Millisecond
	// With these, a dead peer is noticed in two to five seconds.
	m.ProbeInterval = 500 * time.Millisecond
	m.ProbeTimeout = 250 * time.Millisecond
	m.SuspicionMaxTimeoutMult = 2
	m.GossipInterval = 100 * time.Millisecond
	m.PushPullInterval = 5 * time.Second
	m.TCPTimeout = 3 * time.Second
	// Messages are tiny, and the compressor allocates 64 KiB for each.
	m.EnableCompression = false
	return c
}

func (g *Gossip) listen(ctx context.Context, events <-chan serf.Event) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			if news, ok := event.(serf.MemberEvent); ok {
				g.record(news)
			}
		}
	}
}

func (g *Gossip) record(news serf.MemberEvent) {
	defer g.changed.Notify()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, member := range news.Members {
		id := identity.PeerID(member.Name)
		rumour := g.rumours[id]
		alive := news.Type == serf.EventMemberJoin || news.Type == serf.EventMemberUpdate && rumour.Alive
		if alive != rumour.Alive {
			rumour.Alive, rumour.Since, rumour.Stopped = alive, time.Now(), news.Type == serf.EventMemberLeave
		}
		rumour.Address = identity.Address(net.JoinHostPort(member.Addr.String(), strconv.Itoa(int(member.Port))))
		rumour.Epoch, _ = strconv.ParseUint(member.Tags[epochTag], 10, 64) // zero until the peer announces one
		g.rumours[id] = rumour
	}
}

// Rumours returns the news of every peer that has been heard of since Start, and not forgotten.
func (g *Gossip) Rumours() map[identity.PeerID]Rumour {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.rumours)
}

// Forget drops the news of the peers that obsolete picks. Later news brings one back.
func (g *Gossip) Forget(obsolete func(identity.PeerID, Rumour) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.rumours, obsolete)
}

// Changed returns a channel that is closed at the next news.
func (g *Gossip) Changed() <-chan struct{} { return g.changed.Next() }

// Join trades news with the peer at an address, which must hold an IP and not a name.
func (g *Gossip) Join(address identity.Address) error {
	_, err := g.serf.Join([]string{string(address)}, true)
	return err
}

// pingTries makes it unlikely that lost packets are mistaken for a firewall.
const pingTries = 12

// Ping fails unless UDP packets get to a peer and back.
func (g *Gossip) Ping(peer identity.PeerID, address identity.Address) error {
	to, err := netip.ParseAddrPort(string(address))
	if err != nil {
		return err
	}
	for range pingTries {
		if _, err = g.serf.Memberlist().Ping(string(peer), net.UDPAddrFromAddrPort(to)); err == nil {
			break
		}
	}
	return err
}

// Announce spreads the epoch that this peer has seen. It may block for a second.
func (g *Gossip) Announce(epoch uint64) error {
	return g.serf.SetTags(map[string]string{epochTag: strconv.FormatUint(epoch, 10)})
}

// SayGoodbye tells the others that this peer is stopping, so that they need not find out by timeouts.
func (g *Gossip) SayGoodbye() error { return g.serf.Leave() }

// Stop ends gossip without a word.
func (g *Gossip) Stop() error {
	defer g.work.Stop()
	return g.serf.Shutdown()
}
