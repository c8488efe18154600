package simulate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/cluster"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/media"
)

func TestHealing(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"full disks":      testFullDisks,
		"join":            testJoinMovesItsShareAtItsRate,
		"takeover":        func(t *testing.T) { testJobOutlives(t, 1) },
		"cluster restart": func(t *testing.T) { testJobOutlives(t, 3) },
		"old jobs":        testOldJobsAreForgotten,
		"slow reduce":     testSlowReduceIsOvertaken,
	})
}

func testFullDisks(t *testing.T) {
	l := newLab(t, 4, func(l *lab) { l.capacity = 4 << 20 })
	data := bytes.Repeat([]byte("x"), 4*labBlock)
	lift := l.machines[0].media.Apply(media.Trouble{Full: true})
	if shortfall, err := l.Put(t.Context(), "/0", bytes.NewReader(data), files.Options{}); err != nil || shortfall != (copies.Shortfall{}) {
		t.Fatalf("with one disk full, a write has the shortfall %+v: %v", shortfall, err)
	}
	if status := l.settle(); status.Peers[0].Blocks != 0 || status.UnderReplicated != 0 {
		t.Errorf("the status is %+v", status)
	}
	lift()

	stored, err := 1, error(nil)
	for ; stored < 100; stored++ {
		if err = put(t, l.Client, fmt.Sprint("/", stored), data); err != nil {
			break
		}
	}
	if errs.KindOf(err) != errs.NoSpace || !strings.Contains(err.Error(), "the disk is full") || stored < 7 {
		t.Fatalf("after %d files, a write gave %v", stored, err)
	}
	_, err = l.Stat(t.Context(), fmt.Sprint("/", stored))
	wantKind(t, "the file that did not fit", err, errs.NotFound)
	for i := range stored {
		if l.wantFile(fmt.Sprint("/", i), data); i%2 == 0 {
			must(t, l.Remove(t.Context(), fmt.Sprint("/", i), false))
		}
	}
	ringtest.Eventually(t, func() error { return put(t, l.Client, "/again", data) })
}

func testJoinMovesItsShareAtItsRate(t *testing.T) {
	const blocks, size, rate = 1000, 1000, 256 << 10
	l := newLab(t, 5, func(l *lab) { l.settings.RepairRate = rate })
	for dir := range 2 {
		batch := make([]files.SmallFile, blocks/2)
		for i := range batch {
			batch[i] = files.SmallFile{Name: fmt.Sprint(dir, "-", i), Data: make([]byte, size)}
		}
		refusals, _, err := l.PutBatch(t.Context(), "/", batch, files.Options{})
		must(t, errors.Join(append(refusals, err)...))
	}
	before, began := l.settle(), time.Now()
	l.join()
	after := l.settle()
	took, moved, total := time.Since(began), after.Peers[5].Blocks, 0
	for i, p := range after.Peers {
		if total += p.Blocks; i < 5 && p.Blocks >= before.Peers[i].Blocks {
			t.Errorf("peer %d went from %d blocks to %d", i+1, before.Peers[i].Blocks, p.Blocks)
		}
	}
	if share := float64(moved) / (3 * blocks); total != 3*blocks || share < 0.8/6 || share > 1.2/6 {
		t.Errorf("the sixth peer has %d of %d copies", moved, total)
	}
	if least := time.Duration(moved-1) * size * time.Second / rate; took < least {
		t.Errorf("%d blocks moved in %s, and the rate allows no less than %s", moved, took, least)
	}
}

// gated is wordcount that counts its reduces, and has each pass a gate when it starts.
type gated struct {
	reduces atomic.Int64
	gate    func(ctx context.Context, reduce int64)
}

func (g *gated) install(l *lab) {
	plain := l.registry["wordcount"].Build
	l.registry["gated"] = jobs.Definition{Build: func(spec jobs.Spec) (jobs.Job, error) {
		job, err := plain(spec)
		newReducer := job.NewReducer
		job.NewReducer = func(task jobs.Task) (jobs.Reducer, error) {
			g.gate(task.Context(), g.reduces.Add(1))
			return newReducer(task)
		}
		return job, err
	}}
}

const gatedReducers = 12

