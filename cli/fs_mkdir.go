package cli

import (
	"path"

	"github.com/spf13/cobra"
)

func mkdirCommand() *cobra.Command {
	command := &cobra.Command{Use: "mkdir PATH...", Short: "Make directories", Args: cobra.MinimumNArgs(1)}
	parents := command.Flags().BoolP("parents", "p", false, "make the directories above too, and accept one that exists")
	return fsAction(command, func(s *shell, args []string) error {
		mkdir := s.Mkdir
		if *parents {
			mkdir = s.MkdirAll
		}
		for _, arg := range args {
			dir := clusterPath(arg)
			err := s.makeHomeFor(path.Dir(dir))
			if err == nil {
				err = mkdir(s.ctx, dir)
			}
			if err := s.note(err); err != nil {
				return err
			}
		}
		return nil
	})
}
