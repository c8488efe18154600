package ring

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

const (
	// rejoinInterval replaces Serf's own retries, which come every 30 s and stop after a day.
	rejoinInterval = time.Second
	visitTimeout   = 2 * time.Second
)

// card is what two peers show each other. Each then keeps the newer ring.
type card struct {
	Peer    identity.PeerID
	Address identity.Address
	Cluster identity.ClusterID
	Shards  int
	Ring    record
	// Recovery lets a peer of the old generation know what has become of its cluster.
	Recovery *RecoveryPlan
}

var (
	cardMethod     = transport.Call[card, card]("ring.card")
	callBackMethod = transport.Call[identity.Address, transport.None]("ring.callback")
)

func (n *Node) card(ring record) card {
	return card{Peer: n.ID(), Address: n.Address(), Cluster: n.self.Cluster, Shards: n.self.Shards, Ring: ring, Recovery: n.self.Recovery}
}

func (n *Node) readCard(theirs card) error {
	if theirs.Cluster == n.self.Cluster {
		return n.adopt(theirs.Ring)
	}
	return n.heed(theirs.Recovery)
}

func (n *Node) serveCard(_ context.Context, theirs card) (card, error) {
	err := n.readCard(theirs)
	return n.card(n.View().record), err
}

// visit trades cards with a peer, and starts gossiping with it if need be.
func (n *Node) visit(ctx context.Context, ring record, to transport.Endpoint) (card, error) {
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	theirs, err := cardMethod.Do(ctx, to, n.card(ring))
	if errors.Is(err, transport.ErrOtherCluster) {
		return theirs, n.visitOtherCluster(ctx, to, err)
	}
	if errors.Is(err, transport.ErrRetiredSecret) {
		return theirs, n.catchUp(ctx, to.Address())
	}
	if err == nil {
		err = n.readCard(theirs)
	}
	if err == nil && !n.gossip.Rumours()[theirs.Peer].Alive {
		err = n.gossip.Join(theirs.Address)
	}
	return theirs, err
}

// visitOtherCluster trades cards as a client, in case a recovery is what parts the two peers. It always fails.
func (n *Node) visitOtherCluster(ctx context.Context, to transport.Endpoint, refusal error) error {
	visitor, err := n.newTransport(n.self.Key, "")
	if err != nil {
		return err
	}
	defer visitor.Close()
	theirs, err := cardMethod.Do(ctx, to.Via(visitor), n.card(record{}))
	if err != nil || n.self.Recovery != nil && n.self.Recovery.From == theirs.Cluster {
		return errs.Unavailable.New("%s may be from before a recovery", to)
	}
	return cmp.Or(n.heed(theirs.Recovery), refusal)
}

// visitAll returns the cards of those that answered, and the errors of the others.
func (n *Node) visitAll(ctx context.Context, ring record, endpoints []transport.Endpoint) (cards []card, failures []error) {
	var mu sync.Mutex
	var visits sync.WaitGroup
	for _, to := range endpoints {
		visits.Go(func() {
			theirs, err := n.visit(ctx, ring, to)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				cards = append(cards, theirs)
			} else if !errors.Is(err, transport.ErrSelf) {
				failures = append(failures, err)
			}
		})
	}
	visits.Wait()
	return cards, failures
}

func (n *Node) seeds() []transport.Endpoint {
	var seeds []transport.Endpoint
	for _, seed := range n.config.Seeds {
		seeds = append(seeds, n.Transport.At(seed))
	}
	return seeds
}

// Enter makes this peer a member, or finds the others again if it is one already. A member does not wait for a
// majority, because after a power cut someone has to start first.
func (n *Node) Enter(ctx context.Context) error {
	hosts, failures := n.visitAll(ctx, n.View().record, n.seeds())
	if i := slices.IndexFunc(failures, n.misdirected); i >= 0 {
		return failures[i]
	}
	n.work.Go(n.rejoin)
	if n.View().index(n.ID()) >= 0 {
		n.work.Go(func(ctx context.Context) { _ = n.enrol(ctx) }) // fails only when the node stops
		return nil
	}
	if len(hosts) > 0 {
		if _, err := callBackMethod.Do(ctx, n.Transport.At(hosts[0].Address), n.Address()); err != nil {
			return err
		}
	}
	return n.enrol(ctx)
}

// misdirected reports whether a seed's refusal shows a mistake of the operator's. Once the secret has been changed, a
// seed that does not know it may only be late.
func (n *Node) misdirected(refusal error) bool {
	if len(n.View().Retired) > 0 {
		return errors.Is(refusal, transport.ErrOtherCluster) || errors.Is(refusal, transport.ErrOtherProtocol)
	}
	return errs.KindOf(refusal) == errs.Denied
}

// serveCallBack keeps a peer that others could not reach out of the ring, and tells it why.
func (n *Node) serveCallBack(ctx context.Context, address identity.Address) (none transport.None, err error) {
	caller := transport.Caller(ctx)
	theirs, err := cardMethod.Do(ctx, n.Transport.At(address), card{})
	if err == nil && theirs.Peer != caller {
		err = errors.New("another peer answers there")
	}
	if err != nil {
		return none, errs.Invalid.New("%s cannot reach this peer by TCP at its advertised address: %w; check --advertise and the firewall", n.Address(), err)
	}
	if err := n.gossip.Ping(caller, address); err != nil {
		return none, errs.Invalid.New("%s reaches this peer at %s by TCP but not by UDP; open that port for both", n.Address(), address)
	}
	return none, nil
}

func (n *Node) others(include func(Member) bool) []transport.Endpoint {
	var endpoints []transport.Endpoint
	for _, member := range n.View().Members {
		if member.ID != n.ID() && include(member) {
			endpoints = append(endpoints, n.Transport.To(member.ID))
		}
	}
	return endpoints
}

// rejoin keeps calling on members that gossip has lost, and on any peer that has seen a newer ring.
func (n *Node) rejoin(ctx context.Context) {
	warned := false
	for {
		view := n.View()
		endpoints := n.others(func(m Member) bool { return view.Health(m.ID) != Alive })
		if len(view.Alive()) <= len(view.Members)/2 {
			endpoints = append(endpoints, n.seeds()...)
		}
		for id, rumour := range n.gossip.Rumours() {
			if rumour.Alive && Epoch(rumour.Epoch) > view.Epoch {
				endpoints = append(endpoints, n.Transport.To(id))
				break
			}
		}
		if !n.stopping.Load() {
			_, failures := n.visitAll(ctx, view.record, endpoints)
			i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, transport.ErrOtherProtocol) })
			if i >= 0 && !warned {
				n.config.Log.Warn("a member runs a release that this one cannot work with", "error", failures[i])
			}
			warned = i >= 0
		}
		if !routine.Wait(ctx, rejoinInterval, nil) {
			return
		}
	}
}
