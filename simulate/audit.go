package simulate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
	"github.com/starling/starling/simulate/workload"
	"github.com/starling/starling/simulate/world"
)

// audit waits until the cluster says that it holds just what its files need. Then it kills the peers and reads their
// disks, so that the verdict rests on nothing that they say.
func (r run) audit(ctx context.Context, load *workload.Workload) error {
	needed, err := load.Blocks(ctx)
	if err != nil {
		return err
	}
	unsettled := world.Retry(ctx, func() error { return r.claimsOrder(ctx, needed) })
	live := len(r.world.Running())
	copies := map[block.ID]int{}
	for _, b := range needed {
		copies[b.ID] = 0
	}
	err = r.world.Inspect(func(peer scenario.Peer, store kv.Store, d disk.Disk) error {
		held, err := holdings(store, d)
		for id, state := range held {
			if _, wanted := copies[id]; !wanted {
				r.recorder.Violate(report.Copies, fmt.Errorf("peer %d holds block %s, which no file has", peer, id))
			} else if state != shelf.Sound {
				r.recorder.Violate(report.Copies, fmt.Errorf("peer %d has a copy of block %s that is damaged or not in its index", peer, id))
			} else {
				copies[id]++
			}
		}
		return err
	})
	if err != nil { // a disk that could not be read would make all its blocks seem short of copies
		return errors.Join(unsettled, err)
	}
	for _, b := range needed {
		if want := min(b.Replication, live); copies[b.ID] != want {
			r.recorder.Violate(report.Copies, fmt.Errorf("block %s has %d sound copies, not %d", b.ID, copies[b.ID], want))
		}
	}
	return unsettled
}

// fsckTimeout is for reading every copy once.
const fsckTimeout = 30 * time.Second

func (r run) claimsOrder(ctx context.Context, needed []block.Info) error {
	status, err := r.world.Settled(ctx)
	if err != nil {
		return err
	}
	running, held, wanted := r.world.Running(), 0, 0
	for _, p := range status.Peers {
		if held += p.Blocks; p.Arriving > 0 { // as from a writer that lost power, until its connection times out
			return fmt.Errorf("%d blocks are still arriving at %s", p.Arriving, p.Member)
		}
	}
	for _, b := range needed {
		wanted += min(b.Replication, len(running))
	}
	if held != wanted {
		return fmt.Errorf("the peers say that they hold %d copies, and the files need %d", held, wanted)
	}
	ctx, cancel := context.WithTimeout(ctx, fsckTimeout)
	defer cancel()
	var problem error
	_, err = r.world.Client(running[0]).Fsck(ctx, api.FsckRequest{Path: "/"}, func(progress fsck.Progress) {
		for _, f := range progress.Findings {
			if f.Copies < min(f.Wanted, len(running)) || f.DamagedCopies > 0 {
				problem = fmt.Errorf("fsck finds %+v", f)
			}
		}
	})
	return errors.Join(err, problem)
}

// holdings reads every block that a peer has in its index or on its disk.
func holdings(store kv.Store, d disk.Disk) (map[block.ID]shelf.State, error) {
	held := map[block.ID]shelf.State{}
	dirs, err := d.List(shelf.BlocksDir)
	for i := 0; i < len(dirs) && err == nil; i++ {
		var names []string
		names, err = d.List(path.Join(shelf.BlocksDir, dirs[i]))
		for _, name := range names {
			id, _ := block.ParseID(name) // a name that is no block's is an orphan all the same
			held[id] = shelf.Missing
		}
	}
	if err != nil {
		return nil, err
	}
	if halves, err := d.List(shelf.ArrivingDir); err != nil || len(halves) > 0 {
		return nil, errors.Join(fmt.Errorf("it has %d files of half-stored blocks", len(halves)), err)
	}
	blocks, err := shelf.Open(store, d)
	if err != nil {
		return nil, err
	}
	indexed, err := blocks.List(nil, nil, math.MaxInt)
	for i := 0; i < len(indexed) && err == nil; i++ {
		held[indexed[i].ID], err = blocks.Verify(indexed[i])
	}
	return held, err
}
