package ring_test

import (
	"errors"
	"testing"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

func TestAPeerThatMissesOnlyTheCommitTakesTheNewSecret(t *testing.T) {
	t.Parallel()
	ends := make(chan error, 8)
	cluster := ringtest.Cluster{Adjust: func(c *ring.Config) { c.Fatal = func(err error) { ends <- err } }}
	restart := func(peers ...*ringtest.Peer) {
		t.Helper()
		for range peers {
			if err := <-ends; !errors.Is(err, ring.ErrRestart) {
				t.Fatalf("a peer ended with %v", err)
			}
		}
		for _, p := range peers {
			cluster.Kill(p)
		}
		for _, p := range peers {
			if cluster.Start(t, p.Dir).Secret() != "new" {
				t.Fatal("a peer restarted without the new secret")
			}
		}
	}
	cluster.Grow(t, 3)
	peers := cluster.Live()
	commit, err := peers[0].OfferSecret(t.Context(), "new")
	ringtest.Must(t, err)
	_, err = peers[1].OfferSecret(t.Context(), "of a change that is never committed")
	ringtest.Must(t, err)
	cluster.Kill(peers[2])
	ringtest.Eventually(t, commit) // the dead peer may have led the ring's shard
	restart(peers[:2]...)
	restart(cluster.Start(t, peers[2].Dir))
	cluster.Settle(t)
}

func TestTheSecretStaysIfAPeerJoinsAfterTheOffer(t *testing.T) {
	t.Parallel()
	var cluster ringtest.Cluster // which fails the test if a peer ends
	cluster.Grow(t, 1)
	commit, err := cluster.Live()[0].OfferSecret(t.Context(), "new")
	ringtest.Must(t, err)
	cluster.Grow(t, 2)
	if err := commit(); errs.KindOf(err) != errs.Conflict {
		t.Errorf("the commit ended with %v", err)
	}
}
