package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/streaming"
)

func runCommand() *cobra.Command {
	return jobLineCommand(&cobra.Command{
		Use: "run JOB ARGS...", Short: "Run a job on the cluster, or on local files",
		Long: "Run a job on the cluster, or with --local on this machine's files.\n\n" + describeJobs(builtin.Registry()) + `
An input is a file, a directory or a pattern. OUT is a new directory, which appears whole or not at all.
Any path may be s3://BUCKET/KEY, where it is _SUCCESS that shows an output to be whole.
Options may come in any order, up to a "--". 'peer run streaming -help' lists those of Streaming.

The command waits for the job, and Ctrl-C ends only the waiting. With --local it ends the job, and leaves nothing.`,
	}, func(line *jobLine, args []string) error {
		name, words, err := line.takeName(args)
		switch {
		case err != nil:
			return err
		case name == "":
			return misuse("no job is named")
		case name == streaming.Name:
			return runStreaming(line, words)
		case name == distcpName:
			return runDistcp(line, jobs.Mirror, words)
		}
		registry := builtin.Registry()
		if err := checkJobName(registry, name, words); err != nil {
			return usageError{err}
		}
		if strings.Contains(name, "/") { // a user's program
			registry = jobs.Registry{name: {}}
		}
		usage := strings.FieldsFunc(registry.Usage(name), func(char rune) bool { return strings.ContainsRune(" []", char) })
		words, err = line.takeOptions(words, func(option string) bool { return slices.Contains(usage, option) })
		if err != nil {
			return err
		}
		return line.run(name, func(spec *jobs.Spec) error { return registry.Parse(spec, words) })
	})
}

func describeJobs(registry jobs.Registry) string {
	var text strings.Builder
	describe := func(usage, summary string) {
		const width = 30
		if len(usage) > width {
			usage += "\n" + strings.Repeat(" ", 2+width)
		}
		fmt.Fprintf(&text, "  %-*s %s\n", width, usage, summary)
	}
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		describe(registry.Usage(name), registry[name].Summary)
	}
	describe(distcpUsage, distcpSummary)
	describe("./PROGRAM IN... OUT", "ship and run a job that is written in Go")
	return text.String()
}
