package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

// ErrLink refuses a write to the name of a symbolic link, which could lead anywhere.
var ErrLink = errs.Invalid.New("is a link, and nothing is written through one")

// Put writes beside the file and renames, except that it appends in place.
func (l local) Put(ctx context.Context, name string, body io.Reader, options files.Options) (none copies.Shortfall, err error) {
	if err := vacant(name, options.Overwrite || options.Append); err != nil {
		return none, err
	}
	if options.Append {
		return none, write(ctx, name, os.O_APPEND, 0o666, body)
	}
	mode := fs.FileMode(0o666)
	if options.Attributes.Mode != nil {
		mode = 0o600 // until it has its own
	}
	temporary := path.Join(path.Dir(name), ".peer-get-"+rand.Text())
	if err = write(ctx, temporary, os.O_EXCL, mode, body); err == nil {
		err = cmp.Or(l.SetAttributes(ctx, temporary, options.Attributes), vacant(name, options.Overwrite))
	}
	if err == nil {
		err = kinded(os.Rename(temporary, name))
	}
	if err != nil {
		_ = os.Remove(temporary) // it may never have been made
	}
	return none, err
}

func vacant(name string, replace bool) error {
	switch existing, err := os.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return kinded(err)
	case !replace:
		return errs.Exists
	case existing.IsDir():
		return errs.IsDirectory
	case existing.Mode()&fs.ModeSymlink != 0:
		return ErrLink
	case !existing.Mode().IsRegular():
		return errs.Invalid.New("not a file; use '-' and a redirection to write to it")
	}
	return nil
}

// buffers are large enough to make the cost of a system call small, and too large to make one for each small file.
var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func write(ctx context.Context, name string, flag int, mode fs.FileMode, body io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW|flag, mode)
	if err != nil {
		return kinded(err)
	}
	return cmp.Or(Copy(ctx, file, body), kinded(file.Close()))
}

// Copy is io.Copy with a large buffer, and ends with its context.
func Copy(ctx context.Context, to io.Writer, from io.Reader) error {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(watchedWriter{ctx, to}, from, buffer[:])
	return err
}

type watchedWriter struct {
	ctx context.Context
	to  io.Writer
}

func (w watchedWriter) Write(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.to.Write(p)
	return n, kinded(err)
}

func (local) Mkdir(_ context.Context, name string) error { return kinded(os.Mkdir(name, 0o777)) }

func (local) Rename(_ context.Context, from, to string) error {
	if err := vacant(to, false); err != nil {
		return err
	}
	return kinded(os.Rename(from, to))
}

func (local) Remove(_ context.Context, name string, recursive bool) error {
	switch {
	case name == "/":
		return errs.Invalid.New("the root directory cannot be removed")
	case recursive:
		return kinded(os.RemoveAll(name))
	}
	return kinded(syscall.Unlink(name))
}

func (local) RemoveEmpty(_ context.Context, name string) error { return kinded(syscall.Rmdir(name)) }

// Trash deletes: there is no local trash.
func (l local) Trash(ctx context.Context, name string, recursive bool) (string, error) {
	return "", l.Remove(ctx, name, recursive)
}

func (local) Expunge(context.Context, bool) error { return nil }

func (local) Truncate(_ context.Context, name string, size int64) error {
	return kinded(os.Truncate(name, size))
}

func (local) Concat(context.Context, string, []string) error {
	return errs.Invalid.New("local files cannot be joined in place; use getmerge")
}

func (local) SetReplication(context.Context, string, int) error { return nil }

func (local) SetAttributes(_ context.Context, name string, attributes files.Attributes) error {
	owner, noOwner := users.id(attributes.Owner)
	group, noGroup := groups.id(attributes.Group)
	err := cmp.Or(noOwner, noGroup)
	if err == nil && (owner != unchanged || group != unchanged) {
		err = os.Chown(name, owner, group)
	}
	if err == nil && attributes.Mode != nil {
		err = os.Chmod(name, *attributes.Mode)
	}
	if err == nil && (!attributes.Accessed.IsZero() || !attributes.Modified.IsZero()) {
		err = os.Chtimes(name, attributes.Accessed, attributes.Modified)
	}
	return kinded(err)
}
