// Package workload uses a cluster as several clients would at once, remembers what they were told, and checks that
// the cluster has kept its word. It sees only what a client can.
//
// Call Prepare, Run while the faults last, and Check once they have stopped.
package workload

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
	"github.com/starling/starling/simulate/world"
)

const (
	fileClients = 8
	jobRunners  = 2
	// thinkTime is the longest pause between a client's operations. It leaves the cores to the peers' timers.
	thinkTime = 120 * time.Millisecond
	jobPause  = 400 * time.Millisecond
	// programPause is short, so that most faults find each of the programs running.
	programPause = 50 * time.Millisecond
	// A client leaves an operation running after impatience and starts another, up to maxUnderWay. Otherwise a fault
	// would soon have every client waiting, just when stale answers are likeliest.
	impatience  = 250 * time.Millisecond
	maxUnderWay = 5
	// operationTimeout outlasts an election, and then frees the client to try another peer.
	operationTimeout = 2500 * time.Millisecond
)

// Workload is the clients of one run.
type Workload struct {
	plan     scenario.Plan
	world    *world.World
	recorder *report.Recorder
	// The built-in jobs take turns, and each program has a client of its own.
	builtin, programs []jobKind

	mu        sync.Mutex
	arenas    []*arena
	keepsakes []*keepsake
	kept      []*keepsake // those that exist and are not in use
	strays    []*keepsake // those that may exist or not, and are out of use
	jobs      []*job
	// In a soak, so many of the first arenas and jobs have been checked and deleted.
	tidiedArenas, tidiedJobs int
	untidy                   atomic.Int64 // the other arenas
}

// visit is one operation of one client, through one peer.
type visit struct {
	*Workload
	*client.Client
	ctx    context.Context
	peer   scenario.Peer
	random *rand.Rand
}

// Prepare stores what the workload starts from.
func Prepare(ctx context.Context, plan scenario.Plan, cluster *world.World, recorder *report.Recorder, programs Programs) (*Workload, error) {
	w := &Workload{plan: plan, world: cluster, recorder: recorder}
	input, lines := makeInput(plan.Seed)
	var err error
	if w.builtin, w.programs, err = jobKinds(lines, programs); err != nil {
		return nil, err
	}
	err = w.insist(ctx, func(v visit) error {
		if err := errors.Join(v.MkdirAll(v.ctx, keepsakesDir), v.MkdirAll(v.ctx, inputDir), v.makeTangle(), v.makeCrowd()); err != nil {
			return err
		}
		refusals, _, err := v.PutBatch(v.ctx, inputDir, input, files.Options{Overwrite: true})
		return errors.Join(append(refusals, err)...)
	})
	// A first run ships each program, which would take longer than some scenarios leave between faults.
	for i := 0; i < len(w.programs) && err == nil; i++ {
		err = w.insist(ctx, func(v visit) error { return v.rehearse(w.programs[i].spec) })
	}
	// However few operations a run manages, it has large blocks to lose.
	for i := 1; i <= firstKeepsakes && err == nil; i++ {
		err = w.insist(ctx, func(v visit) error {
			_, err := v.keepOfSize(i * world.BlockSize / 2)
			return err
		})
	}
	return w, err
}

// Run returns when ctx has ended and the operations under way have too.
func (w *Workload) Run(ctx context.Context) {
	var clients sync.WaitGroup
	for i := range fileClients + jobRunners + len(w.programs) {
		random := rand.New(rand.NewPCG(w.plan.Seed, 1000+uint64(i)))
		switch program := i - fileClients - jobRunners; {
		case i < fileClients:
			clients.Go(func() { w.useFiles(ctx, random) })
		case w.plan.Soak: // where one client takes every kind in turn
			if i == fileClients {
				clients.Go(func() { w.runJobs(ctx, random, slices.Concat(w.builtin, w.programs), jobPause) })
			}
		case program < 0:
			clients.Go(func() { w.runJobs(ctx, random, w.builtin, jobPause) })
		default:
			clients.Go(func() { w.runJobs(ctx, random, w.programs[program:program+1], programPause) })
		}
	}
	if w.plan.Soak {
		clients.Go(func() { w.tidy(ctx) })
	}
	clients.Wait()
}

func (w *Workload) useFiles(ctx context.Context, random *rand.Rand) {
	var underWay errgroup.Group
	underWay.SetLimit(maxUnderWay)
	for routine.Wait(ctx, time.Duration(random.Int64N(int64(w.plan.Pace(thinkTime)))), nil) {
		own, done := rand.New(rand.NewPCG(random.Uint64(), 0)), make(chan struct{})
		underWay.TryGo(func() error {
			defer close(done)
			w.operate(context.WithoutCancel(ctx), own)
			return nil
		})
		routine.Wait(ctx, impatience, done)
	}
	_ = underWay.Wait() // none fails
}

func (w *Workload) operate(ctx context.Context, random *rand.Rand) {
	running := w.world.Running()
	if len(running) == 0 || w.behind() {
		return
	}
	others := []func(visit) (string, error){
		visit.keep, visit.keep, visit.keep, visit.revisit, visit.revisit, visit.revisit, visit.peek, visit.cross, visit.cross, visit.crowd,
	}
	operation := visit.contend
	if choice := random.IntN(5 * len(others) / 2); choice < len(others) {
		operation = others[choice]
	}
	span := report.Span{Peer: running[random.IntN(len(running))], Start: w.recorder.Now()}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	what, err := operation(visit{w, w.world.Client(span.Peer), ctx, span.Peer, random})
	if span.What, span.End, span.Outcome = what, w.recorder.Now(), outcomeOf(err); err != nil {
		span.Detail = err.Error()
	}
	w.recorder.Edit(func(r *report.Report) { r.Operations = append(r.Operations, span) })
}

func outcomeOf(err error) report.Outcome {
	switch kind := errs.KindOf(err); {
	case err == nil:
		return report.OK
	case kind == errs.Unknown:
		return report.Unknown
	case slices.Contains([]errs.Kind{errs.NotFound, errs.Exists, errs.IsDirectory, errs.NotDirectory, errs.NotEmpty, errs.Invalid, errs.OverQuota}, kind):
		return report.Refused
	}
	return report.Failed
}
