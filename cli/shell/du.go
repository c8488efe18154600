package shell

import (
	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/files"
)

var duCommand = command{
	names: []string{"du"}, synopsis: "[-s] [-h] [-v] [-x] [PATH...]", most: many,
	summary: "Print the length of each entry, and its length with all copies",
	define: func(flags *pflag.FlagSet) action {
		whole := flags.BoolP("summary", "s", false, "one row for each path, not for each of its entries")
		units, header := addUnitsFlag(flags), addHeaderFlag(flags)
		addSnapshotsFlag(flags)
		return func(s *shell, operands []string) error {
			var rows [][]string
			if *header {
				rows = append(rows, []string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"})
			}
			measure := func(it item) error {
				sum, err := s.summarize(it)
				if err == nil {
					rows = append(rows, []string{units.format(sum.Bytes), units.format(sum.Space), it.String()})
				}
				return err
			}
			err := s.each(orHome(operands), existing(func(it item) error {
				if it.IsDir && !*whole {
					return s.eachChild(it, measure)
				}
				return measure(it)
			}))
			s.printTable(rows, many)
			return err
		}
	},
}

func addHeaderFlag(flags *pflag.FlagSet) *bool {
	return flags.BoolP("header", "v", false, "print a header")
}

func addSnapshotsFlag(flags *pflag.FlagSet) *bool {
	return flags.BoolP("no-snapshots", "x", false, "no effect: there are no snapshots to leave out")
}

// summarize spares a call for a file.
func (s *shell) summarize(it item) (files.Summary, error) {
	if it.IsDir {
		return it.store.Summarize(s.ctx, it.Path)
	}
	return files.Summary{Files: 1, Bytes: it.size(), Space: it.Content.Space(), Quota: files.Quota{Names: files.NoQuota, Space: files.NoQuota}}, nil
}
