// Package cli is the commands of the peer binary. Results go to standard output; progress, warnings and errors go
// to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/datadir"
)

// Exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// errReported is the failure of a command that has already said what went wrong.
var errReported = errors.New("failed")

// exitCode is errReported for a command that has exit codes of its own.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// usageError is a command line that cannot be understood.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := newRoot()
	root.SetArgs(respell(os.Args))
	// Cobra reports bad flags and arguments before it runs any hook.
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	command, err := root.ExecuteContextC(ctx)

	_, misused := errors.AsType[usageError](err)
	code, coded := errors.AsType[exitCode](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintf(os.Stderr, "%s: interrupted\n", command.CommandPath())
		return exitInterrupted
	case coded:
		return int(code)
	case !errors.Is(err, errReported):
		complain(command, err)
	}
	if misused || !understood {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailure
}

func newRoot() *cobra.Command {
	root := group("peer", "Store files across machines and run MapReduce jobs on them, with no master",
		joinCommand(), statusCommand(), fsCommand(), runCommand(), jobCommand(),
		fsckCommand(), leaveCommand(), removeCommand(), recoverCommand(), simulateCommand())
	root.AddCommand(tokenCommand(), quotaCommand(), hadoopCommand(), hdfsCommand(), mapredCommand(), yarnCommand())
	root.AddCommand(secretCommand(), caCommand(), uiCommand(), demoCommand())
	addVersion(root)
	addCompletions(root)
	explainMistakes(root)
	root.SilenceErrors, root.SilenceUsage = true, true
	return root
}

// group is a command that only holds others.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: name, Short: summary, Args: refuseUnknown,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}

// connected gives a command the client's flags, and makes run its action.
func connected(command *cobra.Command, run func(*cobra.Command, *client.Client, []string) error) *cobra.Command {
	config.AddFlags(command.Flags(), config.ForClient)
	command.RunE = func(command *cobra.Command, args []string) error {
		settings, err := config.Load(command.Flags())
		if err != nil {
			return err
		}
		cluster, err := connect(settings)
		if err != nil {
			return err
		}
		defer cluster.Close()
		return run(command, cluster, args)
	}
	return command
}

func connect(settings config.Settings) (*client.Client, error) {
	found, err := datadir.Find(settings)
	if err != nil {
		return nil, err
	}
	return client.New(found)
}
