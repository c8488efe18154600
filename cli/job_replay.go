package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/replay"
)

func jobReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "replay ID", Short: "Run the task that failed a job again, on this machine", Args: cobra.ExactArgs(1),
		Long: `Run the task that failed a job again, on this machine, with the same input, side files and settings.

The task's directory is left in place for you to look at. To try a fix, give --file the mended script or program: it
takes the place of the side file with its name. Nothing in the cluster is changed.`,
	}
	dir := command.Flags().String("dir", "", "new or empty `DIR` for the task (default: a temporary one)")
	mended := command.Flags().StringArray("file", nil, "local `FILE` to use in place of the side file of that name")
	return connected(command, func(command *cobra.Command, peers *client.Client, args []string) error {
		settings, err := config.Load(command.Flags())
		if err != nil {
			return err
		}
		scene, err := replay.Load(command.Context(), peers, task.JobID(args[0]))
		for i := 0; i < len(*mended) && err == nil; i++ {
			err = scene.Replace((*mended)[i])
		}
		if err == nil {
			*dir, err = makeEmptyDir(*dir)
		}
		if err != nil {
			return err
		}
		out := command.ErrOrStderr()
		fmt.Fprintf(out, "Running %s in %s\n", scene.Task(), terminal.Printable(*dir))
		result, err := scene.Run(command.Context(), builtin.Registry(), *dir, localOptions(settings))
		for line := range strings.Lines(string(result.Log)) {
			fmt.Fprintln(out, printableLine(line))
		}
		if names := scene.SideFiles(); err != nil && len(*mended) == 0 && len(names) > 0 {
			fmt.Fprintf(out, "It ran with the files that the job shipped. To try a mended one, add --file with one of: %s\n", terminal.Printable(strings.Join(names, ", ")))
		}
		if err == nil {
			fmt.Fprintf(out, "%s succeeded this time.\n", scene.Task())
		}
		if err == nil && result.Output != "" {
			fmt.Fprintf(out, "Its output is %s\n", terminal.Printable(result.Output))
		}
		return err
	})
}

func makeEmptyDir(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "starling-replay-")
	}
	if held, _ := os.ReadDir(dir); len(held) > 0 {
		return "", fmt.Errorf("%s is not empty", dir)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}
