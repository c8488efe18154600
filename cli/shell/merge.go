package shell

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/shell/store"
)

var appendCommand = command{
	names: []string{"appendToFile"}, synopsis: "[-n] LOCAL... FILE", least: 2, most: many,
	summary: `Add local files to the end of a file, in one step; "-" is standard input`,
	define: func(flags *pflag.FlagSet) action {
		flags.BoolP("new-block", "n", false, "no effect: an append always starts a block")
		return func(s *shell, operands []string) error {
			sources, last := splitLast(operands)
			to, err := s.destination(last)
			if err != nil {
				return err
			}
			options := s.newFile()
			if options.Append = true; to.exists {
				options.Attributes = files.Attributes{}
			}
			switch {
			case to.IsDir:
				return failf("Cannot append to directory %s; already exists as a directory.", to.Path)
			case slices.Contains(sources, standardStream) && len(sources) > 1:
				return failf("stdin (-) must be the sole input argument when present")
			case sources[0] == standardStream:
				return s.putInput(to.item, options)
			}
			items, err := s.gather(sources, one(s.local))
			var parts []item
			if err == nil {
				err = s.visitAll(items, onFile(func(part item) error {
					if part.is(to.item) {
						return errors.New("cannot be added to itself")
					}
					parts = append(parts, part)
					return nil
				}))
			}
			if err != nil || s.failed { // running it again must not add a part twice
				return err
			}
			return s.putJoined(to.item, parts, "", options)
		}
	},
}

var getmergeCommand = command{
	names: []string{"getmerge"}, synopsis: "[-nl] [-skip-empty-file] SOURCE... LOCAL", least: 2, most: many,
	summary: `Join files, and those in directories, into one local file; "-" is standard output`,
	define: func(flags *pflag.FlagSet) action {
		newline := flags.Bool("nl", false, "add a line break after each file")
		skipEmpty := flags.Bool("skip-empty-file", false, "but not after an empty one")
		return func(s *shell, operands []string) error {
			patterns, last := splitLast(operands)
			var parts []item
			err := s.each(patterns, existing(func(it item) error {
				if parts = append(parts, it); !it.IsDir {
					return nil
				}
				return s.eachChild(it, func(entry item) error {
					parts = append(parts, entry)
					return nil
				})
			}))
			if err != nil || s.failed { // a file that lacks a part must not replace one that is whole
				return err
			}
			parts = slices.DeleteFunc(parts, func(it item) bool { return it.IsDir || *skipEmpty && it.size() == 0 })
			after := ""
			if *newline {
				after = "\n"
			}
			if isStandardOutput(last) {
				return s.join(output{s}, parts, after)
			}
			to, err := s.local(last)
			if err != nil {
				return err
			}
			return s.putJoined(to, parts, after, files.Options{Overwrite: true})
		}
	},
}

// join writes files one after another, each followed by some text.
func (s *shell) join(w io.Writer, parts []item, after string) error {
	for _, part := range parts {
		err := s.read(part, 0, toEnd, func(content io.Reader) error {
			return store.Copy(s.ctx, w, io.MultiReader(content, strings.NewReader(after)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *shell) putJoined(file item, parts []item, after string, options files.Options) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(s.join(writer, parts, after)) }()
	return s.putStream(file, source{reader, file}, options)
}
