package blockstore_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ledger"
	"github.com/starling/starling/ring/ringtest"
)

func quota(names, space int64) files.QuotaChange {
	return files.QuotaChange{Names: &names, Space: &space}
}

func (p *peer) summary(t *testing.T, name string) files.Summary {
	t.Helper()
	total, err := p.Files.Summarize(t.Context(), name)
	must(t, err)
	return total
}

// wantExactMeter finds what a directory's meter says by the limits at which it starts to refuse.
func (p *peer) wantExactMeter(t *testing.T, dir string) {
	t.Helper()
	total, ctx := p.summary(t, dir), t.Context()
	names := total.Dirs + total.Files
	for _, tooTight := range []files.QuotaChange{quota(names, total.Space+1), quota(names+1, total.Space)} {
		must(t, p.Files.SetQuota(ctx, dir, tooTight))
		_, err := p.tryPut(ctx, dir+"/probe", noise(1), layout(chunk, 1))
		wantKind(t, err, errs.OverQuota)
	}
	must(t, p.Files.SetQuota(ctx, dir, quota(names+1, total.Space+1)))
	p.put(t, dir+"/probe", noise(1), layout(chunk, 1))
	must(t, p.Files.Remove(ctx, dir+"/probe", false))
}

func TestQuotaHoldsUnderConcurrentWriters(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Hour)
	ctx, p := t.Context(), c.live()[0]
	for dir, limit := range map[string]files.QuotaChange{"/names": quota(2+20, files.NoQuota), "/space": quota(files.NoQuota, 20*3*100+299)} {
		must(t, p.Files.Mkdir(ctx, dir+"/in", true))
		must(t, p.Files.SetQuota(ctx, dir, limit))
		var stored atomic.Int64
		var writers sync.WaitGroup
		for i := range 36 {
			writers.Go(func() {
				if _, err := c.live()[i%3].tryPut(ctx, fmt.Sprint(dir, "/in/", i), noise(100), files.Options{}); err == nil {
					stored.Add(1)
				} else if errs.KindOf(err) != errs.OverQuota {
					t.Error(err)
				}
			})
		}
		if writers.Wait(); stored.Load() != 20 || p.summary(t, dir).Files != 20 {
			t.Errorf("%s took %d files, and has %+v", dir, stored.Load(), p.summary(t, dir))
		}
	}
}

