package copies

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/starling/starling/blockstore/block"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
)

// A read asks every peer up to readRounds times for a chunk, because repair may move a block from a peer that has
// yet to be asked to one that has been.
const (
	readRounds = 3
	roundPause = 100 * time.Millisecond
)

// blockSource reads the frames of one block, from whichever copy works.
type blockSource struct {
	copies     *Copies
	ctx        context.Context
	block      block.Info
	chunk, end int64

	peer   identity.PeerID
	frames io.ReadCloser // from peer, at chunk; nil if there is none
}

func (c *Copies) openBlock(ctx context.Context, b block.Info, from, to int64) *blockSource {
	return &blockSource{copies: c, ctx: ctx, block: b, chunk: from, end: to, peer: c.node.ID()}
}

// candidates are the live peers in the block's order, and then those that gossip may be wrong about.
func (s *blockSource) candidates() []identity.PeerID {
	view := s.copies.node.View()
	peers := view.Order(s.block.ID.Key())
	slices.SortStableFunc(peers, func(a, b identity.PeerID) int { return int(view.Health(a)) - int(view.Health(b)) })
	return peers
}

// next reads and verifies a frame into buffer, which must be long enough, and returns it.
func (s *blockSource) next(buffer []byte) ([]byte, error) {
	if s.chunk == s.end {
		return nil, io.EOF
	}
	frame := buffer[:s.block.FrameLength(s.chunk)]
	var failures reasons
	var untried []identity.PeerID
	for round := 0; ; {
		if s.ctx.Err() != nil { // a local copy would not notice
			return nil, context.Cause(s.ctx)
		}
		err := s.read(frame)
		if err == nil {
			s.chunk++
			return frame, nil
		}
		s.close()
		failures.add(s.copies.node.Transport.To(s.peer), err)
		if len(untried) == 0 {
			if round > 0 && (round == readRounds || !routine.Wait(s.ctx, roundPause, nil)) {
				return nil, cmp.Or(context.Cause(s.ctx), s.failure(failures))
			}
			round++
			untried, failures = s.candidates(), nil
		}
		s.peer, untried = untried[0], untried[1:]
	}
}

func (s *blockSource) read(frame []byte) (err error) {
	node := s.copies.node
	if s.frames == nil {
		if s.peer == node.ID() {
			s.frames, err = s.copies.shelf.Frames(s.block, s.chunk, s.end)
		} else {
			s.frames, err = getMethod.Open(s.ctx, node.Transport.To(s.peer), getRequest{s.block, s.chunk, s.end})
		}
	}
	if err == nil {
		_, err = io.ReadFull(s.frames, frame)
	}
	if err == nil {
		_, err = block.Open(frame, s.block.ID, s.chunk)
	}
	// An error that is neither the transport's nor a plain miss comes from the copy or its disk.
	if kind := errs.KindOf(err); err != nil && (kind == errs.Other || kind == errs.Corrupt) {
		ctx, cancel := context.WithTimeout(s.ctx, askTimeout)
		defer cancel()
		_, _ = suspectMethod.Do(ctx, node.Transport.To(s.peer), s.block) // the scrubber finds what this misses
		return errs.Corrupt.New("its copy is damaged: %w", errs.NoEOF(err))
	}
	return err
}

func (s *blockSource) failure(failures reasons) error {
	switch {
	case failures.any(errs.Unavailable) || failures.any(errs.Unknown):
		return errs.Unavailable.New("no copy of block %s can be reached: %s", s.block.ID, failures)
	case failures.any(errs.Corrupt):
		return errs.Corrupt.New("every copy of block %s is damaged: %s", s.block.ID, failures)
	default:
		return errs.NotFound.New("no peer has block %s: its file was deleted, or every copy is lost", s.block.ID)
	}
}

func (s *blockSource) close() {
	if s.frames != nil {
		_ = s.frames.Close() // it was only read
		s.frames = nil
	}
}

// frameReader gives a block's verified frames as a stream.
type frameReader struct {
	source         *blockSource
	buffer, unread []byte
}

func (r *frameReader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		r.unread, err = r.source.next(r.buffer)
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, err
}

// Reader reads a range of a file's content. It is for one goroutine.
type Reader struct {
	copies      *Copies
	ctx         context.Context
	content     block.Content
	offset, end int64 // of what has yet to be fetched

	source         *blockSource
	buffer, unread []byte
	unreadIsLocal  bool
	local          int64
}

// Open returns a reader of up to length bytes from an offset. It fetches nothing until it is read.
func (c *Copies) Open(ctx context.Context, content block.Content, offset, length int64) *Reader {
	return &Reader{copies: c, ctx: ctx, content: content, offset: offset, end: offset + min(length, content.Size()-offset)}
}

// Read fills p unless the range ends or a block fails.
func (r *Reader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(r.unread) == 0 {
			if r.unread, err = r.nextChunk(p[n:]); err != nil {
				break
			}
		}
		size := min(len(p)-n, len(r.unread))
		if &p[n] != &r.unread[0] {
			copy(p[n:], r.unread)
		}
		n, r.unread = n+size, r.unread[size:]
		if r.unreadIsLocal {
			r.local += int64(size)
		}
	}
	return n, err
}

// nextChunk fetches straight into the caller's buffer if the frame fits there.
func (r *Reader) nextChunk(into []byte) ([]byte, error) {
	if r.offset >= r.end {
		return nil, io.EOF
	}
	if r.offset < 0 {
		return nil, errs.Invalid.New("cannot read from the negative offset %d", r.offset)
	}
	b, within := r.content.Locate(r.offset)
	if r.source == nil || r.source.chunk == r.source.end {
		_ = r.Close()
		r.source = r.copies.openBlock(r.ctx, b, within/block.ChunkSize, block.Chunks(min(b.Size, within+r.end-r.offset)))
	}
	if length := b.FrameLength(r.source.chunk); len(into) < length {
		r.buffer = slices.Grow(r.buffer[:0], length)[:length]
		into = r.buffer
	}
	frame, err := r.source.next(into)
	if err != nil {
		return nil, err
	}
	data := frame[within%block.ChunkSize : len(frame)-block.SumSize]
	data = data[:min(int64(len(data)), r.end-r.offset)]
	r.offset += int64(len(data))
	r.unreadIsLocal = r.source.peer == r.copies.node.ID()
	return data, nil
}

// LocalBytes is how many of the bytes read so far came from this peer's own copies.
func (r *Reader) LocalBytes() int64 { return r.local }

// Close never fails.
func (r *Reader) Close() error {
	if r.source != nil {
		r.source.close()
	}
	return nil
}
