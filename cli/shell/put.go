package shell

import (
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/cli/shell/store"
	"github.com/starling/starling/peer/config"
)

// standardStream stands for standard input as a source, and for standard output as a destination.
const standardStream = "-"

const copyFlags = "[-f] [-p] [-t THREADS] "

var putCommand = command{
	names: []string{"put", "copyFromLocal"}, synopsis: copyFlags + "[-l] [-d] LOCAL... [DESTINATION]", least: 1, most: many,
	summary: `Copy local files or trees into the cluster; "-" is standard input`,
	define:  func(flags *pflag.FlagSet) action { return addUploadFlags(flags).upload },
}

var moveFromLocalCommand = command{
	names: []string{"moveFromLocal"}, synopsis: putCommand.synopsis, least: 1, most: many,
	summary: "Put local files or trees, deleting each file once it is stored",
	define: func(flags *pflag.FlagSet) action {
		c := addUploadFlags(flags)
		c.move = true
		return c.upload
	},
}

var cpCommand = command{
	names: []string{"cp"}, synopsis: "[-f] [-p | -p[topax]] [-t THREADS] [-d] SOURCE... DESTINATION", least: 2, most: many,
	summary: "Copy files or trees",
	define: func(flags *pflag.FlagSet) action {
		c := addCopyFlags(flags)
		addLayoutFlags(flags, &c.layout)
		return func(s *shell, operands []string) error {
			patterns, last := splitLast(operands)
			to, err := s.destination(last)
			if err != nil {
				return err
			}
			return c.copy(s, patterns, s.expand, to)
		}
	},
}

var getCommand = command{
	names: []string{"get", "copyToLocal"}, synopsis: copyFlags + "[-crc] [-ignoreCrc] SOURCE... [LOCAL]", least: 1, most: many,
	summary: `Copy files or trees to this machine; "-" is standard output`,
	define: func(flags *pflag.FlagSet) action {
		c := addCopyFlags(flags)
		flags.Bool("crc", false, "no effect: no checksum files are written")
		addIgnoreCRCFlag(flags)
		return func(s *shell, operands []string) error {
			patterns, last := splitLast(operands)
			if isStandardOutput(last) {
				return s.cat(patterns)
			}
			to, err := s.local(last)
			if err != nil {
				return err
			}
			return c.copy(s, patterns, s.expand, destination{to})
		}
	},
}

func isStandardOutput(typed string) bool { return typed == standardStream || typed == "/dev/stdout" }

func addCopyFlags(flags *pflag.FlagSet) *copying {
	c := &copying{}
	flags.BoolVarP(&c.overwrite, "overwrite", "f", false, "replace files that exist")
	flags.StringVarP(&c.preserve, "preserve", "p", "", "keep `WHAT` of each entry: t for times, o for owner and group, p for mode")
	flags.Lookup("preserve").NoOptDefVal = "top"
	flags.Lookup("preserve").Annotations = map[string][]string{attachedLetters: {"topax"}}
	flags.IntVarP(&c.threads, "threads", "t", defaultThreads, "`N` transfers at once")
	flags.IntP("queue", "q", 0, "no effect: there is no queue of `N` files")
	flags.BoolP("direct", "d", false, "no effect: a file always appears whole")
	addHabitualFlag(flags, "recursive", "r")
	addHabitualFlag(flags, "Recursive", "R")
	return c
}

func addUploadFlags(flags *pflag.FlagSet) *copying {
	c := addCopyFlags(flags)
	addLayoutFlags(flags, &c.layout)
	flags.BoolFuncP("lazy", "l", "keep one copy", func(string) error {
		c.layout.Replication = 1
		return nil
	})
	return c
}

func addLayoutFlags(flags *pflag.FlagSet, layout *block.Layout) {
	flags.Func("replication", "`N` copies (default: the peer's setting)", func(text string) (err error) {
		layout.Replication, err = config.ParseReplication(text)
		return err
	})
	flags.Func("block-size", "`SIZE` of blocks (default: the peer's setting)", func(text string) (err error) {
		layout.BlockSize, err = config.ParseBlockSize(text)
		return err
	})
}

func (c *copying) upload(s *shell, operands []string) error {
	sources, last := splitLast(operands)
	to, err := s.destination(last)
	switch {
	case err != nil:
		return err
	case !slices.Equal(sources, []string{standardStream}):
		return c.copy(s, sources, one(s.local), to)
	}
	file := to.item
	if to.IsDir || namesDirectory(to.shown) {
		file = to.child(standardStream)
	}
	options := s.newFile()
	options.Layout, options.Overwrite = c.layout.Or(options.Layout), c.overwrite
	return s.putInput(file, options)
}

// putInput stores standard input.
func (s *shell) putInput(file item, options files.Options) error {
	input := io.ReadCloser(os.Stdin)
	if info, err := os.Stdin.Stat(); err != nil || !info.Mode().IsRegular() {
		input = store.Interruptible(s.ctx, input)
	}
	defer input.Close()
	return s.putStream(file, source{input, item{shown: standardStream}}, options)
}

// putStream stores one file, and as Hadoop does for a stream, makes the directories above it.
func (s *shell) putStream(file item, body source, options files.Options) error {
	if err := s.mkdirAll(file.parent()); err != nil {
		return file.blame(err)
	}
	meter := s.newMeter()
	defer meter.stop()
	return meter.file(s.put(file, metered{body, meter}, options))
}