// churn makes random changes, which move files and trees into, out of and between the directories of the test.
func churn(ctx context.Context, t *testing.T, p *peer, random *rand.Rand, done *atomic.Int64) {
	pick := func() string {
		return []string{"/q", "/q/inner", "/r", "/free"}[random.IntN(4)] + []string{"/a", "/b", "/a/a", "/b/a"}[random.IntN(4)]
	}
	for ctx.Err() == nil {
		var err error
		switch ctx := t.Context(); random.IntN(9) {
		case 0, 1:
			err = p.Files.Mkdir(ctx, pick(), true)
		case 2:
			_, err = p.tryPut(ctx, pick()+"/f", noise(random.IntN(500)), files.Options{Overwrite: true})
		case 3:
			_, err = p.tryPut(ctx, pick()+"/f", noise(random.IntN(500)), appending)
		case 4:
			_, _, err = p.Files.CreateBatch(ctx, pick(), []files.SmallFile{{Name: "f", Data: noise(9)}, {Name: "g"}}, files.Options{})
		case 5, 6:
			err = p.Files.Rename(ctx, pick(), pick())
		case 7:
			err = p.Files.Remove(ctx, pick(), true)
		default:
			err = p.Files.SetReplication(ctx, pick()+"/f", 1+random.IntN(3))
		}
		switch errs.KindOf(err) {
		case errs.NotFound, errs.Exists, errs.Invalid, errs.Busy, errs.Conflict:
		default:
			if done.Add(1); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestMetersStayExact(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, time.Hour)
	p := c.live()[0]
	for _, dir := range []string{"/q/inner", "/r", "/free"} {
		must(t, p.Files.Mkdir(t.Context(), dir, true))
	}
	ctx, stop := context.WithCancel(t.Context())
	var done atomic.Int64
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for i := range 6 {
		writers.Go(func() { churn(ctx, t, c.live()[i%3], rand.New(rand.NewPCG(1, uint64(i))), &done) })
	}
	metered := []string{"/q/inner", "/q", "/r", "/"}
	for i, dir := range append(metered, "") { // each is set, and counted, while the writers are at work
		ringtest.Eventually(t, func() error {
			if done.Load() < int64(60*(i+1)) {
				return fmt.Errorf("only %d changes have been made", done.Load())
			}
			return nil
		})
		if dir != "" {
			must(t, p.Files.SetQuota(t.Context(), dir, quota(1<<30, 1<<30)))
		}
	}
	stop()
	writers.Wait()
	for _, dir := range metered {
		p.wantExactMeter(t, dir)
		must(t, p.Files.SetQuota(t.Context(), dir, quota(files.NoQuota, files.NoQuota)))
	}
}

func TestQuotaRules(t *testing.T) {
	t.Parallel()
	p, ctx := startCluster(t, 1, time.Hour).live()[0], t.Context()
	one := layout(chunk, 1)
	must(t, p.Files.Mkdir(ctx, "/q", false))
	must(t, p.Files.Mkdir(ctx, "/out/deep", true))
	p.put(t, "/out/deep/f", noise(600), one)
	p.put(t, "/q/f", noise(600), one)
	wantKind(t, p.Files.SetQuota(ctx, "/q/f", quota(1, 1)), errs.NotDirectory)
	wantKind(t, p.Files.SetQuota(ctx, "/q", quota(0, 1)), errs.Invalid)
	must(t, p.Files.SetQuota(ctx, "/q", quota(5, 1000)))

	wantKind(t, p.Files.Rename(ctx, "/out", "/q/out"), errs.OverQuota)
	wantKind(t, p.Files.SetReplication(ctx, "/q/f", 2), errs.OverQuota)
	wantKind(t, p.Files.Mkdir(ctx, "/q/1/2/3/4", true), errs.OverQuota)
	p.put(t, "/q/f", noise(1000), files.Options{Layout: one.Layout, Overwrite: true}) // what it replaces is free
	w, err := p.Files.Create(ctx, "/q/f", appending)
	must(t, err)
	_, err = w.Write(noise(1))
	wantKind(t, err, errs.OverQuota) // long before the commit
	w.Close()

	// A tree that is over its quota can still be tidied, and takes its quota along.
	must(t, p.Files.SetQuota(ctx, "/q", quota(1, 10)))
	must(t, p.Files.Truncate(ctx, "/q/f", 500))
	must(t, p.Files.Rename(ctx, "/q/f", "/q/g"))
	must(t, p.Files.Rename(ctx, "/q", "/out/q"))
	if got := p.summary(t, "/out/q"); got != (files.Summary{Dirs: 1, Files: 1, Bytes: 500, Space: 500, Quota: files.Quota{Names: 1, Space: 10}}) {
		t.Errorf("the summary is %+v", got)
	}

	staging, err := p.Files.NewStaging(0, block.Layout{Replication: 1})
	must(t, err)
	var txn ledger.Txn
	staging.Stage(&txn)
	must(t, p.node.Ledger.Commit(ctx, txn))
	w, err = p.Files.CreateStaged(ctx, staging, "attempt")
	must(t, err)
	_, err = writeAll(w, noise(70))
	must(t, err)
	output := files.Publication{Picks: []files.Pick{{Staged: "attempt", Name: "part"}}, Path: "/out/q/a/b", Guard: func(*ledger.Txn, bool) error { return nil }}
	wantKind(t, p.Files.Publish(ctx, staging, output), errs.OverQuota)
	must(t, p.Files.SetQuota(ctx, "/out/q", quota(5, 570)))
	must(t, p.Files.Publish(ctx, staging, output))
	p.wantExactMeter(t, "/out/q")
}
