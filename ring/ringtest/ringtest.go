// Package ringtest runs clusters of real ring nodes on loopback, for the tests of this and later layers.
package ringtest

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// Secret is the secret of every test cluster.
const Secret identity.Secret = "only for tests"

// patience is far longer than any healthy wait, even under the race detector on a busy machine.
const patience = 90 * time.Second

// Eventually waits until check returns nil, and fails the test with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for err := check(); err != nil; err = check() {
		if !routine.Wait(ctx, 20*time.Millisecond, nil) {
			t.Fatalf("still, after %s: %v", patience, err)
		}
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Log writes to the test's output: warnings, or everything if STARLING_TEST_DEBUG is set.
func Log(t testing.TB) *slog.Logger {
	level := slog.LevelWarn
	if os.Getenv("STARLING_TEST_DEBUG") != "" {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(openOutput(t), &slog.HandlerOptions{Level: level}))
}

// output drops what is written after its test has ended. Serf does not wait for its goroutines, and they log.
type output struct {
	mu sync.Mutex
	t  testing.TB
}

func openOutput(t testing.TB) *output {
	o := &output{t: t}
	t.Cleanup(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.t = nil
	})
	return o
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.t == nil {
		return len(p), nil
	}
	return o.t.Output().Write(p)
}

// Config returns the settings of a peer on a free loopback port.
func Config(t testing.TB, store kv.Store) ring.Config {
	address := netip.MustParseAddrPort("127.0.0.1:0")
	return ring.Config{
		Network: transport.OS{}, Store: store, Listen: address, Advertise: address, Secret: Secret,
		Capacity: 1 << 40, Shards: 4, GoneAfter: time.Hour, Tuning: consensus.DefaultTuning, Log: Log(t),
		Room:  func(int64) error { return nil },
		Fatal: func(err error) { t.Errorf("a peer failed: %v", err) },
	}
}

// Peer is a ring node and its data directory.
type Peer struct {
	*ring.Node
	Dir   string
	Store kv.Store
	stop  func()
}

// Cluster is a set of peers that are stopped when the test ends. Its methods are for the test's own goroutine,
// except Live.
type Cluster struct {
	// Adjust, if set, changes each peer's settings.
	Adjust func(*ring.Config)
	// Attach, if set, starts higher layers on each peer and returns what stops them.
	Attach func(*Peer) (stop func())

	mu   sync.Mutex
	live []*Peer
}

// Live returns the running peers, oldest first.
func (c *Cluster) Live() []*Peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.live)
}

// Grow adds peers until the given number are running, and waits for the ledger to settle on them.
func (c *Cluster) Grow(t testing.TB, size int) {
	t.Helper()
	for len(c.Live()) < size {
		c.Start(t, t.TempDir())
	}
	c.Settle(t)
}

// Start runs a peer on a new port, from a new or an old data directory.
func (c *Cluster) Start(t testing.TB, dir string) *Peer {
	t.Helper()
	store, err := kv.OpenBadger(dir, Log(t))
	Must(t, err)
	config := Config(t, store)
	for _, other := range c.Live() {
		config.Seeds = append(config.Seeds, other.Address())
	}
	if c.Adjust != nil {
		c.Adjust(&config)
	}
	node, err := ring.Start(t.Context(), config)
	Must(t, err)
	p := &Peer{Node: node, Dir: dir, Store: store}
	detach := func() {}
	if c.Attach != nil {
		detach = c.Attach(p)
	}
	p.stop = sync.OnceFunc(func() {
		node.Transport.Close()
		detach()
		Must(t, node.Stop())
		Must(t, store.Close())
	})
	t.Cleanup(p.stop)
	Must(t, node.Enter(t.Context()))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = append(c.live, p)
	return p
}

// Kill stops a peer without a word to the others.
func (c *Cluster) Kill(p *Peer) {
	c.mu.Lock()
	c.live = slices.DeleteFunc(c.live, func(other *Peer) bool { return other == p })
	c.mu.Unlock()
	p.stop()
}

// Settle waits until the running peers see exactly each other alive, and every shard has a steady leader.
func (c *Cluster) Settle(t testing.TB) {
	t.Helper()
	Eventually(t, func() error {
		live := c.Live()
		steady := map[consensus.GroupID]bool{}
		for _, p := range live {
			if view := p.View(); len(view.Alive()) != len(live) || view.Epoch != live[0].View().Epoch {
				return fmt.Errorf("%s sees %d of %d peers alive in epoch %d", p.Address(), len(view.Alive()), len(live), view.Epoch)
			}
			groups, err := p.Ledger.Status(t.Context())
			if err != nil {
				return err
			}
			for _, group := range groups {
				if group.Steady {
					steady[group.Group] = true
				}
			}
		}
		if shards := live[0].Ledger.Shards(); len(steady) != shards {
			return fmt.Errorf("%d of %d shards are steady", len(steady), shards)
		}
		return nil
	})
}
