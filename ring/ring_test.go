package ring_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/transport"
)

func key(n int) ledger.Key {
	return ledger.Partition{Table: ledger.TableEntries, ID: uint64(n)}.Key(fmt.Sprint("key ", n))
}

func value(n int) string { return strings.Repeat(fmt.Sprint(n, " "), 2000) }

func putAll(t *testing.T, p *ringtest.Peer, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		var txn ledger.Txn
		txn.Put(key(n), []byte(value(n)))
		ringtest.Must(t, p.Ledger.Commit(t.Context(), txn))
	}
}

func checkAll(t *testing.T, p *ringtest.Peer, count int) {
	t.Helper()
	for n := range count {
		entry, err := p.Ledger.Get(t.Context(), key(n))
		ringtest.Must(t, err)
		if string(entry.Value) != value(n) {
			t.Fatalf("key %d holds %.20q", n, entry.Value)
		}
	}
}

func replicas(t *testing.T, p *ringtest.Peer) []consensus.GroupStatus {
	t.Helper()
	groups, err := p.Ledger.Status(t.Context())
	ringtest.Must(t, err)
	return groups
}

func TestShardsFollowTheRingAsItGrows(t *testing.T) {
	t.Parallel()
	c := ringtest.Cluster{Adjust: func(config *ring.Config) { config.Shards = 8 }}
	written := 0
	for size, voters := range []int{1, 1, 3, 3, 5, 5, 5} {
		c.Grow(t, size+1)
		newest := c.Live()[size]
		putAll(t, newest, written, written+16)
		written += 16
		checkAll(t, newest, written)
		for _, p := range c.Live() {
			for _, group := range replicas(t, p) {
				if group.Leads && len(group.Voters) != voters {
					t.Errorf("with %d peers, shard %d has %d voters, not %d", size+1, group.Group, len(group.Voters), voters)
				}
			}
		}
	}
	ringtest.Eventually(t, func() error {
		total, leaders := 0, 0
		for _, p := range c.Live() {
			groups := replicas(t, p)
			total += len(groups)
			if slices.ContainsFunc(groups, func(g consensus.GroupStatus) bool { return g.Leads }) {
				leaders++
			}
		}
		if total != 8*5 || leaders < 2 {
			return fmt.Errorf("%d replicas are left, and %d peers lead", total, leaders)
		}
		return nil
	})

	c.Kill(c.Live()[0])
	c.Kill(c.Live()[0])
	putAll(t, c.Live()[0], written, written+16)
	checkAll(t, c.Live()[1], written+16)
}

func TestPeerThatMissedTheLogCatchesUpBySnapshot(t *testing.T) {
	t.Parallel()
	c := ringtest.Cluster{Adjust: func(config *ring.Config) { config.Shards, config.Tuning.KeepEntries = 1, 8 }}
	c.Grow(t, 3)
	absent := c.Live()[2]
	missedFrom := replicas(t, absent)[0].Applied
	c.Kill(absent)
	c.Settle(t)
	const count = 300 // over a megabyte, so that the snapshot has several pages
	putAll(t, c.Live()[0], 0, count)
	for _, p := range c.Live() {
		if first := replicas(t, p)[0].FirstIndex; first < missedFrom+count/2 {
			t.Fatalf("the log still starts at %d", first)
		}
	}

	returned := c.Start(t, absent.Dir)
	c.Settle(t)
	// The returned peer gets an entry that the founder lacks, so of those two only it can lead and serve reads.
	founder, other := c.Live()[0], c.Live()[1]
	c.Kill(founder)
	putAll(t, returned, count, count+1)
	c.Kill(other)
	c.Start(t, founder.Dir)
	c.Settle(t)
	checkAll(t, returned, count+1)
}

func TestClusterFormsAgainAfterEveryPeerStopped(t *testing.T) {
	t.Parallel()
	var c ringtest.Cluster
	c.Grow(t, 3)
	old := c.Live()
	putAll(t, old[0], 0, 20)
	for _, p := range old {
		c.Kill(p)
	}
	for _, p := range slices.Backward(old) {
		if again := c.Start(t, p.Dir); again.ID() != p.ID() || again.Cluster() != p.Cluster() {
			t.Fatal("a restart changed the peer's identity")
		}
	}
	checkAll(t, c.Live()[0], 20)
}

