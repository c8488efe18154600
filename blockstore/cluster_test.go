package blockstore_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/starling/starling/blockstore"
	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ringtest"
)

const (
	chunk = block.ChunkSize
	grace = 2 * time.Second
)

var must = ringtest.Must

type peer struct {
	*blockstore.Store
	node *ringtest.Peer
	disk *faultyDisk
}

type cluster struct {
	ringtest.Cluster
	peers map[identity.PeerID]*peer
}

func startCluster(t *testing.T, size int, goneAfter time.Duration) *cluster {
	return startAdjusted(t, size, func(config *ring.Config) { config.GoneAfter = goneAfter })
}

func startAdjusted(t *testing.T, size int, adjust func(*ring.Config)) *cluster {
	c := &cluster{peers: map[identity.PeerID]*peer{}}
	c.Adjust = adjust
	c.Attach = func(node *ringtest.Peer) func() {
		d := &faultyDisk{Disk: disk.OS{Root: node.Dir}}
		store, err := blockstore.Start(blockstore.Config{
			Node: node.Node, Store: node.Store, Disk: d, Clock: time.Now, Log: ringtest.Log(t),
			Layout: block.Layout{BlockSize: 2 * chunk, Replication: 3}, DeleteGrace: grace,
			RepairRate: 1 << 30, ScrubRate: 1, // so that only readers find damage
		})
		must(t, err)
		c.peers[node.ID()] = &peer{store, node, d}
		return store.Stop
	}
	c.Grow(t, size)
	return c
}

func (c *cluster) live() (peers []*peer) {
	for _, node := range c.Live() {
		peers = append(peers, c.peers[node.ID()])
	}
	return peers
}

// ranked returns the live peers in a block's order.
func (c *cluster) ranked(id block.ID) (peers []*peer) {
	for _, peer := range c.Live()[0].View().FirstLive(id.Key(), len(c.Live())) {
		peers = append(peers, c.peers[peer])
	}
	return peers
}

func (c *cluster) setFaults(to faults) {
	for _, p := range c.live() {
		p.disk.set(to)
	}
}

func (p *peer) state(t *testing.T, id block.ID) shelf.State {
	t.Helper()
	states, err := p.Shelf.States(id)
	must(t, err)
	return states[0]
}

// copiesOf counts the live peers that have a sound copy.
func (c *cluster) copiesOf(t *testing.T, id block.ID) (count int) {
	t.Helper()
	for _, p := range c.live() {
		if p.state(t, id) == shelf.Sound {
			count++
		}
	}
	return count
}

// misplaced fails unless each block is on its first live peers and no others.
func (c *cluster) misplaced(t *testing.T, content block.Content) error {
	t.Helper()
	for b := range content.Blocks {
		for rank, p := range c.ranked(b.ID) {
			want := shelf.Missing
			if rank < b.Replication {
				want = shelf.Sound
			}
			if got := p.state(t, b.ID); got != want {
				return fmt.Errorf("block %s has state %d, not %d, on the peer of rank %d", b.ID, got, want, rank)
			}
		}
	}
	return nil
}

// awaitRepair waits until every peer says that it is settled, with the given number of blocks short of copies.
func (c *cluster) awaitRepair(t *testing.T, short int) {
	t.Helper()
	ringtest.Eventually(t, func() error {
		total := 0
		for _, p := range c.live() {
			status := p.Repair.Status()
			if !status.Settled || len(status.Alive) != len(c.Live()) {
				return fmt.Errorf("%s reports %+v", p.node.Address(), status)
			}
			total += status.UnderReplicated
		}
		if total != short {
			return fmt.Errorf("%d blocks are under-replicated, not %d", total, short)
		}
		return nil
	})
}

// awaitOnly waits until no peer has an entry or a file for any block but those of the given content.
func (c *cluster) awaitOnly(t *testing.T, content block.Content) {
	t.Helper()
	kept := map[string]bool{}
	for b := range content.Blocks {
		kept[b.ID.String()] = true
	}
	ringtest.Eventually(t, func() error {
		for _, p := range c.live() {
			names, err := filepath.Glob(filepath.Join(p.node.Dir, "blocks", "*", "*"))
			must(t, err)
			arriving, err := p.disk.List("arriving")
			must(t, err)
			blocks, err := p.Shelf.List(nil, nil, math.MaxInt)
			must(t, err)
			for _, b := range blocks {
				names = append(names, b.ID.String())
			}
			for _, name := range slices.Concat(names, arriving) {
				if !kept[filepath.Base(name)] {
					return fmt.Errorf("%s still has %s", p.node.Address(), name)
				}
			}
		}
		return nil
	})
}

// noise returns bytes that depend only on their number.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data) // never fails
	return data
}

func layout(blockSize int64, replication int) files.Options {
	return files.Options{Layout: block.Layout{BlockSize: blockSize, Replication: replication}}
}

func writeAll(w *files.Writer, data []byte) (copies.Shortfall, error) {
	defer w.Close()
	for piece := range slices.Chunk(data, 50_001) {
		if _, err := w.Write(piece); err != nil {
			return copies.Shortfall{}, err
		}
	}
	return w.Commit()
}

func (p *peer) tryPut(ctx context.Context, name string, data []byte, options files.Options) (copies.Shortfall, error) {
	w, err := p.Files.Create(ctx, name, options)
	if err != nil {
		return copies.Shortfall{}, err
	}
	return writeAll(w, data)
}

// put writes a file with all its copies.
func (p *peer) put(t *testing.T, name string, data []byte, options files.Options) block.Content {
	t.Helper()
	shortfall, err := p.tryPut(t.Context(), name, data, options)
	must(t, err)
	if shortfall != (copies.Shortfall{}) {
		t.Fatalf("%s has a shortfall of %+v", name, shortfall)
	}
	return p.content(t, name)
}

func (p *peer) content(t *testing.T, name string) block.Content {
	t.Helper()
	info, err := p.Files.Stat(t.Context(), name)
	must(t, err)
	return info.Content
}

func (p *peer) read(ctx context.Context, content block.Content) ([]byte, error) {
	r := p.Files.Open(ctx, content, 0, math.MaxInt64)
	defer r.Close()
	return io.ReadAll(r)
}

func (p *peer) wantBytes(t *testing.T, content block.Content, want []byte) {
	t.Helper()
	got, err := p.read(t.Context(), content)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes that are not the %d written", len(got), len(want))
	}
}

func (p *peer) wantMissing(t *testing.T, name string) {
	t.Helper()
	_, err := p.Files.Stat(t.Context(), name)
	wantKind(t, err, errs.NotFound)
}

func wantKind(t *testing.T, err error, kind errs.Kind) {
	t.Helper()
	if err == nil || errs.KindOf(err) != kind {
		t.Fatalf("got %v, want an error of the kind %q", err, kind)
	}
}
