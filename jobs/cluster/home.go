package cluster

import (
	"context"
	"io"
	"io/fs"
	"path"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// What jobs keep beside their output is ordinary files in a private directory of the user's home. So it is
// replicated, it counts towards their quota, and nobody else can read it.
const (
	workDir                 = ".starling"
	shippedDir              = workDir + "/shipped"
	workDirMode fs.FileMode = 0o700
)

// WorkDir holds the other directories here.
func WorkDir(user files.User) string { return path.Join(user.Home(), workDir) }

// ShippedDir holds the files that a user has shipped with jobs, each under the hash of its content.
func ShippedDir(user files.User) string { return path.Join(user.Home(), shippedDir) }

// JobDir holds a job's logs, and what is needed to replay the task that failed it.
func JobDir(user files.User, id task.JobID) string {
	return path.Join(WorkDir(user), "jobs", string(id))
}

func absent(err error) bool {
	return errs.KindOf(err) == errs.NotFound || errs.KindOf(err) == errs.NotDirectory
}

// MakeWorkDir makes a directory in the user's WorkDir, and those above it.
func MakeWorkDir(ctx context.Context, all *files.Files, user files.User, dir string) error {
	tree := all.As(user)
	if err := tree.MakeHome(ctx); err != nil {
		return err
	}
	if err := tree.MkdirWith(ctx, WorkDir(user), true, files.Attributes{Mode: new(workDirMode)}); err != nil {
		return err
	}
	return tree.Mkdir(ctx, dir, true)
}

// keep stores a file in a job's directory, with its user's rights.
func (r *Runner) keep(ctx context.Context, assignment task.Assignment, name string, content io.Reader) error {
	user := files.User(assignment.Setup.User)
	tree, dir := r.config.Store.Files.As(user), JobDir(user, assignment.Lease.Job)
	create := func() (*files.Writer, error) {
		return tree.Create(ctx, path.Join(dir, name), files.Options{Overwrite: true})
	}
	file, err := create()
	if err != nil {
		if err = MakeWorkDir(ctx, r.config.Store.Files, user, dir); err == nil {
			file, err = create()
		}
	}
	if err == nil {
		_, err = file.Receive(content, ctx.Err)
	}
	return err
}

// dropUnusedShipments removes the shipped files that no job has been submitted with for as long as jobs are
// remembered. A job that still runs has pinned its own.
func (r *Runner) dropUnusedShipments(ctx context.Context) error {
	tree := r.config.Store.Files
	for home, err := range tree.List(ctx, path.Dir(files.System.Home())) {
		if err != nil {
			return err
		}
		dir := ShippedDir(files.User{Name: home.Name})
		for file, err := range tree.List(ctx, dir) {
			if err == nil && !file.IsDir && r.isOld(file.Modified) {
				err = tree.Remove(ctx, path.Join(dir, file.Name), false)
			}
			if err != nil && !absent(err) {
				return err
			}
		}
	}
	return nil
}
