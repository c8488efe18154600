package files

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/starling/starling/ring/errs"
)

// Mkdir makes a directory. With parents it also makes those above it, and accepts one that exists.
func (f *Files) Mkdir(ctx context.Context, name string, parents bool) error {
	return f.MkdirWith(ctx, name, parents, Attributes{})
}

// MkdirWith is Mkdir with attributes for each directory that it makes.
func (f *Files) MkdirWith(ctx context.Context, name string, parents bool, attributes Attributes) error {
	return f.change(ctx, name, func(e *edit, t trail) error {
		switch _, err := t.place(); {
		case t.last().Dir != 0 && parents:
			return nil
		case t.last().exists():
			return errs.Exists.At(t.path)
		case err != nil && !parents:
			return err
		}
		dir, err := f.user.set(t.path, f.newDir(t.parent().inode, newDirID()), attributes)
		if err := cmp.Or(f.mayLink(t), err); err != nil {
			return err
		}
		e.Put(dir.Dir.header(), nil)
		e.link(t, dir)
		return e.charge(t.above(), t.path, usage{Names: int64(1 + len(t.rest))})
	})
}

// mayLink checks the right to fill the last slot of a trail.
func (f *Files) mayLink(t trail) error {
	return f.user.need(pathOf(t.above()), t.parent().inode, Write)
}

// MakeHome makes the user's home directory if there is none, whatever their rights to the directories above it.
func (f *Files) MakeHome(ctx context.Context) error {
	system := f.As(System)
	if info, err := system.Stat(ctx, f.user.Home()); err == nil && info.IsDir {
		return nil
	}
	if err := system.Mkdir(ctx, HomesDir, true); err != nil {
		return err
	}
	return system.MkdirWith(ctx, f.user.Home(), true, Attributes{Owner: f.user.Name})
}

// Rename moves a file or a tree to a name that is free, in a directory that exists.
func (f *Files) Rename(ctx context.Context, from, to string) error {
	return f.move(ctx, from, to, false)
}

// Replace is Rename, but a file may take the place of a file, and a directory that of an empty one.
func (f *Files) Replace(ctx context.Context, from, to string) error {
	return f.move(ctx, from, to, true)
}

func (f *Files) move(ctx context.Context, from, to string, replace bool) error {
	return f.update(ctx, func(e *edit) error {
		source, target, err := f.walkBoth(ctx, from, to)
		if err != nil {
			return err
		}
		moved := source.last()
		switch place, err := target.place(); {
		case err != nil:
			return err
		case place.exists() && (!replace || place.key() == moved.key()):
			return errs.Exists.At(target.path)
		case moved.Dir != 0 && strings.HasPrefix(target.path, strings.TrimSuffix(source.path, "/")+"/"):
			return errs.Invalid.New("%s: cannot move a directory into itself", source.path)
		case slices.ContainsFunc(target.slots, func(s slot) bool { return moved.Dir != 0 && s.Dir == moved.Dir }):
			return errAgain // someone has moved it there since it was found
		case place.exists():
			if err := e.giveWay(target, moved.Dir != 0); err != nil {
				return err
			}
		}
		if err := cmp.Or(f.user.mayUnlink(source.path, source.parent().inode, moved.inode), f.mayLink(target)); err != nil {
			return err
		}
		// While every directory above the new place stays where it is, two crossed moves cannot make a cycle, and
		// nothing moves into a tree that has been deleted. A new name in the same directory risks neither.
		if moved.parent != target.last().parent {
			for _, above := range target.above()[1:] {
				e.Require(above.key(), above.version)
			}
		}
		arrival, size := moved.inode, usage{}
		if !slices.Equal(meteredIn(source.above()), meteredIn(target.above())) {
			if arrival, size, err = e.release(source, true); err != nil {
				return err
			}
		}
		e.unlink(moved)
		e.replace(target.last(), arrival)
		return e.charge(target.above(), target.path, size)
	})
}

var errRootStays = errs.Invalid.New("/: the root directory cannot be removed")

