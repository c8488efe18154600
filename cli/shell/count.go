package shell

import (
	"cmp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/files"
)

var countCommand = command{
	names: []string{"count"}, synopsis: "[-q] [-u] [-h] [-v] [-t [TYPES]] [-x] [-e] [-s] PATH...", least: 1, most: many,
	summary: "Count the directories, files and bytes under paths, and show quotas",
	define: func(flags *pflag.FlagSet) action {
		c := &counter{units: addUnitsFlag(flags), header: addHeaderFlag(flags), noSnapshots: addSnapshotsFlag(flags)}
		flags.BoolVarP(&c.quotas, "quotas", "q", false, "also print the quotas and what is left of them")
		flags.BoolVarP(&c.onlyQuotas, "only-quotas", "u", false, "print only those")
		flags.BoolVarP(&c.policy, "policy", "e", false, "print the erasure coding policy, which is always Replicated")
		flags.BoolVarP(&c.snapshots, "snapshots", "s", false, "print the counts of snapshots, which are 0")
		flags.StringVarP(&c.types, "types", "t", "", "with -q or -u, print the quotas of storage `TYPES`, which are none")
		flags.Lookup("types").NoOptDefVal = "all"
		flags.Lookup("types").Annotations = map[string][]string{optionalValue: nil}
		return c.run
	},
}

type counter struct {
	*units
	header, noSnapshots                   *bool
	quotas, onlyQuotas, policy, snapshots bool
	types                                 string
}

// column is right-aligned, and followed by a space.
type column struct {
	title string
	width int
	value string
}

func (c *counter) run(s *shell, operands []string) error {
	if *c.noSnapshots && (c.quotas || c.onlyQuotas) {
		s.printf("q or u option is given, the -x option is ignored.\n")
	}
	if *c.header {
		for _, column := range c.columns(item{}, files.Summary{}) {
			s.printf("%*s ", column.width, column.title)
		}
		s.printf("PATHNAME\n")
	}
	return s.each(operands, existing(func(it item) error {
		sum, err := s.summarize(it)
		if err != nil {
			return err
		}
		for _, column := range c.columns(it, sum) {
			s.printf("%*s ", column.width, column.value)
		}
		s.printf("%s\n", it)
		return nil
	}))
}

func (c *counter) columns(it item, sum files.Summary) (columns []column) {
	quota := func(title string, width, leftWidth int, limit, used int64) {
		set, left := "none", "inf"
		if limit != files.NoQuota {
			set, left = c.format(limit), c.format(limit-used)
		}
		columns = append(columns, column{title, width, set}, column{"REM_" + title, leftWidth, left})
	}
	byType := (c.quotas || c.onlyQuotas) && c.types != ""
	if types := strings.ToUpper(c.types); byType {
		if types == "ALL" {
			types = "SSD,DISK,ARCHIVE,PROVIDED,NVDIMM"
		}
		for name := range strings.SplitSeq(types, ",") {
			quota(name+"_QUOTA", 14, 18, files.NoQuota, 0)
		}
	} else if c.quotas || c.onlyQuotas {
		quota("QUOTA", 12, 15, sum.Quota.Names, sum.Dirs+sum.Files)
		quota("SPACE_QUOTA", 15, 15, sum.Quota.Space, sum.Space)
	}
	if !byType && !c.onlyQuotas {
		columns = append(columns,
			column{"DIR_COUNT", 12, c.format(sum.Dirs)}, column{"FILE_COUNT", 12, c.format(sum.Files)}, column{"CONTENT_SIZE", 18, c.format(sum.Bytes)})
	}
	if c.policy {
		columns = append(columns, column{"ERASURECODING_POLICY", 20, cmp.Or(codingPolicy(it), "EC:")})
	}
	if c.snapshots {
		columns = append(columns, column{"SNAPSHOT_LENGTH", 18, "0"}, column{"SNAPSHOT_FILE_COUNT", 24, "0"},
			column{"SNAPSHOT_DIR_COUNT", 24, "0"}, column{"SNAPSHOT_SPACE_CONSUMED", 28, "0"})
	}
	return columns
}
