package client

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
)

// ChangeSecret gives the live peers a new secret, and returns the cluster's status once they serve with it. From then
// on this client, like every token, is refused. A peer that is dead in the status must be started with the new secret.
//
// agreed is the epoch of a status whose peers the caller knows. If the ring has changed since, nobody gets the secret.
func (c *Client) ChangeSecret(ctx context.Context, secret identity.Secret, agreed ring.Epoch) (api.Status, error) {
	before, err := c.Status(ctx)
	if err != nil {
		return before, err
	}
	successor, err := New(Config{Addresses: c.Addresses(), Secret: secret, Network: c.network})
	if err != nil {
		return before, err
	}
	defer successor.Close()
	if err := act(ctx, c, api.ChangeSecret, once, api.SecretRequest{Secret: secret, Epoch: agreed}); err != nil && errs.KindOf(err) != errs.Unknown {
		return before, err
	}
	for asked := time.Now(); ; {
		status, err := successor.Status(ctx)
		late := time.Since(asked) > restartPatience
		if err == nil && (late || backSince(before, status)) {
			return status, nil
		}
		if late || !routine.Wait(ctx, pollWait, nil) {
			return status, errs.Unknown.New("the secret may or may not have changed; see which one 'peer status' takes: %w", cmp.Or(err, ctx.Err()))
		}
	}
}

// backSince reports whether the cluster serves, and every peer that was alive answers again.
func backSince(before, now api.Status) bool {
	return now.Available && !slices.ContainsFunc(before.Peers, func(was api.PeerStatus) bool {
		is, member := now.Peer(was.ID)
		return member && was.State != api.Dead && !is.Answered()
	})
}
