package peer_test

import (
	"testing"

	"github.com/starling/starling/peer"
	"github.com/starling/starling/peer/peertest"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
)

func TestAPeerThatJoinedUnseenIsNotGivenANewSecret(t *testing.T) {
	t.Parallel()
	p := peertest.Start(t, nil)
	seen, err := p.Client.Status(t.Context())
	ringtest.Must(t, err)
	late := peertest.Start(t, func(c *peer.Config) { c.Seeds = []identity.Address{p.Node.Address()} })
	if _, err := late.Client.ChangeSecret(t.Context(), identity.NewSecret(), seen.Epoch); errs.KindOf(err) != errs.Conflict {
		t.Fatalf("a change that was agreed before the peer joined ended with %v", err)
	}
}
