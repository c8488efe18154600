package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/shell/store"
	"github.com/starling/starling/ring/errs"
)

const (
	// defaultThreads lets small files share the ledger's syncs.
	defaultThreads = 16
	// maxThreads bounds the memory of buffers and batches.
	maxThreads = 64
)

// copying is what the flags ask of put, get, cp or moveFromLocal.
type copying struct {
	overwrite, move bool
	preserve        string
	threads         int
	layout          block.Layout
}

// copier copies trees between any two file systems, several files at a time.
type copier struct {
	*meter
	copying
	group *errgroup.Group
}

// task is one entry to copy.
type task struct {
	from, to item
	// resumed says that an earlier run made the directory that to is or lies in.
	resumed bool
	// borrowed says that from was reached through a link, and so is not for a move to delete.
	borrowed bool
	replace  bool
}

func (c *copying) copy(s *shell, operands []string, resolve func(string) ([]item, error), to destination) error {
	sources, err := s.gather(operands, resolve)
	if err != nil || len(sources) == 0 {
		return err
	}
	if err := s.admit(to, max(len(sources), len(operands)), c.overwrite); err != nil {
		return err
	}
	cp := &copier{meter: s.newMeter(), copying: *c}
	defer cp.stop()
	var tasks, marked []task
	err = s.visitAll(sources, existing(func(source item) error {
		t, err := cp.plan(source, to, len(sources) == 1)
		if err == nil {
			tasks = append(tasks, t)
		}
		if err == nil && t.to.Accessed.Equal(unfinishedMark(source)) {
			marked = append(marked, t)
		}
		return err
	}))
	for len(tasks) > 0 && err == nil {
		count := distinctTargets(tasks)
		err, tasks = cp.run(tasks[:count]), tasks[count:]
	}
	if err != nil {
		return err
	}
	return cp.unmark(marked)
}

// distinctTargets counts the first tasks that can run at once. Sources of one name must take turns.
func distinctTargets(tasks []task) int {
	seen := map[string]bool{}
	for i, t := range tasks {
		if seen[t.to.Path] {
			return i
		}
		seen[t.to.Path] = true
	}
	return len(tasks)
}

// run waits for the tasks, whose targets share a directory, and for all that they spawn.
func (c *copier) run(tasks []task) error {
	defer func(outer context.Context) { c.ctx = outer }(c.ctx)
	defer c.holdMessages()()
	c.group, c.ctx = errgroup.WithContext(c.ctx)
	c.group.SetLimit(min(max(c.threads, 1), maxThreads))
	c.group.Go(func() error {
		top := c.newFolder(nil, nil)
		for _, t := range tasks {
			if err := top.add(t); err != nil {
				return err
			}
		}
		return top.close()
	})
	return c.group.Wait()
}

// badLink says why a link on this machine cannot be followed.
func badLink(name string) error {
	switch target, err := os.Stat(name); {
	case errors.Is(err, os.ErrNotExist):
		return errors.New("is a link to something that does not exist")
	case errors.Is(err, os.ErrPermission):
		return errors.New("is a link to something that you may not read")
	case err == nil && !target.IsDir():
		return errors.New("is a link to something that is not a file or a directory")
	}
	return errors.New("is a link that leads in a circle")
}

// tree copies a directory whose target is ready.
func (c *copier) tree(t task, parent *folder) error {
	dir := c.newFolder(parent, func(whole bool) error { return c.finishTree(t, whole) })
	stored, stop := c.storedIn(t)
	defer stop()
	for entry, err := range c.children(t.from) {
		child := task{from: entry, to: t.to.child(entry.Name), resumed: t.resumed, borrowed: t.borrowed || store.IsLink(t.from.Info)}
		if err == nil {
			child.replace, err = stored(entry)
		}
		switch {
		case err != nil:
			return cmp.Or(dir.note(err), dir.close())
		case store.IsSpecial(entry.Info) && store.IsLink(entry.Info):
			err = dir.note(entry.blame(badLink(entry.Path)))
		case store.IsSpecial(entry.Info):
			err = dir.note(entry.blame(errors.New("is not a file or a directory")))
		case !child.replace || c.overwrite || c.move: // a move deletes only what it has seen stored
			err = dir.add(child)
		}
		if err != nil {
			return err
		}
	}
	return dir.close()
}

