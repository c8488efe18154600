package shell

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/display"
)

var statCommand = command{
	names: []string{"stat"}, synopsis: "[FORMAT] PATH...", least: 1, most: many,
	summary: "Print facts about paths: %a %A %b %F %g %n %o %r %u %x %X %y %Y",
	define: func(flags *pflag.FlagSet) action {
		recursive := addRecursiveFlag(flags)
		return func(s *shell, operands []string) error {
			format := "%y"
			if strings.Contains(operands[0], "%") {
				if format, operands = operands[0], operands[1:]; len(operands) == 0 {
					return misuse("Not enough arguments: expected 1 but got 0")
				}
			}
			return s.each(operands, s.descending(*recursive, func(it item) error {
				s.printf("%s\n", directive.ReplaceAllStringFunc(format, func(found string) string { return fact(it, found[1:]) }))
				return nil
			}))
		}
	},
}

var directive = regexp.MustCompile(`(?s)%.?`)

func fact(it item, letter string) string {
	switch letter {
	case "a":
		return display.Octal(it.Mode)
	case "A":
		return display.Symbolic(it.Mode)
	case "b":
		return strconv.FormatInt(it.size(), 10)
	case "F":
		if it.IsDir {
			return "directory"
		}
		return "regular file"
	case "g":
		return terminal.Printable(it.Group)
	case "n":
		return terminal.Printable(strings.TrimPrefix(path.Base(it.Path), "/"))
	case "o":
		return strconv.FormatInt(it.Layout.BlockSize, 10)
	case "r":
		return strconv.Itoa(it.Layout.Replication)
	case "u":
		return terminal.Printable(it.Owner)
	case "x":
		return it.accessed().UTC().Format(time.DateTime)
	case "X":
		return strconv.FormatInt(it.accessed().UnixMilli(), 10)
	case "y":
		return it.Modified.UTC().Format(time.DateTime)
	case "Y":
		return strconv.FormatInt(it.Modified.UnixMilli(), 10)
	}
	return letter
}
