package shell

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
)

var testCommand = command{
	names: []string{"test"}, synopsis: "-[defswrz] PATH", summary: "Exit with 0 if a path passes a test, and with 1 if not",
	least: 1, most: 1,
	define: func(flags *pflag.FlagSet) action {
		var chosen []pathTest
		for _, test := range pathTests {
			flags.BoolFuncP(test.name, test.letter, test.usage, func(string) error {
				chosen = append(chosen, test)
				return nil
			})
		}
		return func(s *shell, operands []string) error {
			switch {
			case len(chosen) == 0:
				return misuse("No test flag given")
			case slices.ContainsFunc(chosen, func(other pathTest) bool { return other.name != chosen[0].name }):
				return misuse("Only one test flag is allowed")
			}
			return s.each(operands, func(it item) error {
				passed, err := chosen[0].run(s.ctx, it)
				s.failed = s.failed || !passed
				return err
			})
		}
	},
}

// pathTest passes a path that exists, for which holds is true or nil, and to which the user has the access.
type pathTest struct {
	name, letter, usage string
	holds               func(item) bool
	access              files.Access
}

var pathTests = []pathTest{
	{name: "directory", letter: "d", usage: "it is a directory", holds: func(it item) bool { return it.IsDir }},
	{name: "exists", letter: "e", usage: "it exists"},
	{name: "file", letter: "f", usage: "it is a file", holds: func(it item) bool { return !it.IsDir }},
	{name: "filled", letter: "s", usage: "its length is above 0", holds: func(it item) bool { return it.size() > 0 }},
	{name: "empty", letter: "z", usage: "its length is 0, as a directory's is", holds: func(it item) bool { return it.size() == 0 }},
	{name: "readable", letter: "r", usage: "you may read it", access: files.Read},
	{name: "writable", letter: "w", usage: "you may write to it", access: files.Write},
}

func (t pathTest) run(ctx context.Context, it item) (bool, error) {
	if !it.exists || t.access == 0 {
		return it.exists && (t.holds == nil || t.holds(it)), nil
	}
	err := it.store.Access(ctx, it.Path, t.access)
	if errs.KindOf(err) == errs.Forbidden {
		return false, nil
	}
	return err == nil, err
}
