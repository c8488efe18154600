package files

import (
	"context"
	"slices"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/wire"
)

// change commits what build makes of a path, resolving it afresh whenever a condition fails.
func (f *Files) change(ctx context.Context, name string, build func(*ledger.Txn, trail) error) error {
	return f.update(ctx, func(txn *ledger.Txn) error {
		t, err := f.walk(ctx, name)
		if err != nil {
			return err
		}
		return build(txn, t)
	})
}

// Mkdir makes a directory. With parents it also makes those above it, and accepts one that exists.
func (f *Files) Mkdir(ctx context.Context, name string, parents bool) error {
	return f.change(ctx, name, func(txn *ledger.Txn, t trail) error {
		switch _, err := t.place(); {
		case t.last().Dir != 0 && parents:
			return nil
		case t.last().exists():
			return errs.Exists.At(t.path)
		case err != nil && !parents:
			return err
		}
		dir := newDirID()
		txn.Put(dir.header(), nil)
		f.link(txn, t, inode{Dir: dir, Modified: f.now()})
		return nil
	})
}

// link puts an inode at the end of a trail, making the directories that are missing and discarding what was there.
func (f *Files) link(txn *ledger.Txn, t trail, n inode) {
	for _, name := range slices.Backward(t.rest) {
		dir := newDirID()
		txn.Put(dir.header(), nil)
		txn.Put(dir.entries().Key(name), wire.Encode(n))
		n = inode{Dir: dir, Modified: f.now()}
	}
	f.replace(txn, t.last(), n)
}

func (f *Files) replace(txn *ledger.Txn, s slot, n inode) {
	s.unchanged(txn)
	txn.Put(s.key(), wire.Encode(n))
	f.discard(txn, s.parent, garbage{Inode: s.inode})
}

// Rename moves a file or a tree to a name that is free, in a directory that exists.
func (f *Files) Rename(ctx context.Context, from, to string) error {
	return f.change(ctx, from, func(txn *ledger.Txn, source trail) error {
		moved, err := source.existing()
		if err != nil {
			return err
		}
		target, err := f.walk(ctx, to)
		if err != nil {
			return err
		}
		place, err := target.place()
		if err != nil {
			return err
		}
		if place.exists() {
			return errs.Exists.At(target.path)
		}
		if source.isRoot() || moved.Dir != 0 && slices.ContainsFunc(target.slots, func(s slot) bool { return s.Dir == moved.Dir }) {
			return errs.Invalid.New("%s: cannot move a directory into itself", source.path)
		}
		// While every directory above the new place stays where it is, two crossed moves cannot make a cycle, and
		// nothing moves into a tree that has been deleted.
		for _, above := range target.slots[:len(target.slots)-1] {
			txn.Require(above.key(), above.version)
		}
		moved.unchanged(txn)
		txn.Delete(moved.key())
		f.replace(txn, place, moved.inode)
		return nil
	})
}

// Remove deletes a file or, if recursive is set, a whole tree, in one step. The space is freed later.
func (f *Files) Remove(ctx context.Context, name string, recursive bool) error {
	return f.change(ctx, name, func(txn *ledger.Txn, t trail) error {
		found, err := t.existing()
		switch {
		case err != nil:
			return err
		case found.Dir != 0 && !recursive:
			return errs.IsDirectory.At(t.path)
		case t.isRoot():
			return errs.Invalid.New("/: the root directory cannot be removed")
		}
		found.unchanged(txn)
		txn.Delete(found.key())
		f.discard(txn, found.parent, garbage{Inode: found.inode})
		return nil
	})
}
