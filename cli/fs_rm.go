package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/starling/starling/ring/errs"
)

func rmCommand() *cobra.Command {
	command := &cobra.Command{Use: "rm PATH...", Short: "Delete files or trees, each in one step", Args: cobra.MinimumNArgs(1)}
	recursive := command.Flags().BoolP("recursive", "r", false, "delete directories and all that they hold")
	command.Flags().BoolVarP(recursive, "tree", "R", false, "the same as -r")
	force := command.Flags().BoolP("force", "f", false, "pass over paths that do not exist")
	return fsAction(command, func(s *shell, args []string) error {
		note := func(err error) error {
			if *force && errs.KindOf(err) == errs.NotFound {
				return nil
			}
			return s.note(err)
		}
		for _, pattern := range args {
			matches, err := s.Glob(s.ctx, clusterPath(pattern))
			if err := note(err); err != nil {
				return err
			}
			for _, match := range matches {
				if err := s.Remove(s.ctx, match.Path, *recursive); err == nil {
					fmt.Fprintln(command.OutOrStdout(), "Deleted", printable(match.Path))
				} else if err := note(err); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
