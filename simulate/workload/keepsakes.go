package workload

import (
	"bytes"
	"context"
	"fmt"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/simulate/report"
)

const (
	keepsakesDir   = "/keepsakes"
	firstKeepsakes = 6
)

// maxKeepsakes keeps the data of a long run level: past it, one must go before another comes. A soak's slow clients must
// reach it early, or the way there would look like a leak.
func (w *Workload) maxKeepsakes() int {
	if w.plan.Soak {
		return 100
	}
	return 400
}

// keepsake is a file that is written once, under a name that is never used again, and later perhaps deleted.
type keepsake struct {
	name string
	size int
	// must is what the cluster has promised.
	must fate
}

type fate uint8

const (
	either fate = iota
	exist
	beGone
)

func (v visit) keep() (string, error) {
	v.mu.Lock()
	full := len(v.kept) > v.maxKeepsakes()
	v.mu.Unlock()
	if full {
		return v.revisit()
	}
	return v.keepOfSize(v.pickSize())
}

func (v visit) keepOfSize(size int) (string, error) {
	v.mu.Lock()
	k := &keepsake{name: fmt.Sprint(keepsakesDir, "/", len(v.keepsakes)), size: size}
	v.keepsakes = append(v.keepsakes, k)
	v.mu.Unlock()
	_, err := v.Put(v.ctx, k.name, bytes.NewReader(content(k.size)), files.Options{})
	v.mu.Lock()
	defer v.mu.Unlock()
	switch outcomeOf(err) {
	case report.OK:
		k.must, v.kept = exist, append(v.kept, k)
	case report.Unknown:
		v.strays = append(v.strays, k)
	default:
		k.must = beGone
	}
	return "put " + k.name, err
}

// revisit reads or deletes a keepsake, which no other client touches meanwhile.
func (v visit) revisit() (string, error) {
	v.mu.Lock()
	count := len(v.kept)
	if count == 0 {
		v.mu.Unlock()
		return v.keep()
	}
	i := v.random.IntN(count)
	k := v.kept[i]
	v.kept[i], v.kept = v.kept[count-1], v.kept[:count-1]
	v.mu.Unlock()

	what := "read " + k.name
	var err error
	if v.random.IntN(3) > 0 && count < v.maxKeepsakes() {
		err = v.checkKeepsake(k, v.verifyKept)
	} else {
		what, err = "remove "+k.name, v.Remove(v.ctx, k.name, false)
		if err == nil {
			k.must = beGone
			return what, v.checkKeepsake(k, v.verifyKept)
		} else if outcomeOf(err) == report.Unknown {
			v.mu.Lock()
			defer v.mu.Unlock()
			k.must, v.strays = either, append(v.strays, k)
			return what, err
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.kept = append(v.kept, k)
	return what, err
}

// verifyKept allows a file to be out of reach for now, but not for the cluster to say that it is gone.
func (v visit) verifyKept(name string, info files.Info, want []byte) error {
	err := v.verify(name, info, want)
	if errs.KindOf(err) == errs.NotFound {
		v.recorder.Violate(report.Files, fmt.Errorf("%s, through peer %d at %s: %w", name, v.peer, v.recorder.Now(), err))
	}
	return err
}

func (v visit) checkKeepsake(k *keepsake, verify func(string, files.Info, []byte) error) error {
	info, err := v.Stat(v.ctx, k.name)
	switch gone := errs.KindOf(err) == errs.NotFound; {
	case gone && k.must == exist:
		v.recorder.Violate(report.Files, fmt.Errorf("%s was acknowledged, and peer %d does not find it", k.name, v.peer))
		return nil
	case gone:
		return nil
	case err != nil:
		return err
	case k.must == beGone:
		v.recorder.Violate(report.Deletes, fmt.Errorf("%s was deleted or refused, and peer %d finds it", k.name, v.peer))
		return nil
	}
	return verify(k.name, info, content(k.size))
}

func (w *Workload) checkKeepsakes(ctx context.Context) error {
	for _, k := range w.keepsakes {
		if err := w.insist(ctx, func(v visit) error { return v.checkKeepsake(k, v.verifyFinally) }); err != nil {
			return err
		}
	}
	return nil
}
