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

// Mkdir makes a directory whose parent exists.
func (c *Client) Mkdir(ctx context.Context, path string) error {
	_, err := call(ctx, c, api.Mkdir, once, api.MkdirRequest{Path: path})
	return err
}

// MkdirAll makes a directory and those above it, unless they exist.
func (c *Client) MkdirAll(ctx context.Context, path string) error {
	_, err := call(ctx, c, api.Mkdir, anyNumber, api.MkdirRequest{Path: path, Parents: true})
	return err
}

// Rename moves a file or a tree to a name that is free, in a directory that exists.
func (c *Client) Rename(ctx context.Context, from, to string) error {
	_, err := call(ctx, c, api.Rename, once, api.RenameRequest{From: from, To: to})
	return err
}

// Remove deletes a file or, if recursive is set, a whole tree, in one step.
func (c *Client) Remove(ctx context.Context, path string, recursive bool) error {
	_, err := call(ctx, c, api.Remove, once, api.RemoveRequest{Path: path, Recursive: recursive})
	return err
}
