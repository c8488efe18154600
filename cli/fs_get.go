package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

func getCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "get PATH... [LOCAL]", Short: "Copy files or trees out of the cluster", Args: cobra.MinimumNArgs(1),
		Long: `Copy files or trees out of the cluster, by default to the working directory. "-" is standard output.

A directory that exists receives them. Each file appears whole or not at all.`,
	}
	var d downloader
	command.Flags().BoolVarP(&d.overwrite, "overwrite", "f", false, "replace files that exist")
	return fsAction(command, func(s *shell, args []string) error {
		if len(args) == 1 {
			args = append(args, ".")
		}
		patterns, typed := args[:len(args)-1], args[len(args)-1]
		if typed == "-" {
			return s.cat(patterns)
		}
		sources, err := s.matches(patterns)
		if err != nil || len(sources) == 0 {
			return err
		}
		info, err := os.Stat(typed)
		to := destination{path: typed, isDir: err == nil && info.IsDir()}
		if err := to.check(typed, max(len(sources), len(patterns))); err != nil {
			return err
		}
		return s.runTransfer(func(t *transfer) (err error) {
			d.transfer = t
			for i := 0; i < len(sources) && err == nil; i++ {
				// One at a time, since two may have the same name.
				err = t.note(d.fetch(sources[i], to.of(sources[i].Path)))
			}
			return err
		})
	})
}

type downloader struct {
	*transfer
	overwrite bool
}

func (d *downloader) fetch(source client.Match, local string) error {
	existing, err := os.Stat(local)
	switch {
	case err == nil && existing.IsDir() && !source.IsDir:
		return errs.IsDirectory.At(local)
	case err == nil && !existing.IsDir() && !existing.Mode().IsRegular():
		return errs.Invalid.New("%s: not a file; use '-' and a redirection to write to it", local)
	case err == nil && !existing.IsDir() && (source.IsDir || !d.overwrite):
		return errs.Exists.At(local)
	case !source.IsDir:
		return at(source.Path, d.file(source, local))
	case err != nil:
		if err := os.Mkdir(local, 0o777); err != nil {
			return err
		}
	}
	for info, err := range d.List(d.ctx, source.Path) {
		if err == nil && !filepath.IsLocal(info.Name) {
			err = errs.Invalid.New("%q cannot be the name of a local file", info.Name)
		}
		if err == nil {
			child := client.Match{Path: path.Join(source.Path, info.Name), Info: info}
			err = d.spawn(func() error { return d.fetch(child, filepath.Join(local, info.Name)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *downloader) file(source client.Match, local string) error {
	temporary := filepath.Join(filepath.Dir(local), ".peer-get-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", local, cause.Err)
	}
	if err = errors.Join(d.Get(d.ctx, source.Info, io.MultiWriter(file, d.transfer)), file.Close()); err == nil {
		err = os.Rename(temporary, local)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return nil
}
