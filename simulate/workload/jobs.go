package workload

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/storage"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

var blamesDisk = regexp.MustCompile(`input/output error|the disk is full|is damaged`)

type job struct {
	id task.JobID
	jobKind
	span report.Span
	// accepted is what the submitter was told.
	accepted report.Outcome
	// ended is set if the submitter saw it end. In a long run the cluster may have forgotten it since.
	ended *cluster.Job
	// seen is set once any client has found the output, which must then stay.
	seen atomic.Bool
	// left is set once the submitter has done with it.
	left atomic.Bool
}

// runJobs runs one job after another.
func (w *Workload) runJobs(ctx context.Context, random *rand.Rand, kinds []jobKind, pause time.Duration) {
	for routine.Wait(ctx, w.plan.Pace(pause), nil) {
		running := w.world.Running()
		if len(running) == 0 {
			continue
		}
		peer := running[random.IntN(len(running))]
		known := []scenario.Peer{peer}
		if w.plan.Soak { // whose jobs are soon forgotten, so their end must be seen even if that peer stays away
			known = append(known, running...)
		}
		if c, err := w.world.NewClient(known...); err == nil {
			visit{w, c, ctx, peer, random}.runJob(kinds)
			c.Close()
		}
	}
}

func (v visit) runJob(kinds []jobKind) {
	j := &job{span: report.Span{Peer: v.peer, Start: v.recorder.Now()}}
	v.mu.Lock()
	j.jobKind = kinds[len(v.jobs)%len(kinds)]
	j.spec.Inputs, j.spec.Output, j.spec.Reducers = []string{inputDir}, fmt.Sprint("/output/", len(v.jobs)), reducers
	v.jobs = append(v.jobs, j)
	v.mu.Unlock()
	defer j.left.Store(true)

	limited, cancel := context.WithTimeout(context.WithoutCancel(v.ctx), operationTimeout)
	id, err := v.Submit(limited, j.spec)
	cancel()
	if j.id, j.accepted = id, outcomeOf(err); err != nil {
		j.span.End, j.span.Detail = v.recorder.Now(), err.Error()
	} else if ended, err := v.Wait(v.ctx, id, nil); err == nil {
		j.span.End, j.ended = v.recorder.Now(), &ended
		_ = v.checkOutput(j, fateOf(ended)) // the last check reads what this cannot
	}
}

func (v visit) rehearse(spec jobs.Spec) error {
	spec.Inputs, spec.Output, spec.Overwrite = []string{inputDir + "/0"}, "/rehearsal", true
	id, err := v.Submit(v.ctx, spec)
	if err == nil {
		_, err = v.Wait(v.ctx, id, nil)
	}
	return err
}

func fateOf(ended cluster.Job) fate {
	if ended.State == cluster.Succeeded {
		return exist
	}
	return beGone
}

// peek looks at the output of one of the latest jobs, which may be running.
func (v visit) peek() (string, error) {
	v.mu.Lock()
	count := len(v.jobs)
	if count == 0 {
		v.mu.Unlock()
		return v.keep()
	}
	j := v.jobs[count-1-v.random.IntN(min(count, jobRunners))]
	v.mu.Unlock()
	return "read " + j.spec.Output, v.checkOutput(j, either)
}

func (v visit) checkOutput(j *job, must fate) error {
	spec, seen := j.spec, j.seen.Load()
	violate := func(problem string) error {
		v.recorder.Violate(report.Jobs, fmt.Errorf("%s, of %s: %s", spec.Output, spec.Name, problem))
		return nil
	}
	if _, err := v.Stat(v.ctx, spec.Output); errs.KindOf(err) == errs.NotFound && (must == exist || seen) {
		return violate("the job succeeded or its output was seen, and now that is absent")
	} else if errs.KindOf(err) == errs.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	j.seen.Store(true)
	var names []string
	var text bytes.Buffer
	err := v.walk(spec.Output, func(name string, info files.Info) error {
		names = append(names, path.Base(name))
		return v.Get(v.ctx, info, &text)
	})
	lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	if spec.Name != "sort" {
		slices.Sort(lines)
	}
	switch want := j.want; {
	case err != nil:
		return err
	case must == beGone:
		return violate("the job did not succeed and has output")
	case len(names) != 1+reducers || names[0] != storage.SuccessFile:
		return violate(fmt.Sprint("the output is not whole: ", names))
	case !slices.Equal(lines, want):
		return violate(fmt.Sprintf("its %d lines are not the %d of a sequential run", len(lines), len(want)))
	}
	return nil
}

// finishJobs waits for the jobs that are still running.
func (w *Workload) finishJobs(ctx context.Context) error {
	for _, j := range w.jobs[w.tidiedJobs:] {
		if err := w.checkJob(ctx, j); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workload) checkJob(ctx context.Context, j *job) error {
	if err := w.insist(ctx, func(v visit) error { return v.finishJob(j) }); err != nil {
		return fmt.Errorf("job %s: %w", j.id, err)
	}
	j.span.What = j.spec.Name + " to " + j.spec.Output
	w.recorder.Edit(func(r *report.Report) { r.Jobs = append(r.Jobs, j.span) })
	return nil
}

func (v visit) finishJob(j *job) error {
	ended, err := v.Job(v.ctx, j.id)
	if errs.KindOf(err) == errs.NotFound && j.ended != nil {
		ended, err = *j.ended, nil
	}
	if errs.KindOf(err) == errs.NotFound {
		if j.span.Outcome = report.Refused; j.accepted == report.OK {
			v.recorder.Violate(report.Jobs, fmt.Errorf("job %s was accepted, and is not known", j.id))
		}
		return v.checkOutput(j, beGone)
	}
	if err != nil {
		return err
	}
	if j.accepted == report.Failed || j.accepted == report.Refused {
		v.recorder.Violate(report.Jobs, fmt.Errorf("job %s was refused, and ran: %s", j.id, j.span.Detail))
	}
	if ended.State == cluster.Running {
		return fmt.Errorf("it is still running: %+v", ended)
	}
	if err := v.checkOutput(j, fateOf(ended)); err != nil {
		return err
	}
	j.span.End = cmp.Or(j.span.End, v.recorder.Now())
	j.span.Outcome, j.span.Detail = report.OK, fmt.Sprintf("%s, term %d, %d attempts at %d maps %s", j.id, ended.Term, ended.Maps.Attempts, ended.Maps.Total, ended.Error)
	if ended.State == cluster.Failed {
		// A task gets only four tries at a disk. Any other fault must be outlived.
		if j.span.Outcome = report.Failed; !v.plan.Has(scenario.DiskErrors, scenario.FullDisk) || !blamesDisk.MatchString(ended.Error) {
			v.recorder.Violate(report.Jobs, fmt.Errorf("job %s failed: %s", j.id, ended.Error))
		}
	}
	return nil
}
