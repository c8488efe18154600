package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/writes"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/wire"
)

const (
	sweepInterval = time.Second
	// sweptPerTxn keeps a transaction that removes entries with long names within the ledger's limits.
	sweptPerTxn = 256
)

// garbage is an inode that no directory holds any more.
type garbage struct {
	Inode inode
	// Ripe is set if nobody can be reading it, or if it has already waited out the grace period inside a tree.
	Ripe bool
	// Keep, if set, is how many blocks of the one extent a truncated file still has.
	Keep uint32 `cbor:",omitempty"`
}

func (f *Files) garbageQueue(near uint64) ledger.Partition {
	return ledger.Partition{Table: ledger.TableGarbage, ID: uint64(f.config.Ledger.ShardOf(near))}
}

// discard queues an inode for the sweeper, in the shard of the directory that the transaction takes it from.
func (f *Files) discard(txn *ledger.Txn, from DirID, g garbage) {
	if g.Inode.Dir != 0 || len(g.Inode.Content) > 0 {
		txn.Put(f.garbageQueue(uint64(from)).Key(rand.Text()), wire.Encode(g))
	}
}

// sighting is the newest garbage that a shard had at some time on this peer's clock.
type sighting struct {
	newest ledger.Version
	at     time.Time
}

type sweeper struct {
	*Files
	grace     time.Duration
	sightings map[ledger.Shard][]sighting
	pinned    func() (map[block.WriteID]bool, error)
}

// Sweep frees what has been deleted or abandoned, in the shards that this peer leads, until ctx ends. Readers of a
// deleted file get the grace period to finish.
func (f *Files) Sweep(ctx context.Context, grace time.Duration, log *slog.Logger) {
	s := sweeper{Files: f, grace: grace, sightings: map[ledger.Shard][]sighting{}}
	for routine.Wait(ctx, sweepInterval, nil) {
		if f.config.Recovery() != "" {
			continue
		}
		for _, shard := range f.config.Ledger.LedWith(ctx, ledger.TableGarbage, ledger.TableOpenWrites, ledger.TableLeases) {
			s.pinned = sync.OnceValues(func() (map[block.WriteID]bool, error) { return f.config.Writes.Pinned(ctx) })
			if err := errors.Join(s.sweepShard(ctx, shard), f.config.Writes.AbandonOrphans(ctx, shard), f.expireLeases(ctx, shard)); err != nil {
				log.Debug("a sweep was cut short", "shard", shard, "error", err)
			}
		}
	}
}

// ripeUpTo returns the newest version that this peer has known of for the whole grace period. Counting on its own
// clock, and not from a stamp in the record, keeps a peer with a wrong clock from cutting the period short.
func (s *sweeper) ripeUpTo(shard ledger.Shard) ledger.Version {
	seen := s.sightings[shard]
	for len(seen) > 1 && time.Since(seen[1].at) >= s.grace {
		seen = seen[1:]
	}
	if s.sightings[shard] = seen; len(seen) == 0 || time.Since(seen[0].at) < s.grace {
		return ledger.Absent
	}
	return seen[0].newest
}

// doomed is an inode and the key that still refers to it.
type doomed struct {
	key     ledger.Key
	version ledger.Version
	inode   inode
}

func (s *sweeper) sweepShard(ctx context.Context, shard ledger.Shard) error {
	queue, ripe, newest := s.garbageQueue(uint64(shard)), s.ripeUpTo(shard), ledger.Absent
	var batch []doomed
	for entry, err := range s.config.Ledger.Scan(ctx, queue) {
		if err != nil {
			return err
		}
		g, err := wire.Decode[garbage](entry.Value)
		if err != nil {
			return err
		}
		if newest = max(newest, entry.Version); !g.Ripe && entry.Version > ripe {
			continue
		}
		if g.Keep > 0 {
			if err := s.trim(ctx, queue.Key(entry.Name), g); err != nil {
				return err
			}
			continue
		}
		if g.Inode.Dir != 0 {
			if err := s.empty(ctx, g.Inode.Dir); err != nil {
				return err
			}
			g.Inode = inode{}
		}
		if batch = append(batch, doomed{queue.Key(entry.Name), entry.Version, g.Inode}); len(batch) == sweptPerTxn {
			if err := s.free(ctx, batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if newest > ripe {
		s.sightings[shard] = append(s.sightings[shard], sighting{newest, time.Now()})
	}
	return s.free(ctx, batch)
}

// empty closes a directory to newcomers and removes its entries.
func (s *sweeper) empty(ctx context.Context, dir DirID) error {
	var closing ledger.Txn
	for _, key := range []ledger.Key{dir.header(), dir.stamp(), dir.meter()} {
		closing.Delete(key)
	}
	if err := s.config.Ledger.Commit(ctx, closing); err != nil {
		return err
	}
	for page, err := range s.pages(ctx, dir) {
		if err != nil {
			return err
		}
		for entries := range slices.Chunk(page, sweptPerTxn) {
			batch := make([]doomed, len(entries))
			for i, found := range entries {
				batch[i] = doomed{found.key(), found.version, found.inode}
			}
			if err := s.free(ctx, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// trim frees the blocks that truncation has cut from a write.
func (s *sweeper) trim(ctx context.Context, key ledger.Key, g garbage) error {
	ids := []block.WriteID{g.Inode.Content[0].Write}
	if pinned, err := s.pinned(); err != nil || pinned[ids[0]] {
		return err
	}
	err := s.config.Ledger.Update(ctx, func(txn *ledger.Txn) error {
		txn.Delete(key)
		return s.config.Writes.Amend(ctx, txn, ids, func(terms *writes.Terms) { terms.Blocks = min(g.Keep, cmp.Or(terms.Blocks, g.Keep)) })
	})
	if err == nil {
		s.config.Writes.Announce(ctx, ids)
	}
	return err
}

// free deletes the keys and releases the files' writes. Directories and pinned files go on the queue, or stay on it.
func (s *sweeper) free(ctx context.Context, batch []doomed) error {
	var txn ledger.Txn
	var released []block.WriteID
	pieces := 0 // released or queued again
	for i, d := range batch {
		if pieces > MaxExtents { // the rest may not fit in the same transaction
			if err := s.free(ctx, batch[i:]); err != nil {
				return err
			}
			break
		}
		keep := d.inode.Dir != 0
		for _, extent := range d.inode.Content {
			pinned, err := s.pinned()
			if err != nil {
				return err
			}
			keep = keep || pinned[extent.Write]
		}
		if keep && d.key.Partition.Table == ledger.TableGarbage {
			continue
		}
		pieces += len(d.inode.Content)
		txn.Require(d.key, d.version)
		txn.Delete(d.key)
		if keep {
			s.discard(&txn, DirID(d.key.Partition.ID), garbage{Inode: d.inode, Ripe: true})
			continue
		}
		for _, extent := range d.inode.Content {
			writes.Release(&txn, extent.Write)
			released = append(released, extent.Write)
		}
	}
	err := s.config.Ledger.Commit(ctx, txn)
	if err == nil {
		s.config.Writes.Announce(ctx, released)
	}
	return err
}
