package shell

import (
	"bytes"
	"context"
	"io"
	"path"
	"sync/atomic"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/shell/store"
	"github.com/starling/starling/ring/errs"
)

// folder is the copying of one directory's entries. Whoever ends the last of its work finishes it, so that nobody
// holds a thread just to wait. add and close are for one goroutine.
type folder struct {
	*copier
	parent  *folder
	finish  func(whole bool) error
	pending atomic.Int64
	flawed  atomic.Bool

	batch      []task
	batchBytes int64
}

func (c *copier) newFolder(parent *folder, finish func(whole bool) error) *folder {
	f := &folder{copier: c, parent: parent, finish: finish}
	f.pending.Add(1) // until close
	if parent != nil {
		parent.pending.Add(1)
	}
	return f
}

// note is the shell's, and remembers that something in the folder failed.
func (f *folder) note(err error) error {
	for above := f; above != nil && err != nil; above = above.parent {
		above.flawed.Store(true)
	}
	return f.shell.note(err)
}

// leave ends one piece of the work.
func (f *folder) leave() error {
	if f.pending.Add(-1) > 0 || f.parent == nil {
		return nil
	}
	if err := f.parent.note(f.finish(!f.flawed.Load())); err != nil {
		return err
	}
	return f.parent.leave()
}

// spawn runs work beside the caller if there is room, and otherwise itself: waiting for room could deadlock.
func (f *folder) spawn(work func() error) error {
	if f.ctx.Err() != nil {
		return context.Cause(f.ctx)
	}
	f.pending.Add(1)
	noted := func() error {
		if err := f.note(work()); err != nil {
			return err
		}
		return f.leave()
	}
	if f.group.TryGo(noted) {
		return nil
	}
	return noted()
}

func (f *folder) add(t task) (err error) {
	_, batches := t.to.store.(store.Batcher)
	switch size := t.from.size(); {
	case t.from.IsDir:
		return f.spawn(func() error {
			if f.parent != nil { // the plan has made those at the top
				if _, err := f.makeTarget(t); err != nil {
					return err
				}
			}
			return f.tree(t, f)
		})
	case !batches || t.replace || store.IsSpecial(t.from.Info) || size > files.MaxSmallFile:
		return f.spawn(func() error { return f.copyFile(t) })
	case len(f.batch) == files.MaxBatchFiles || f.batchBytes+size > files.MaxBatchBytes:
		err = f.flush()
	}
	f.batch, f.batchBytes = append(f.batch, t), f.batchBytes+t.from.size()
	return err
}

func (f *folder) flush() error {
	full := f.batch
	if f.batch, f.batchBytes = nil, 0; len(full) == 0 {
		return nil
	}
	return f.spawn(func() error { return f.copyBatch(full) })
}

// close says that there are no more entries.
func (f *folder) close() error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.leave()
}

func (f *folder) copyBatch(tasks []task) error {
	var batch []files.SmallFile
	var batched []task
	for _, t := range tasks {
		small, err := f.load(t)
		if err == nil && int64(len(small.Data)) > t.from.size() {
			err = f.copyFile(t) // it is larger than it said
		} else if err == nil {
			batch, batched = append(batch, small), append(batched, t)
		}
		if err := f.note(err); err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return nil
	}
	dir := tasks[0].to.parent()
	options := files.Options{Layout: f.layout.Or(f.properties.layout), Overwrite: f.overwrite}
	refusals, shortfall, err := dir.store.(store.Batcher).PutBatch(f.ctx, dir.Path, batch, options)
	f.stored(shortfall)
	for i, t := range batched {
		outcome := err
		if err == nil {
			outcome = refusals[i]
		} else if errs.KindOf(err) == errs.OverQuota && len(batch) > 1 { // some of them may fit
			if err := f.note(f.copyFile(t)); err != nil {
				return err
			}
			continue
		}
		if outcome == nil {
			f.moved(len(batch[i].Data))
		}
		if err := f.note(f.finishFile(t, outcome)); err != nil {
			return err
		}
	}
	return nil
}

// load reads a small file, and a byte more if it has grown.
func (f *folder) load(t task) (files.SmallFile, error) {
	options, err := f.options(t)
	if err != nil {
		return files.SmallFile{}, err
	}
	data := bytes.NewBuffer(make([]byte, 0, t.from.size()+bytes.MinRead))
	err = f.read(t.from, 0, t.from.size()+1, func(content io.Reader) error {
		_, err := data.ReadFrom(content)
		return err
	})
	return files.SmallFile{Name: path.Base(t.to.Path), Data: data.Bytes(), Attributes: options.Attributes}, err
}
