package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/wire"
)

// Each direction of a stream is a run of pieces, each behind a 32-bit length. The last piece is flagged and holds
// the sender's verdict, so a reader can tell the end of the data from a failure or a broken connection.
const (
	headerSize = 4
	lastPiece  = 1 << 31
	maxPiece   = 1 << 30
	// Up to this size, copying a piece behind its header is cheaper than sending the header alone.
	smallPiece = 16 << 10
	maxVerdict = 1 << 20
)

// stream allows one reader and one writer at a time.
type stream struct {
	conn   net.Conn
	remote string
	ctx    context.Context
	cancel context.CancelCauseFunc
	// How long one Read or Write may block; zero for no limit.
	readStall, writeStall time.Duration
	// drained, if set, is called once there is nothing more to read.
	drained  func()
	watching sync.Once
	// next, if set, gets the name of the method that the caller has gone on to. It may not before replying is set.
	next     chan []byte
	replying atomic.Bool
	// detach keeps conn open after the stream has ended, unless it is too late.
	detach func() bool

	unread  int   // of the current piece
	verdict error // once set, the result of every Read
}

// newStream takes over conn, and closes it when ctx ends or Close is called.
func newStream(ctx context.Context, conn net.Conn, remote string) *stream {
	s := &stream{conn: conn, remote: remote}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.detach = context.AfterFunc(s.ctx, func() {
		// Unlike Close, Reset also wakes a writer at the other end. It does nothing once both sides have finished.
		if multiplexed, ok := conn.(interface{ Reset() error }); ok {
			_ = multiplexed.Reset()
		}
		_ = conn.Close()
	})
	return s
}

func (s *stream) Close() error {
	s.cancel(net.ErrClosed)
	return nil
}

func (s *stream) stalled() error {
	return errs.Unknown.New("%s stalled for %s", s.remote, max(s.readStall, s.writeStall))
}

func (s *stream) broken(err error) error {
	if cause := context.Cause(s.ctx); cause != nil {
		// Any other kind is of whatever ended the context, and says nothing of what became of this request.
		if errs.KindOf(cause) == errs.Unknown {
			return cause
		}
		err = cause
	} else if errors.Is(err, yamux.ErrTimeout) || errors.Is(err, os.ErrDeadlineExceeded) {
		return s.stalled()
	}
	return errs.Unknown.New("lost the connection to %s: %w", s.remote, errs.NoEOF(err))
}

func (s *stream) Read(p []byte) (int, error) {
	if s.readStall > 0 {
		_ = s.conn.SetReadDeadline(time.Now().Add(s.readStall)) // fails only where the read will too
	}
	for s.unread == 0 && s.verdict == nil {
		if s.verdict = s.nextPiece(); s.verdict != nil && s.drained != nil {
			s.drained()
		}
	}
	if s.verdict != nil {
		return 0, s.verdict
	}
	n, err := s.conn.Read(p[:min(len(p), s.unread)])
	s.unread -= n
	if err != nil && n == 0 {
		s.verdict = s.broken(err)
		return 0, s.verdict
	}
	return n, nil
}

func (s *stream) nextPiece() error {
	var header [headerSize]byte
	if _, err := io.ReadFull(s.conn, header[:]); err != nil {
		return s.broken(err)
	}
	size := binary.BigEndian.Uint32(header[:])
	if size&lastPiece == 0 {
		s.unread = int(size)
		return nil
	}
	if size == lastPiece {
		return io.EOF
	}
	data := make([]byte, min(size&^lastPiece, maxVerdict))
	if _, err := io.ReadFull(s.conn, data); err != nil {
		return s.broken(err)
	}
	failure, err := wire.Decode[errs.Wire](data)
	if err != nil {
		return err
	}
	return failure.Err()
}

func (s *stream) Write(p []byte) (int, error) {
	if len(p) <= smallPiece {
		return len(p), s.send(appendPiece(nil, p, 0))
	}
	size := min(len(p), maxPiece)
	if err := s.send(binary.BigEndian.AppendUint32(nil, uint32(size))); err != nil {
		return 0, err
	}
	if err := s.send(p[:size]); err != nil || size == len(p) {
		return size, err
	}
	n, err := s.Write(p[size:])
	return size + n, err
}

// finish sends the last of the data, if there is any, and the verdict.
func (s *stream) finish(data []byte, failure error) error {
	if failure != nil {
		return s.send(appendPiece(nil, wire.Encode(errs.ToWire(failure)), lastPiece))
	}
	var pieces []byte
	if len(data) > 0 {
		pieces = appendPiece(nil, data, 0)
	}
	return s.send(appendPiece(pieces, nil, lastPiece))
}

func (s *stream) send(raw []byte) error {
	if s.writeStall > 0 {
		_ = s.conn.SetWriteDeadline(time.Now().Add(s.writeStall)) // fails only where the write will too
	}
	if _, err := s.conn.Write(raw); err != nil {
		return s.broken(err)
	}
	return nil
}

func appendPiece(dst, data []byte, flags uint32) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(data))|flags), data...)
}
