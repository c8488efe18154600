package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/internal/input"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// findInputs returns all that the spec's inputs hold, having made sure that the output may be written.
func findInputs(ctx context.Context, in storage.Input, spec jobs.Spec) ([]input.File, error) {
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
	found, err := input.Find(ctx, in, spec.Inputs, input.Options{Unlistable: spec.SkipUnreadable})
	if err := cmp.Or(err, lookup.Wait()); err != nil || !exists {
		return found, err
	}
	if !spec.Overwrite && output.IsDir {
		return nil, errs.Exists.New("output %s already exists; choose another name or use --overwrite", spec.Output)
	}
	inside := strings.TrimSuffix(output.Canonical, "/") + "/"
	for _, file := range found {
		if spec.Overwrite && strings.HasPrefix(file.Canonical+"/", inside) {
			return nil, errs.Invalid.New("overwriting %s would destroy the input %s", spec.Output, file.Path)
		}
	}
	if !output.IsDir { // most likely the last input of a command that lacks its output, which no flag should destroy
		return nil, errs.Exists.New("output %s is a file; the last path names a new directory for the output", spec.Output)
	}
	return found, nil
}

// findSources returns the files that p's stage reads.
func (planner Planner) findSources(ctx context.Context, p *Plan, found map[int][]input.File) (files []input.File, err error) {
	options := input.Options{Unlistable: p.Setup.Spec.SkipUnreadable}
	for source, read := range p.Shapes[p.Stage].Reads {
		some, known := found[read.Position]
		switch inputs := p.Setup.Spec.Inputs; {
		case p.Shapes[p.Stage].Input.Splitting == jobs.Generated:
			continue
		case read.IsStage:
			some, err = planner.findParts(ctx, p.Setup.Staging, p.Kept[read.Position])
		case known:
		case read.Position == jobs.AllInputs:
			some, err = input.Find(ctx, planner.Storage, inputs, options)
		default:
			some, err = input.Find(ctx, planner.Storage, inputs[read.Position:][:1], options)
		}
		if err != nil {
			return nil, err
		}
		for _, file := range some {
			switch file.Source = source; {
			case file.IsDir, file.Depth > 1 && p.Shapes[p.Stage].Input.Shallow:
			case !file.Unreadable:
				files = append(files, file)
			case p.Setup.Spec.SkipUnreadable:
				p.Before.Counters.Skip(file.Path, errs.Forbidden)
			default:
				return nil, fmt.Errorf("input %w", errs.Forbidden.At(file.Path))
			}
		}
	}
	return files, nil
}

func (planner Planner) findParts(ctx context.Context, staging task.Staging, names []string) (files []input.File, err error) {
	entries, err := planner.Storage.Staged(ctx, staging, names)
	for i, entry := range entries {
		files = append(files, input.File{Path: names[i], Entry: entry})
	}
	return files, err
}

func findSideFiles(ctx context.Context, in storage.Input, named []jobs.File) (files []task.File, err error) {
	for _, file := range named {
		entry, err := in.Stat(ctx, file.Path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("side file: %w", err)
		case entry.IsDir:
			return nil, errs.IsDirectory.New("side file %s is a directory; name its files, or an archive of it", file.Path)
		case entry.Unreadable:
			return nil, fmt.Errorf("side file %w", errs.Forbidden.At(file.Path))
		}
		files = append(files, task.File{File: file, Ref: entry.Ref, Size: entry.Size})
	}
	return files, nil
}
