package files

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// meter is the exact size of a tree. A directory has one while it has a quota, and for a moment while it moves from
// one quota to another. A change under it updates it in the same transaction. Where there is none, a change does no
// extra read or write.
//
// A new meter is not counted, and then nothing under it can change. Whoever finds it so counts it: first they raise
// every shard's fence, which each change is conditional on, to shut out those who resolved their paths before there
// was a meter.
type meter struct {
	Quota   Quota
	Used    usage
	Counted bool
}

func fence(shard ledger.Shard) ledger.Key {
	return ledger.Partition{Table: ledger.TableFences, ID: uint64(shard)}.Key("")
}

// fences are the versions that this peer last saw, by shard. An old one only costs a retry.
type fences struct {
	mu       sync.Mutex
	versions []ledger.Version
}

// refreshFences reads the fences of some directories' shards, and returns all.
func (f *Files) refreshFences(ctx context.Context, dirs []DirID) ([]ledger.Version, error) {
	var keys []ledger.Key
	for _, dir := range dirs {
		keys = append(keys, fence(f.config.Ledger.ShardOf(uint64(dir))))
	}
	entries, err := f.config.Ledger.GetAll(ctx, keys...)
	f.fences.mu.Lock()
	defer f.fences.mu.Unlock()
	for i := 0; i < len(keys) && err == nil; i++ {
		seen := &f.fences.versions[keys[i].Partition.ID]
		*seen = max(*seen, entries[i].Version)
	}
	return slices.Clone(f.fences.versions), err
}

func (f *Files) raiseFences(ctx context.Context) error {
	var shards errgroup.Group
	for shard := range ledger.Shard(f.config.Ledger.Shards()) {
		shards.Go(func() error {
			var txn ledger.Txn
			txn.Put(fence(shard), nil)
			return f.config.Ledger.Commit(ctx, txn)
		})
	}
	return shards.Wait()
}

func (f *Files) loadMeter(ctx context.Context, dir DirID) (meter, ledger.Version, error) {
	entry, err := f.config.Ledger.Get(ctx, dir.meter())
	if err != nil || !entry.Exists() {
		return meter{Quota: unlimited}, ledger.Absent, err
	}
	m, err := wire.Decode[meter](entry.Value)
	return m, entry.Version, err
}

// again turns the result of a step that prepares the way into that of the try which needed it.
func again(err error) error {
	switch errs.KindOf(err) {
	case errs.Conflict:
		return errAgain
	case errs.Unknown: // the step is harmless either way, and the change itself was not made
		return errs.Unavailable.New("%w", err)
	}
	return cmp.Or(err, errAgain)
}

// startMeter gives a directory a meter with no limits. It always fails, as a rule with errAgain.
func (f *Files) startMeter(ctx context.Context, dir slot) error {
	var txn ledger.Txn
	dir.parent.require(&txn)
	dir.Dir.require(&txn)
	txn.Require(dir.key(), dir.version)
	dir.Metered = true
	txn.Put(dir.key(), wire.Encode(dir.inode))
	txn.Put(dir.Dir.meter(), wire.Encode(meter{Quota: unlimited}))
	return again(f.config.Ledger.Commit(ctx, txn))
}

// openAccount reads the meter of a directory that was found to have one.
func (f *Files) openAccount(ctx context.Context, name string, dir slot) (*account, error) {
	m, version, err := f.loadMeter(ctx, dir.Dir)
	if err != nil {
		return nil, err
	}
	// A move writes the meter. So if the directory is still in place now, the version vouches for the path too.
	switch entry, err := f.config.Ledger.Get(ctx, dir.key()); {
	case err != nil || entry.Version != dir.version:
		return nil, again(err)
	case version == ledger.Absent: // lost in a recovery
		return nil, f.startMeter(ctx, dir)
	case !m.Counted:
		return nil, again(f.count(ctx, dir, m, version))
	}
	return &account{meter: m, dir: dir.Dir, path: name, version: version}, nil
}

func (f *Files) count(ctx context.Context, dir slot, m meter, version ledger.Version) error {
	if err := f.raiseFences(ctx); err != nil {
		return err
	}
	total, err := f.As(System).summarize(ctx, "", dir.inode)
	if err != nil {
		return err
	}
	m.Used, m.Counted = usage{total.Dirs + total.Files, total.Space}, true
	var txn ledger.Txn
	txn.Require(dir.Dir.meter(), version)
	txn.Put(dir.Dir.meter(), wire.Encode(m))
	return f.config.Ledger.Commit(ctx, txn)
}
