package client

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// Stat describes a file or a directory.
func (c *Client) Stat(ctx context.Context, path string) (files.Info, error) {
	return call(ctx, c, api.Stat, anyNumber, path)
}

// List yields a directory's entries in the order of their names. An error is the last thing that it yields.
func (c *Client) List(ctx context.Context, dir string) iter.Seq2[files.Info, error] {
	return func(yield func(files.Info, error) bool) {
		last := "" // a listing that goes on through another peer skips up to here
		err := c.try(ctx, anyNumber, func(to transport.Endpoint) error {
			pages, err := api.List.Open(ctx, to, dir)
			if err != nil {
				return err
			}
			defer pages.Close()
			for {
				page, err := wire.Read[[]files.Info](pages)
				if errors.Is(err, io.EOF) {
					return nil
				}
				if err != nil {
					return err
				}
				for _, info := range page {
					if info.Name > last && !yield(info, nil) {
						return nil
					}
					last = max(last, info.Name)
				}
			}
		})
		if err != nil {
			yield(files.Info{}, err)
		}
	}
}

// Access fails with errs.Forbidden unless the user has some rights to a path.
func (c *Client) Access(ctx context.Context, path string, access files.Access) error {
	return act(ctx, c, api.Access, anyNumber, api.AccessRequest{Path: path, Access: access})
}

// Summarize counts what is at and under a path.
func (c *Client) Summarize(ctx context.Context, path string) (files.Summary, error) {
	return call(ctx, c, api.Summarize, anyNumber, path)
}

// Space sums up the disks of the live peers.
func (c *Client) Space(ctx context.Context) (api.Space, error) {
	return callQuickly(ctx, c, api.ClusterSpace, transport.None{})
}
