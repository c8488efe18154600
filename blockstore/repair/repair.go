// Package repair keeps each block on the peers that the ring picks for it, and nowhere else.
//
// It has no coordinator. Each peer looks at its own blocks: new ones soon after they arrive, and all of them when
// the ring or anyone's health changes. It deletes those that the ledger no longer needs, offers the others to
// peers that should have them and do not, and drops its own copy once it is surplus.
//
// A copy is surplus when as many peers as the block needs, all ranked before this one, confirm a sound copy under
// this peer's epoch. Within an epoch the ranking is total, so the first holders never drop. Across epochs, a peer
// confirms and drops under one lock and only in its current epoch, so two peers cannot each drop on the other's word.
package repair

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/blockstore/writes"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
)

const (
	// batchSize is how many blocks share one call to each peer and to each ledger shard.
	batchSize = 1024
	// movingBytes cuts a batch short while blocks move, so that progress shows and a change of the ring is soon seen.
	movingBytes = 256 << 20
	// gatherPause lets the other copies of a new block land, and new blocks gather into a batch.
	gatherPause = 200 * time.Millisecond
	// A pass is repeated after retryPause while it finds work. Otherwise it is repeated to find deletions that this
	// peer was not told of, and room that has come free, after a pause that grows with the number of blocks: up to
	// shortPause while some lack copies, and otherwise up to idlePause.
	retryPause    = 500 * time.Millisecond
	leastPause    = 3 * time.Second
	pausePerBlock = 5 * time.Millisecond
	shortPause    = 30 * time.Second
	idlePause     = 15 * time.Minute
	// restFactor keeps passes that move nothing to a fifth of a peer's time.
	restFactor = 4
)

// Config is what Start needs.
type Config struct {
	Node   *ring.Node
	Shelf  *shelf.Shelf
	Copies *copies.Copies
	Writes *writes.Writes
	// Rate limits the bytes per second that this peer takes in for repair, and ScrubRate those that it re-reads.
	Rate, ScrubRate int64
	Log             *slog.Logger
}

// Status is what a peer last found about its blocks.
type Status struct {
	// Epoch is that of the view that it found them in, and Alive the peers that it could ask.
	Epoch ring.Epoch
	Alive []identity.PeerID
	// UnderReplicated counts each block on only one of its holders, so the peers' counts add up.
	UnderReplicated int
	// Pending counts the blocks that have to be copied or dropped.
	Pending      int
	PendingBytes int64
	// Ruined counts the blocks of which this and every other live copy is damaged.
	Ruined int
	// Fewest is the fewest sound copies that any of the blocks has, or zero if there are none.
	Fewest int
	// Settled is set if there is nothing that this peer has yet to do or to look at.
	Settled bool
}

// Repairer is one peer's part in repair.
type Repairer struct {
	Config
	work *routine.Group
	// Only run touches these. A mute peer has failed to answer, and is not asked again before the next pass.
	salvages salvages
	mute     map[identity.PeerID]bool
	intake   pace
	// epochGuard is held to confirm copies and to drop them.
	epochGuard sync.Mutex

	mu       sync.Mutex
	passed   *ring.View        // of the last whole pass
	heard    []identity.PeerID // from, in that pass
	findings tally
	busy     bool // with news
}

type tally struct {
	blocks, short, pending, moved, ruined int
	pendingBytes                          int64
	// The fewest copies that a block has, and that a collected one was meant to have. Zero stands for no block.
	fewest, fewestCollected int
}

func fewer(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (t *tally) add(other tally) {
	t.blocks, t.short, t.moved = t.blocks+other.blocks, t.short+other.short, t.moved+other.moved
	t.pending, t.pendingBytes = t.pending+other.pending, t.pendingBytes+other.pendingBytes
	t.ruined, t.fewest = t.ruined+other.ruined, fewer(t.fewest, other.fewest)
}

// Start repairs and scrubs until Stop.
func Start(config Config) *Repairer {
	r := &Repairer{Config: config, work: routine.NewGroup(), intake: pace{rate: config.Rate}}
	r.handle()
	r.work.Go(r.run)
	r.work.Go(r.scrub)
	r.work.Go(r.tidy)
	return r
}

// Stop waits for background work to end.
func (r *Repairer) Stop() { r.work.Stop() }

// Status never blocks.
func (r *Repairer) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := Status{
		UnderReplicated: r.findings.short, Pending: r.findings.pending, PendingBytes: r.findings.pendingBytes, Fewest: r.findings.fewest,
		Ruined: r.findings.ruined,
	}
	if r.passed != nil {
		status.Epoch, status.Alive = r.passed.Epoch, r.heard
		status.Settled = r.passed == r.Node.View() && r.findings.pending == 0 && !r.busy && r.Shelf.Quiet()
	}
	return status
}

