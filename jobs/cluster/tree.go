package cluster

import (
	"context"
	"io"
	"path"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/ring/errs"
)

// A store is also the storage.Tree of a copy, with its user's rights.

func (s store) MakeDirs(ctx context.Context, dir string) error {
	return s.blocks.Files.As(s.user).Mkdir(ctx, dir, true)
}

func (s store) Put(ctx context.Context, name string, body io.Reader, options storage.PutOptions) (shortCopies int, err error) {
	create := func() (*files.Writer, error) {
		return s.blocks.Files.As(s.user).Create(ctx, name, files.Options{Overwrite: options.Replace, Layout: block.Layout{Replication: options.Replication}})
	}
	file, err := create()
	if errs.KindOf(err) == errs.NotFound {
		if err = s.MakeDirs(ctx, path.Dir(name)); err == nil {
			file, err = create()
		}
	}
	if err != nil {
		return 0, err
	}
	shortfall, err := file.Receive(body, ctx.Err)
	return shortfall.Copies, err
}
