package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/client"
)

func jobCommand() *cobra.Command {
	return group("job", "Follow the cluster's jobs", jobListCommand(), jobStatusCommand(), jobWaitCommand())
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
		fmt.Fprintln(table, "ID\tSTATE\tJOB\tSUBMITTED\tTIME\tOUTPUT")
		for _, job := range all {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
				job.ID, job.State, job.Name, job.Submitted.Local().Format(timeLayout), elapsed(job), terminal.Printable(job.Output))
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
	asJSON := addJSONFlag(command)
	return connected(command, func(command *cobra.Command, peers *client.Client, args []string) error {
		return waitForJob(command, peers, task.JobID(args[0]), *asJSON)
	})
}

func printJob(w io.Writer, job cluster.Job) error {
	table, c := newTable(w), job.Counters
	row := func(name, value string) {
		fmt.Fprintf(table, "%s\t%s\n", terminal.Printable(name), terminal.Printable(value))
	}
	tally := func(t task.Tally) string {
		return fmt.Sprintf("%d of %d done, %s", t.Done, t.Total, plural(t.Attempts, "attempt"))
	}
	row("id", string(job.ID))
	row("job", strings.Join(slices.Concat([]string{job.Name}, job.Inputs, []string{job.Output}), " "))
	if job.State == cluster.Running {
		row("state", fmt.Sprintf("%s (%s) for %s", job.State, job.Phase, elapsed(job)))
	} else {
		row("state", fmt.Sprintf("%s after %s", job.State, elapsed(job)))
	}
	if job.Error != "" {
		row("error", job.Error)
	}
	row("coordinator", fmt.Sprintf("%s (term %d)", job.Coordinator, job.Term))
	row("maps", tally(job.Maps))
	row("reduces", tally(job.Reduces))
	row("input", fmt.Sprintf("%s in %s, %d%% from local copies",
		size(c.InputBytes), plural(int(c.InputRecords), "line"), 100*c.LocalInputBytes/max(c.InputBytes, 1)))
	row("shuffle", fmt.Sprintf("%s, %s", size(c.ShuffleBytes), plural(int(c.Spills), "spill")))
	row("output", fmt.Sprintf("%s in %s", size(c.OutputBytes), plural(int(c.OutputRecords), "line")))
	for _, name := range slices.Sorted(maps.Keys(c.User)) {
		row(name, fmt.Sprint(c.User[name]))
	}
	return table.Flush()
}
