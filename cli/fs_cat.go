package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
)

func catCommand() *cobra.Command {
	command := &cobra.Command{Use: "cat PATH...", Short: "Write files to standard output", Args: cobra.MinimumNArgs(1)}
	return fsAction(command, (*shell).cat)
}

func (s *shell) cat(patterns []string) error {
	return s.each(patterns, func(file client.Match) error {
		if file.IsDir {
			return errs.IsDirectory.At(file.Path)
		}
		return at(file.Path, s.Get(s.ctx, file.Info, s.command.OutOrStdout()))
	})
}

// at puts a path before an error that does not name it.
func at(path string, err error) error {
	if err == nil || strings.Contains(err.Error(), path) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}
