package shell

import (
	"cmp"
	"errors"
	"io"
	"math"

	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/shell/decode"
	"github.com/starling/starling/cli/shell/store"
)

var catCommand = command{
	names: []string{"cat"}, synopsis: "[-ignoreCrc] PATH...", summary: "Write files to standard output", least: 1, most: many,
	define: func(flags *pflag.FlagSet) action {
		addIgnoreCRCFlag(flags)
		return (*shell).cat
	},
}

var textCommand = command{
	names: []string{"text"}, synopsis: "[-ignoreCrc] PATH...", least: 1, most: many,
	summary: "Write files to standard output, decoding archives and SequenceFiles",
	define: func(flags *pflag.FlagSet) action {
		addIgnoreCRCFlag(flags)
		return func(s *shell, patterns []string) error {
			return s.each(patterns, onFile(func(file item) error {
				return s.read(file, 0, toEnd, func(content io.Reader) error { return decode.Text(output{s}, content, file.Name) })
			}))
		}
	},
}

func addIgnoreCRCFlag(flags *pflag.FlagSet) {
	flags.Bool("ignoreCrc", false, "no effect: damaged bytes are never returned")
}

func (s *shell) cat(patterns []string) error {
	return s.each(patterns, onFile(func(file item) error { return s.show(file, 0, toEnd) }))
}

// toEnd is a length that takes in the rest of any file.
const toEnd = math.MaxInt64

// read passes part of a file to use.
func (s *shell) read(file item, offset, length int64, use func(io.Reader) error) error {
	content, err := file.store.Open(s.ctx, file.Match, offset, length)
	if err != nil {
		return file.blame(err)
	}
	defer content.Close()
	return use(source{content, file})
}

// source blames its file for a failure to read, which would otherwise be put down to the file being written.
type source struct {
	io.Reader
	file item
}

func (s source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, s.file.blame(err)
}

// Seek lets a put start again through another peer.
func (s source) Seek(offset int64, whence int) (int64, error) {
	if seeker, ok := s.Reader.(io.Seeker); ok {
		return seeker.Seek(offset, whence)
	}
	return 0, errors.ErrUnsupported
}

// show writes part of a file to standard output.
func (s *shell) show(file item, offset, length int64) error {
	return s.read(file, offset, length, func(content io.Reader) error { return store.Copy(s.ctx, output{s}, content) })
}

// output is standard output, whose failure ends the command.
type output struct{ *shell }

func (o output) Write(p []byte) (int, error) {
	n, err := o.out.Write(p)
	if err = cmp.Or(err, o.ctx.Err()); err != nil {
		return n, fatalError{err}
	}
	return n, nil
}
