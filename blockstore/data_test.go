package blockstore_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

func TestData(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4, time.Hour)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *cluster)
	}{
		{"edges", testEdges},
		{"ranges", testRanges},
		{"owner fails in mid-block", testOwnerFailsInMidBlock},
		{"full disks", testFullDisks},
		{"bad copy", testBadCopy},
		{"every copy damaged elsewhere", testEveryCopyDamagedElsewhere},
		{"every copy damaged alike", testEveryCopyDamagedAlike},
		{"death in mid-read", testDeathInMidRead}, // last, for it leaves a peer dead
	} {
		t.Run(test.name, func(t *testing.T) {
			defer c.setFaults(faults{})
			test.run(t, c)
		})
	}
}

func testEdges(t *testing.T, c *cluster) {
	peers := c.live()
	for _, blockSize := range []int{chunk, chunk + 1, 4 * chunk, 5*chunk - 13} {
		for i, size := range []int{0, 1, chunk - 1, chunk, chunk + 1, blockSize - 1, blockSize, blockSize + 1, 2*blockSize + chunk} {
			data := noise(size)
			content := peers[i%4].put(t, fmt.Sprint("/edge ", blockSize, i), data, layout(int64(blockSize), 3))
			must(t, c.misplaced(t, content))
			peers[(i+1)%4].wantBytes(t, content, data)
		}
	}
}

func testRanges(t *testing.T, c *cluster) {
	p, random := c.live()[0], rand.New(rand.NewPCG(1, 2))
	first, second := noise(9*chunk+5), noise(3*chunk)
	content := slices.Concat(p.put(t, "/first", first, layout(2*chunk+77, 2)), p.put(t, "/second", second, layout(chunk, 2)))
	data := slices.Concat(first, second)
	nearEdge := func() int {
		return max(0, random.IntN(14)*[]int{chunk, chunk + 77, 1001}[random.IntN(3)]+random.IntN(3)-1)
	}
	var local, total int64
	for i := range 300 {
		offset, length := nearEdge(), nearEdge()
		size := []int{509, chunk - 1, chunk, block.FrameSize, 3*chunk + 1}[random.IntN(5)]
		r := c.live()[i%4].Files.Open(t.Context(), content, int64(offset), int64(length))
		var got bytes.Buffer
		_, err := io.CopyBuffer(struct{ io.Writer }{&got}, r, make([]byte, size))
		must(t, errors.Join(err, r.Close()))
		if !bytes.Equal(got.Bytes(), data[min(offset, len(data)):min(offset+length, len(data))]) {
			t.Fatalf("%d bytes from %d, read %d at a time, are wrong", length, offset, size)
		}
		local, total = local+r.LocalBytes(), total+int64(got.Len())
	}
	if local == 0 || local == total {
		t.Errorf("%d of %d bytes were local", local, total)
	}

	_, err := p.Files.Open(t.Context(), content, -1, 10).Read(make([]byte, 10))
	wantKind(t, err, errs.Invalid)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := c.ranked(content[0].Block(0).ID)[0].read(ctx, content); len(got) > 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read of a local copy gave %d bytes and %v", len(got), err)
	}
}

func testOwnerFailsInMidBlock(t *testing.T, c *cluster) {
	data := noise(12 * chunk)
	for i, failure := range []error{errFull, syscall.EIO} {
		victim, writer := c.live()[i], c.live()[0] // once the writer's own disk, and once another's
		victim.disk.set(faults{writeError: failure, writeLimit: 5 * chunk})
		var content block.Content
		for try := 0; victim.disk.seen().refused == 0; try++ { // until the victim is an owner
			content = writer.put(t, fmt.Sprint("/mid-block ", i, try), data, layout(1<<20, 3))
		}
		if id := content[0].Block(0).ID; c.copiesOf(t, id) != 3 || victim.state(t, id) == shelf.Sound {
			t.Fatalf("after %q there are %d copies", failure, c.copiesOf(t, id))
		}
		victim.wantBytes(t, content, data)
		victim.disk.set(faults{})
		ringtest.Eventually(t, func() error { return c.misplaced(t, content) })
	}
}

