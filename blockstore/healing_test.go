package blockstore_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

// putMany stores enough large and small blocks that every peer is all but sure to own some of each.
func (p *peer) putMany(t *testing.T) (block.Content, []byte) {
	large, small := noise(20*(chunk+1)), noise(20*chunk)
	content := slices.Concat(p.put(t, "/large", large, layout(chunk+1, 3)), p.put(t, "/small", small, layout(chunk, 3)))
	return content, slices.Concat(large, small)
}

func TestBlocksFollowTheRing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, time.Second)
	founder := c.live()[0]
	content, data := founder.putMany(t)

	c.Grow(t, 5)
	c.awaitRepair(t, 0)
	must(t, c.misplaced(t, content))
	if !slices.ContainsFunc(slices.Collect(content.Blocks), func(b block.Info) bool { return founder.state(t, b.ID) == shelf.Missing }) {
		t.Fatal("the founder had no surplus to drop")
	}

	c.Kill(founder.node)
	c.Settle(t)
	c.awaitRepair(t, 0)
	must(t, c.misplaced(t, content))
	c.live()[0].wantBytes(t, content, data)
}

func TestNothingMovesForASilentPeer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4, time.Hour)
	content, data := c.live()[0].putMany(t)
	c.awaitRepair(t, 0)
	silent := c.live()[3]
	var held []block.ID
	for b := range content.Blocks {
		if silent.state(t, b.ID) == shelf.Sound {
			held = append(held, b.ID)
		}
	}
	c.setFaults(faults{})
	c.Kill(silent.node)
	ringtest.Eventually(t, func() error {
		short := 0
		for _, p := range c.live() {
			if status := p.Repair.Status(); len(status.Alive) == 3 && !status.Settled {
				short += status.UnderReplicated
			}
		}
		if short == 0 || short != len(held) {
			return fmt.Errorf("%d of %d blocks are reported short", short, len(held))
		}
		return nil
	})
	c.live()[0].wantBytes(t, content, data)
	for _, id := range held {
		if count := c.copiesOf(t, id); count != 2 {
			t.Fatalf("block %s has %d live copies", id, count)
		}
	}

	c.Start(t, silent.node.Dir)
	c.awaitRepair(t, 0)
	must(t, c.misplaced(t, content))
	for _, p := range c.live() {
		if placed := p.disk.seen().placed; placed > 0 {
			t.Errorf("%d blocks were copied to %s", placed, p.node.Address())
		}
	}
}

func TestWritingWithAPeerDown(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Hour)
	p, other, dead := c.live()[0], c.live()[1], c.live()[2]
	c.Kill(dead.node)
	var content block.Content
	var data []byte
	for _, size := range []int{10, 2 * chunk} {
		name := fmt.Sprint("/", size)
		shortfall, err := p.tryPut(t.Context(), name, noise(size), files.Options{})
		must(t, err)
		if shortfall != (copies.Shortfall{Copies: 2, Wanted: 3}) {
			t.Errorf("%d bytes: the shortfall is %+v", size, shortfall)
		}
		content, data = append(content, p.content(t, name)...), append(data, noise(size)...)
	}
	c.awaitRepair(t, 2)

	other.disk.set(faults{writeError: errs.Other})
	_, err := p.tryPut(t.Context(), "/one copy", noise(2*chunk), files.Options{})
	wantKind(t, err, errs.Unavailable)
	p.wantMissing(t, "/one copy")
	other.disk.set(faults{})

	c.Start(t, dead.node.Dir)
	c.awaitOnly(t, content)
	c.awaitRepair(t, 0)
	must(t, c.misplaced(t, content))
	c.live()[2].wantBytes(t, content, data)
}
