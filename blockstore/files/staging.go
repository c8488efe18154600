package files

import (
	"context"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
)

// movesPerTxn keeps a transaction of moves with long names within the ledger's limits.
const movesPerTxn = 256

// Staging is a directory that is being built out of sight. Anyone may add files to Scratch, even too late. Only
// those that are picked move to Final, which then gets a name.
type Staging struct {
	Scratch, Final DirID
	Layout         block.Layout
}

// NewStaging picks a staging area in the shard of a partition. It exists once Stage's transaction has committed.
func (f *Files) NewStaging(near uint64, layout block.Layout) (Staging, error) {
	shards := DirID(f.config.Ledger.Shards())
	scratch := newDirID()/shards*shards + DirID(f.config.Ledger.ShardOf(near))
	layout = layout.Or(f.config.Layout)
	return Staging{Scratch: scratch, Final: scratch + shards, Layout: layout}, layout.Validate()
}

// Stage adds the making of a staging area to txn.
func (s Staging) Stage(txn *ledger.Txn) {
	txn.Put(s.Scratch.header(), nil)
	txn.Put(s.Final.header(), nil)
}

// CreateStaged is Create for a file in a staging area.
func (f *Files) CreateStaged(ctx context.Context, s Staging, name string) (*Writer, error) {
	return f.create(ctx, target{options: Options{Layout: s.Layout}, find: func(ctx context.Context) (DirID, error) {
		return s.Scratch, f.checkStaging(ctx, s)
	}}, name)
}

func (f *Files) checkStaging(ctx context.Context, s Staging) error {
	header, err := f.config.Ledger.Get(ctx, s.Scratch.header())
	if err == nil && !header.Exists() {
		return errs.NotFound.New("the output has been published or given up already")
	}
	return err
}

// Pick gives a staged file its final name. With no staged file it makes an empty one.
type Pick struct{ Staged, Name string }

// Publication says what to make of a staging area.
type Publication struct {
	Picks     []Pick
	Path      string
	Overwrite bool
	// Guard adds the publisher's own conditions to each transaction, and its own writes to the last one.
	Guard func(txn *ledger.Txn, last bool) error
}

// Publish makes a directory of the picked files appear in one step, along with any missing parents. It may be
// called again, with the same names, until it has taken effect.
func (f *Files) Publish(ctx context.Context, s Staging, p Publication) error {
	picks := p.Picks
	if err := checkPicks(picks); err != nil {
		return err
	}
	for ; len(picks) > movesPerTxn; picks = picks[movesPerTxn:] {
		err := f.update(ctx, func(txn *ledger.Txn) error {
			if err := p.Guard(txn, false); err != nil {
				return err
			}
			return f.pick(ctx, txn, s, picks[:movesPerTxn])
		})
		if err != nil {
			return err
		}
	}
	return f.change(ctx, p.Path, func(txn *ledger.Txn, t trail) error {
		if err := p.Guard(txn, true); err != nil {
			return err
		}
		if t.isRoot() || t.last().exists() && !p.Overwrite {
			return errs.Exists.At(t.path)
		}
		f.link(txn, t, inode{Dir: s.Final, Modified: f.now()})
		f.closeScratch(txn, s)
		return f.pick(ctx, txn, s, picks)
	})
}

// checkPicks keeps each write to one link: with two, deleting either file would free the other's blocks.
func checkPicks(picks []Pick) error {
	staged, named := map[string]bool{}, map[string]bool{}
	for _, p := range picks {
		if err := checkName(p.Name); err != nil {
			return err
		}
		if named[p.Name] || staged[p.Staged] {
			return errs.Invalid.New("%s: that name or its staged file is picked twice", p.Name)
		}
		named[p.Name], staged[p.Staged] = true, p.Staged != ""
	}
	return nil
}

func (f *Files) pick(ctx context.Context, txn *ledger.Txn, s Staging, picks []Pick) error {
	if err := f.checkStaging(ctx, s); err != nil {
		return err
	}
	s.Scratch.require(txn)
	var staged, names []string
	for _, p := range picks {
		staged, names = append(staged, p.Staged), append(names, p.Name)
	}
	sources, err := f.lookUp(ctx, s.Scratch, slices.DeleteFunc(staged, func(name string) bool { return name == "" })...)
	if err != nil {
		return err
	}
	places, err := f.lookUp(ctx, s.Final, names...)
	if err != nil {
		return err
	}
	for i, p := range picks {
		if p.Staged == "" {
			f.replace(txn, places[i], inode{Modified: f.now(), Layout: s.Layout})
			continue
		}
		source := sources[0]
		if sources = sources[1:]; source.exists() {
			source.unchanged(txn)
			txn.Delete(source.key())
			f.replace(txn, places[i], source.inode)
		} else if !places[i].exists() { // otherwise an earlier call has moved it
			return errs.NotFound.New("the staged file %s is missing", p.Staged)
		}
	}
	return nil
}

func (f *Files) closeScratch(txn *ledger.Txn, s Staging) {
	s.Scratch.require(txn)
	txn.Delete(s.Scratch.header())
	f.discard(txn, s.Scratch, garbage{Inode: inode{Dir: s.Scratch}, Ripe: true})
}

// Abandon adds to txn the end of a staging area, on condition that it has not been published or abandoned.
func (f *Files) Abandon(txn *ledger.Txn, s Staging) {
	f.closeScratch(txn, s)
	f.discard(txn, s.Final, garbage{Inode: inode{Dir: s.Final}, Ripe: true})
}
