package ring

import (
	"context"

	"github.com/starling/starling/ring/identity"
)

// OfferSecret is the first half of ChangeSecret, and returns the second.
func (n *Node) OfferSecret(ctx context.Context, secret identity.Secret) (commit func() error, err error) {
	view, made := n.View(), offer{offerID("of " + string(secret)), secret}
	return func() error { return n.commitOffer(ctx, view.Epoch, made) }, n.offerToAll(ctx, view, made)
}
