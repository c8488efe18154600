package shell

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/shell/store"
	"github.com/starling/starling/ring/errs"
)

var rmCommand = command{
	names: []string{"rm"}, synopsis: "[-f] [-r|-R] [-skipTrash] [-safely] PATH...", least: 1, most: many,
	summary: "Move files or trees to the trash, each in one step",
	define: func(flags *pflag.FlagSet) action {
		r := &remover{}
		flags.BoolVarP(&r.force, "force", "f", false, "pass over paths that do not exist")
		flags.BoolVarP(&r.recursive, "recursive", "r", false, "remove directories and all that they hold")
		flags.BoolVarP(&r.recursive, "tree", "R", false, "the same as -r")
		flags.BoolVar(&r.skipTrash, "skipTrash", false, "delete at once")
		flags.BoolVar(&r.safely, "safely", false, "ask before deleting more than 100 files at once")
		return r.run
	},
}

type remover struct {
	*shell
	force, recursive, skipTrash, safely bool
}

func (r *remover) run(s *shell, patterns []string) error {
	r.shell = s
	items, err := s.gather(patterns, func(pattern string) ([]item, error) {
		items, err := s.expand(pattern)
		return items, r.forgive(err)
	})
	if err != nil {
		return err
	}
	return s.visitAll(items, func(it item) error { return r.forgive(existing(r.remove)(it)) })
}

func (r *remover) forgive(err error) error {
	if r.force && missing(err) {
		return nil
	}
	return err
}

func (r *remover) remove(it item) (err error) {
	if it.IsDir && !r.recursive && !store.IsLink(it.Info) {
		return advised(errs.IsDirectory, "-r removes a directory and all that is in it.")
	}
	trashed := it
	if r.skipTrash || r.properties.noTrash || it.root.scheme != clusterScheme {
		if agreed, err := r.confirm(it); !agreed {
			return err
		}
		trashed.Path, err = "", it.store.Remove(r.ctx, it.Path, r.recursive)
	} else {
		trashed.Path, err = it.store.Trash(r.ctx, it.Path, r.recursive)
	}
	if err == nil && trashed.Path == "" {
		r.printf("Deleted %s\n", it)
	} else if err == nil {
		r.warn("Moved: '%s' to trash at: %s", it.uri(), trashed.uri())
	}
	return err
}

func (r *remover) confirm(it item) (bool, error) {
	if !r.safely {
		return true, nil
	}
	sum, err := r.summarize(it)
	if err != nil || sum.Files <= r.properties.safeFiles {
		return err == nil, err
	}
	r.warn("Proceed deleting %d files? (Y or N)", sum.Files)
	var answer string
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_, _ = fmt.Scanln(&answer) // no answer is a no
	}()
	select {
	case <-r.ctx.Done():
		return false, r.ctx.Err()
	case <-answered:
	}
	agreed := strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
	if !agreed {
		r.warn("Delete aborted at user request.")
	}
	return agreed, nil
}

var rmdirCommand = command{
	names: []string{"rmdir"}, synopsis: "[--ignore-fail-on-non-empty] DIRECTORY...", summary: "Delete empty directories", least: 1, most: many,
	define: func(flags *pflag.FlagSet) action {
		lenient := flags.Bool("ignore-fail-on-non-empty", false, "pass over directories that hold something")
		return func(s *shell, patterns []string) error {
			return s.each(patterns, existing(func(dir item) error {
				if !dir.IsDir {
					return errs.NotDirectory
				}
				if err := dir.store.RemoveEmpty(s.ctx, dir.Path); !*lenient || errs.KindOf(err) != errs.NotEmpty {
					return err
				}
				return nil
			}))
		}
	},
}

var expungeCommand = command{
	names: []string{"expunge"}, synopsis: "[-immediate]", summary: "Delete what has been in your trash for long enough",
	define: func(flags *pflag.FlagSet) action {
		immediate := flags.Bool("immediate", false, "delete all that is in it")
		return func(s *shell, _ []string) error {
			root, err := s.literal("/")
			if err != nil {
				return err
			}
			return root.store.Expunge(s.ctx, *immediate)
		}
	},
}
