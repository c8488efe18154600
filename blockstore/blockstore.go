// Package blockstore is the cluster's stored data, as one peer takes part in it. It joins its subpackages:
//
//	block    names and checksums
//	shelf    one peer's blocks
//	copies   writing blocks to several peers, and reading from any
//	writes   the ledger's word on which blocks are needed
//	repair   keeping blocks where the ring wants them
//	files    the tree of files and directories
//	fsck     finding the files that lack sound copies
package blockstore

import (
	"context"
	"log/slog"
	"math"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/copies"
	"github.com/starling/starling/blockstore/disk"
	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/repair"
	"github.com/starling/starling/blockstore/shelf"
	"github.com/starling/starling/blockstore/writes"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/routine"
)

// Config is what Start needs.
type Config struct {
	Node  *ring.Node
	Store kv.Store
	Disk  disk.Disk
	Clock routine.Clock
	// Layout is for files whose writers do not choose one.
	Layout block.Layout
	// DeleteGrace is how long a deleted file stays readable by those who had opened it.
	DeleteGrace time.Duration
	// RepairRate and ScrubRate are in bytes per second. Both must be positive.
	RepairRate, ScrubRate int64
	Log                   *slog.Logger
}

// Store is one peer's part in storing data.
type Store struct {
	Files  *files.Files
	Copies *copies.Copies
	Writes *writes.Writes
	Shelf  *shelf.Shelf
	Repair *repair.Repairer
	work   *routine.Group
}

// Start serves the peer's blocks and runs its background work until Stop.
func Start(config Config) (*Store, error) {
	if config.RepairRate <= 0 || config.ScrubRate <= 0 {
		return nil, errs.Invalid.New("the repair and scrub rates must be positive, not %d and %d", config.RepairRate, config.ScrubRate)
	}
	blocks, err := shelf.Open(config.Store, config.Disk)
	if err != nil {
		return nil, err
	}
	s := &Store{Shelf: blocks, Copies: copies.New(config.Node, blocks), work: routine.NewGroup()}
	s.Writes = writes.New(config.Node, s.recheck)
	s.Files = files.New(files.Config{
		Ledger: config.Node.Ledger, Writes: s.Writes, Copies: s.Copies, Clock: config.Clock, Layout: config.Layout,
		Recovery: func() ring.RecoveryPhase { return config.Node.View().Recovery.Phase },
	})
	s.Repair = repair.Start(repair.Config{
		Node: config.Node, Shelf: blocks, Copies: s.Copies, Writes: s.Writes,
		Rate: config.RepairRate, ScrubRate: config.ScrubRate, Log: config.Log,
	})
	s.work.Go(func(ctx context.Context) { s.Files.Sweep(ctx, config.DeleteGrace, config.Log) })
	return s, nil
}

// recheck has repair look at the blocks of writes that are said to be released.
func (s *Store) recheck(released []block.WriteID) error {
	for _, write := range released {
		blocks, err := s.Shelf.List(write[:], nil, math.MaxInt)
		if err != nil {
			return err
		}
		s.Shelf.Recheck(blocks)
	}
	return nil
}

// Stop waits for background work to end.
func (s *Store) Stop() {
	s.work.Stop()
	s.Repair.Stop()
}
