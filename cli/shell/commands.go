package shell

import (
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// action runs a command on the words that are not flags.
type action func(s *shell, operands []string) error

type command struct {
	// names starts with the one that the command was called by.
	names             []string
	synopsis, summary string
	least, most       int // operands
	// dashed says that a word that looks like a flag, and is not one, is an operand.
	dashed bool
	// define adds the command's flags, and returns the action that reads them.
	define func(*pflag.FlagSet) action
}

// many is no limit on the number of operands.
const many = math.MaxInt

func (c command) name() string {
	if len(c.names) == 0 {
		return "fs"
	}
	return c.names[0]
}

// flagless defines a command that has no flags of its own.
func flagless(run action) func(*pflag.FlagSet) action {
	return func(*pflag.FlagSet) action { return run }
}

func commands() []command {
	return []command{
		appendCommand, catCommand, checksumCommand, chgrpCommand, chmodCommand, chownCommand, concatCommand,
		countCommand, cpCommand, dfCommand, duCommand, expungeCommand, findCommand, getCommand, getmergeCommand,
		headCommand, helpCommand(), lsCommand, mkdirCommand, moveFromLocalCommand, mvCommand, putCommand, rmCommand,
		rmdirCommand, setrepCommand, statCommand, tailCommand, testCommand, textCommand, touchCommand, touchzCommand,
		truncateCommand, usageCommand(),
	}
}

// unlisted are the commands of Hadoop that help leaves out.
func unlisted() []command {
	return []command{
		deprecated("lsr", lsCommand, "ls -R"), deprecated("dus", duCommand, "du -s"), deprecated("rmr", rmCommand, "-rm -r"),
		absent("Starling has no snapshots", "createSnapshot", "deleteSnapshot", "renameSnapshot"),
		absent("Starling has no access control lists; use chmod and chown", "getfacl", "setfacl"),
		absent("Starling has no extended attributes", "getfattr", "setfattr"),
		absent("Option '-moveToLocal' is not implemented yet.", "moveToLocal"), // nor is it in Hadoop
	}
}

func lookUp(word string) (command, bool) {
	name := strings.TrimPrefix(word, "-")
	for _, c := range append(commands(), unlisted()...) {
		if slices.Contains(c.names, name) {
			c.names = []string{name}
			return c, true
		}
	}
	return command{}, false
}

// deprecated is an old name for a command with one flag set, whose letter ends the advice.
func deprecated(name string, current command, instead string) command {
	old := current
	old.names = []string{name}
	old.define = func(flags *pflag.FlagSet) action {
		run := current.define(flags)
		return func(s *shell, operands []string) error {
			s.warn("%s: DEPRECATED: Please use '%s' instead.", name, instead)
			if err := flags.ShorthandLookup(instead[len(instead)-1:]).Value.Set("true"); err != nil {
				return err
			}
			return run(s, operands)
		}
	}
	return old
}

func absent(reason string, names ...string) command {
	return command{
		names: names, summary: reason, most: many, dashed: true,
		define: flagless(func(*shell, []string) error { return failf("%s", reason) }),
	}
}
