package cli

import (
	"fmt"
	"path"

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
			deleted := map[string]bool{}
			for _, match := range matches {
				if deleted[path.Dir(match.Path)] { // "**" matches a directory and then what it held
					deleted[match.Path] = true
				} else if err := s.Remove(s.ctx, match.Path, *recursive); err == nil {
					deleted[match.Path] = true
					fmt.Fprintln(command.OutOrStdout(), "Deleted", printable(match.Path))
				} else if err := note(err); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
