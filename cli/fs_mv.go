package cli

import "github.com/spf13/cobra"

func mvCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "mv SOURCE... DESTINATION", Short: "Rename files or trees, each in one step", Args: cobra.MinimumNArgs(2),
		Long: "Rename files or trees, each in one step. A directory that exists receives them. Nothing is overwritten.",
	}
	return fsAction(command, func(s *shell, args []string) error {
		sources, err := s.matches(args[:len(args)-1])
		if err != nil || len(sources) == 0 {
			return err
		}
		to, err := s.destination(args[len(args)-1], max(len(sources), len(args)-1))
		for i := 0; i < len(sources) && err == nil; i++ {
			err = s.note(s.Rename(s.ctx, sources[i].Path, to.of(sources[i].Path)))
		}
		return err
	})
}
