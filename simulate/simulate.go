// Package simulate runs a cluster of production peers through faults under a workload, and checks its promises.
//
//	scenario   what happens, and when
//	world      the peers, and doing it to them
//	network    the simulated network; media is the disk, and process runs real peers instead
//	workload   the clients, and the checks of what they were told
//	soak       whether a long run's use of memory, descriptors and disk levels off
//	report     the result
//
// A seed fixes the plan. It does not fix the schedule of goroutines, so two runs of one seed may differ.
package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
	"github.com/starling/starling/simulate/soak"
	"github.com/starling/starling/simulate/workload"
	"github.com/starling/starling/simulate/world"
)

// Options say how to run a plan.
type Options struct {
	world.Options
	// Program is the path of a user's Go job that counts words as wordcount does, to be run among the others. It needs
	// Binary.
	Program string
	// Patience bounds each of starting, settling and checking, on top of the plan's own times. It defaults to 90 s.
	Patience time.Duration
}

// Run fails only if the simulation could not be carried out. A broken promise is in the report.
func Run(ctx context.Context, plan scenario.Plan, options Options) (*report.Report, error) {
	if plan.Soak && options.Binary == "" {
		return nil, errs.Invalid.New("%s is a soak, which needs --processes", plan.Name)
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := run{plan: plan, recorder: report.NewRecorder(plan), patience: cmp.Or(options.Patience, 90*time.Second)}
	r.programs = workload.Programs{Scripts: options.Binary != "", WordCount: options.Program}
	var err error
	if r.world, err = world.New(plan, options.Options, r.recorder, abort); err != nil {
		return nil, err
	}
	err = r.run(ctx)
	if err = errors.Join(cmp.Or(context.Cause(ctx), err), r.world.Close()); err != nil {
		return nil, err
	}
	result := r.recorder.Finish()
	result.Processes = options.Binary != ""
	return result, nil
}

type run struct {
	plan     scenario.Plan
	recorder *report.Recorder
	world    *world.World
	patience time.Duration
	programs workload.Programs
}

func (r run) within(ctx context.Context, extra time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.patience+extra)
	defer cancel()
	return step(ctx)
}

func (r run) settle(ctx context.Context) error {
	return world.Retry(ctx, func() error {
		_, err := r.world.Settled(ctx)
		return err
	})
}

func (r run) run(ctx context.Context) error {
	var load *workload.Workload
	err := r.within(ctx, time.Minute, func(ctx context.Context) (err error) {
		if err = r.settle(ctx); err == nil {
			load, err = workload.Prepare(ctx, r.plan, r.world, r.recorder, r.programs)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("the cluster did not start: %w", err)
	}

	r.recorder.Begin()
	storm, calm := context.WithTimeout(ctx, r.plan.Duration)
	defer calm()
	var both sync.WaitGroup
	both.Go(func() { r.world.Inflict(storm) })
	both.Go(func() { load.Run(storm) })
	if r.plan.Soak {
		both.Go(func() { r.checkGrowth(storm) })
	}
	both.Wait()

	r.check(report.Settling, r.within(ctx, r.plan.RepairAfter, r.settle))
	load.Check(ctx, r.patience+r.plan.Duration)
	r.check(report.Copies, r.within(ctx, r.plan.RepairAfter, func(ctx context.Context) error { return r.audit(ctx, load) }))
	r.check(report.Progress, r.checkProgress())
	r.recorder.Ran(report.Peers)
	return nil
}

func (r run) check(name report.CheckName, violation error) {
	if r.recorder.Ran(name); violation != nil {
		r.recorder.Violate(name, violation)
	}
}

func (r run) checkGrowth(ctx context.Context) {
	readings := r.world.Gauge(ctx)
	var lifelong []scenario.Peer
	r.recorder.Edit(func(so *report.Report) {
		lifelong = slices.DeleteFunc(r.world.Running(), func(p scenario.Peer) bool {
			return int(p) > r.plan.Peers || slices.ContainsFunc(so.Outages, func(outage report.Span) bool { return outage.Peer == p })
		})
	})
	trends, err := soak.Judge(readings, lifelong, r.plan.Duration)
	r.recorder.Edit(func(so *report.Report) { so.Readings, so.Trends = readings, trends })
	r.check(report.Growth, err)
}

// leastPerSecond is about a fiftieth of what succeeds with no faults.
const leastPerSecond = 2

// checkProgress keeps a cluster that refuses everything from passing the other checks for want of evidence.
func (r run) checkProgress() (err error) {
	r.recorder.Edit(func(so *report.Report) {
		operations, least := report.Count(so.Operations, report.OK, report.Refused), int(leastPerSecond*r.plan.Duration.Seconds())
		if jobs := report.Count(so.Jobs, report.OK); operations < least || jobs == 0 {
			err = fmt.Errorf("%d operations and %d jobs succeeded, and it takes %d and 1", operations, jobs, least)
		}
	})
	return err
}
