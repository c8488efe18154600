package shell

import (
	"cmp"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/starling/starling/ring/routine"
)

// replicationPoll is the pause between counts of a file's copies.
const replicationPoll = 250 * time.Millisecond

var setrepCommand = command{
	names: []string{"setrep"}, synopsis: "[-R] [-w] COPIES PATH...", least: 2, most: many,
	summary: "Set the number of copies of files, and of all files in trees",
	define: func(flags *pflag.FlagSet) action {
		flags.BoolP("recursive", "R", false, "no effect: trees are always taken whole")
		wait := flags.BoolP("wait", "w", false, "wait until the copies are made")
		return func(s *shell, operands []string) error {
			copies, err := strconv.ParseInt(operands[0], 10, 16)
			if err != nil {
				return s.notNumber("replication, a positive", operands[0])
			} else if copies < 1 {
				return misuse("replication must be >= 1")
			}
			var changed []item
			err = s.each(operands[1:], s.descending(true, func(it item) error {
				if it.IsDir {
					return nil
				}
				if err := it.store.SetReplication(s.ctx, it.Path, int(copies)); err != nil {
					return err
				}
				if s.printf("Replication %d set: %s\n", copies, it); *wait {
					changed = append(changed, it)
				}
				return nil
			}))
			if err != nil {
				return err
			}
			return s.visitAll(changed, s.awaitCopies)
		}
	},
}

func (s *shell) notNumber(what, text string) error {
	s.warn("%s: Illegal %s integer expected", s.name, what)
	return misuse("For input string: %q", text)
}

func (s *shell) awaitCopies(file item) error {
	s.printf("Waiting for %s ...", file)
	for {
		done, err := file.store.Replicated(s.ctx, file.Path)
		switch err = cmp.Or(err, s.ctx.Err(), s.out.Flush()); {
		case err != nil:
			s.printf("\n")
			return err
		case done:
			s.printf(" done\n")
			return nil
		}
		routine.Wait(s.ctx, replicationPoll, nil)
	}
}
