package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"math"
	"sync/atomic"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// File reads a file as it was when it was opened. ReadAt is safe for concurrent use, and the other methods are for
// one goroutine at a time.
type File struct {
	ctx    context.Context
	client *Client
	name   string
	info   files.Info
	closed atomic.Bool

	offset int64
	// stream brings the bytes from offset on, if it is not nil. hangUp ends it and waits.
	stream io.Reader
	hangUp func()
}

// Open opens a file for reading. The context governs every read.
func (c *Client) Open(ctx context.Context, path string) (*File, error) {
	info, err := c.Stat(ctx, path)
	switch {
	case err == nil && info.IsDir:
		err = errs.IsDirectory
	case err == nil && info.Unreadable:
		err = errs.Forbidden
	case err == nil:
		return &File{ctx: ctx, client: c, name: path, info: info}, nil
	}
	return nil, pathError("open", path, err)
}

// Stat describes the file. The result's Sys is a files.Info.
func (f *File) Stat() (fs.FileInfo, error) { return fileInfo{f.info}, nil }

// Read takes from one stream, which lasts until the file is closed or a Seek moves it.
func (f *File) Read(p []byte) (int, error) {
	switch {
	case f.closed.Load():
		return 0, pathError("read", f.name, fs.ErrClosed)
	case f.offset >= f.info.Content.Size():
		return 0, io.EOF
	case len(p) == 0:
		return 0, nil
	case f.stream == nil:
		f.startStream()
	}
	n, err := f.stream.Read(p)
	if f.offset += int64(n); err != nil {
		f.endStream() // the next Read tries afresh
	}
	return n, pathError("read", f.name, errs.NoEOF(err))
}

func (f *File) startStream() {
	ctx, cancel := context.WithCancel(f.ctx)
	from, to := io.Pipe()
	ended := make(chan struct{})
	go func(offset int64) {
		defer close(ended)
		to.CloseWithError(f.client.GetRange(ctx, f.info, offset, math.MaxInt64, to))
	}(f.offset)
	f.stream, f.hangUp = bufio.NewReaderSize(from, int(min(copyBuffer, f.info.Content.Size()))), func() {
		cancel()
		from.CloseWithError(fs.ErrClosed)
		<-ended
	}
}

func (f *File) endStream() {
	if f.stream != nil {
		f.hangUp()
		f.stream = nil
	}
}

// ReadAt makes one call for just the bytes that it is asked for.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case f.closed.Load():
		return 0, pathError("read", f.name, fs.ErrClosed)
	case offset < 0:
		return 0, pathError("read", f.name, fs.ErrInvalid)
	}
	into := bytes.NewBuffer(p[:0:len(p)])
	err := pathError("read", f.name, f.client.GetRange(f.ctx, f.info, offset, int64(len(p)), into))
	if into.Len() < len(p) {
		err = cmp.Or(err, io.EOF)
	}
	return into.Len(), err
}

// Seek sets where Read goes on. It makes no call.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	bases := []int64{io.SeekStart: 0, io.SeekCurrent: f.offset, io.SeekEnd: f.info.Content.Size()}
	switch {
	case f.closed.Load():
		return 0, pathError("seek", f.name, fs.ErrClosed)
	case whence < 0 || whence >= len(bases) || bases[whence]+offset < 0:
		return 0, pathError("seek", f.name, fs.ErrInvalid)
	}
	if offset += bases[whence]; offset != f.offset {
		f.endStream()
		f.offset = offset
	}
	return offset, nil
}

// Close ends the stream, if there is one.
func (f *File) Close() error {
	if f.closed.Swap(true) {
		return pathError("close", f.name, fs.ErrClosed)
	}
	f.endStream()
	return nil
}