// giveWay prepares the end of a trail for being replaced or removed: a file, or if isDir is set an empty directory.
func (e *edit) giveWay(t trail, isDir bool) error {
	s, f := t.last(), e.files
	switch {
	case t.isRoot():
		return errRootStays
	case s.Dir != 0 && !isDir:
		return errs.IsDirectory.At(t.path)
	case s.Dir == 0 && isDir:
		return errs.NotDirectory.At(t.path)
	}
	if err := f.user.mayUnlink(t.path, t.parent().inode, s.inode); err != nil {
		return err
	}
	if isDir {
		// Whatever adds an entry writes the stamp and requires the header.
		stamp, err := f.config.Ledger.Get(e.ctx, s.Dir.stamp())
		if err != nil {
			return err
		}
		for _, err := range f.pages(e.ctx, s.Dir) {
			return cmp.Or(err, errs.NotEmpty.At(t.path))
		}
		e.Require(s.Dir.stamp(), stamp.Version)
		e.Delete(s.Dir.header())
	}
	return e.charge(t.above(), t.path, usage{}.minus(s.usage()))
}

func (e *edit) remove(s slot) {
	e.unlink(s)
	e.files.discard(e.Txn, s.parent, garbage{Inode: s.inode})
}

// RemoveEmpty deletes a directory that holds nothing.
func (f *Files) RemoveEmpty(ctx context.Context, name string) error {
	return f.changeExisting(ctx, name, func(e *edit, t trail) error {
		e.remove(t.last())
		return e.giveWay(t, true)
	})
}

// Remove deletes a file or, if recursive is set, a whole tree, in one step. The space is freed later.
func (f *Files) Remove(ctx context.Context, name string, recursive bool) error {
	return f.change(ctx, name, func(e *edit, t trail) error {
		if err := f.checkRemove(ctx, t, recursive); err != nil {
			return err
		}
		e.remove(t.last())
		_, _, err := e.release(t, false)
		return err
	})
}

// CheckRemove fails if Remove would be refused.
func (f *Files) CheckRemove(ctx context.Context, name string, recursive bool) error {
	t, err := f.walk(ctx, name)
	if err != nil {
		return err
	}
	return f.checkRemove(ctx, t, recursive)
}

func (f *Files) checkRemove(ctx context.Context, t trail, recursive bool) error {
	switch found, err := t.existing(); {
	case err != nil:
		return err
	case found.Dir != 0 && !recursive:
		return errs.IsDirectory.At(t.path)
	}
	return f.mayDelete(ctx, t)
}

// MaxExtents bounds the pieces that concatenation can make a file of, so that its entry fits in a transaction.
const MaxExtents = 1000

// Concat moves the bytes of some files to the end of another in the same directory, and removes them, in one step.
// It copies nothing, but repair then gives the bytes the replication of the file that they have joined.
func (f *Files) Concat(ctx context.Context, name string, sources []string) error {
	var names []string
	for _, source := range sources {
		if path.Dir(path.Clean(source)) != path.Dir(path.Clean(name)) {
			return errs.Invalid.New("%s: it is not in the same directory as %s", source, name)
		}
		names = append(names, path.Base(path.Clean(source)))
	}
	if len(names) == 0 || len(names) > MaxExtents {
		return errs.Invalid.New("%s: from 1 to %d files can be joined to it, not %d", name, MaxExtents, len(names))
	}
	return f.changeExisting(ctx, name, func(e *edit, t trail) error {
		joined, err := f.writable(t.path, t.last())
		if err != nil {
			return err
		}
		slots, refusals, err := f.unclaimed(ctx, t.parent().Dir, path.Dir(t.path), append(names, t.last().name), nil)
		if err := cmp.Or(append(refusals, err)...); err != nil {
			return err
		}
		joined.Content, joined.Modified = slices.Clone(joined.Content), f.now()
		before := joined.usage()
		for i, s := range slots[:len(names)] {
			if s.name == t.last().name || slices.Index(names, s.name) < i {
				return errs.Invalid.New("%s: it is named twice", sources[i])
			}
			if _, err := f.writable(sources[i], s); err != nil {
				return err
			}
			if err := cmp.Or(f.user.need(sources[i], s.inode, Read), f.user.mayUnlink(sources[i], t.parent().inode, s.inode)); err != nil {
				return err
			}
			e.unlink(s)
			joined.Content, before = append(joined.Content, s.Content...), before.plus(s.usage())
		}
		if len(joined.Content) > MaxExtents {
			return tooManyPieces(t.path)
		}
		if joined, err = e.conform(joined); err != nil {
			return err
		}
		e.amend(t.last(), joined)
		return e.charge(t.above(), t.path, joined.usage().minus(before))
	})
}

func tooManyPieces(name string) error {
	return errs.Invalid.New("%s: it would be in over %d pieces; a copy of it is in one", name, MaxExtents)
}
