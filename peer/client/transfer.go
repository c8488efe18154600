package client

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/transport"
)

// copyBuffer makes the cost of a system call small.
const copyBuffer = 256 << 10

// plainWriter hides a file's ReadFrom from io.CopyBuffer, which would fall back to a small buffer of its own.
type plainWriter struct{ io.Writer }

// Put stores what body holds as a file, which appears whole or not at all. If a peer fails and body can seek, it
// starts again through another. The shortfall says whether the file has fewer copies than it should for now.
func (c *Client) Put(ctx context.Context, path string, body io.Reader, options files.Options) (shortfall copies.Shortfall, err error) {
	var sent int64
	var failure error
	err = c.try(ctx, once, func(to transport.Endpoint) error {
		if seeker, ok := body.(io.Seeker); sent > 0 {
			if !ok {
				return errCannotRewind
			}
			if _, err := seeker.Seek(-sent, io.SeekCurrent); err != nil {
				return errCannotRewind
			}
			sent = 0
		}
		shortfall, failure = put(ctx, to, api.CreateRequest{Path: path, Options: options}, countingReader{body, &sent})
		return failure
	})
	if errors.Is(err, errCannotRewind) {
		err = failure
	}
	return shortfall, err
}

var errCannotRewind = errors.New("the data cannot be read again")

type countingReader struct {
	io.Reader
	count *int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	*r.count += int64(n)
	return n, err
}

func put(ctx context.Context, to transport.Endpoint, request api.CreateRequest, body io.Reader) (copies.Shortfall, error) {
	upload, err := api.Create.Open(ctx, to, request)
	if err != nil {
		return copies.Shortfall{}, err
	}
	defer upload.Close()
	if _, err := io.CopyBuffer(upload, body, make([]byte, copyBuffer)); err != nil {
		return copies.Shortfall{}, beforeTheEnd(err)
	}
	return upload.Finish()
}

// beforeTheEnd settles the outcome of an upload that broke off: the peer commits nothing before it has the end.
func beforeTheEnd(err error) error {
	if errs.KindOf(err) == errs.Unknown {
		return errs.Unavailable.New("%w", err)
	}
	return err
}

// PutBatch stores small files in one directory, within the limits in package files, for about the cost of one.
// It returns for each file nil or the reason that it was left out.
func (c *Client) PutBatch(ctx context.Context, dir string, batch []files.SmallFile, options files.Options) ([]error, copies.Shortfall, error) {
	var reply api.BatchReply
	err := c.try(ctx, once, func(to transport.Endpoint) error {
		upload, err := api.CreateBatch.Open(ctx, to, api.BatchRequest{Dir: dir, Files: batch, Options: options})
		if err != nil {
			return err
		}
		defer upload.Close()
		reply, err = upload.Finish()
		return err
	})
	refusals := make([]error, len(reply.Refusals))
	for i, refusal := range reply.Refusals {
		refusals[i] = refusal.Err()
	}
	return refusals, reply.Shortfall, err
}

// Get writes a whole file, as it was when it was described, to w.
func (c *Client) Get(ctx context.Context, file files.Info, w io.Writer) error {
	return c.GetRange(ctx, file, 0, math.MaxInt64, w)
}

// GetRange is Get for up to length bytes from an offset. If a peer fails, it goes on through another.
func (c *Client) GetRange(ctx context.Context, file files.Info, offset, length int64, w io.Writer) error {
	if file.IsDir {
		return errs.IsDirectory.At(file.Name)
	}
	if file.Unreadable {
		return errs.Forbidden.At(file.Name)
	}
	if length = min(length, file.Content.Size()-offset); length <= 0 {
		return nil
	}
	buffer := make([]byte, min(length, copyBuffer))
	return c.try(ctx, anyNumber, func(to transport.Endpoint) error {
		body, err := api.Read.Open(ctx, to, api.ReadRequest{Content: file.Content, Grant: file.Grant, Offset: offset, Length: length})
		if err != nil {
			return err
		}
		defer body.Close()
		n, err := io.CopyBuffer(plainWriter{w}, body, buffer)
		offset, length = offset+n, length-n
		return err
	})
}
