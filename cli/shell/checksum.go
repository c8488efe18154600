package shell

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/checksum"
)

var checksumCommand = command{
	names: []string{"checksum"}, synopsis: "[-v] PATH...", summary: "Print the checksums that HDFS would give files", least: 1, most: many,
	define: func(flags *pflag.FlagSet) action {
		verbose := flags.BoolP("verbose", "v", false, "also print the block size")
		return func(s *shell, patterns []string) error {
			return s.each(patterns, onFile(func(file item) error {
				fields, err := s.checksum(file)
				if err != nil {
					return err
				}
				if *verbose {
					fields = fmt.Sprintf("%s\tBlockSize=%d", strings.TrimSuffix(fields, "\t"), file.Layout.BlockSize)
				}
				s.printf("%s\t%s\n", file, fields)
				return nil
			}))
		}
	},
}

// checksum returns the algorithm and the value, with a tab between.
func (s *shell) checksum(file item) (string, error) {
	if file.root.scheme != clusterScheme {
		return "NONE\t", nil
	}
	var sum checksum.Sum
	err := s.read(file, 0, toEnd, func(content io.Reader) (err error) {
		if s.properties.compositeCRC {
			sum, err = checksum.Composite(content)
		} else {
			sum, err = checksum.MD5(content, file.Layout.BlockSize)
		}
		return err
	})
	return fmt.Sprintf("%s\t%x", sum.Algorithm, sum.Bytes), err
}