// makeTarget makes the directory for a tree, or accepts the one that is there. It reports whether it made it.
func (c *copier) makeTarget(t task) (made bool, err error) {
	if err := c.mkdir(t.to); errs.KindOf(err) != errs.Exists {
		return err == nil, t.to.blame(err)
	}
	switch found, err := c.look(t.to); {
	case err != nil:
		return false, err
	case store.IsLink(found.Info):
		return false, found.blame(store.ErrLink)
	case !found.IsDir:
		return false, found.blame(errs.NotDirectory)
	case c.move && !t.resumed:
		return false, found.blame(errs.Exists)
	}
	return false, nil
}

// finishTree comes after a directory's entries, since they change its time and its mode could keep them out.
func (c *copier) finishTree(t task, whole bool) error {
	attributes, err := c.preserved(t)
	if t.to.root.scheme == clusterScheme {
		attributes.Accessed = time.Time{} // it may hold the mark of an unfinished tree
	}
	if !whole && attributes.Mode != nil {
		*attributes.Mode |= 0o700 // for the run that finishes it
	}
	if err == nil && attributes != (files.Attributes{}) {
		err = t.to.store.SetAttributes(c.ctx, t.to.Path, attributes)
	}
	if err != nil || !whole {
		return t.to.blame(err)
	}
	return c.moveOut(t)
}

// preserved is the attributes that -p carries over.
func (c *copier) preserved(t task) (attributes files.Attributes, err error) {
	if strings.Contains(c.preserve, "t") {
		attributes.Modified, attributes.Accessed = t.from.Modified, t.from.Accessed
	}
	if strings.ContainsAny(c.preserve, "pa") {
		attributes.Mode = new(t.from.Mode & store.Permissions)
	}
	if !strings.Contains(c.preserve, "o") {
		return attributes, nil
	}
	attributes.Owner, attributes.Group = t.from.Owner, t.from.Group
	return t.to.store.Grantable(c.ctx, attributes)
}

func (c *copier) options(t task) (files.Options, error) {
	options := c.newFile()
	kept, err := c.preserved(t)
	kept.Mode = cmp.Or(kept.Mode, options.Attributes.Mode)
	return files.Options{Layout: c.layout.Or(options.Layout), Overwrite: c.overwrite || t.replace, Attributes: kept}, err
}

func (c *copier) copyFile(t task) error {
	options, err := c.options(t)
	if err != nil {
		return err
	}
	return c.read(t.from, 0, toEnd, func(content io.Reader) error {
		shortfall, err := t.to.store.Put(c.ctx, t.to.Path, metered{source{content, t.from}, c.meter}, options)
		c.stored(shortfall)
		return c.finishFile(t, err)
	})
}

// finishFile takes the outcome of storing a file.
func (c *copier) finishFile(t task, err error) error {
	if _, named := errors.AsType[pathError](err); !named && errs.KindOf(err) == errs.IsDirectory {
		err = errs.Exists // as Hadoop has it
	}
	if c.file(err) != nil {
		return t.to.blame(err)
	}
	return c.moveOut(t)
}

// moveOut deletes the source of a move.
func (c *copier) moveOut(t task) error {
	switch {
	case !c.move || t.borrowed || store.IsSpecial(t.from.Info):
		return nil
	case t.from.IsDir && !store.IsLink(t.from.Info):
		return t.from.blame(t.from.store.RemoveEmpty(c.ctx, t.from.Path))
	}
	return t.from.blame(t.from.store.Remove(c.ctx, t.from.Path, false))
}
