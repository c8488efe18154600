package client

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// FS is a directory of the cluster as an io/fs file system. Its errors are of the type *fs.PathError.
type FS struct {
	ctx    context.Context
	client *Client
	root   string
}

var _ interface {
	fs.StatFS
	fs.ReadDirFS
	fs.ReadFileFS
	fs.SubFS
} = FS{}

// FS returns the tree under a directory. The context governs everything done through it, and the files that it opens.
func (c *Client) FS(ctx context.Context, root string) FS { return FS{ctx, c, root} }

// pathError leaves nil as it is.
func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	// A bare kind is all that the cause adds to the path.
	switch kind := errs.KindOf(err); kind {
	case errs.NotFound, errs.Exists, errs.IsDirectory:
		err = kind
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (f FS) find(op, name string) (Match, error) {
	if !fs.ValidPath(name) {
		return Match{}, pathError(op, name, fs.ErrInvalid)
	}
	full := path.Join(f.root, name)
	info, err := f.client.Stat(f.ctx, full)
	info.Name = path.Base(name)
	return Match{full, info}, pathError(op, name, err)
}

// Open returns a *File, or for a directory an fs.ReadDirFile.
func (f FS) Open(name string) (fs.File, error) {
	found, err := f.find("open", name)
	switch {
	case err != nil:
		return nil, err
	case found.IsDir:
		return &directory{fsys: f, name: name, found: found}, nil
	case found.Unreadable:
		return nil, pathError("open", name, errs.Forbidden)
	}
	return &File{ctx: f.ctx, client: f.client, name: name, info: found.Info}, nil
}

// Stat describes a file or a directory. The result's Sys is a files.Info.
func (f FS) Stat(name string) (fs.FileInfo, error) {
	found, err := f.find("stat", name)
	if err != nil {
		return nil, err
	}
	return fileInfo{found.Info}, nil
}

// ReadDir returns a whole directory in the order of its names. One that is opened can be read in pages instead.
func (f FS) ReadDir(name string) ([]fs.DirEntry, error) {
	if !fs.ValidPath(name) {
		return nil, pathError("readdir", name, fs.ErrInvalid)
	}
	dir := &directory{fsys: f, name: name, found: Match{Path: path.Join(f.root, name)}}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// ReadFile returns a whole file.
func (f FS) ReadFile(name string) ([]byte, error) {
	found, err := f.find("open", name)
	if err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, found.Content.Size()))
	if err := f.client.Get(f.ctx, found.Info, content); err != nil {
		return nil, pathError("read", name, err)
	}
	return content.Bytes(), nil
}

// Sub returns the tree under a directory, which need not exist yet.
func (f FS) Sub(dir string) (fs.FS, error) {
	if !fs.ValidPath(dir) {
		return nil, pathError("sub", dir, fs.ErrInvalid)
	}
	return f.client.FS(f.ctx, path.Join(f.root, dir)), nil
}

type fileInfo struct{ info files.Info }

func (f fileInfo) Name() string       { return f.info.Name }
func (f fileInfo) Size() int64        { return f.info.Content.Size() }
func (f fileInfo) ModTime() time.Time { return f.info.Modified }
func (f fileInfo) IsDir() bool        { return f.info.IsDir }
func (f fileInfo) Sys() any           { return f.info }

func (f fileInfo) Mode() fs.FileMode {
	if f.info.IsDir {
		return fs.ModeDir | f.info.Mode
	}
	return f.info.Mode
}
