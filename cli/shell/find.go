package shell

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs/glob"
)

var findCommand = command{
	names: []string{"find"}, synopsis: "[PATH...] [-name PATTERN] [-iname PATTERN] [-a] [-print] [-print0]",
	summary: "Print the paths in trees whose names match", most: many, dashed: true,
	define: flagless(func(s *shell, operands []string) error {
		for len(operands) > 0 && (operands[0] == "-L" || operands[0] == "-H") { // the cluster has no links to follow
			operands = operands[1:]
		}
		paths := slices.IndexFunc(operands, isFlag)
		if paths < 0 {
			paths = len(operands)
		}
		terms, err := s.parseTerms(operands[paths:])
		if err != nil {
			return err
		}
		return s.each(orHome(operands[:paths]), s.descending(true, func(it item) error {
			for _, holds := range terms {
				if !holds(it) {
					break
				}
			}
			return nil
		}))
	}),
}

// term is a test or an action. Those of an expression are tried in order until one is false.
type term func(item) bool

func (s *shell) parseTerms(words []string) (terms []term, err error) {
	printing := func(show func(item) string, end string) term {
		return func(it item) bool {
			s.printf("%s%s", show(it), end)
			return true
		}
	}
	prints := false
	for ; len(words) > 0; words = words[1:] {
		switch word := words[0]; word {
		case "-a", "-and", "(", ")": // with no other operator, grouping changes nothing
		case "-print":
			terms, prints = append(terms, printing(item.String, "\n")), true
		case "-print0":
			show := func(it item) string { return it.shown } // exact, since it is for programs
			if terminal.Is(os.Stdout) {
				show = item.String
			}
			terms, prints = append(terms, printing(show, "\x00")), true
		case "-name", "-iname":
			if words = words[1:]; len(words) == 0 {
				return nil, misuse("Option %s needs a value", word)
			}
			if err := glob.Check(words[0]); err != nil {
				return nil, failf("%v", err)
			}
			terms = append(terms, named(words[0], word == "-iname"))
		default:
			return nil, failf("Unexpected argument: %s", word)
		}
	}
	if !prints {
		terms = append(terms, printing(item.String, "\n"))
	}
	return terms, nil
}

func named(pattern string, anyCase bool) term {
	return func(it item) bool {
		if anyCase {
			return glob.Match(strings.ToLower(pattern), strings.ToLower(path.Base(it.Path)))
		}
		return glob.Match(pattern, path.Base(it.Path))
	}
}
