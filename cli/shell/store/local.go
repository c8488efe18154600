package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

// Local is this machine's files. It reads through symbolic links, and puts no file through one.
var Local Store = local{}

type local struct{}

var kinds = map[syscall.Errno]errs.Kind{
	syscall.ENOENT: errs.NotFound, syscall.EEXIST: errs.Exists, syscall.ENOTDIR: errs.NotDirectory,
	syscall.EISDIR: errs.IsDirectory, syscall.ENOTEMPTY: errs.NotEmpty, syscall.ENOSPC: errs.NoSpace,
	syscall.EACCES: errs.Forbidden, syscall.EPERM: errs.Forbidden, syscall.ENAMETOOLONG: errs.Invalid,
}

// kinded reduces an error of the operating system to its cause, since the path in it may be a temporary one.
func kinded(err error) error {
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return kinds[number].New("%w", number)
	}
	return err
}

func (local) Host() string { return "" }

// Home has no links in it, or ".." would lead elsewhere than it does for other programs.
func (local) Home(context.Context) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (local) Prepare(context.Context, string) error { return nil }

func (local) Stat(_ context.Context, name string) (files.Info, error) {
	var stat, target unix.Stat_t
	if err := unix.Lstat(name, &stat); err != nil {
		return files.Info{}, kinded(err)
	}
	info := files.Info{Name: path.Base(name)}
	if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		if info.Mode = fs.ModeSymlink; unix.Stat(name, &target) == nil {
			stat = target
		}
	}
	info.Mode |= fs.FileMode(stat.Mode) & fs.ModePerm
	if stat.Mode&unix.S_ISVTX != 0 {
		info.Mode |= fs.ModeSticky
	}
	info.Owner, info.Group = users.name(stat.Uid), groups.name(stat.Gid)
	info.Modified, info.Accessed = time.Unix(stat.Mtim.Unix()), time.Unix(stat.Atim.Unix())
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		info.IsDir = true
	case unix.S_IFREG:
		info.Layout, info.Content = plainLayout, block.Content{{Size: stat.Size, Layout: plainLayout}}
	default:
		info.Mode |= fs.ModeIrregular
	}
	return info, nil
}

func (l local) List(ctx context.Context, dir string) iter.Seq2[files.Info, error] {
	return func(yield func(files.Info, error) bool) {
		names, err := sortedNames(dir)
		for i := 0; i < len(names) && err == nil; i++ {
			name := path.Join(dir, names[i])
			info, failure := l.Stat(ctx, name)
			if errs.KindOf(failure) == errs.NotFound {
				continue
			}
			if info.IsDir && IsLink(info) && leadsBack(name) {
				info.IsDir, info.Mode = false, info.Mode|fs.ModeIrregular
			}
			if err = errors.Join(failure, ctx.Err()); err == nil && !yield(info, nil) {
				return
			}
		}
		if err != nil {
			yield(files.Info{}, kinded(err))
		}
	}
}

func sortedNames(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// leadsBack reports whether a link leads to a directory on its own path, so that a walk through it would not end.
func leadsBack(link string) bool {
	for dir := link; dir != "/"; {
		if dir = path.Dir(dir); disk.SameFile(link, dir) {
			return true
		}
	}
	return false
}

// Open returns a reader that can seek, unless the file is special.
func (local) Open(ctx context.Context, file client.Match, offset, length int64) (io.ReadCloser, error) {
	opened, err := os.Open(file.Path)
	if err != nil {
		return nil, kinded(err)
	}
	if IsSpecial(file.Info) {
		return Interruptible(ctx, struct {
			io.Reader
			io.Closer
		}{io.LimitReader(opened, length), opened}), nil
	}
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(opened, offset, length), opened}, nil
}

func (local) Access(_ context.Context, name string, access files.Access) error {
	return kinded(unix.Access(name, uint32(access)))
}

func (l local) Summarize(ctx context.Context, name string) (files.Summary, error) {
	return summarize(ctx, l, name)
}

func (local) Replicated(context.Context, string) (bool, error) { return true, nil }

func (local) Space(_ context.Context, name string) (api.Space, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(name, &stat)
	bytes := func(blocks uint64) int64 { return int64(blocks * uint64(stat.Bsize)) }
	return api.Space{Capacity: bytes(stat.Blocks), Used: bytes(stat.Blocks - stat.Bfree), Free: bytes(stat.Bfree)}, kinded(err)
}
