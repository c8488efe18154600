// Package plan turns a spec into tasks: it finds the input, checks the output, and decides what each map reads and
// which keys each reduce gets.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/guard"
	"github.com/starling/starling/jobs/internal/input"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// defaultBytesPerReducer suits a job whose combiner shrinks its data.
const defaultBytesPerReducer = 128 << 20

// Plan is all that a coordinator needs to run a job. It can be encoded, and never changes.
type Plan struct {
	Setup task.Setup
	Maps  []Map
}

// Map is a map task.
type Map struct {
	Splits []task.Split
	// Holders are the worker that the task was planned for, then the others that hold all of its input. There are
	// none if the task is as well placed anywhere.
	Holders []task.WorkerID
}

// Bytes is the size of the task's input, as stored.
func (m Map) Bytes() int64 {
	var total int64
	for _, split := range m.Splits {
		total += split.Length
	}
	return total
}

// Compressed reports whether any of the task's input is, so that its size says little about its work.
func (m Map) Compressed() bool {
	return slices.ContainsFunc(m.Splits, func(split task.Split) bool { return input.Compressed(split.Path) })
}

// Make plans a job for the given workers, though any others can run it. Its last step makes the staging area, so
// after an error there is nothing to clean up.
func Make(ctx context.Context, registry jobs.Registry, store storage.Storage, spec jobs.Spec, workers []task.Worker) (Plan, error) {
	var job jobs.Job
	err := guard.Call(func() (err error) {
		job, err = registry.Build(spec)
		return err
	})
	if err != nil {
		return Plan{}, err
	}
	spec.Output = path.Clean(spec.Output)
	files, err := findFiles(ctx, store, spec)
	if err != nil {
		return Plan{}, err
	}
	setup := task.Setup{Spec: spec, Reducers: reducers(job, spec, files)}
	if job.TotalOrder && setup.Reducers > 1 {
		if setup.Cuts, err = sampleCuts(ctx, store, job, files, setup.Reducers); err != nil {
			return Plan{}, err
		}
	}
	if setup.Staging, err = store.Stage(ctx, spec); err != nil {
		return Plan{}, fmt.Errorf("output %s: %w", spec.Output, err)
	}
	return Plan{Setup: setup, Maps: pack(files, workers)}, nil
}

// findFiles returns the input files, having made sure that the output may be written.
func findFiles(ctx context.Context, in storage.Input, spec jobs.Spec) ([]input.File, error) {
	var (
		lookup errgroup.Group
		output input.File
		exists bool
	)
	lookup.Go(func() (err error) {
		switch output, err = input.Stat(ctx, in, spec.Output); {
		case errors.Is(err, errs.NotDirectory):
			return errs.NotDirectory.New("output %s is below a file, not a directory", spec.Output)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("output: %w", err)
		}
		exists = err == nil
		return nil
	})
	found, err := input.Find(ctx, in, spec.Inputs)
	if err := cmp.Or(err, lookup.Wait()); err != nil {
		return nil, err
	}
	if exists {
		inside := strings.TrimSuffix(output.Canonical, "/") + "/"
		for _, file := range found {
			if spec.Overwrite && strings.HasPrefix(file.Canonical+"/", inside) {
				return nil, errs.Invalid.New("overwriting %s would destroy the input %s", spec.Output, file.Path)
			}
		}
		if !spec.Overwrite {
			return nil, errs.Exists.New("output %s already exists; choose another name or use --overwrite", spec.Output)
		}
	}
	return slices.DeleteFunc(found, func(file input.File) bool { return file.IsDir }), nil
}

func reducers(job jobs.Job, spec jobs.Spec, files []input.File) int {
	if job.NewReducer == nil {
		return 0
	}
	var size int64
	for _, file := range files {
		size += file.TextSize()
	}
	each := cmp.Or(job.BytesPerReducer, defaultBytesPerReducer)
	return cmp.Or(spec.Reducers, int(min(max((size+each/2)/each, 1), jobs.MaxReducers)))
}
