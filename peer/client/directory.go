package client

import (
	"io"
	"io/fs"
	"iter"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// directory is an open directory of an FS. It holds one page of its listing at a time.
type directory struct {
	fsys  FS
	name  string
	found Match

	next func() (files.Info, error, bool) // nil before the first ReadDir
	stop func()
	// failure is kept, so that a listing which broke off never seems to have ended.
	failure error
}

func (d *directory) Stat() (fs.FileInfo, error) { return fileInfo{d.found.Info}, nil }

func (d *directory) Read([]byte) (int, error) { return 0, pathError("read", d.name, errs.IsDirectory) }

func (d *directory) ReadDir(count int) (entries []fs.DirEntry, err error) {
	if d.next == nil && d.failure == nil {
		d.next, d.stop = iter.Pull2(d.fsys.client.List(d.fsys.ctx, d.found.Path))
	}
	for d.failure == nil && (count <= 0 || len(entries) < count) {
		info, err, more := d.next()
		if !more {
			break
		}
		if d.failure = err; err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(fileInfo{info}))
		}
	}
	if d.failure == nil && count > 0 && len(entries) == 0 {
		return nil, io.EOF
	}
	return entries, pathError("readdir", d.name, d.failure)
}

func (d *directory) Close() error {
	if d.failure = fs.ErrClosed; d.stop != nil {
		d.stop()
	}
	return nil
}
