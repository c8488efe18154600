// Package replay runs the task that failed a job again, on the client's machine.
package replay

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/local"
	"github.com/starling/starling/jobs/program"
	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/jobs/worker"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/wire"
)

// Scene is a failed task and the way to its input.
type Scene struct {
	saved cluster.Scene
	peers *client.Client
	dir   string // the job's, in the cluster
	// mended holds the local files that stand in for side files, by their refs.
	mended map[string]bool
}

// Load fetches the failed task of one of the caller's own jobs.
func Load(ctx context.Context, peers *client.Client, id task.JobID) (*Scene, error) {
	job, err := peers.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	me, err := peers.Whoami(ctx)
	switch {
	case err != nil:
		return nil, err
	case job.User != me.Name:
		return nil, errs.Forbidden.New("job %s is %s's, and its programs would run with your rights; to accept that, set HADOOP_USER_NAME=%[2]s", id, job.User)
	case job.Failure == nil:
		return nil, errs.Invalid.New("no task has made job %s fail, so there is none to replay", id)
	case !job.Replayable:
		return nil, errs.NotFound.New("the failed task of job %s has not been saved; 'peer job status %[1]s' tells more", id)
	}
	s := &Scene{peers: peers, dir: cluster.JobDir(me, id), mended: map[string]bool{}}
	encoded, err := peers.FS(ctx, s.dir).ReadFile(cluster.SceneFile)
	var version int
	if err == nil {
		s.saved, version, err = wire.DecodeVersion[cluster.Scene](encoded, cluster.SceneVersion)
	}
	if err == nil && version != cluster.SceneVersion {
		err = errs.Invalid.New("it was saved in format %d, and this release reads %d", version, cluster.SceneVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("the failed task, in %s: %w", s.dir, err)
	}
	return s, nil
}

// Task names the task.
func (s *Scene) Task() task.ID { return s.saved.Assignment.Attempt.Task }

// SideFiles returns the names that Replace takes.
func (s *Scene) SideFiles() (names []string) {
	for _, file := range s.saved.Assignment.Setup.Files {
		names = append(names, file.Name)
	}
	return names
}

// Replace has a local file take the place of the side file with its base name.
func (s *Scene) Replace(local string) error {
	setup := &s.saved.Assignment.Setup
	i := slices.IndexFunc(setup.Files, func(file task.File) bool { return file.Name == filepath.Base(local) })
	if i < 0 {
		return errs.NotFound.New("the job has no side file named %s", filepath.Base(local))
	}
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	setup.Files[i].Ref, setup.Files[i].Size, s.mended[local] = task.FileRef(local), info.Size(), true
	if setup.Spec.Program != "" && setup.Files[i].Name == setup.Spec.Name {
		rebuilt := jobs.Spec{Name: local}
		err = program.Inspect(&rebuilt)
		setup.Spec.Program = rebuilt.Program
	}
	return err
}

// Result is what a replay leaves.
type Result struct {
	Log []byte
	// Output is the path of the task's part, unless the task is a map whose output is for reducers.
	Output string
}

// Run runs the task in a directory, which it leaves in place. If the task fails, the error is a *task.Failure.
func (s *Scene) Run(ctx context.Context, registry jobs.Registry, dir string, options local.Options) (result Result, err error) {
	assignment := s.saved.Assignment
	assignment.Setup.User.Super, assignment.Setup.Staging = true, task.Staging(dir) // on this machine, as for --local
	assignment.Setup.Last = false                                                   // so that its part stays here, wherever the job's output was to go
	sources := newSources(s)
	config := worker.Config{
		Registry: registry, Storage: sources, Shuffle: sources, TaskDir: dir, S3: new(s3.Connector),
		Logs: func(_ context.Context, _ task.Assignment, log []byte, _ bool) { result.Log = log },
	}
	options.Cores = 1
	err = local.WithWorker(config, options, func(w *worker.Worker) error {
		outcome, err := w.Run(ctx, assignment, func(task.Progress) {})
		if outcome.LogTail = ""; err == nil && outcome.Failure != nil { // the result has all of the log
			return task.FailureOf(assignment.Attempt, local.WorkerName, assignment.Splits, outcome)
		}
		return err
	})
	if s.Task().Kind == task.Reduce || assignment.Setup.Reducers == 0 {
		result.Output = filepath.Join(dir, assignment.Attempt.String())
	}
	return result, err
}
