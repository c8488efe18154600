package shell

import (
	"cmp"
	"time"

	"github.com/spf13/pflag"

	"github.com/starling/starling/ring/routine"
)

// glimpse is how much head and tail show.
const glimpse = 1024

var headCommand = command{
	names: []string{"head"}, synopsis: "FILE", summary: "Write a file's first KiB to standard output", least: 1, most: 1,
	define: flagless(func(s *shell, operands []string) error {
		return s.onlyFile(operands[0], func(file item) error { return s.show(file, 0, glimpse) })
	}),
}

var tailCommand = command{
	names: []string{"tail"}, synopsis: "[-f] [-s MILLISECONDS] FILE", summary: "Write a file's last KiB to standard output", least: 1, most: 1,
	define: func(flags *pflag.FlagSet) action {
		follow := flags.BoolP("follow", "f", false, "go on writing what is appended")
		pause := flags.Uint32P("sleep", "s", 1000, "`MILLISECONDS` between looks at the file")
		return func(s *shell, operands []string) error {
			var shown int64
			showRest := func(file item) error {
				from := min(shown, file.size()) // it may have been truncated
				shown = file.size()
				return cmp.Or(s.show(file, from, shown-from), s.out.Flush())
			}
			err := s.onlyFile(operands[0], func(file item) error {
				shown = max(0, file.size()-glimpse)
				return showRest(file)
			})
			for err == nil && *follow {
				routine.Wait(s.ctx, time.Duration(*pause)*time.Millisecond, nil)
				err = cmp.Or(s.ctx.Err(), s.onlyFile(operands[0], showRest))
			}
			return err
		}
	},
}

// onlyFile visits a file whose name is not a pattern.
func (s *shell) onlyFile(typed string, visit func(item) error) error {
	file, err := s.literal(typed)
	if err != nil {
		return err
	}
	return file.blame(onFile(visit)(file))
}
