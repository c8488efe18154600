package shell

import (
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

var touchCommand = command{
	names: []string{"touch"}, synopsis: "[-a] [-m] [-c] [-t yyyyMMdd:HHmmss] PATH...", least: 1, most: many,
	summary: "Set the times of paths, making empty files of those that are missing",
	define: func(flags *pflag.FlagSet) action {
		accessed := flags.BoolP("accessed", "a", false, "set only the time of access")
		modified := flags.BoolP("modified", "m", false, "set only the time of modification")
		noCreate := flags.BoolP("no-create", "c", false, "make no file")
		stamp := flags.StringP("time", "t", "", "local `TIME` as yyyyMMdd:HHmmss (default: now)")
		return func(s *shell, patterns []string) (err error) {
			when := time.Now()
			if flags.Changed("time") {
				if when, err = time.ParseInLocation("20060102:150405", *stamp, time.Local); err != nil {
					return misuse("Unable to parse the specified timestamp %s. The expected format is yyyyMMdd:HHmmss", *stamp)
				}
			}
			var times files.Attributes
			if *accessed || !*modified {
				times.Accessed = when
			}
			if *modified || !*accessed {
				times.Modified = when
			}
			return s.each(patterns, func(it item) error {
				if it.exists {
					return it.store.SetAttributes(s.ctx, it.Path, times)
				} else if *noCreate {
					return nil
				}
				return s.createEmpty(it, times)
			})
		}
	},
}

var touchzCommand = command{
	names: []string{"touchz"}, synopsis: "PATH...", summary: "Make empty files", least: 1, most: many,
	define: flagless(func(s *shell, patterns []string) error {
		return s.each(patterns, func(it item) error {
			switch {
			case it.IsDir:
				return errs.IsDirectory
			case it.size() > 0:
				return errs.Invalid.New("Not a zero-length file")
			case it.exists: // replacing it could lose what another writer has stored since
				return it.store.SetAttributes(s.ctx, it.Path, files.Attributes{Modified: time.Now(), Accessed: time.Now()})
			}
			return s.createEmpty(it, files.Attributes{})
		})
	}),
}

func (s *shell) createEmpty(file item, attributes files.Attributes) error {
	if err := s.needParent(file); err != nil {
		return err
	}
	options := s.newFile()
	options.Attributes.Modified, options.Attributes.Accessed = attributes.Modified, attributes.Accessed
	return s.put(file, strings.NewReader(""), options)
}

// newFile is what the properties ask of every file that is made.
func (s *shell) newFile() files.Options {
	return files.Options{Layout: s.properties.layout, Attributes: files.Attributes{Mode: s.properties.masked(0o666)}}
}

func (s *shell) put(file item, body io.Reader, options files.Options) error {
	shortfall, err := file.store.Put(s.ctx, file.Path, body, options)
	s.stored(shortfall)
	return file.blame(err)
}
