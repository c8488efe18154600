package shell

import (
	"fmt"
	"math"

	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/terminal"
)

var dfCommand = command{
	names: []string{"df"}, synopsis: "[-h] [PATH...]", summary: "Print the size of a file system, and how much is used and free", most: many,
	define: func(flags *pflag.FlagSet) action {
		units := addUnitsFlag(flags)
		return func(s *shell, operands []string) error {
			if len(operands) == 0 {
				operands = []string{"/"}
			}
			rows := [][]string{{"Filesystem", "Size", "Used", "Available", "Use%"}}
			err := s.each(operands, existing(func(it item) error {
				space, err := it.store.Space(s.ctx, it.Path)
				if err != nil {
					return err
				}
				name := it.root.prefix()
				if it.root.host == "" {
					name += "/"
				}
				percent := fmt.Sprintf("%.0f%%", math.Round(100*float64(space.Used)/float64(max(space.Capacity, 1))))
				rows = append(rows, []string{terminal.Printable(name), units.format(space.Capacity), units.format(space.Used), units.format(space.Free), percent})
				return nil
			}))
			if len(rows) > 1 {
				s.printTable(rows, 1)
			}
			return err
		}
	},
}
