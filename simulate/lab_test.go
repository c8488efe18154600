package simulate_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/peer"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/ring/trace"
	"github.com/starling/starling/simulate/media"
	"github.com/starling/starling/simulate/network"
)

var must = ringtest.Must

// lab is peers on simulated hardware, for tests that need to decide each step themselves.
type lab struct {
	*client.Client
	t        *testing.T
	network  *network.Network
	settings config.Settings
	registry jobs.Registry
	capacity int64
	ahead    atomic.Int64 // how far the peers' clocks are, as a duration
	recorded atomic.Int64 // tasks that coordinators have journalled
	machines []*labMachine
}

type labMachine struct {
	address netip.AddrPort
	media   *media.Media
	peer    *peer.Peer
	// cutPower is nil while the machine is down.
	cutPower func()
}

const labBlock = 2 * block.ChunkSize

// newLab calls adjust, if it is not nil, before it starts the peers.
func newLab(t *testing.T, peers int, adjust func(*lab)) *lab {
	l := &lab{t: t, network: network.New(rand.New(rand.NewPCG(1, 1))), settings: config.Defaults(), registry: builtin.Registry(), capacity: 1 << 30}
	t.Cleanup(l.network.Close)
	l.settings.Shards, l.settings.Cores, l.settings.Memory, l.settings.Layout.BlockSize, l.settings.DeleteGrace = 4, 2, 256<<20, labBlock, 0
	if adjust != nil {
		adjust(l)
	}
	for range peers {
		l.join()
	}
	l.Client = l.connect(client.Config{Secret: ringtest.Secret})
	l.settle()
	return l
}

func (l *lab) addresses() (all []identity.Address) {
	for _, m := range l.machines {
		all = append(all, identity.Address(m.address.String()))
	}
	return all
}

func (l *lab) connect(c client.Config) *client.Client {
	c.Addresses, c.Network = l.addresses(), l.network.Plug(0)
	connected, err := client.New(c)
	must(l.t, err)
	l.t.Cleanup(connected.Close)
	return connected
}

func (l *lab) join() {
	number := len(l.machines) + 1
	m := &labMachine{
		address: netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, byte(number)}), config.DefaultPort),
		media:   media.New(l.capacity, rand.New(rand.NewPCG(2, uint64(number)))),
	}
	l.boot(m, l.addresses()...)
	l.machines = append(l.machines, m)
}

func (l *lab) boot(m *labMachine, seeds ...identity.Address) {
	plug, mount := l.network.Plug(network.Host(m.address.Addr().As4()[3])), m.media.Mount()
	c := peer.Config{Settings: l.settings, Secret: ringtest.Secret, Seeds: seeds, Registry: l.registry, Machine: peer.Machine{
		Network: plug, Disk: mount, Store: mount.Store(), Log: slog.New(slog.NewMultiHandler(ringtest.Log(l.t).Handler(), l.journalWatcher())),
		Clock: func() time.Time { return time.Now().Add(time.Duration(l.ahead.Load())) },
	}}
	c.Settings.Listen, c.Settings.Advertise = m.address, m.address
	running, err := peer.Start(l.t.Context(), c)
	must(l.t, err)
	m.peer = running
	m.cutPower = func() {
		plug.Reset()
		mount.CutPower()
		_ = running.Stop() // it has lost its disk
		m.cutPower = nil
	}
	l.t.Cleanup(func() { _ = running.Stop() })
}

func (l *lab) journalWatcher() slog.Handler {
	return slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == trace.Count {
			l.recorded.Add(attr.Value.Int64())
		}
		return attr
	}})
}

func (l *lab) settle() (status api.Status) {
	l.t.Helper()
	up := len(slices.DeleteFunc(slices.Clone(l.machines), func(m *labMachine) bool { return m.cutPower == nil }))
	ringtest.Eventually(l.t, func() (err error) {
		status, err = l.Status(l.t.Context())
		alive := len(slices.DeleteFunc(slices.Clone(status.Peers), func(p api.PeerStatus) bool { return p.State == api.Dead }))
		if err == nil && (!status.Settled || alive != up) {
			err = fmt.Errorf("the status is %+v", status)
		}
		return err
	})
	return status
}

func put(t *testing.T, c *client.Client, name string, data []byte) error {
	_, err := c.Put(t.Context(), name, bytes.NewReader(data), files.Options{})
	return err
}

func get(t *testing.T, c *client.Client, name string) ([]byte, error) {
	var data bytes.Buffer
	info, err := c.Stat(t.Context(), name)
	if err == nil {
		err = c.Get(t.Context(), info, &data)
	}
	return data.Bytes(), err
}

func (l *lab) wantFile(name string, want []byte) {
	l.t.Helper()
	if got, err := get(l.t, l.Client, name); err != nil || !bytes.Equal(got, want) {
		l.t.Fatalf("%s has %.80q, not %.80q: %v", name, got, want, err)
	}
}

func wantKind(t *testing.T, what string, err error, kind errs.Kind) {
	t.Helper()
	if err == nil || errs.KindOf(err) != kind {
		t.Errorf("%s gave %v, not %q", what, err, kind)
	}
}
