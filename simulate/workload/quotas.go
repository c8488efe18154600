package workload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/simulate/report"
)

// Clients try to put more files in the crowded directory than its quota allows.
const (
	crowdedDir = "/crowded"
	crowdLimit = 4
)

// ample is a quota that is never reached, and so only has the tree metered.
var ample = files.QuotaChange{Names: new(int64(1 << 40)), Space: new(int64(1 << 60))}

func (v visit) makeCrowd() error {
	if err := v.MkdirAll(v.ctx, crowdedDir); err != nil {
		return err
	}
	return v.SetQuota(v.ctx, crowdedDir, files.QuotaChange{Names: new(int64(1 + crowdLimit))})
}

// crowd adds a file, and if that is refused makes room for the next client.
func (v visit) crowd() (string, error) {
	name := fmt.Sprint(crowdedDir, "/", v.random.Uint32())
	_, refusal := v.Put(v.ctx, name, bytes.NewReader(content(1)), files.Options{})
	var names []string
	for info, err := range v.List(v.ctx, crowdedDir) {
		if err != nil {
			return "put " + name, cmp.Or(refusal, err)
		}
		names = append(names, info.Name)
	}
	if len(names) > crowdLimit {
		v.recorder.Violate(report.Quotas, fmt.Errorf("%s has %d files, and its quota allows %d", crowdedDir, len(names), crowdLimit))
	}
	if errs.KindOf(refusal) == errs.OverQuota && len(names) > 0 {
		return "remove from " + crowdedDir, v.Remove(v.ctx, path.Join(crowdedDir, names[v.random.IntN(len(names))]), false)
	}
	return "put " + name, refusal
}

// checkMeter sets limits around what a tree really holds, and sees that they refuse just what they should.
func (v visit) checkMeter(dir string) error {
	probe := dir + "/probe"
	if err := v.Remove(v.ctx, probe, false); err != nil && errs.KindOf(err) != errs.NotFound {
		return err
	}
	total, err := v.Summarize(v.ctx, dir)
	for _, room := range []files.Quota{{Names: 0, Space: 3}, {Names: 1, Space: 2}, {Names: 1, Space: 3}} {
		if err == nil {
			err = v.SetQuota(v.ctx, dir, files.QuotaChange{Names: new(total.Dirs + total.Files + room.Names), Space: new(total.Space + room.Space)})
		}
		if err != nil {
			return err
		}
		_, refusal := v.Put(v.ctx, probe, bytes.NewReader(content(1)), files.Options{Layout: block.Layout{Replication: 3}})
		if refusal != nil && errs.KindOf(refusal) != errs.OverQuota {
			return refusal
		}
		if fits := room.Names+room.Space == 4; fits != (refusal == nil) {
			v.recorder.Violate(report.Quotas, errors.Join(fmt.Errorf("the meter of %s does not agree with its %+v", dir, total), refusal))
			return nil
		}
	}
	return nil
}

func (w *Workload) checkMeters(ctx context.Context) error {
	for _, a := range w.arenas[w.tidiedArenas:] {
		if err := w.checkMeterOf(ctx, a); err != nil {
			return err
		}
	}
	return w.insist(ctx, func(v visit) error { return v.checkMeter(crowdedDir) })
}

func (w *Workload) checkMeterOf(ctx context.Context, a *arena) error {
	if !a.metered || !a.made.Load() {
		return nil
	}
	return w.insist(ctx, func(v visit) error { return v.checkMeter(a.dir(0)) })
}
