package repair

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/identity"
)

// surveyTimeout is for looking up one batch in a peer's index.
const surveyTimeout = 10 * time.Second

// salvagePause keeps a block that is beyond repair from taking up the repair rate, and the cluster from never settling.
const salvagePause = time.Minute

// salvages are the blocks with no sound copy that have been offered lately.
type salvages struct {
	view  *ring.View
	since time.Time
	tried map[block.ID]bool
}

// expire allows each block another try after a pause, or as soon as a peer may have brought back a copy.
func (s *salvages) expire(view *ring.View) {
	if s.view != view || time.Since(s.since) >= salvagePause {
		*s = salvages{view: view, since: time.Now(), tried: map[block.ID]bool{}}
	}
}

// mend deals with a batch of this peer's blocks. Unless everything is set, it moves only the urgent ones.
func (r *Repairer) mend(ctx context.Context, view *ring.View, batch []block.Info, everything bool) (found tally, err error) {
	if batch, err = r.collect(ctx, view, batch, &found); err != nil {
		return found, err
	}
	found.blocks = len(batch)
	seats := r.survey(ctx, view, batch)
	if len(r.mute) > 0 {
		found.pending++ // so that the peer is soon asked again
	}
	offers, betters := map[identity.PeerID][]block.Info{}, map[block.Info][]identity.PeerID{}
	for i, b := range batch {
		v := decide(seats[i], r.Node.ID(), b.Replication)
		if v.salvage && r.salvages.tried[b.ID] {
			v.offerTo = nil
		}
		if v.salvage {
			found.ruined++
		}
		if v.short {
			found.short++
		}
		if !v.settled() {
			found.pending, found.pendingBytes = found.pending+1, found.pendingBytes+b.Size
		}
		found.fewest = fewer(found.fewest, v.copies)
		if everything || v.urgent {
			for _, peer := range v.offerTo {
				offers[peer] = append(offers[peer], b)
			}
			if v.salvage {
				r.salvages.tried[b.ID] = true
			}
			if v.betters != nil {
				betters[b] = v.betters
			}
		}
	}
	found.moved = r.offer(ctx, offers)
	dropped, err := r.dropSurplus(ctx, view.Epoch, betters)
	found.moved += dropped
	return found, err
}

// collect deletes the blocks that are no longer needed, and returns the others.
func (r *Repairer) collect(ctx context.Context, view *ring.View, batch []block.Info, found *tally) ([]block.Info, error) {
	kept, garbage, err := r.Writes.Sift(ctx, batch)
	if err != nil || view.Recovery.Phase != "" { // what a recovery has lost the record of may still be wanted
		return append(kept, garbage...), err
	}
	for _, b := range garbage {
		found.fewestCollected = fewer(found.fewestCollected, b.Replication)
	}
	return kept, r.Shelf.Drop(garbage)
}

// survey finds who has each block. It asks the other live peers only about blocks that an owner lacks.
func (r *Repairer) survey(ctx context.Context, view *ring.View, batch []block.Info) [][]seat {
	seats := make([][]seat, len(batch))
	for i, b := range batch {
		for _, peer := range view.Order(b.ID.Key()) {
			seats[i] = append(seats[i], seat{peer: peer, health: view.Health(peer), leaving: view.Leaving(peer)})
		}
	}
	first := func(i, rank int) bool { return rank < batch[i].Replication || seats[i][rank].peer == r.Node.ID() }
	r.ask(ctx, batch, seats, first)
	r.ask(ctx, batch, seats, func(i, rank int) bool {
		owners := seats[i][:min(len(seats[i]), batch[i].Replication)]
		return !first(i, rank) && slices.ContainsFunc(owners, func(s seat) bool { return !s.sound() })
	})
	return seats
}

// ask fills in the chosen seats, with one call to each peer. One that does not answer counts as silent, so that it
// holds up only its own blocks.
func (r *Repairer) ask(ctx context.Context, batch []block.Info, seats [][]seat, chosen func(i, rank int) bool) {
	type question struct {
		blocks []block.Info
		seats  []*seat
	}
	questions := map[identity.PeerID]question{}
	for i, b := range batch {
		for rank := range seats[i] {
			if s := &seats[i][rank]; s.health == ring.Alive && r.mute[s.peer] {
				s.health = ring.Silent
			} else if s.health == ring.Alive && chosen(i, rank) {
				q := questions[s.peer]
				questions[s.peer] = question{append(q.blocks, b), append(q.seats, s)}
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var mu sync.Mutex
	var calls sync.WaitGroup
	for peer, q := range questions {
		calls.Go(func() {
			stock, err := stockMethod.Do(ctx, r.Node.Transport.To(peer), idsOf(q.blocks))
			for i, s := range q.seats {
				if err != nil {
					s.health = ring.Silent
				} else {
					s.state, s.full = stock.States[i], stock.Free < max(q.blocks[i].Size, shelf.MaxBatchBytes)
				}
			}
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				r.mute[peer] = true
			}
		})
	}
	calls.Wait()
}

func idsOf(blocks []block.Info) []block.ID {
	ids := make([]block.ID, len(blocks))
	for i, b := range blocks {
		ids[i] = b.ID
	}
	return ids
}

// offer returns the number of copies made.
func (r *Repairer) offer(ctx context.Context, offers map[identity.PeerID][]block.Info) int {
	var taken atomic.Int64
	var calls sync.WaitGroup
	for peer, blocks := range offers {
		calls.Go(func() {
			count, err := offerMethod.Do(ctx, r.Node.Transport.To(peer), blocks)
			if taken.Add(int64(count)); err != nil {
				r.Log.Debug("a peer did not take the blocks offered", "peer", peer.Short(), "error", err)
			}
		})
	}
	calls.Wait()
	return int(taken.Load())
}

// dropSurplus drops each block that all of its betters confirm, and returns how many those were.
func (r *Repairer) dropSurplus(ctx context.Context, epoch ring.Epoch, betters map[block.Info][]identity.PeerID) (int, error) {
	questions := map[identity.PeerID][]block.Info{}
	for b, peers := range betters {
		for _, peer := range peers {
			questions[peer] = append(questions[peer], b)
		}
	}
	confirmations := map[block.Info]int{}
	for peer, blocks := range questions {
		states, err := confirmMethod.Do(ctx, r.Node.Transport.To(peer), confirmRequest{Epoch: epoch, Blocks: blocks})
		if err != nil {
			return 0, err
		}
		for i, state := range states {
			if state == shelf.Sound {
				confirmations[blocks[i]]++
			}
		}
	}
	var surplus []block.Info
	for b, count := range confirmations {
		if count == len(betters[b]) {
			surplus = append(surplus, b)
		}
	}
	if len(surplus) == 0 {
		return 0, nil
	}
	return len(surplus), r.inEpoch(epoch, func() error { return r.Shelf.Drop(surplus) })
}

func (r *Repairer) inEpoch(epoch ring.Epoch, action func() error) error {
	r.epochGuard.Lock()
	defer r.epochGuard.Unlock()
	if r.Node.View().Epoch != epoch {
		return errViewChanged
	}
	return action()
}
