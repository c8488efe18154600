package cli

import (
	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/shell"
)

// fsCommand leaves its arguments to the shell, whose flags are Hadoop's.
func fsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "fs", Short: "Work with files, as Hadoop's shell does", DisableFlagParsing: true,
		RunE: func(command *cobra.Command, args []string) error {
			if code := shell.Run(command.Context(), args, connect); code != 0 {
				return exitCode(code)
			}
			return nil
		},
	}
	command.SetHelpFunc(func(command *cobra.Command, _ []string) { _ = shell.Help(command.OutOrStdout()) })
	return command
}