func testFullDisks(t *testing.T, c *cluster) {
	p, data := c.live()[0], noise(16*chunk+9)
	p.disk.set(faults{free: new(int64(0))})
	content := p.put(t, "/elsewhere", data, files.Options{})
	for b := range content.Blocks {
		if c.copiesOf(t, b.ID) != 3 || p.state(t, b.ID) != shelf.Missing {
			t.Fatalf("block %s did not go round the full peer", b.ID)
		}
	}

	c.setFaults(faults{free: new(int64(2 << 20))})
	p.put(t, "/smaller than its block size", noise(2*chunk), layout(64<<20, 3))

	for _, full := range []faults{{free: new(int64(0))}, {writeError: errFull}} {
		c.setFaults(full)
		w, err := p.Files.Create(t.Context(), "/nowhere", layout(8*chunk, 3))
		must(t, err)
		_, _ = w.Write(data) // Commit must fail even for a caller that misses this error
		_, err = w.Commit()
		w.Close()
		wantKind(t, err, errs.NoSpace)
	}
	c.setFaults(faults{free: new(int64(0))})
	_, err := p.tryPut(t.Context(), "/nowhere", noise(1), files.Options{})
	wantKind(t, err, errs.NoSpace)
	p.wantMissing(t, "/nowhere")
	p.wantBytes(t, content, data)
	must(t, p.Files.Remove(t.Context(), "/elsewhere", false))
}

// oneBlock writes a file of one block, and returns the peers in its order.
func (c *cluster) oneBlock(t *testing.T, name string, data []byte) (block.Content, block.ID, []*peer) {
	content := c.live()[0].put(t, name, data, layout(64<<20, 3))
	id := content[0].Block(0).ID
	return content, id, c.ranked(id)
}

func awaitRewritten(t *testing.T, peers []*peer) {
	t.Helper()
	ringtest.Eventually(t, func() error {
		if slices.ContainsFunc(peers, func(p *peer) bool { return p.disk.isRotten() }) {
			return errors.New("a copy is still rotten")
		}
		return nil
	})
}

func testBadCopy(t *testing.T, c *cluster) {
	data := noise(6 * chunk)
	content, id, peers := c.oneBlock(t, "/bad copy", data)
	for _, reader := range []*peer{peers[0], peers[3]} { // the bad copy's own peer, and one with none
		peers[0].disk.rot(id, 3)
		reader.wantBytes(t, content, data)
		awaitRewritten(t, peers[:1]) // only the reader can have told it
		ringtest.Eventually(t, func() error { return c.misplaced(t, content) })
	}
}

func testEveryCopyDamagedElsewhere(t *testing.T, c *cluster) {
	data := noise(6*chunk + 1)
	content, id, peers := c.oneBlock(t, "/patchwork", data)
	for i, p := range peers[:3] {
		p.disk.rot(id, int64(2*i+1))
	}
	peers[3].wantBytes(t, content, data)
	if peers[0].disk.seen().rotRead == 0 || peers[1].disk.seen().rotRead == 0 {
		t.Fatal("the read did not meet the damage in two copies")
	}
	peers[2].wantBytes(t, content, data)
	awaitRewritten(t, peers)
}

func testEveryCopyDamagedAlike(t *testing.T, c *cluster) {
	data := noise(5 * chunk)
	content, id, peers := c.oneBlock(t, "/ruined", data)
	for _, p := range peers[:3] {
		p.disk.rot(id, 2)
	}
	got, err := peers[3].read(t.Context(), content)
	wantKind(t, err, errs.Corrupt)
	if !bytes.Equal(got, data[:2*chunk]) {
		t.Fatalf("got %d bytes, not the two sound chunks", len(got))
	}
	c.awaitRepair(t, 1) // repair gives up, and says so
	must(t, peers[0].Files.Remove(t.Context(), "/ruined", false))
	c.awaitRepair(t, 0)

	// A disk that fails is not a file that was deleted.
	content = peers[0].put(t, "/unopenable", data, layout(1<<20, 1))
	holder := c.ranked(content[0].Block(0).ID)[0]
	holder.disk.set(faults{openError: syscall.EIO})
	_, err = holder.read(t.Context(), content)
	wantKind(t, err, errs.Corrupt)
	holder.disk.set(faults{})
	holder.wantBytes(t, content, data)
}

func testDeathInMidRead(t *testing.T, c *cluster) {
	data := noise(6 << 20) // more than a stream buffers
	content, _, peers := c.oneBlock(t, "/long", data)
	r := peers[3].Files.Open(t.Context(), content, 0, content.Size())
	defer r.Close()
	got := make([]byte, len(data))
	_, err := io.ReadFull(r, got[:chunk+5])
	must(t, err)
	c.Kill(peers[0].node)
	before := peers[1].disk.seen().opened
	_, err = io.ReadFull(r, got[chunk+5:])
	must(t, err)
	if !bytes.Equal(got, data) {
		t.Error("the bytes are wrong")
	}
	if peers[1].disk.seen().opened == before {
		t.Error("the read never moved to the second copy")
	}
}
