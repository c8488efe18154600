package shell

import (
	"strconv"

	"github.com/spf13/pflag"
)

var truncateCommand = command{
	names: []string{"truncate"}, synopsis: "[-w] LENGTH PATH...", summary: "Cut files to a length", least: 2, most: many,
	define: func(flags *pflag.FlagSet) action {
		wait := flags.BoolP("wait", "w", false, "changes only the message: a file is ready when the command returns")
		return func(s *shell, operands []string) error {
			length, err := strconv.ParseInt(operands[0], 10, 64)
			if err != nil {
				return s.notNumber("length, a non-negative", operands[0])
			} else if length < 0 {
				return misuse("length must be >= 0")
			}
			var awaited []item
			err = s.each(operands[1:], onFile(func(file item) error {
				if length > file.size() {
					return misuse("Cannot truncate to a larger file size. Current size: %d, truncate size: %d.", file.size(), length)
				}
				// HDFS needs time for a cut inside a block, and scripts know its words for that.
				switch err := file.store.Truncate(s.ctx, file.Path, length); {
				case err != nil:
					return err
				case file.root.scheme != clusterScheme || length == file.size() || length%file.Layout.BlockSize == 0:
					s.printf("Truncated %s to length: %d\n", file, length)
				case *wait:
					awaited = append(awaited, file)
				default:
					s.printf("Truncating %s to length: %d. Wait for block recovery to complete before further updating this file.\n", file, length)
				}
				return nil
			}))
			for _, file := range awaited {
				s.printf("Waiting for %s ...\nTruncated %[1]s to length: %d\n", file, length)
			}
			return err
		}
	},
}
