package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/errs"
)

func putCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "put LOCAL... [DESTINATION]", Short: "Copy local files or trees into the cluster", Args: cobra.MinimumNArgs(1),
		Long: `Copy local files or trees into the cluster. "-" is standard input.

A directory that exists receives them. Otherwise the one source gets that name, whose parent must exist.
Each file appears whole or not at all. Links are followed.`,
	}
	var u uploader
	flags := command.Flags()
	flags.BoolVarP(&u.options.Overwrite, "overwrite", "f", false, "replace files that exist")
	flags.Func("replication", "`N` copies (default: the peer's setting)", func(text string) (err error) {
		u.options.Layout.Replication, err = config.ParseReplication(text)
		return err
	})
	flags.Func("block-size", "`SIZE` of blocks (default: the peer's setting)", func(text string) (err error) {
		u.options.Layout.BlockSize, err = config.ParseBlockSize(text)
		return err
	})
	return fsAction(command, func(s *shell, args []string) error {
		if len(args) == 1 {
			args = append(args, ".")
		}
		sources := args[:len(args)-1]
		to, err := s.destination(args[len(sources)], len(sources))
		if err != nil {
			return err
		}
		defer func() { warnOfShortfall(command, u.shortfall) }()
		return s.runTransfer(func(t *transfer) error {
			u.transfer = t
			return u.sources(sources, to)
		})
	})
}

type uploader struct {
	*transfer
	options   files.Options
	shortfall copies.Shortfall // guarded by the shell's lock
}

// upload is a local path and its name in the cluster.
type upload struct{ local, name string }

func (u *uploader) sources(sources []string, to destination) error {
	var uploads []upload
	var dir string
	for _, source := range sources {
		absolute, err := filepath.Abs(source) // so that "." has a name
		if err != nil {
			return err
		}
		target := to.of(absolute)
		switch {
		case source == "-" && to.isDir:
			err = u.note(errs.IsDirectory.New("%s is a directory, and standard input has no name to take in it", to.path))
		case source == "-":
			err = u.note(u.stream(os.Stdin, target))
		default:
			uploads, dir = append(uploads, upload{source, path.Base(target)}), path.Dir(target)
		}
		if err != nil {
			return err
		}
	}
	return u.into(dir, uploads, nil)
}

// into copies local paths into one directory, the small files in batches. above is the local directories that the
// walk is inside of.
func (u *uploader) into(dir string, uploads []upload, above []fs.FileInfo) error {
	var batch []upload
	var batchBytes int64
	flush := func() error {
		full := batch
		batch, batchBytes = nil, 0
		return u.spawn(func() error { return u.batch(dir, full) })
	}
	for _, up := range uploads {
		target := path.Join(dir, up.name)
		info, err := os.Stat(up.local)
		switch {
		case err != nil:
			err = u.note(fmt.Errorf("%s: %w", up.local, errors.Unwrap(err)))
		case info.IsDir():
			err = u.spawn(func() error { return u.tree(up.local, target, info, above) })
		case !info.Mode().IsRegular() && above != nil:
			err = u.note(errs.Invalid.New("%s: not a file or a directory", up.local))
		case !info.Mode().IsRegular() || info.Size() > files.MaxSmallFile:
			err = u.spawn(func() error { return u.file(up.local, target) })
		default:
			if len(batch) == files.MaxBatchFiles || batchBytes+info.Size() > files.MaxBatchBytes {
				err = flush()
			}
			batch, batchBytes = append(batch, up), batchBytes+info.Size()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

func (u *uploader) tree(local, target string, info fs.FileInfo, above []fs.FileInfo) error {
	if slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return errs.Invalid.New("%s: a link that leads in a circle", local)
	}
	entries, err := os.ReadDir(local)
	if err != nil {
		return err
	}
	if err := u.Mkdir(u.ctx, target); errs.KindOf(err) == errs.Exists {
		if existing, statErr := u.Stat(u.ctx, target); statErr != nil || !existing.IsDir {
			return cmp.Or(statErr, err)
		}
	} else if err != nil {
		return err
	}
	uploads := make([]upload, len(entries))
	for i, entry := range entries {
		uploads[i] = upload{filepath.Join(local, entry.Name()), entry.Name()}
	}
	return u.into(target, uploads, append(slices.Clip(above), info))
}

func (u *uploader) batch(dir string, uploads []upload) error {
	var batch []files.SmallFile
	total := 0
	for _, up := range uploads {
		data, err := os.ReadFile(up.local)
		if err == nil && (len(data) > files.MaxSmallFile || total+len(data) > files.MaxBatchBytes) {
			err = u.file(up.local, path.Join(dir, up.name)) // it is larger than it said
		} else if err == nil {
			batch, total = append(batch, files.SmallFile{Name: up.name, Data: data}), total+len(data)
		}
		if err := u.note(err); err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return nil
	}
	refusals, shortfall, err := u.PutBatch(u.ctx, dir, batch, u.options)
	u.stored(shortfall)
	u.moved(total)
	for i := 0; i < len(refusals) && err == nil; i++ {
		err = u.note(refusals[i])
	}
	return err
}

func (u *uploader) file(local, target string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	return u.stream(file, target)
}

func (u *uploader) stream(file *os.File, target string) error {
	var body io.Reader = struct {
		io.Reader
		io.Seeker
	}{io.TeeReader(file, u.transfer), file}
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		ctx, cancel := context.WithCancel(u.ctx)
		defer cancel()
		body = interruptible(ctx, body)
	}
	shortfall, err := u.Put(u.ctx, target, body, u.options)
	u.stored(shortfall)
	return at(target, err)
}

// interruptible keeps a silent pipe or terminal from holding up a signal.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(writer, source)
		writer.CloseWithError(cmp.Or(context.Cause(ctx), err))
	}()
	return reader
}

func (u *uploader) stored(shortfall copies.Shortfall) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.shortfall = u.shortfall.Worst(shortfall)
}
