package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/client"
)

func jobCommand() *cobra.Command {
	return group("job", "Follow, stop and debug the cluster's jobs", jobListCommand(), jobStatusCommand(), jobWaitCommand(),
		jobKillCommand(), jobAttemptsCommand(), jobLogsCommand(), jobReplayCommand())
}

func jobListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List jobs, oldest first", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, peers *client.Client, _ []string) error {
		all, err := peers.Jobs(command.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), append([]cluster.Job{}, all...))
		}
		table := newTable(command.OutOrStdout())
		fmt.Fprintln(table, "ID\tSTATE\tJOB\tUSER\tSUBMITTED\tTIME\tOUTPUT")
		for _, job := range all {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
				job.ID, job.State, terminal.Printable(cmp.Or(job.Title, job.Name)), job.User, job.Submitted.Local().Format(timeLayout), elapsed(job), terminal.Printable(job.Output))
		}
		return table.Flush()
	})
}

func jobStatusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status ID", Short: "Show a job's progress and counters", Args: cobra.ExactArgs(1)}
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, peers *client.Client, args []string) error {
		job, err := peers.Job(command.Context(), task.JobID(args[0]))
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), job)
		}
		return printJob(command.OutOrStdout(), job)
	})
}

func jobWaitCommand() *cobra.Command {
	command := &cobra.Command{Use: "wait ID", Short: "Wait for a job to end, and fail if it does", Args: cobra.ExactArgs(1)}
	command.Long = command.Short + ". It gives up after 5 minutes without an answer from any peer."
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, peers *client.Client, args []string) error {
		return waitForJob(command, peers, task.JobID(args[0]), *asJSON)
	})
}

func jobKillCommand() *cobra.Command {
	command := &cobra.Command{Use: "kill ID...", Short: "Stop jobs, which then have no output", Args: cobra.MinimumNArgs(1)}
	return connected(command, func(command *cobra.Command, peers *client.Client, args []string) (err error) {
		for _, id := range args {
			err = errors.Join(err, peers.Kill(command.Context(), task.JobID(id)))
		}
		return err
	})
}
