package blockstore_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/ledger"
)

// outsiders returns, for each shard of four peers, the one that has no vote in it.
func (c *cluster) outsiders(t *testing.T) map[ledger.Shard]identity.PeerID {
	t.Helper()
	outsiders := map[ledger.Shard]identity.PeerID{}
	for _, p := range c.Live() {
		groups, err := p.Ledger.Status(t.Context())
		must(t, err)
		for _, group := range groups {
			for _, other := range c.Live() {
				if group.Leads && !slices.Contains(group.Voters, other.ID()) {
					outsiders[group.Group] = other.ID()
				}
			}
		}
	}
	return outsiders
}

func TestAPathNeedsNoShardThatItOnceLedTo(t *testing.T) {
	t.Parallel()
	// With so many shards, some have other voters than the root directory's.
	c, ctx := startAdjusted(t, 4, func(config *ring.Config) { config.Shards = 16 }), t.Context()
	first := c.live()[0]
	var name string
	var notInRoot, notInDir identity.PeerID
	for seen := []uint64{1}; notInDir == notInRoot || notInDir == "" || notInRoot == ""; {
		name = fmt.Sprint("/d", len(seen))
		must(t, first.Files.Mkdir(ctx, name, false))
		dirs, err := first.node.Ledger.Partitions(ctx, ledger.TableEntries)
		must(t, err)
		made := dirs[slices.IndexFunc(dirs, func(id uint64) bool { return !slices.Contains(seen, id) })]
		outsiders := c.outsiders(t)
		seen, notInRoot, notInDir = append(seen, made), outsiders[1], outsiders[first.node.Ledger.ShardOf(made)]
	}
	reader, mover := c.peers[notInDir], c.peers[notInRoot]
	reader.wantMissing(t, name+"/f")
	must(t, mover.Files.Rename(ctx, name, "/moved"))

	// These two are a majority of the directory's shard, and not of the root's.
	c.Kill(mover.node)
	c.Kill(slices.DeleteFunc(c.live(), func(p *peer) bool { return p == reader })[0].node)
	reader.wantMissing(t, name+"/f")
}
