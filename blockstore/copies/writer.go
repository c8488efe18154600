package copies

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/blockstore/shelf"
)

// blocksSyncing is how many finished blocks may wait for their syncs while the next one streams.
const blocksSyncing = 2

// Writer cuts a stream into blocks and stores them. It holds a few frames in memory, whatever the block size.
type Writer struct {
	copies  *Copies
	ctx     context.Context
	cancel  context.CancelFunc
	extent  block.Extent
	syncing *errgroup.Group

	frames []byte // whole frames that are yet to be sent, then a chunk that is being filled
	filled int    // bytes of that chunk
	size   int64  // of the current block so far
	stream *blockStream

	mu        sync.Mutex
	shortfall Shortfall
}

// NewWriter starts the blocks of a write that the ledger already records. The caller must Close it.
func (c *Copies) NewWriter(ctx context.Context, write block.WriteID, layout block.Layout) *Writer {
	w := &Writer{copies: c, extent: block.Extent{Write: write, Layout: layout}}
	ctx, w.cancel = context.WithCancel(ctx)
	w.syncing, w.ctx = errgroup.WithContext(ctx)
	w.syncing.SetLimit(blocksSyncing)
	return w
}

func (w *Writer) id() block.ID {
	return block.ID{Write: w.extent.Write, Index: uint32(w.extent.Size / w.extent.Layout.BlockSize)}
}

func (w *Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := int(min(int64(len(rest)), int64(block.ChunkSize-w.filled), w.extent.Layout.BlockSize-w.size))
		w.frames, rest = append(w.frames, rest[:n]...), rest[n:]
		w.filled, w.size = w.filled+n, w.size+int64(n)
		var err error
		if w.size == w.extent.Layout.BlockSize {
			err = w.endBlock()
		} else if w.filled == block.ChunkSize {
			if w.seal(); len(w.frames) == framesPerSend*block.FrameSize {
				err = w.send(w.extent.Layout.BlockSize)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *Writer) seal() {
	if w.filled > 0 {
		w.frames = block.Seal(w.frames, len(w.frames)-w.filled, w.id(), block.Chunks(w.size)-1)
		w.filled = 0
	}
}

// send is told the most that the block may come to.
func (w *Writer) send(size int64) error {
	if w.stream == nil {
		w.stream = w.copies.openStream(w.ctx, w.id(), w.extent.Layout, size)
	}
	err := w.stream.send(w.frames)
	w.frames = w.frames[:0]
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx) // an earlier block failed
	}
	return err
}

func (w *Writer) endBlock() error {
	w.seal()
	info := block.Info{ID: w.id(), Size: w.size, Replication: w.extent.Layout.Replication}
	var finish func() (Shortfall, error)
	if info.Small() {
		batch := []shelf.Small{{Info: info, Frame: slices.Clone(w.frames)}}
		finish = func() (Shortfall, error) { return w.copies.PutSmall(w.ctx, batch) }
	} else {
		if err := w.send(info.Size); err != nil {
			return err
		}
		stream := w.stream
		finish = func() (Shortfall, error) { return stream.finish(w.ctx, info) }
	}
	w.syncing.Go(func() error {
		shortfall, err := finish()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.shortfall = w.shortfall.Worst(shortfall)
		return err
	})
	w.extent.Size += w.size
	w.frames, w.size, w.stream = w.frames[:0], 0, nil
	return context.Cause(w.ctx)
}

// Finish returns once every block is durable.
func (w *Writer) Finish() (block.Extent, Shortfall, error) {
	if w.size > 0 {
		if err := w.endBlock(); err != nil {
			return block.Extent{}, Shortfall{}, err
		}
	}
	err := w.syncing.Wait()
	return w.extent, w.shortfall, err
}

// Close stops whatever Finish has not waited for.
func (w *Writer) Close() {
	w.cancel()
	_ = w.syncing.Wait() // Finish reports it, if the caller cares
}
