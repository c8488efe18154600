// Package peer is one machine of a cluster: it wires the layers together, serves clients, and shuts down in order.
package peer

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/starling/starling/blockstore"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/trash"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/sandbox"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/tokens"
	"github.com/starling/starling/peer/web"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/consensus"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
)

// ownMemory is the part of the budget that goes to the database, connections and block buffers, and not to tasks.
const ownMemory = 96 << 20

// Machine is what a peer runs on. The caller owns all of it.
type Machine struct {
	Network transport.Network
	Disk    disk.Disk
	Store   kv.Store
	// Sandbox is nil on a machine that runs no programs.
	Sandbox *sandbox.Sandbox
	Clock   routine.Clock
	Log     *slog.Logger
}

// Config is what Start needs.
type Config struct {
	// Settings.Advertise must be set.
	Settings config.Settings
	// The secrets are as in ring.Config.
	Secret, GivenSecret identity.Secret
	KeepSecret          func(identity.Secret) error
	// Seeds are peers to join through. An empty store with none founds a cluster.
	Seeds    []identity.Address
	Registry jobs.Registry
	Machine  Machine
}

// Peer is a running member of a cluster.
type Peer struct {
	Node   *ring.Node
	Store  *blockstore.Store
	Runner *cluster.Runner
	// Authority signs the certificate of an HTTP port that is given none.
	Authority *web.Authority

	log    *slog.Logger
	work   *routine.Group
	tokens *tokens.Tokens
	trash  trash.Trash
	routes *web.Routes
	failed chan error
	stop   func() error
}

// Start returns once the peer is a member and serves clients. ctx bounds only that. Most callers want Run.
func Start(ctx context.Context, c Config) (*Peer, error) {
	p := &Peer{log: c.Machine.Log, work: routine.NewGroup(), failed: make(chan error, 1)}
	p.stop = sync.OnceValue(p.stopLayers)
	if err := p.start(ctx, c); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *Peer) start(ctx context.Context, c Config) error {
	s, m := c.Settings, c.Machine
	space, err := m.Disk.Space()
	if err != nil {
		return err
	}
	p.Node, err = ring.Start(ctx, ring.Config{
		Network: m.Network, Store: m.Store, Listen: s.Listen, Advertise: s.Advertise, Seeds: c.Seeds,
		Secret: c.Secret, GivenSecret: c.GivenSecret, KeepSecret: c.KeepSecret,
		Zone: s.Zone, Capacity: space.Capacity, Shards: s.Shards, GoneAfter: s.RepairAfter, Tuning: consensus.DefaultTuning,
		Room: func(size int64) error { return disk.Room(m.Disk, size) }, Fatal: p.fail, Log: m.Log,
	})
	if err != nil {
		return err
	}
	p.Store, err = blockstore.Start(blockstore.Config{
		Node: p.Node, Store: m.Store, Disk: m.Disk, Clock: m.Clock, Layout: s.Layout,
		DeleteGrace: s.DeleteGrace, RepairRate: s.RepairRate, ScrubRate: s.ScrubRate, Log: m.Log,
	})
	if err != nil {
		return err
	}
	p.Runner, err = cluster.Start(cluster.Config{
		Node: p.Node, Store: p.Store, Disk: m.Disk, Registry: c.Registry, Sandbox: m.Sandbox, Queues: s.Queues, S3: s.S3, History: s.History,
		Cores: s.Cores, Memory: s.Memory - min(ownMemory, s.Memory/2), Clock: m.Clock, Log: m.Log,
	})
	if err != nil {
		return err
	}
	p.tokens = tokens.New(p.Node.Ledger, p.Node.Secret(), m.Clock)
	p.trash = trash.Trash{Files: p.Store.Files, Clock: m.Clock, Keep: s.Trash}
	p.serveFiles()
	p.serveJobs()
	p.serveStatus()
	p.serveOperators()
	if err := p.serveHTTP(); err != nil {
		return err
	}
	p.serveDashboard(m.Clock)
	p.work.Go(p.upkeep)
	p.work.Go(p.ageTrash)
	err = p.Node.Enter(ctx)
	select {
	case reason := <-p.failed:
		return reason
	default:
		return err
	}
}

func (p *Peer) fail(err error) {
	select {
	case p.failed <- err:
	default:
	}
}

// Stop ends the peer without a word to the others. On return it no longer uses its machine. It may be called twice.
func (p *Peer) Stop() error { return p.stop() }

func (p *Peer) stopLayers() (err error) {
	if p.Node == nil {
		return nil
	}
	p.work.Stop()
	// Jobs go first, so that the loss of the network is not taken for their failure.
	if p.Runner != nil {
		err = p.Runner.Stop()
	}
	p.Node.Transport.Close()
	if p.Store != nil {
		p.Store.Stop()
	}
	return errors.Join(err, p.Node.Stop())
}
