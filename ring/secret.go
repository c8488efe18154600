package ring

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// A new secret is first offered to every live member, which stores it and does not yet accept it. The commit is a
// change of the ring that retires the old secret and names the offer. A peer that learns of it restarts with the
// offered secret, so that no connection, key or session outlives the old one. A peer without the offer stops: the new
// secret is never given to one who shows only the old.

// ErrSecretChanged ends a peer that was away when its cluster's secret was changed.
var ErrSecretChanged = errors.New("the cluster's secret was changed while this peer was away: start it with the new one in PEER_SECRET or --secret-file")

var errNewSecret = fmt.Errorf("%w to take the cluster's new secret", ErrRestart)

const (
	// rememberedSecrets bounds the work of a handshake that fails. An older secret is refused like any wrong one.
	rememberedSecrets = 16
	// rememberedOffers lets a change be committed although others have been begun since.
	rememberedOffers = 4
)

type offerID string

type offer struct {
	ID     offerID
	Secret identity.Secret
}

var (
	offersKey   = []byte{kv.SpaceSelf, 'o'}
	offerMethod = transport.Call[offer, transport.None]("ring.offer")
)

// Secret is the secret that this peer runs with.
func (n *Node) Secret() identity.Secret { return n.config.Secret }

func (r record) retires(secret identity.Secret) bool { return slices.Contains(r.Retired, secret) }

// ChangeSecret moves the live members to another secret. Config.Fatal is then told ErrRestart, on each of them.
// It offers the secret to nobody unless the members are still those of the agreed epoch.
func (n *Node) ChangeSecret(ctx context.Context, secret identity.Secret, agreed Epoch) error {
	view, made := n.View(), offer{offerID(rand.Text()), secret}
	switch {
	case secret == "" || strings.TrimSpace(string(secret)) != string(secret):
		return errs.Invalid.New("a secret cannot be empty, or start or end with a space")
	case secret == n.Secret() || view.retires(secret):
		return errs.Invalid.New("the cluster has had that secret already")
	case view.Epoch != agreed:
		return errs.Conflict.New("the ring is at epoch %d and not %d, so nothing has changed; look at its members again", view.Epoch, agreed)
	}
	if err := n.offerToAll(ctx, view, made); err != nil {
		return err
	}
	return n.commitOffer(ctx, view.Epoch, made)
}

// commitOffer fails unless the members are still those to whom the offer was made.
func (n *Node) commitOffer(ctx context.Context, offered Epoch, made offer) error {
	err := n.change(ctx, func(ring *record) error {
		if ring.Epoch != offered {
			return errs.Conflict.New("the ring has changed meanwhile, so the secret has not; try again")
		}
		ring.Retired, ring.Offer = appendRecent(ring.Retired, n.Secret(), rememberedSecrets), made.ID
		return nil
	})
	if errors.Is(err, errNewSecret) {
		return nil
	}
	return err
}

func (n *Node) offerToAll(ctx context.Context, view *View, made offer) error {
	var calls errgroup.Group
	for _, member := range view.LiveMembers() {
		calls.Go(func() error {
			if _, err := offerMethod.Do(ctx, n.Transport.To(member.ID), made); err != nil {
				return errs.Unavailable.New("%s seems alive but did not take the new secret, so nothing has changed; try again: %w", member.Address, err)
			}
			return nil
		})
	}
	return calls.Wait()
}

// appendRecent returns a new list, of no more than the last limit items.
func appendRecent[T any](list []T, item T, limit int) []T {
	return append(slices.Clone(list[max(0, len(list)+1-limit):]), item)
}

func (n *Node) serveOffer(_ context.Context, made offer) (transport.None, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	offers, err := n.offers()
	if err = cmp.Or(err, n.ended); err != nil {
		return transport.None{}, err
	}
	return transport.None{}, kv.Update(n.config.Store, func(txn kv.Txn) error {
		return txn.Set(offersKey, wire.Encode(appendRecent(offers, made, rememberedOffers)))
	})
}

func (n *Node) offers() ([]offer, error) {
	view := n.config.Store.View()
	defer view.Close()
	offers, _, err := kv.Load[[]offer](view, offersKey)
	return offers, err
}

// offered returns no secret if this peer does not hold the offer.
func (n *Node) offered(id offerID) (identity.Secret, error) {
	offers, err := n.offers()
	if i := slices.IndexFunc(offers, func(o offer) bool { return o.ID == id }); i >= 0 {
		return offers[i].Secret, nil
	}
	return "", err
}

// leaveSecret ends a peer whose secret a ring retires. The caller holds n.mu.
func (n *Node) leaveSecret(ring record, save func(kv.Txn) error) error {
	switch secret, err := n.offered(ring.Offer); {
	case err != nil:
		return err
	case secret == "":
		return n.end(ErrSecretChanged, saveNothing)
	}
	return n.end(errNewSecret, save)
}

// catchUp is for a peer that another has told of a change. It may hold the offer, and have missed only the commit.
func (n *Node) catchUp(ctx context.Context, teller identity.Address) error {
	offers, err := n.offers()
	if err != nil {
		return err
	}
	for _, made := range offers {
		theirs, err := n.trySecret(ctx, made.Secret, teller)
		if err == nil {
			return cmp.Or(n.adopt(theirs.Ring), transport.ErrRetiredSecret)
		}
		if !errors.Is(err, errs.Denied) {
			return err
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.end(ErrSecretChanged, saveNothing)
}
