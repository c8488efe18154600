package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/local"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/ring/errs"
)

type runFlags struct {
	local, detach, overwrite, asJSON bool
	reducers, replication            int
}

// check refuses flags that would have no effect.
func (f runFlags) check(flags *pflag.FlagSet) error {
	switch {
	case f.local && f.detach:
		return errors.New("--detach needs a cluster, and cannot go with --local")
	case !f.local && (flags.Changed("cores") || flags.Changed("memory")):
		return errors.New("--cores and --memory need --local; on a cluster each peer has its own")
	}
	return nil
}

func runCommand() *cobra.Command {
	registry := builtin.Registry()
	var f runFlags
	command := &cobra.Command{
		Use: "run JOB ARGS...", Short: "Run a job on the cluster, or on local files", Args: cobra.MinimumNArgs(1),
		Long: "Run a job on the cluster, or with --local on this machine's files.\n\n" + describeJobs(registry) + `
An input is a file, a directory or a pattern. OUT is a new directory, which appears whole or not at all.`,
		RunE: func(command *cobra.Command, args []string) error {
			spec, err := registry.Parse(args[0], args[1:])
			if err == nil {
				spec.Reducers, spec.Replication, spec.Overwrite = f.reducers, f.replication, f.overwrite
				_, err = registry.Build(spec)
			}
			if err := cmp.Or(err, f.check(command.Flags())); err != nil {
				return usageError{err}
			}
			settings, err := config.Load(command.Flags())
			if err != nil {
				return err
			}
			if f.local {
				return runLocally(command, registry, spec, settings, f.asJSON)
			}
			return runOnCluster(command, spec, settings, f)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.local, "local", false, "run in this process on local paths, with no cluster")
	flags.BoolVar(&f.detach, "detach", false, "print the job's id and return at once")
	flags.BoolVar(&f.overwrite, "overwrite", false, "replace the output if it exists")
	flags.BoolVar(&f.asJSON, "json", false, "print the job's final status as JSON")
	flags.IntVar(&f.reducers, "reducers", 0, "`N` reducers, and so parts (default: from the size of the input)")
	flags.Func("replication", "`N` copies of the output (default: the peer's setting)", func(text string) (err error) {
		f.replication, err = config.ParseReplication(text)
		return err
	})
	config.AddFlags(flags, config.ForClient|config.ForTasks)
	return command
}

func describeJobs(registry jobs.Registry) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		fmt.Fprintf(&text, "  %-22s %s\n", registry.Usage(name), registry[name].Summary)
	}
	return text.String()
}

func resolvePaths(spec *jobs.Spec, resolve func(string) (string, error)) (err error) {
	spec.Output, err = resolve(spec.Output)
	for i := 0; i < len(spec.Inputs) && err == nil; i++ {
		spec.Inputs[i], err = resolve(spec.Inputs[i])
	}
	return err
}

func runLocally(command *cobra.Command, registry jobs.Registry, spec jobs.Spec, settings config.Settings, asJSON bool) error {
	err := resolvePaths(&spec, shell.LocalPath)
	if err != nil {
		return err
	}
	job := cluster.Job{ID: "local", State: cluster.Succeeded, Name: spec.Name, Inputs: spec.Inputs, Output: spec.Output, Submitted: time.Now()}
	progress := newJobProgress()
	job.Status, err = local.Run(command.Context(), registry, spec, local.Options{Cores: settings.Cores, Memory: settings.Memory, Progress: progress.show})
	progress.clear()
	job.Finished = time.Now()
	if started := job.Phase != ""; err != nil && started && asJSON {
		job.State, job.Error = cluster.Failed, err.Error()
		return errors.Join(err, printJSON(command.OutOrStdout(), job))
	}
	if err != nil {
		return err
	}
	return reportEnd(command, job, asJSON)
}

func runOnCluster(command *cobra.Command, spec jobs.Spec, settings config.Settings, f runFlags) error {
	peers, err := connect(settings)
	if err != nil {
		return err
	}
	defer peers.Close()
	err = resolvePaths(&spec, func(typed string) (string, error) { return shell.ClusterPath(command.Context(), peers, typed) })
	if err != nil {
		return err
	}
	id, err := peers.Submit(command.Context(), spec)
	switch {
	case errs.KindOf(err) == errs.Unknown:
		return fmt.Errorf("%w\n'peer job status %s' tells whether the job started", err, id)
	case err != nil:
		return err
	case f.detach && f.asJSON:
		return printJSON(command.OutOrStdout(), map[string]task.JobID{"id": id})
	case f.detach:
		_, err = fmt.Fprintln(command.OutOrStdout(), id)
		return err
	}
	return waitForJob(command, peers, id, f.asJSON)
}
