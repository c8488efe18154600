package local

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// syncers is how many parts are synced at once, so that a file system can commit them together.
const syncers = 8

// Stage implements storage.Output. The staging area is a hidden directory in the nearest existing one above the
// output, and so on the same file system.
func (Files) Stage(_ context.Context, spec jobs.Spec) (task.Staging, error) {
	if spec.Output == "" {
		staging, err := os.MkdirTemp("", "starling-")
		return task.Staging(staging), err
	}
	if holdsWorkingDir(spec.Output) {
		return nil, errs.Invalid.New("it holds the working directory")
	}
	for dir := filepath.Dir(spec.Output); ; dir = filepath.Dir(dir) {
		staging, err := os.MkdirTemp(dir, ".starling-")
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return task.Staging(staging), classify(err)
		}
	}
}

// holdsWorkingDir compares files and not their names, since a link gives a directory another name.
func holdsWorkingDir(output string) bool {
	for dir, err := resolve("."); err == nil; dir = filepath.Dir(dir) {
		if same := disk.SameFile(dir, output); same || dir == filepath.Dir(dir) {
			return same
		}
	}
	return false
}

// Create implements storage.Output. Files are synced by Publish, so that no core waits for the disk until then.
func (Files) Create(_ context.Context, staging task.Staging, name string) (storage.Writer, error) {
	file, err := os.OpenFile(filepath.Join(string(staging), name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, classify(err)
	}
	return stagedFile{disk.NewDirect(file), file.Name()}, nil
}

// Staged implements storage.Output.
func (f Files) Staged(ctx context.Context, staging task.Staging, names []string) ([]storage.Entry, error) {
	entries := make([]storage.Entry, len(names))
	for i, name := range names {
		var err error
		if entries[i], err = f.Stat(ctx, filepath.Join(string(staging), name)); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Unstage implements storage.Output.
func (Files) Unstage(_ context.Context, staging task.Staging, names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(string(staging), name)))
	}
	return err
}

type stagedFile struct {
	*disk.Direct
	name string
}

func (stagedFile) ShortCopies() int { return 0 }

func (f stagedFile) Abort() {
	_, _ = f.Close(), os.Remove(f.name) // Discard removes whatever is left.
}

// Publish implements storage.Output.
func (Files) Publish(ctx context.Context, staging task.Staging, spec jobs.Spec, parts []storage.Part) error {
	built := filepath.Join(string(staging), "output")
	if err := build(built, string(staging), parts); err != nil {
		return err
	}
	parent := filepath.Dir(spec.Output)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	var err error
	switch _, missing := os.Lstat(spec.Output); {
	case missing != nil:
		err = os.Rename(built, spec.Output)
	case spec.Overwrite:
		err = replace(built, spec.Output)
	default:
		return errs.Exists.New("it already exists")
	}
	return cmp.Or(err, disk.SyncDirectory(parent))
}

// build makes a durable directory of the parts.
func build(dir, staging string, parts []storage.Part) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(syncers)
	for _, part := range parts {
		group.Go(func() error {
			if part.Staged == "" {
				return os.WriteFile(filepath.Join(dir, part.Name), nil, 0o666)
			}
			file, err := os.Open(filepath.Join(staging, part.Staged))
			if err != nil {
				return err
			}
			return cmp.Or(file.Sync(), file.Close(), os.Rename(file.Name(), filepath.Join(dir, part.Name)))
		})
	}
	return cmp.Or(group.Wait(), disk.SyncDirectory(dir))
}

// replace moves built to output, and leaves the old output beside where built was.
func replace(built, output string) error {
	if exchange(built, output) == nil {
		return nil
	}
	// Some file systems cannot exchange two names. On those the output is absent for a moment, though never partial.
	old := built + ".old"
	if err := os.Rename(output, old); err != nil {
		return err
	}
	if err := os.Rename(built, output); err != nil {
		return errors.Join(err, os.Rename(old, output))
	}
	return nil
}

// Discard implements storage.Output.
func (Files) Discard(_ context.Context, staging task.Staging) error {
	return os.RemoveAll(string(staging))
}
