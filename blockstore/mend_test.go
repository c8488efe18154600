package blockstore_test

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/ledger"
)

// entryOf finds a name in the ledger, whichever directory it is in.
func (p *peer) entryOf(t *testing.T, name string) (ledger.Key, []byte) {
	t.Helper()
	dirs, err := p.node.Ledger.Partitions(t.Context(), ledger.TableEntries)
	must(t, err)
	for _, id := range dirs {
		key := ledger.Partition{Table: ledger.TableEntries, ID: id}.Key(name)
		if entry, err := p.node.Ledger.Get(t.Context(), key); err == nil && entry.Exists() {
			return key, entry.Value
		}
	}
	t.Fatalf("no directory has %s", name)
	return ledger.Key{}, nil
}

// The damage is what it would be if some shards had lost their last changes and others had not.
func TestMendRepairsWhatLostShardsLeave(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, time.Hour)
	p, ctx := c.live()[0], t.Context()
	for i, name := range []string{"/a/doubled", "/b/nameless", "/c/unnamed/deep/saved", "/d/emptied"} {
		must(t, p.Files.Mkdir(ctx, path.Dir(name), true))
		p.put(t, name, noise(i+1), files.Options{})
	}
	must(t, p.Files.SetQuota(ctx, "/", quota(99, 99)))
	doubled, saved := p.content(t, "/a/doubled"), p.content(t, "/c/unnamed/deep/saved")

	var damage ledger.Txn
	_, inode := p.entryOf(t, "doubled")
	nameless, _ := p.entryOf(t, "nameless")
	unnamed, _ := p.entryOf(t, "unnamed")
	emptied, _ := p.entryOf(t, "emptied")
	damage.Put(nameless.Partition.Key("twin"), inode)
	for _, key := range []ledger.Key{nameless, unnamed, emptied, emptied.Partition.Key("")} {
		damage.Delete(key)
	}
	must(t, p.node.Ledger.Commit(ctx, damage))

	mend := func() string {
		findings, err := p.Files.Mend(ctx, func(*ledger.Txn) {}, func(context.Context) ([]files.Staging, error) { return nil, nil })
		must(t, err)
		return strings.Join(findings, "\n")
	}
	findings := mend()
	for _, want := range []string{"/b/twin was a second name", "/d has lost what it held", files.LostAndFound + "/", "names are lost: 2"} {
		if !strings.Contains(findings, want) {
			t.Errorf("%q is not among the findings:\n%s", want, findings)
		}
	}
	if again := mend(); again != "" {
		t.Errorf("mending again finds:\n%s", again)
	}
	c.awaitOnly(t, slices.Concat(doubled, saved))
	p.wantNames(t, "/b")
	for found, err := range p.Files.List(ctx, files.LostAndFound) {
		must(t, err)
		p.wantBytes(t, p.content(t, path.Join(files.LostAndFound, found.Name, "deep/saved")), noise(3))
	}
	p.put(t, "/d/new", noise(5), files.Options{})
	p.wantExactMeter(t, "/")
}