// startGated returns what waits for the job, from now on, and checks its output.
func startGated(l *lab) (id task.JobID, finish func() cluster.Job) {
	t := l.t
	var words, want []string
	for i := range 200 {
		words, want = append(words, fmt.Sprint("w", i)), append(want, fmt.Sprintf("w%d\t1\n", i))
	}
	must(t, put(t, l.Client, "/in", []byte(strings.Join(words, "\n"))))
	id, err := l.Submit(t.Context(), jobs.Spec{Name: "gated", Inputs: []string{"/in"}, Output: "/out", Reducers: gatedReducers})
	must(t, err)
	var job cluster.Job
	ended := make(chan error, 1)
	go func() {
		var err error
		job, err = l.Wait(t.Context(), id, nil)
		ended <- err
	}()
	return id, func() cluster.Job {
		must(t, <-ended)
		var got []string
		for i := range gatedReducers {
			part, err := get(t, l.Client, fmt.Sprintf("/out/part-r-%05d", i))
			must(t, err)
			got = slices.AppendSeq(got, strings.Lines(string(part)))
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("the output has %d lines, of %d: %+v", len(got), len(want), job)
		}
		return job
	}
}

// testJobOutlives cuts the power of the coordinator and of others, with all but two reduces done.
func testJobOutlives(t *testing.T, outages int) {
	g := gated{gate: func(ctx context.Context, reduce int64) {
		if reduce <= 2 {
			<-ctx.Done()
		}
	}}
	l := newLab(t, 3, g.install)
	id, finish := startGated(l)
	ringtest.Eventually(t, func() error {
		job, err := l.Job(t.Context(), id)
		if recorded := l.recorded.Load(); err == nil && (job.Reduces.Done < gatedReducers-2 || recorded < int64(job.Maps.Total+job.Reduces.Done)) {
			err = fmt.Errorf("%d tasks are recorded, of %+v", recorded, job.Status)
		}
		return err
	})
	for _, m := range l.machines[:outages] {
		m.cutPower()
	}
	for _, m := range l.machines[1:outages] {
		l.boot(m)
	}
	if job := finish(); job.Term < 2 || job.Coordinator == l.addresses()[0] || g.reduces.Load() > gatedReducers+gatedReducers/2 {
		t.Errorf("after %d reduces were started, the job is %+v", g.reduces.Load(), job)
	}
}

func testSlowReduceIsOvertaken(t *testing.T) {
	killed := make(chan struct{})
	g := gated{gate: func(ctx context.Context, reduce int64) {
		if reduce == 1 {
			<-ctx.Done()
			close(killed)
		}
	}}
	_, finish := startGated(newLab(t, 3, g.install))
	if job := finish(); job.Term != 1 || job.Reduces.Attempts != gatedReducers+1 {
		t.Errorf("the job is %+v", job)
	}
	<-killed
}

func testOldJobsAreForgotten(t *testing.T) {
	// A shorter history is pruned sooner, and this one still outlasts the test.
	l := newLab(t, 1, func(l *lab) { l.settings.Shards, l.settings.History = 64, 3*time.Minute })
	must(t, put(t, l.Client, "/in", []byte("a")))
	// These are all in one shard, which keeps 2,048 / 64 of them.
	var ids []task.JobID
	node := l.machines[0].peer
	for n := 0; len(ids) < 40; n++ {
		if id := task.JobID(fmt.Sprint("job-", n)); xxhash.Sum64String(string(id))%64 == 0 {
			ids = append(ids, id)
			must(t, node.Runner.Submit(t.Context(), files.System, id, jobs.Spec{Name: "sort", Inputs: []string{"/in"}, Output: "/out", Overwrite: true}))
			_, err := l.Wait(t.Context(), id, nil)
			must(t, err)
		}
	}
	ringtest.Eventually(t, func() error {
		kept, err := l.Jobs(t.Context())
		if err == nil && (len(kept) != 32 || kept[0].ID != ids[8]) {
			err = fmt.Errorf("%d jobs are kept, from %s on", len(kept), kept[0].ID)
		}
		return err
	})
	_, err := l.Submit(t.Context(), jobs.Spec{Name: "sort", Inputs: slices.Repeat([]string{"/in"}, 50_000), Output: "/many"})
	wantKind(t, "a job with too many paths", err, errs.Invalid)
	wantKind(t, "a time that cannot be sent", l.SetAttributes(t.Context(), "/in", files.Attributes{Modified: time.Unix(1<<50, 0)}), errs.Invalid)
}
