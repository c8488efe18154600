package shell

import (
	"cmp"
	"io/fs"
	"path"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

var mkdirCommand = command{
	names: []string{"mkdir"}, synopsis: "[-p] PATH...", summary: "Make directories", least: 1, most: many,
	define: func(flags *pflag.FlagSet) action {
		parents := flags.BoolP("parents", "p", false, "make the directories above too, and accept one that exists")
		return func(s *shell, patterns []string) error {
			return s.each(patterns, func(dir item) error {
				switch {
				case dir.exists && !dir.IsDir:
					return errs.NotDirectory
				case dir.exists && *parents:
					return nil
				case dir.exists:
					return errs.Exists
				case *parents:
					return s.mkdirAll(dir)
				}
				if err := dir.store.Prepare(s.ctx, dir.parent().Path); err != nil {
					return err
				}
				err := s.mkdir(dir)
				if errs.KindOf(err) == errs.NotDirectory {
					return needDirectory(dir.parent())
				} else if missing(err) {
					return advised(dir.parent().blame(err), "-p makes the directories above too.")
				}
				return err
			})
		}
	},
}

func (s *shell) mkdir(dir item) error {
	err := dir.store.Mkdir(s.ctx, dir.Path)
	if mode := s.properties.masked(fs.ModePerm); err == nil && mode != nil {
		return dir.store.SetAttributes(s.ctx, dir.Path, files.Attributes{Mode: mode})
	}
	return err
}

// mkdirAll makes one level at a time, so that each follows the umask.
func (s *shell) mkdirAll(dir item) error {
	if err := dir.store.Prepare(s.ctx, dir.Path); err != nil {
		return err
	}
	dir, err := s.look(dir)
	if err == nil && !dir.exists {
		if !dir.root.onS3() { // there the user may have no right to look above, and has no need to
			err = s.mkdirAll(dir.parent())
		}
		if err == nil {
			err = s.mkdir(dir)
		}
		if errs.KindOf(err) != errs.Exists {
			return err
		}
		dir, err = s.look(dir) // someone else has just made it
	}
	return cmp.Or(err, needDirectory(dir))
}

func needDirectory(parent item) error {
	if !parent.IsDir {
		return failf("%s (is not a directory)", parent.Path)
	}
	return nil
}

// needParent fails unless the directory for a new entry exists.
func (s *shell) needParent(it item) error {
	dir := it.parent()
	if namesDirectory(it.shown) {
		dir = it
	} else if it.root.onS3() { // where a file brings its directories with it
		return nil
	}
	if err := dir.store.Prepare(s.ctx, dir.Path); err != nil {
		return it.blame(err)
	}
	dir, err := s.look(dir)
	if err == nil && !dir.exists {
		return advised(failf("`%s': No such file or directory: `%s'", it.shown, it.uri()), dir.adviceToMake())
	}
	return cmp.Or(err, needDirectory(dir))
}

// namesDirectory reports whether a typed path could not be a file's.
func namesDirectory(typed string) bool {
	_, last := path.Split(typed)
	return last == "" || last == "." || last == ".."
}
