package shell

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/terminal"
)

const overview = `Work with files as Hadoop's shell does. A command's name may have a dash, as in "peer fs -put".

A path is absolute, relative to /user/NAME, hdfs://HOST/PATH or file:///PATH. Quote a pattern (*, ?, [a-z], {a,b})
to keep it from your shell. After a path that fails the others are still processed, and the exit code is 1.
A mistake on the command line gives 255.
`

func helpCommand() command {
	return command{names: []string{"help"}, synopsis: "[COMMAND...]", summary: "Describe commands", most: many, dashed: true, define: flagless(help)}
}

func usageCommand() command {
	return command{
		names: []string{"usage"}, synopsis: "[COMMAND...]", summary: "Print commands' flags and arguments", most: many, dashed: true,
		define: flagless(func(s *shell, names []string) error {
			if len(names) == 0 {
				listUsage(s.out)
			}
			return eachCommand(names, func(c command) { s.printf("%s\n", c.usage()) })
		}),
	}
}

func help(s *shell, names []string) error {
	if len(names) == 0 {
		return Help(s.out)
	}
	return eachCommand(names, func(c command) {
		flags := pflag.NewFlagSet(c.name(), pflag.ContinueOnError)
		c.define(flags)
		s.printf("%s\n\n%s.\n", c.usage(), c.summary)
		if flags.HasAvailableFlags() {
			s.printf("\nFlags:\n%s", flags.FlagUsages())
		}
	})
}

// Help describes the shell as a whole.
func Help(w io.Writer) error {
	fmt.Fprintf(w, "%s\nCommands:\n", overview)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range commands() {
		fmt.Fprintf(table, "  %s\t%s\n", strings.Join(c.names, ", "), c.summary)
	}
	fmt.Fprintf(table, "\nFlags of every command, with one dash or two:\n%s", commonFlags().flags.FlagUsages())
	return table.Flush()
}

func eachCommand(names []string, visit func(command)) error {
	for _, name := range names {
		c, found := lookUp(name)
		if !found {
			return misuse("`%s': Unknown command", name)
		}
		visit(c)
	}
	return nil
}

func (c command) usage() string {
	return fmt.Sprintf("Usage: peer fs [generic options] -%s %s", c.name(), c.synopsis)
}

func listUsage(w io.Writer) {
	fmt.Fprintln(w, "Usage: peer fs [generic options]")
	for _, c := range commands() {
		for _, name := range c.names {
			fmt.Fprintf(w, "\t[-%s %s]\n", name, c.synopsis)
		}
	}
}

// explain reports a mistake on the command line. The command is the zero one if none was understood.
func (c command) explain(mistake usageError) {
	message := terminal.Printable(mistake.Error())
	if c.names == nil {
		fmt.Fprintln(os.Stderr, message)
		listUsage(os.Stderr)
	} else {
		fmt.Fprintf(os.Stderr, "-%s: %s\n%s\n", c.name(), message, c.usage())
	}
}
