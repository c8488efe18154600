package files

import (
	"cmp"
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
	scratch := trail{slots: []slot{{inode: inode{Dir: s.Scratch}}}}
	return f.As(System).open(ctx, target{options: Options{Layout: s.Layout}, computed: true, find: func(ctx context.Context) (trail, error) {
		return scratch, f.checkStaging(ctx, s)
	}}, name)
}

func (f *Files) checkStaging(ctx context.Context, s Staging) error {
	_, _, err := f.lookUpStaged(ctx, s, nil, nil)
	return err
}

// lookUpStaged reads names in both directories of a staging area, which must still be open.
func (f *Files) lookUpStaged(ctx context.Context, s Staging, scratch, final []string) (sources, places []slot, err error) {
	entries, err := f.config.Ledger.GetAll(ctx, slices.Concat([]ledger.Key{s.Scratch.header()}, s.Scratch.keys(scratch), s.Final.keys(final))...)
	if err != nil || !entries[0].Exists() {
		return nil, nil, cmp.Or(err, errs.NotFound.New("the output has been published or given up already"))
	}
	if sources, err = slotsIn(s.Scratch, entries[1:1+len(scratch)]); err == nil {
		places, err = slotsIn(s.Final, entries[1+len(scratch):])
	}
	return sources, places, err
}

// Staged describes files of a staging area.
func (f *Files) Staged(ctx context.Context, s Staging, names []string) (infos []Info, err error) {
	for some := range slices.Chunk(names, movesPerTxn) {
		slots, err := f.lookUp(ctx, s.Scratch, some...)
		if err != nil {
			return nil, err
		}
		for _, found := range slots {
			if !found.exists() {
				return nil, errs.NotFound.New("the staged file %s is missing", found.name)
			}
			infos = append(infos, found.info(found.name))
		}
	}
	return infos, nil
}

// Unstage deletes those of some files that are still in a staging area.
func (f *Files) Unstage(ctx context.Context, s Staging, names []string) error {
	for some := range slices.Chunk(names, movesPerTxn) {
		err := f.update(ctx, func(e *edit) error {
			s.Scratch.require(e.Txn)
			slots, _, err := f.lookUpStaged(ctx, s, some, nil)
			for _, found := range slots {
				e.unlink(found)
				f.discard(e.Txn, s.Scratch, garbage{Inode: found.inode, Ripe: true})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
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
	t, err := f.walk(ctx, p.Path)
	if err = cmp.Or(checkPicks(p.Picks), err); err != nil {
		return err
	}
	picks, group := p.Picks, t.slots[max(0, len(t.slots)-2)].inode
	pickEarly := func(count int) error {
		err := f.update(ctx, func(e *edit) error {
			if err := p.Guard(e.Txn, false); err != nil {
				return err
			}
			return e.pick(s, picks[:count], group)
		})
		if err == nil {
			picks = picks[count:]
		}
		return err
	}
	for len(picks) > movesPerTxn {
		if err := pickEarly(movesPerTxn); err != nil {
			return err
		}
	}
	return f.change(ctx, p.Path, func(e *edit, t trail) error {
		if err := p.Guard(e.Txn, true); err != nil {
			return err
		}
		if err := f.checkPublish(ctx, t, p.Overwrite); err != nil {
			return err
		}
		dir := f.newDir(t.parent().inode, s.Final)
		if len(meteredIn(t.above())) > 0 {
			if len(picks) > 0 { // so that the directory can simply be counted
				return again(pickEarly(len(picks)))
			}
			if err := e.chargeForOutput(t, dir); err != nil {
				return err
			}
		}
		e.link(t, dir)
		f.closeScratch(e.Txn, s)
		return e.pick(s, picks, group)
	})
}

func (e *edit) chargeForOutput(t trail, dir inode) error {
	total, err := e.files.summarize(e.ctx, t.path, dir)
	if err == nil {
		_, _, err = e.release(t, false)
	}
	if err != nil {
		return err
	}
	return e.charge(t.above(), t.path, usage{total.Dirs + total.Files + int64(len(t.rest)), total.Space})
}

// CheckPublish fails if the user could not publish at a path now.
func (f *Files) CheckPublish(ctx context.Context, name string, overwrite bool) error {
	t, err := f.walk(ctx, name)
	if err != nil {
		return err
	}
	return f.checkPublish(ctx, t, overwrite)
}

func (f *Files) checkPublish(ctx context.Context, t trail, overwrite bool) error {
	switch {
	case t.isRoot() || t.last().exists() && !overwrite:
		return errs.Exists.At(t.path)
	case t.last().exists():
		return f.mayDelete(ctx, t)
	}
	return f.mayLink(t)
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

// pick gives the files to the user, and to the group of a directory.
func (e *edit) pick(s Staging, picks []Pick, group inode) error {
	f := e.files
	s.Scratch.require(e.Txn)
	var staged, names []string
	for _, p := range picks {
		staged, names = append(staged, p.Staged), append(names, p.Name)
	}
	sources, places, err := f.lookUpStaged(e.ctx, s, slices.DeleteFunc(staged, func(name string) bool { return name == "" }), names)
	if err != nil {
		return err
	}
	for i, p := range picks {
		file := f.newFile(group, s.Layout)
		if p.Staged == "" {
			e.replace(places[i], file)
			continue
		}
		source := sources[0]
		if sources = sources[1:]; source.exists() {
			file.Content = source.Content
			e.unlink(source)
			e.replace(places[i], file)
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
