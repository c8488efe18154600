package mount

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/ring/errs"
)

// claimFile is in an output on S3 for as long as its job runs. Hadoop, Spark and jobs pass over such a name.
const claimFile = "_RUNNING"

// markAgainTimeout bounds how long a peer that is stopping waits for S3.
const markAgainTimeout = 30 * time.Second

// manifest is all that an output is to hold.
type manifest struct {
	Parts []s3.Upload
	// Last are the empty files that mark it as whole.
	Last []s3.Upload
}

// output is the directory of one job. Whoever holds its claim owns every unfinished upload in it.
type output struct {
	bucket    *s3.Bucket
	dir, job  string
	overwrite bool
}

func (o output) key(name string) string { return path.Join(o.dir, name) }

func (o output) held(ctx context.Context) (bool, error) {
	return o.bucket.Completed(ctx, s3.Upload{Key: o.key(claimFile), Label: o.job})
}

var errDispossessed = errs.Invalid.New("another job has taken it over, or its %s has been deleted", claimFile)

func (o output) checkHeld(ctx context.Context) error {
	held, err := o.held(ctx)
	if err == nil && !held {
		return errDispossessed
	}
	return err
}

func (o output) claim(ctx context.Context) error {
	// This shows a missing right to list uploads now, and not when all the work is done.
	if _, err := o.uploads(ctx); err != nil {
		return err
	}
	err := o.bucket.Put(ctx, o.key(claimFile), strings.NewReader(o.job+"\n"), s3.WriteOptions{Replace: o.overwrite, Label: o.job})
	if errors.Is(err, errs.Exists) && o.checkHeld(ctx) != nil {
		return errs.Exists.New("another job is writing it")
	} else if err != nil && !errors.Is(err, errs.Exists) {
		return err
	}
	return o.checkVacant(ctx)
}

// checkVacant fails if the directory holds a file that may not be replaced.
func (o output) checkVacant(ctx context.Context) error {
	if o.overwrite {
		return nil
	}
	for page, err := range o.bucket.Walk(ctx, o.dir) {
		if err != nil {
			return err
		}
		if slices.ContainsFunc(page, func(found s3.Object) bool { return !found.IsDir && found.Key != o.key(claimFile) }) {
			return errs.Exists.New("it already exists")
		}
	}
	return nil
}

// uploads leaves out those of directories further down, which may be the outputs of other jobs.
func (o output) uploads(ctx context.Context) ([]s3.Upload, error) {
	all, err := o.bucket.Uploads(ctx, o.key("part-"))
	return slices.DeleteFunc(all, func(u s3.Upload) bool { return path.Dir(u.Key) != o.dir }), err
}

// abortAllBut does nothing unless the claim is held, and reports whether it is. The claim is checked after the
// listing, so nothing in that is of a job that has come since.
func (o output) abortAllBut(ctx context.Context, keep []s3.Upload) (held bool, err error) {
	uploads, err := o.uploads(ctx)
	if err == nil {
		held, err = o.held(ctx)
	}
	if !held {
		return false, err
	}
	kept := map[[2]string]bool{}
	for _, u := range keep {
		kept[[2]string{u.Key, u.ID}] = true
	}
	return true, s3.Each(ctx, slices.DeleteFunc(uploads, func(u s3.Upload) bool { return kept[[2]string{u.Key, u.ID}] }), o.bucket.Abort)
}

func (o output) release(ctx context.Context) error {
	if held, err := o.abortAllBut(ctx, nil); !held || err != nil {
		return err
	}
	return o.bucket.Delete(ctx, o.key(claimFile))
}

// show takes up the work wherever an earlier call has left it.
func (o output) show(ctx context.Context, m manifest) error {
	held, err := o.abortAllBut(ctx, m.Parts)
	if err != nil {
		return err
	}
	if !held {
		return o.checkShown(ctx, m)
	}
	if o.overwrite {
		if err := o.clear(ctx, m); err != nil {
			return err
		}
	}
	if err := s3.Each(ctx, m.Parts, o.bucket.Complete); err != nil {
		return err
	}
	if lost, err := o.lostClaim(ctx, m); lost {
		return err
	}
	if err := s3.Each(ctx, m.Last, o.bucket.Complete); err != nil {
		return err
	}
	return o.bucket.Delete(ctx, o.key(claimFile))
}

// lostClaim reports whether a call must end here, and with what. It may have stood still for any time, and the directory
// be a later job's by now.
func (o output) lostClaim(ctx context.Context, m manifest) (bool, error) {
	held, err := o.held(ctx)
	if err == nil && !held {
		return true, o.checkShown(ctx, m)
	}
	return err != nil, err
}

// checkShown tells a claim that an earlier call has dropped from one that has been lost.
func (o output) checkShown(ctx context.Context, m manifest) error {
	return s3.Each(ctx, slices.Concat(m.Parts, m.Last), func(ctx context.Context, u s3.Upload) error {
		done, err := o.bucket.Completed(ctx, u)
		if err == nil && !done {
			return errDispossessed
		}
		return err
	})
}

// clear deletes an old output, and first the mark that it is whole. It leaves the keys that the new one will replace.
func (o output) clear(ctx context.Context, m manifest) error {
	success := o.key(storage.SuccessFile)
	switch found, err := o.bucket.Head(ctx, success); {
	case errors.Is(err, errs.NotFound):
	case err != nil || found.Label == o.job:
		return err
	default:
		if lost, err := o.lostClaim(ctx, m); lost {
			return err
		}
		if err := cmp.Or(o.bucket.Delete(ctx, success), o.markAgain(ctx, m)); err != nil {
			return err
		}
	}
	if lost, err := o.lostClaim(ctx, m); lost {
		return err
	}
	keep := map[string]bool{success: true, o.key(claimFile): true, o.dir + "/": true}
	for _, u := range m.Parts {
		keep[u.Key] = true
	}
	if found, err := o.bucket.Stat(ctx, o.dir); err != nil {
		return err
	} else if !found.IsDir {
		if err := o.bucket.Delete(ctx, o.dir); err != nil {
			return err
		}
	}
	return o.bucket.DeleteUnder(ctx, o.dir, keep)
}

// markAgain undoes a deletion of _SUCCESS that has come after a successor wrote the new one. No condition can prevent
// that, since two empty files have the same ETag. It outlasts ctx, which ends when a coordinator learns of its successor.
func (o output) markAgain(ctx context.Context, m manifest) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), markAgainTimeout)
	defer cancel()
	claim, err := o.bucket.Head(ctx, o.key(claimFile))
	// Parts are completed only once the old output is gone. With no parts, only a dropped claim shows that it is.
	if errors.Is(err, errs.NotFound) || err == nil && claim.Label == o.job && len(m.Parts) > 0 {
		if err = o.checkShown(ctx, manifest{Parts: m.Parts}); err == nil {
			return s3.Each(ctx, m.Last, o.bucket.Complete)
		}
	}
	if errors.Is(err, errDispossessed) {
		return nil
	}
	return err
}