func TestMinorityRefuses(t *testing.T) {
	t.Parallel()
	var c ringtest.Cluster
	c.Grow(t, 3)
	peers := c.Live()
	putAll(t, peers[0], 0, 4)
	c.Kill(peers[1])
	c.Kill(peers[2])
	for n := range 4 {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		_, err := peers[0].Ledger.Get(ctx, key(n))
		cancel()
		if errs.KindOf(err) != errs.Unavailable {
			t.Errorf("reading without a majority gave %v", err)
		}
	}
}

func TestSpareTakesTheSeatOfAVoterThatIsGone(t *testing.T) {
	t.Parallel()
	c := ringtest.Cluster{Adjust: func(config *ring.Config) { config.GoneAfter = time.Second }}
	c.Grow(t, 4)
	putAll(t, c.Live()[0], 0, 8)
	c.Kill(c.Live()[0])
	c.Settle(t)
	c.Kill(c.Live()[0])
	checkAll(t, c.Live()[0], 8)
}

func TestAPeerThatIsOutForGoodIsForgotten(t *testing.T) {
	t.Parallel()
	c := ringtest.Cluster{Adjust: func(config *ring.Config) { config.GoneAfter = time.Second }}
	c.Grow(t, 3)
	stays, lost := c.Live()[0], c.Live()[2]
	c.Kill(lost)
	c.Settle(t)
	ringtest.Must(t, stays.Remove(t.Context(), lost.ID()))
	ringtest.Eventually(t, func() error {
		if address := stays.Transport.Address(lost.ID()); address != "" { // a rumour of it would keep that
			return fmt.Errorf("it is still known at %s", address)
		}
		return nil
	})
}

func TestJoinThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	var ours, theirs ringtest.Cluster
	ours.Grow(t, 1)
	theirs.Grow(t, 1)
	seed, foreigner := ours.Live()[0], theirs.Live()[0]
	theirs.Kill(foreigner)

	for name, test := range map[string]struct {
		dir    string
		adjust func(*ring.Config)
		want   string
	}{
		"wrong secret":    {t.TempDir(), func(c *ring.Config) { c.Secret = "another" }, "wrong cluster secret"},
		"another cluster": {foreigner.Dir, func(*ring.Config) {}, "different clusters"},
		"port in use":     {t.TempDir(), func(c *ring.Config) { c.Listen = netip.MustParseAddrPort(string(seed.Address())) }, "already in use"},
		"wrong address":   {t.TempDir(), func(c *ring.Config) { c.Advertise = netip.MustParseAddrPort(string(foreigner.Address())) }, "--advertise"},
		"blocked UDP":     {t.TempDir(), func(c *ring.Config) { c.Network = deafNetwork{} }, "not by UDP"},
	} {
		t.Run(name, func(t *testing.T) {
			store, err := kv.OpenBadger(test.dir, ringtest.Log(t))
			ringtest.Must(t, err)
			defer store.Close()
			config := ringtest.Config(t, store)
			config.Seeds = []identity.Address{seed.Address()}
			test.adjust(&config)
			node, err := ring.Start(t.Context(), config)
			if err == nil {
				err = errors.Join(node.Enter(t.Context()), node.Stop())
			}
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want a message with %q", err, test.want)
			}
			if members := len(seed.View().Members); members != 1 {
				t.Errorf("the ring has %d members", members)
			}
		})
	}
}

// deafNetwork sends no UDP.
type deafNetwork struct{ transport.OS }

func (n deafNetwork) Listen(address netip.AddrPort) (net.Listener, net.PacketConn, error) {
	listener, socket, err := n.OS.Listen(address)
	return listener, muteSocket{socket}, err
}

type muteSocket struct{ net.PacketConn }

func (muteSocket) WriteTo(p []byte, _ net.Addr) (int, error) { return len(p), nil }
