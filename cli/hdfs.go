package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/peer/client"
)

// hdfsFailure is the exit code of Hadoop's administrative tools for nearly anything that goes wrong.
const hdfsFailure = 255

// javaTimeLayout is how Java prints a date.
const javaTimeLayout = "Mon Jan 02 15:04:05 MST 2006"

// genericOptions are taken by every tool of Hadoop's, each with a value. None bears on fsck or dfsadmin here.
var genericOptions = []string{"-D", "-conf", "-fs"}

// hdfsTool makes a command read its own arguments, which are words with one dash, and fail as Hadoop's tools do:
// with the message alone, then the usage if that was at fault.
func hdfsTool(command *cobra.Command, run func(*cobra.Command, *client.Client, []string) error) *cobra.Command {
	action := connected(command, run).RunE
	command.DisableFlagParsing, command.DisableFlagsInUseLine = true, true
	command.SetHelpTemplate("{{.Long}}\n\nUsage: {{.UseLine}}\n")
	command.RunE = func(command *cobra.Command, args []string) error {
		if args = withoutGenericOptions(args); len(args) > 0 && asksForHelp(args[0]) {
			return command.Help()
		}
		err := action(command, args)
		if _, chosen := errors.AsType[exitCode](err); err == nil || chosen || command.Context().Err() != nil {
			return err
		}
		fmt.Fprintln(command.ErrOrStderr(), terminal.Printable(err.Error()))
		if _, misused := errors.AsType[usageError](err); misused {
			fmt.Fprintln(command.ErrOrStderr(), "Usage:", command.UseLine())
		}
		return exitCode(hdfsFailure)
	}
	return command
}

func withoutGenericOptions(args []string) (rest []string) {
	for i := 0; i < len(args); i++ {
		if slices.Contains(genericOptions, args[i]) && i+1 < len(args) {
			i++
		} else if !strings.HasPrefix(args[i], "-D") || !strings.Contains(args[i], "=") {
			rest = append(rest, args[i])
		}
	}
	return rest
}
