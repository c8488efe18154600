package client

import (
	"context"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/transport"
)

// act is call for a method with nothing to say but whether it worked.
func act[Request any](ctx context.Context, c *Client, method transport.Call[Request, transport.None], repeat repeatable, request Request) error {
	_, err := call(ctx, c, method, repeat, request)
	return err
}

// Mkdir makes a directory whose parent exists.
func (c *Client) Mkdir(ctx context.Context, path string) error {
	return act(ctx, c, api.Mkdir, once, api.MkdirRequest{Path: path})
}

// MkdirAll makes a directory and those above it, unless they exist.
func (c *Client) MkdirAll(ctx context.Context, path string) error {
	return act(ctx, c, api.Mkdir, anyNumber, api.MkdirRequest{Path: path, Parents: true})
}

// MakeHome makes the user's home directory unless it exists, whatever their rights to the directories above it.
func (c *Client) MakeHome(ctx context.Context) error {
	return act(ctx, c, api.MakeHome, anyNumber, transport.None{})
}

// Rename moves a file or a tree to a name that is free, in a directory that exists.
func (c *Client) Rename(ctx context.Context, from, to string) error {
	return act(ctx, c, api.Rename, once, api.RenameRequest{From: from, To: to})
}

// Replace is Rename, but a file may take the place of a file, and a directory that of an empty one.
func (c *Client) Replace(ctx context.Context, from, to string) error {
	return act(ctx, c, api.Rename, once, api.RenameRequest{From: from, To: to, Replace: true})
}

// Remove deletes a file or, if recursive is set, a whole tree, in one step and for good.
func (c *Client) Remove(ctx context.Context, path string, recursive bool) error {
	return act(ctx, c, api.Remove, once, api.RemoveRequest{Path: path, Recursive: recursive})
}

// RemoveEmpty deletes a directory that holds nothing.
func (c *Client) RemoveEmpty(ctx context.Context, path string) error {
	return act(ctx, c, api.RemoveEmpty, once, path)
}

// Trash is Remove into the user's trash. It returns the name there, or none if the path was deleted for good because
// it was in the trash already or the trash is off.
func (c *Client) Trash(ctx context.Context, path string, recursive bool) (string, error) {
	return call(ctx, c, api.Trash, once, api.RemoveRequest{Path: path, Recursive: recursive})
}

// Expunge deletes what has been in the user's trash for long enough, or with immediate all of it.
func (c *Client) Expunge(ctx context.Context, immediate bool) error {
	return act(ctx, c, api.Expunge, anyNumber, immediate)
}

// SetAttributes changes the owner, group, mode or times of a file or a directory.
func (c *Client) SetAttributes(ctx context.Context, path string, attributes files.Attributes) error {
	return act(ctx, c, api.SetAttributes, once, api.AttributesRequest{Path: path, Attributes: attributes})
}

// SetReplication changes how many copies a file should have. They are made or dropped in the background.
func (c *Client) SetReplication(ctx context.Context, path string, replication int) error {
	return act(ctx, c, api.SetReplication, once, api.ReplicationRequest{Path: path, Replication: replication})
}

// SetQuota changes the limits of a directory. It takes the cluster's secret.
func (c *Client) SetQuota(ctx context.Context, path string, change files.QuotaChange) error {
	return act(ctx, c, api.SetQuota, once, api.QuotaRequest{Path: path, Change: change})
}

// Truncate cuts a file down to a size.
func (c *Client) Truncate(ctx context.Context, path string, size int64) error {
	return act(ctx, c, api.Truncate, once, api.TruncateRequest{Path: path, Size: size})
}

// Concat moves the bytes of some files to the end of another in the same directory, and removes them, in one step.
func (c *Client) Concat(ctx context.Context, target string, sources []string) error {
	return act(ctx, c, api.Concat, once, api.ConcatRequest{Target: target, Sources: sources})
}