func (r *Repairer) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *Repairer) run(ctx context.Context) {
	var passed *ring.View
	var due, earliest time.Time // of the next whole pass
	for {
		changed, view := r.Node.Changed(), r.Node.View()
		r.salvages.expire(view)
		r.mute = map[identity.PeerID]bool{}
		r.Shelf.SetDraining(view.Leaving(r.Node.ID()))
		var news shelf.News
		r.update(func() { news = r.Shelf.TakeNews(); r.busy = !news.Empty() })
		if !r.follow(ctx, view, news) && due.After(earliest) {
			due = earliest
			r.update(func() { r.findings.pending++ })
		}
		if view != passed || !time.Now().Before(due) {
			passed = view
			rest, next := r.pass(ctx, view)
			earliest, due = time.Now().Add(rest), time.Now().Add(max(rest, next))
		}
		r.update(func() { r.busy = false })

		timer := time.NewTimer(time.Until(due))
		select {
		case <-ctx.Done():
		case <-changed:
		case <-timer.C:
		case <-r.Shelf.HasNews():
		}
		timer.Stop()
		if !routine.Wait(ctx, gatherPause, nil) {
			return
		}
	}
}

// follow looks at the blocks in the news, and reports whether all is well with them.
func (r *Repairer) follow(ctx context.Context, view *ring.View, news shelf.News) bool {
	// A block that was counted short may be among them, deleted or mended, and only a whole pass counts afresh.
	well := !news.Overflow && (len(news.Changed) == 0 || r.Status().UnderReplicated == 0)
	for _, b := range news.Suspects {
		r.verify(b)
	}
	for batch := range slices.Chunk(news.Changed, batchSize) {
		found, err := r.mend(ctx, view, batch, false)
		well = well && err == nil && found.short+found.pending+found.moved == 0
		r.update(func() {
			// The block with the fewest copies may be gone. Below the usual number that is worth a pass to find out.
			well = well && (found.fewestCollected == 0 || found.fewestCollected >= block.DefaultLayout.Replication)
			if view == r.passed && len(r.mute) == 0 { // otherwise the next pass counts among other peers
				r.findings.fewest = fewer(r.findings.fewest, found.fewest)
			}
		})
	}
	return well
}

// pass looks at every block. It returns how long to rest at least, and when to look again at the latest.
func (r *Repairer) pass(ctx context.Context, view *ring.View) (rest, next time.Duration) {
	began := time.Now()
	// The first sweep counts, and copies only the blocks that are down to one copy.
	found, err := r.sweep(ctx, view, false)
	rest = max(retryPause, restFactor*time.Since(began))
	if err != nil {
		r.Log.Debug("a repair pass was cut short", "error", err)
		r.update(func() { r.findings.pending++ })
		return retryPause, 0
	}
	heard := slices.DeleteFunc(view.Alive(), func(id identity.PeerID) bool { return r.mute[id] })
	r.update(func() { r.passed, r.heard, r.findings = view, heard, found })
	pause := leastPause + time.Duration(found.blocks)*pausePerBlock
	switch {
	case found.pending > 0:
		if done, _ := r.sweep(ctx, view, true); done.moved+found.moved > 0 { // the next pass finds what is left
			r.Log.Info("moved blocks to follow the ring", "blocks", done.moved+found.moved)
			return 0, 0
		}
		return rest, 0
	case found.short > 0:
		return rest, min(pause, shortPause)
	default:
		return rest, min(pause, idlePause)
	}
}

func (r *Repairer) sweep(ctx context.Context, view *ring.View, everything bool) (total tally, err error) {
	for after := (*block.ID)(nil); ; {
		if r.Node.View() != view {
			return total, errViewChanged
		}
		batch, err := r.Shelf.List(nil, after, batchSize)
		if len(batch) == 0 {
			return total, err
		}
		if everything {
			batch = upTo(batch, movingBytes)
		}
		after = &batch[len(batch)-1].ID
		found, err := r.mend(ctx, view, batch, everything)
		if err != nil {
			return total, err
		}
		if total.add(found); everything {
			r.update(func() { // the pass is not over, so one block stays pending
				r.findings.pending, r.findings.pendingBytes = max(1, r.findings.pending-found.pending), max(0, r.findings.pendingBytes-found.pendingBytes)
			})
		}
	}
}

// upTo returns the first blocks, until they come to size.
func upTo(batch []block.Info, size int64) []block.Info {
	for i, b := range batch {
		if size -= b.Size; size <= 0 {
			return batch[:i+1]
		}
	}
	return batch
}

var errViewChanged = errors.New("the ring or a peer's health changed")
