// Package workload uses a cluster as several clients would at once, remembers what they were told, and checks that
// the cluster has kept its word. It sees only what a client can.
//
// Call Prepare, Run while the faults last, and Check once they have stopped.
package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/block"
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
	// finalTimeout is for one try at a step of the last checks.
	finalTimeout = 10 * time.Second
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

// pickSize gives mostly small blocks, and now and then a file of several large ones, or an empty one.
func (v visit) pickSize() int {
	return v.random.IntN([]int{1, 4 << 10, 4 << 10, 4 << 10, block.ChunkSize, world.BlockSize, 3 * world.BlockSize}[v.random.IntN(7)])
}

// content is the bytes of every file of that size.
func content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data) // it cannot fail
	return data
}

// verify reads a file. A wrong byte is a violation, and a read that fails is only an error.
func (v visit) verify(name string, info files.Info, want []byte) error {
	var got bytes.Buffer
	err := v.Get(v.ctx, info, &got)
	if !bytes.HasPrefix(want, got.Bytes()) || err == nil && got.Len() != len(want) {
		v.recorder.Violate(report.Files, fmt.Errorf("%s read back as %d bytes that are not the %d that were written", name, got.Len(), len(want)))
	}
	return err
}

// verifyFinally is for when faults have stopped, and a file that cannot be read is lost.
func (v visit) verifyFinally(name string, info files.Info, want []byte) error {
	return v.unlessLost(name, v.verify(name, info, want))
}

func (v visit) unlessLost(name string, err error) error {
	if kind := errs.KindOf(err); kind == errs.NotFound || kind == errs.Corrupt {
		v.recorder.Violate(report.Files, fmt.Errorf("%s: %w", name, err))
		return nil
	}
	return err
}

// walk visits the files at or under a path.
func (v visit) walk(name string, each func(string, files.Info) error) error {
	info, err := v.Stat(v.ctx, name)
	if err != nil {
		return err
	}
	return v.Walk(v.ctx, client.Match{Path: name, Info: info}, func(found client.Match) error {
		if found.IsDir {
			return nil
		}
		return each(found.Path, found.Info)
	})
}

// insist takes a step through one peer after another until it succeeds or ctx ends.
func (w *Workload) insist(ctx context.Context, step func(visit) error) error {
	return world.Retry(ctx, func() error {
		running := w.world.Running()
		if len(running) == 0 {
			return errors.New("no peer is running")
		}
		limited, cancel := context.WithTimeout(ctx, finalTimeout)
		defer cancel()
		peer := running[rand.N(len(running))]
		return step(visit{Workload: w, Client: w.world.Client(peer), ctx: limited, peer: peer})
	})
}

// Check records in the report every way in which the cluster has broken its word. Each check has the patience to
// itself, so that one which cannot finish does not hide what the others would find.
func (w *Workload) Check(ctx context.Context, patience time.Duration) {
	run := func(check func(context.Context) error, names ...report.CheckName) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := check(ctx); err != nil {
			w.recorder.Violate(names[0], fmt.Errorf("the check could not finish: %w", err))
		} else {
			w.recorder.Ran(names...)
		}
	}
	run(w.finishJobs, report.Jobs)
	run(w.checkKeepsakes, report.Files, report.Deletes)
	run(w.checkHistory, report.History)
	run(w.checkMeters, report.Quotas)
	if w.plan.Soak {
		run(w.awaitExpiry, report.Deletes)
	}
}

// Blocks lists the blocks of every file in the cluster.
func (w *Workload) Blocks(ctx context.Context) (blocks []block.Info, err error) {
	err = w.insist(ctx, func(v visit) error {
		blocks = nil
		return v.walk("/", func(_ string, info files.Info) error {
			for b := range info.Content.Blocks {
				b.Replication = info.Layout.Replication // which is what the user is shown
				blocks = append(blocks, b)
			}
			return nil
		})
	})
	return blocks, err
}
