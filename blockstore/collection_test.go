package blockstore_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/ringtest"
)

// startWrite returns a writer that has stored its first block and is not committed, and that block.
func (p *peer) startWrite(t *testing.T, name string, data []byte) (*files.Writer, block.Content) {
	t.Helper()
	list := func() []block.Info {
		blocks, err := p.Shelf.List(nil, nil, math.MaxInt)
		must(t, err)
		return blocks
	}
	before := list()
	w, err := p.Files.Create(t.Context(), name, layout(5*chunk, 3))
	must(t, err)
	t.Cleanup(w.Close)
	_, err = w.Write(data)
	must(t, err)
	var fresh []block.Info
	ringtest.Eventually(t, func() error {
		if fresh = slices.DeleteFunc(list(), func(b block.Info) bool { return slices.Contains(before, b) }); len(fresh) == 0 {
			return errors.New("no block has been stored")
		}
		return nil
	})
	return w, block.Content{{Write: fresh[0].ID.Write, Size: 5 * chunk, Layout: layout(5*chunk, 3).Layout}}
}

func TestCollection(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Second)
	p, ctx, data := c.live()[0], t.Context(), noise(9*chunk+1)
	must(t, p.Files.Mkdir(ctx, "/tree/a/b", true))
	deleted := p.put(t, "/deleted", data, files.Options{})
	p.put(t, "/overwritten", data, files.Options{})
	p.put(t, "/tree/a/b/file", data, files.Options{})
	pinned := slices.Concat(p.put(t, "/pinned", data, files.Options{}), p.put(t, "/tree/a/pinned", data, files.Options{}))
	for _, txn := range p.Writes.Pin(7, "job", []block.WriteID{pinned[0].Write, pinned[1].Write}) {
		must(t, p.node.Ledger.Commit(ctx, txn))
	}
	abandoned, _ := p.startWrite(t, "/abandoned", data)
	slow, slowBlock := p.startWrite(t, "/slow", data[:5*chunk])
	abandoned.Close()

	kept := p.put(t, "/overwritten", noise(5), files.Options{Overwrite: true})
	must(t, errors.Join(p.Files.Remove(ctx, "/tree", true), p.Files.Remove(ctx, "/pinned", false)))
	began := time.Now()
	must(t, p.Files.Remove(ctx, "/deleted", false))
	ringtest.Eventually(t, func() error {
		if needed, err := p.Writes.Needed(ctx, []block.WriteID{deleted[0].Write}); err != nil || needed[0] {
			return errors.Join(err, errors.New("the deleted file's write is still needed"))
		}
		return nil
	})
	if waited := time.Since(began); waited < grace {
		t.Errorf("a deleted file was released after %s", waited)
	}
	c.awaitOnly(t, slices.Concat(kept, pinned, slowBlock))
	_, err := p.read(ctx, deleted)
	wantKind(t, err, errs.NotFound)
	p.wantBytes(t, pinned, slices.Concat(data, data))

	// A write that is merely slow has outlived all those sweeps.
	_, err = slow.Commit()
	must(t, err)
	p.wantBytes(t, p.content(t, "/slow"), data[:5*chunk])

	// Neither the writes of a dead peer nor files that are no longer pinned are kept.
	doomed := c.live()[2]
	doomed.startWrite(t, "/orphan", data)
	var unpin ledger.Txn
	for entry, err := range p.node.Ledger.Scan(ctx, p.Writes.Pins(7, "job").Partition) {
		must(t, err)
		unpin.Delete(p.Writes.Pins(7, "job").Partition.Key(entry.Name))
	}
	must(t, p.node.Ledger.Commit(ctx, unpin))
	c.Kill(doomed.node)
	c.awaitOnly(t, slices.Concat(kept, slowBlock))
	p.wantBytes(t, kept, noise(5))
}
