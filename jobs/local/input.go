package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// Files is a storage.Storage on this machine's file system. It follows symbolic links.
type Files struct{}

// Stat implements storage.Input.
func (Files) Stat(_ context.Context, path string) (storage.Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return storage.Entry{}, classify(err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return storage.Entry{}, errs.Invalid.New("%s is a pipe, socket or device, not a file", path)
	}
	resolved, err := resolve(path)
	return newEntry(filepath.Base(path), resolved, info), err
}

func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + "/" + path // Not cleaned: ".." after a link leads to the parent of its target.
	}
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, classify(err)
}

func newEntry(name, resolved string, info fs.FileInfo) storage.Entry {
	entry := storage.Entry{Name: name, IsDir: info.IsDir(), Canonical: resolved, Size: info.Size(), Ref: task.FileRef(resolved)}
	if runtime.GOOS == "darwin" { // Its disks usually ignore case, and taking two files for one is the safe mistake.
		entry.Canonical = strings.ToLower(resolved)
	}
	return entry
}

// List implements storage.Input. It leaves out pipes, sockets, devices and links that lead nowhere.
func (Files) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	resolved, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return nil, classify(err)
	}
	var entries []storage.Entry
	for _, child := range children {
		path := filepath.Join(resolved, child.Name())
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENOTDIR):
			continue
		case err != nil:
			return nil, classify(err)
		case !info.IsDir() && !info.Mode().IsRegular():
			continue
		case child.Type() == fs.ModeSymlink:
			if path, err = resolve(path); err != nil {
				return nil, err
			}
		}
		entries = append(entries, newEntry(child.Name(), path, info))
	}
	return entries, nil
}

// Open implements storage.Input. A local file cannot be pinned: it is read up to the size that it was listed with.
func (Files) Open(_ context.Context, ref task.FileRef, offset, length int64) (storage.Reader, error) {
	file, err := os.Open(string(ref))
	if err != nil {
		return nil, classify(err)
	}
	return fileRange{io.NewSectionReader(file, offset, length), file}, nil
}

type fileRange struct {
	*io.SectionReader
	io.Closer
}

func (r fileRange) LocalBytes() int64 {
	position, _ := r.Seek(0, io.SeekCurrent) // Asking for the position cannot fail.
	return position
}

// classify gives a kind to the errors that trying again cannot cure.
func classify(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errs.NotFound.New("%w", err)
	case errors.Is(err, fs.ErrPermission):
		return errs.Denied.New("%w", err)
	case errors.Is(err, syscall.ENOTDIR):
		return errs.NotDirectory.New("%w", err)
	}
	return err
}
