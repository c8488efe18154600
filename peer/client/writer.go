package client

import (
	"bufio"
	"cmp"
	"context"
	"io/fs"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/transport"
)

// Writer stores a file, or adds to one. Nothing shows until Close has returned nil, and then all of it does. It is for
// one goroutine at a time, and must be closed or aborted.
type Writer struct {
	ctx    context.Context
	path   string
	upload *transport.Uploader[copies.Shortfall]
	buffer *bufio.Writer
	// failure is the first one, or fs.ErrClosed.
	failure   error
	shortfall copies.Shortfall
}

// Create starts a file. A refusal, such as that the file exists, may come from here, from Write or from Close. If the
// peer fails, so does the writer: Put is for data that can be sent again. The end of the context aborts.
func (c *Client) Create(ctx context.Context, path string, options files.Options) (*Writer, error) {
	w := &Writer{ctx: ctx, path: path}
	err := c.try(ctx, once, func(to transport.Endpoint) (err error) {
		w.upload, err = api.Create.Open(ctx, to, api.CreateRequest{Path: path, Options: options})
		return err
	})
	if err != nil {
		return nil, pathError("create", path, err)
	}
	w.buffer = bufio.NewWriterSize(w.upload, copyBuffer)
	return w, nil
}

// Append is Create for bytes that go at the end of a file, which is made if it does not exist.
func (c *Client) Append(ctx context.Context, path string) (*Writer, error) {
	return c.Create(ctx, path, files.Options{Append: true})
}

func (w *Writer) Write(p []byte) (n int, err error) {
	if w.failure == nil {
		n, err = w.buffer.Write(p)
		w.failure = beforeTheEnd(err)
	}
	return n, pathError("write", w.path, w.failure)
}

// Close commits what was written, unless a Write failed. It returns once that is durable.
func (w *Writer) Close() error {
	defer w.Abort()
	if w.failure = cmp.Or(w.failure, context.Cause(w.ctx)); w.failure == nil {
		w.failure = beforeTheEnd(w.buffer.Flush())
	}
	if w.failure == nil {
		w.shortfall, w.failure = w.upload.Finish()
	}
	return pathError("close", w.path, w.failure)
}

// Abort discards what was written. After Close it does nothing, so it can be deferred.
func (w *Writer) Abort() {
	if w.upload != nil {
		_ = w.upload.Close() // the peer discards an upload that ends in any way but Finish
	}
	w.upload, w.failure = nil, fs.ErrClosed
}

// Shortfall says, after Close, whether the file has fewer copies than it should for now.
func (w *Writer) Shortfall() copies.Shortfall { return w.shortfall }
