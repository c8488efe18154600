package files

import (
	"context"
	"path"
	"slices"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/writes"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
)

// Options say how to make a file.
type Options struct {
	Layout    block.Layout // zero fields take the peer's defaults
	Overwrite bool         // of a file; a directory is never replaced
}

// target is the directory that new files go into.
type target struct {
	path string
	// find is called again at the commit, since a path may lead elsewhere after a long write.
	find    func(context.Context) (DirID, error)
	options Options
}

func (f *Files) target(dir string, options Options) target {
	options.Layout = options.Layout.Or(f.config.Layout)
	return target{dir, func(ctx context.Context) (DirID, error) { return f.directory(ctx, dir) }, options}
}

// vacancies finds the slots of some names, and for each name why it cannot be written, if it cannot.
func (f *Files) vacancies(ctx context.Context, t target, names []string) ([]slot, []error, error) {
	if err := t.options.Layout.Validate(); err != nil {
		return nil, nil, err
	}
	dir, err := t.find(ctx)
	if err != nil {
		return nil, nil, err
	}
	refusals, valid, seen := make([]error, len(names)), slices.Clone(names), map[string]bool{}
	for i, name := range names {
		if refusals[i] = checkName(name); refusals[i] != nil {
			valid[i] = ""
		} else if len(t.path)+1+len(name) > MaxPath {
			refusals[i] = errs.Invalid.New("%s: its path is over the limit of %d bytes", name, MaxPath)
		} else if seen[name] {
			refusals[i] = errs.Exists.At(path.Join(t.path, name))
		}
		seen[name] = true
	}
	slots, err := f.lookUp(ctx, dir, valid...)
	for i, s := range slots {
		switch {
		case refusals[i] != nil:
		case s.Dir != 0:
			refusals[i] = errs.IsDirectory.At(path.Join(t.path, s.name))
		case s.exists() && !t.options.Overwrite:
			refusals[i] = errs.Exists.At(path.Join(t.path, s.name))
		}
	}
	return slots, refusals, err
}

// commit links files whose blocks are stored, all at once, and returns why it left out any.
func (f *Files) commit(ctx context.Context, t target, names []string, contents []block.Content) (refusals []error, err error) {
	var committing []block.WriteID
	err = f.update(ctx, func(txn *ledger.Txn) (err error) {
		if err := f.config.Writes.CheckOpen(ctx, committing); err != nil { // none, unless this is a retry
			return err
		}
		var slots []slot
		if slots, refusals, err = f.vacancies(ctx, t, names); err != nil {
			return err
		}
		committing = nil
		for i, s := range slots {
			if refusals[i] != nil {
				continue
			}
			f.replace(txn, s, inode{Modified: f.now(), Layout: t.options.Layout, Content: contents[i]})
			for _, extent := range contents[i] {
				writes.Commit(txn, extent.Write)
				committing = append(committing, extent.Write)
			}
		}
		return nil
	})
	return refusals, err
}

// Writer writes a file that nobody sees until Commit. It is for one goroutine, and must be closed.
type Writer struct {
	files  *Files
	ctx    context.Context
	target target
	dir    DirID
	name   string
	writes []block.WriteID // none until there is a byte to store
	blocks *copies.Writer
	failed error // of a Write, after which the file would be short
}

// Create fails at once if the name is taken, and Commit fails if it has been taken since.
func (f *Files) Create(ctx context.Context, name string, options Options) (*Writer, error) {
	name = path.Clean(name)
	if name == "/" {
		return nil, errs.IsDirectory.At(name)
	}
	return f.create(ctx, f.target(path.Dir(name), options), path.Base(name))
}

func (f *Files) create(ctx context.Context, t target, name string) (*Writer, error) {
	slots, refusals, err := f.vacancies(ctx, t, []string{name})
	if err != nil {
		return nil, err
	}
	if refusals[0] != nil {
		return nil, refusals[0]
	}
	return &Writer{files: f, ctx: ctx, target: t, dir: slots[0].parent, name: name}, nil
}

func (w *Writer) Write(p []byte) (n int, err error) {
	if len(p) == 0 || w.failed != nil {
		return 0, w.failed
	}
	if w.blocks == nil {
		if w.writes, w.failed = w.files.config.Writes.Open(w.ctx, uint64(w.dir), 1); w.failed != nil {
			return 0, w.failed
		}
		w.blocks = w.files.config.Copies.NewWriter(w.ctx, w.writes[0], w.target.options.Layout)
	}
	n, w.failed = w.blocks.Write(p)
	return n, w.failed
}

// Commit makes the file durable and then visible. It fails if any Write has.
func (w *Writer) Commit() (shortfall copies.Shortfall, err error) {
	if w.failed != nil {
		return shortfall, w.failed
	}
	var content block.Content
	if w.blocks != nil {
		content = make(block.Content, 1)
		if content[0], shortfall, err = w.blocks.Finish(); err != nil {
			return shortfall, err
		}
	}
	refusals, err := w.files.commit(w.ctx, w.target, []string{w.name}, []block.Content{content})
	if err != nil {
		return shortfall, err
	}
	return shortfall, refusals[0]
}

// Close gives the file up unless it has been committed.
func (w *Writer) Close() {
	if w.blocks != nil {
		w.blocks.Close()
	}
	w.files.config.Writes.Close(w.writes...)
}
