// Package world is a cluster that faults can be done to: production peers, either in this process on simulated
// hardware or as real processes, and an operator who restarts, adds and retires them.
//
// Call New, Inflict once, and Close.
package world

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/peer"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/media"
	"github.com/starling/starling/simulate/network"
	"github.com/starling/starling/simulate/process"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

// Options say how peers are run.
type Options struct {
	// Binary, if set, is the peer binary, to be run as real processes.
	Binary string
	// Log, if set, gets the simulated peers' logs.
	Log *slog.Logger
	// Tamper, if set, may wrap anything that a simulated peer is about to be started with.
	Tamper func(scenario.Peer, *peer.Config)
}

const (
	// Clients reach every peer that is running, on either side of any partition.
	clientHost network.Host = 0
	capacity                = 4 << 30
)

// World is safe for concurrent use.
type World struct {
	plan     scenario.Plan
	options  Options
	recorder *report.Recorder
	abort    func(error)
	secret   identity.Secret
	network  *network.Network // nil for real processes
	dir      string           // only for real processes
	work     *routine.Group
	boots    sync.WaitGroup

	mu       sync.Mutex
	machines []*machine
	traps    []*trap
	clients  map[identity.Address]*client.Client
	chores   int // that the operator has yet to finish
}

// New starts a plan's first peers. abort is called if the machinery itself fails.
func New(plan scenario.Plan, options Options, recorder *report.Recorder, abort func(error)) (w *World, err error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	w = &World{
		plan: plan, options: options, recorder: recorder, abort: abort,
		secret: identity.NewSecret(), work: routine.NewGroup(), clients: map[identity.Address]*client.Client{},
	}
	if options.Binary == "" {
		w.network = network.New(w.random(0))
	} else if w.dir, err = os.MkdirTemp("", "peer-simulate-"); err != nil {
		return nil, err
	}
	for range plan.Peers {
		w.addMachine()
	}
	w.work.Go(w.sample)
	return w, nil
}

func (w *World) random(of scenario.Peer) *rand.Rand {
	return rand.New(rand.NewPCG(w.plan.Seed, 1+uint64(of)))
}

func (w *World) addMachine() *machine {
	w.mu.Lock()
	m := &machine{world: w, number: scenario.Peer(len(w.machines) + 1)}
	m.card.Store(new(card))
	m.mu.Lock()
	defer m.mu.Unlock()
	w.machines = append(w.machines, m)
	w.mu.Unlock()

	var err error
	if w.network != nil {
		m.hardware = &simulatedMachine{world: w, number: m.number, media: media.New(capacity, w.random(m.number))}
	} else {
		m.hardware = &realMachine{random: w.random(m.number), peer: process.Peer{
			Command: []string{w.options.Binary}, Dir: filepath.Join(w.dir, strconv.Itoa(int(m.number))), Secret: w.secret, Flags: flags(settings(w.plan)),
		}}
		err = m.hardware.move()
	}
	if err = errors.Join(err, m.start(w.seedsFor(m))); err != nil {
		w.abort(err)
	}
	w.work.Go(m.supervise)
	return m
}

func (w *World) all() []*machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.machines)
}

// seedsFor gives a new peer every other address. A member gets none, and must find the others by itself, unless some
// have moved: two that have both done so cannot know where the other is.
func (w *World) seedsFor(m *machine) (seeds []identity.Address) {
	if m.card.Load().id != "" && !w.plan.Has(scenario.Move) {
		return nil
	}
	for _, other := range w.all() {
		if c := other.card.Load(); other != m && c.address != "" && !c.retired {
			seeds = append(seeds, c.address)
		}
	}
	return seeds
}

// Running lists the peers whose processes are running, whatever else ails them.
func (w *World) Running() (peers []scenario.Peer) {
	for _, m := range w.all() {
		if m.card.Load().running {
			peers = append(peers, m.number)
		}
	}
	return peers
}

// NewClient returns a client that tries the given peers in order. The caller must close it.
func (w *World) NewClient(peers ...scenario.Peer) (*client.Client, error) {
	config, machines := client.Config{Secret: w.secret}, w.all()
	for _, number := range peers {
		config.Addresses = append(config.Addresses, machines[number-1].card.Load().address)
	}
	if w.network != nil {
		config.Network = w.network.Plug(clientHost)
	}
	return client.New(config)
}

// Client returns a shared client of just one peer, on which Discover must not be called.
func (w *World) Client(number scenario.Peer) *client.Client {
	address := w.all()[number-1].card.Load().address
	w.mu.Lock()
	shared := w.clients[address]
	w.mu.Unlock()
	if shared != nil {
		return shared
	}
	fresh, err := w.NewClient(number)
	if err != nil {
		panic(err) // only if the system has no randomness for a key
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.clients[address] == nil { // one that is dropped here has made no connection
		w.clients[address] = fresh
	}
	return w.clients[address]
}

// Inspect kills the peers for good, and shows look what each that was running has stored.
func (w *World) Inspect(look func(scenario.Peer, kv.Store, disk.Disk) error) (err error) {
	running := w.Running()
	w.haltAll()
	for _, number := range running {
		if failure := w.machines[number-1].hardware.inspect(func(s kv.Store, d disk.Disk) error { return look(number, s, d) }); failure != nil {
			err = errors.Join(err, fmt.Errorf("peer %d: %w", number, failure))
		}
	}
	return err
}

func (w *World) haltAll() {
	w.work.Stop()
	for _, m := range w.machines {
		if !m.card.Load().running && m.downSince != 0 {
			m.recordOutage()
		}
		m.halt(kill)
		m.downSince = 0
	}
}

// Close ends every peer and deletes what they stored.
func (w *World) Close() error {
	w.haltAll()
	for _, c := range w.clients {
		c.Close()
	}
	if w.network == nil {
		return os.RemoveAll(w.dir)
	}
	w.network.Close()
	w.boots.Wait()
	return nil
}

// anyRunning picks a peer to ask, or returns zero if ctx ends before one is running.
func (w *World) anyRunning(ctx context.Context) scenario.Peer {
	for {
		if running := w.Running(); len(running) > 0 {
			return running[rand.N(len(running))]
		}
		if !routine.Wait(ctx, superviseInterval, nil) {
			return 0
		}
	}
}
