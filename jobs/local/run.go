// Package local runs a job in this process, on local paths, with the coordinator and the worker that a cluster uses.
// It opens no port, and leaves nothing behind but the output of a job that succeeds.
package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/coordinator"
	"github.com/starling/starling/jobs/plan"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/jobs/worker"
)

const (
	// defaultMemory fits beside other programs on any laptop.
	defaultMemory = 1 << 30
	// progressEvery is often enough for a progress bar to look smooth.
	progressEvery = 100 * time.Millisecond
)

// Options are all optional.
type Options struct {
	// Cores defaults to all that the process may use.
	Cores int
	// Memory is the budget in bytes, 1 GiB by default. What does not fit goes to the system's temporary directory.
	Memory int64
	// Progress is called from the goroutine that called Run, while the job runs.
	Progress func(task.Status)
}

// Run runs a job to its end, or until ctx ends, and returns its last status.
func Run(ctx context.Context, registry jobs.Registry, spec jobs.Spec, options Options) (status task.Status, err error) {
	scratch, err := os.MkdirTemp("", "starling-")
	if err != nil {
		return status, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	var files Files
	only, err := worker.New(worker.Config{
		ID:       workerID,
		Cores:    cmp.Or(options.Cores, runtime.GOMAXPROCS(0)),
		Memory:   cmp.Or(options.Memory, defaultMemory),
		Disk:     disk.OS{Root: scratch},
		Registry: registry,
		Storage:  files,
	})
	if err != nil {
		return status, err
	}
	workers := loneWorker{only}
	live, _ := workers.Live()
	planned, err := plan.Make(ctx, registry, files, spec, live)
	if err != nil {
		return status, err
	}
	job := coordinator.New(coordinator.Config{Lease: task.Lease{Job: "local", Term: 1}, Workers: workers, Output: files}, planned)
	err = watch(ctx, job, options.Progress)
	return job.Status(), errors.Join(err, job.Clean(context.WithoutCancel(ctx)))
}

func watch(ctx context.Context, job *coordinator.Coordinator, progress func(task.Status)) error {
	if progress == nil {
		return job.Run(ctx)
	}
	result := make(chan error, 1)
	go func() { result <- job.Run(ctx) }()
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for {
		progress(job.Status())
		select {
		case err := <-result:
			return err
		case <-ticker.C:
		}
	}
}

const workerID task.WorkerID = "local"

// loneWorker is a coordinator.Workers of one.
type loneWorker struct {
	worker *worker.Worker
}

func (l loneWorker) Live() ([]task.Worker, <-chan struct{}) {
	return []task.Worker{{ID: workerID, Slots: l.worker.Slots()}}, nil
}

func (l loneWorker) Run(ctx context.Context, _ task.WorkerID, assignment task.Assignment, progress func(task.Progress)) (task.Outcome, error) {
	return l.worker.Run(ctx, assignment, progress)
}

func (l loneWorker) Release(_ context.Context, _ task.WorkerID, lease task.Lease) error {
	return l.worker.Release(lease)
}
