package ring

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/transport"
)

// trySecret returns the card of the peer at an address, if it is of this cluster and has the secret.
func (n *Node) trySecret(ctx context.Context, secret identity.Secret, address identity.Address) (card, error) {
	visitor, err := transport.New(transport.Config{
		Network: n.config.Network, Key: n.self.Key, Secret: secret, Cluster: n.self.Cluster, Log: n.config.Log,
	})
	if err != nil {
		return card{}, err
	}
	defer visitor.Close()
	return cardMethod.Do(ctx, visitor.At(address), card{})
}

// settleSecret picks the secret that a starting peer runs with, and returns the newest ring that it has met meanwhile.
func (n *Node) settleSecret(ctx context.Context, ring record) (_ record, err error) {
	secret, given := n.config.Secret, n.config.GivenSecret
	if ring.retires(secret) {
		if secret, err = n.offered(ring.Offer); secret == "" {
			return ring, cmp.Or(err, ErrSecretChanged)
		}
	}
	switch {
	case given == "" || given == secret:
	case ring.retires(given):
		n.config.Log.Warn("ignoring PEER_SECRET or --secret-file, which holds a secret that the cluster has since changed")
	default:
		if ring, err = n.findHolder(ctx, ring, given); err != nil {
			return ring, err
		}
		secret = given
	}
	if secret != n.config.Secret && n.config.KeepSecret != nil {
		err = n.config.KeepSecret(secret)
	}
	n.config.Secret = secret
	return ring, err
}

// findHolder returns the ring of a member that has the secret, which tells a new secret from a mistake.
func (n *Node) findHolder(ctx context.Context, known record, secret identity.Secret) (record, error) {
	addresses := slices.Clone(n.config.Seeds)
	for _, member := range known.Members {
		if member.Address != n.Address() {
			addresses = append(addresses, member.Address)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found := make(chan record, len(addresses))
	var visits sync.WaitGroup
	for _, address := range addresses {
		visits.Go(func() {
			if theirs, err := n.trySecret(ctx, secret, address); err == nil {
				found <- theirs.Ring
				cancel()
			}
		})
	}
	if visits.Wait(); len(found) == 0 {
		return known, errs.Denied.New("wrong cluster secret: this peer has another, and no member that it can reach has the one given")
	}
	return <-found, nil
}
