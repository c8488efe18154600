package cli

import (
	"archive/tar"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/jobs/local"
	"github.com/starling/starling/jobs/program"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/peer/config"
	"github.com/starling/starling/peer/datadir"
	"github.com/starling/starling/ring/errs"
)

// launchError is the failure of a job that never started.
type launchError struct{ error }

func (e launchError) Unwrap() error { return e.error }

// launch runs the job of a parsed command line, on the cluster or locally, and reports on it.
func launch(command *cobra.Command, spec jobs.Spec, f runFlags) error {
	settings, err := config.Load(command.Flags())
	if err == nil && strings.Contains(spec.Name, "/") {
		err = program.Inspect(&spec)
	}
	if err != nil {
		return launchError{err}
	}
	cleanUp, err := packDirectories(spec.Files)
	defer cleanUp()
	switch {
	case err != nil:
		return launchError{err}
	case f.local:
		return runLocally(command, spec, settings, f)
	}
	peers, err := connect(settings)
	if err != nil {
		return launchError{err}
	}
	defer peers.Close()
	return runOnCluster(command, peers, spec, f)
}

// packDirectories replaces each local side file that is a directory with an archive of it.
func packDirectories(side []jobs.File) (cleanUp func(), err error) {
	var archives []string
	cleanUp = func() {
		for _, archive := range archives {
			_ = os.Remove(archive) // it is in the system's temporary directory
		}
	}
	for i, file := range side {
		if !file.Local {
			continue
		}
		if info, err := os.Stat(file.Path); err != nil {
			return cleanUp, fmt.Errorf("side file: %w", err)
		} else if info.Mode().IsRegular() {
			continue
		} else if !info.IsDir() {
			return cleanUp, fmt.Errorf("side file %s is a pipe, socket or device, not a file", file.Path)
		}
		archive, err := os.CreateTemp("", "starling-*.tar")
		if err != nil {
			return cleanUp, err
		}
		archives, side[i].Path, side[i].Archive = append(archives, archive.Name()), archive.Name(), "directory.tar"
		packer := tar.NewWriter(archive)
		if err := cmp.Or(packer.AddFS(os.DirFS(file.Path)), packer.Close(), archive.Close()); err != nil {
			return cleanUp, fmt.Errorf("side file %s: %w", file.Path, err)
		}
	}
	return cleanUp, nil
}

// resolvePaths leaves to elsewhere the paths that are not on S3.
func resolvePaths(spec *jobs.Spec, elsewhere func(string) (string, error)) (err error) {
	resolve := func(typed string) (string, error) {
		if uri, onS3, err := shell.S3Path(typed, spec.Settings[string(hadoop.FileSystem)]); onS3 {
			return uri, err
		}
		return elsewhere(typed)
	}
	spec.Output, err = resolve(spec.Output)
	for i := 0; i < len(spec.Inputs) && err == nil; i++ {
		spec.Inputs[i], err = resolve(spec.Inputs[i])
	}
	for i := 0; i < len(spec.Files) && err == nil; i++ {
		if !spec.Files[i].Local {
			spec.Files[i].Path, err = resolve(spec.Files[i].Path)
		}
	}
	return err
}

func localOptions(settings config.Settings) local.Options {
	return local.Options{Cores: settings.Cores, Memory: settings.Memory, Hidden: func() []string { return datadir.Private(settings) }}
}

func runLocally(command *cobra.Command, spec jobs.Spec, settings config.Settings, f runFlags) error {
	err := resolvePaths(&spec, shell.LocalPath)
	if err != nil {
		return launchError{err}
	}
	job := cluster.Job{ID: local.JobID, State: cluster.Succeeded, Name: spec.Name, Title: spec.Title, Inputs: spec.Inputs, Output: spec.Output, Submitted: time.Now()}
	watcher, options := newJobWatcher(command), localOptions(settings)
	options.Progress, options.Logs, options.Keys = watcher.showBar, watcher.showLog, f.keys
	job.Status, err = local.Run(command.Context(), builtin.Registry(), spec, options)
	watcher.clear()
	switch job.Finished = time.Now(); {
	case err != nil && job.Phase == "":
		return launchError{err}
	case command.Context().Err() != nil && err != nil && spec.Copy != nil:
		fmt.Fprintln(command.ErrOrStderr(), "The copy has been stopped. Run it again to carry on.")
		return err
	case command.Context().Err() != nil && err != nil:
		fmt.Fprintln(command.ErrOrStderr(), "The job has been stopped, and has left no output.")
		return err
	case err != nil:
		job.State, job.Error = cluster.Failed, err.Error()
	}
	return watcher.reportEnd(job, f.asJSON)
}

func runOnCluster(command *cobra.Command, peers *client.Client, spec jobs.Spec, f runFlags) error {
	typed := slices.Clone(spec.Inputs)
	err := resolvePaths(&spec, func(typed string) (string, error) { return shell.ClusterPath(command.Context(), peers, typed) })
	if err != nil {
		return launchError{err}
	}
	id, err := peers.Submit(command.Context(), spec)
	switch {
	case errs.KindOf(err) == errs.Unknown:
		complain(command, fmt.Errorf("%w\n'peer job status %s' tells whether the job started", err, id))
		return launchError{errReported}
	case err != nil && command.Context().Err() != nil:
		fmt.Fprintln(command.ErrOrStderr(), "The job was not started.")
		return err
	case errs.KindOf(err) == errs.NotFound:
		return launchError{explainLocalInput(err, typed, spec.Inputs)}
	case err != nil:
		return launchError{err}
	case f.detach && f.asJSON:
		return printJSON(command.OutOrStdout(), map[string]task.JobID{"id": id})
	case f.detach:
		_, err = fmt.Fprintln(command.OutOrStdout(), id)
		return err
	}
	return waitForJob(command, peers, id, f.asJSON)
}
