package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/client"
)

func mapredCommand() *cobra.Command {
	streaming := jobLineCommand(&cobra.Command{Use: "streaming OPTION...", Short: streamingSummary}, func(line *jobLine, args []string) error {
		return streamingCodes.translate(line.command, runStreaming(line, args))
	})
	return launcher("mapred", streaming, mapredJobCommand())
}

// jobVerbs are the options of "mapred job" that are commands of "peer job".
var jobVerbs = []string{"-list", "-status", "-kill", "-logs"}

// respellJob turns the words after "mapred job" into a command line of this binary, if there is one for them.
func respellJob(words []string) (args []string, ok bool) {
	if len(words) == 0 || !slices.Contains(jobVerbs, words[0]) {
		return nil, false
	}
	args = []string{"job", words[0][1:]}
	for _, word := range words[1:] {
		if words[0] != "-list" || word != "all" {
			args = append(args, hadoop.PlainJobID(word))
		}
	}
	return args, true
}

// mapredJobCommand is reached only by what respellJob has left alone.
func mapredJobCommand() *cobra.Command {
	command := connected(&cobra.Command{
		Use:                "job -list | -status ID | -kill ID | -logs ID [TASK] | -counter ID GROUP NAME",
		Short:              `The commands of "peer job" that have those names, and one of a job's own counters`,
		DisableFlagParsing: true, DisableFlagsInUseLine: true,
	}, func(command *cobra.Command, peers *client.Client, args []string) error {
		job, err := peers.Job(command.Context(), task.JobID(hadoop.PlainJobID(args[1])))
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), job.Counters.User[args[2]+"."+args[3]])
		}
		return err
	})
	printCounter := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 || asksForHelp(args[0]):
			return command.Help()
		case args[0] != "-counter":
			return errors.New("only -list, -status, -kill, -logs and -counter are supported; see also 'peer job --help'")
		case len(args) != 4:
			return misuse("-counter takes ID GROUP NAME")
		case strings.HasPrefix(args[2], "org.apache.hadoop."):
			return errors.New("the counters of Hadoop's engine have other names here, which 'peer job status --json' shows")
		}
		return printCounter(command, args)
	}
	return command
}
