package transport

import (
	"cmp"
	"context"
	"io"
	"net"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/wire"
)

// None is the request or the reply of a method that needs none.
type None struct{}

// start opens a stream and sends the method's name and the request in one write.
func start[Request any](ctx context.Context, to Endpoint, method string, lane Lane, request Request) (*stream, error) {
	body, err := wire.TryEncode(request)
	if err == nil {
		body, err = wire.AppendFrame(nil, body)
	}
	if err != nil {
		return nil, err
	}
	head, err := wire.AppendFrame(nil, []byte(method))
	if err != nil {
		return nil, err
	}
	conn, err := to.open(ctx, lane)
	if err != nil {
		return nil, err
	}
	s := newStream(ctx, conn, to.String())
	if err := s.send(appendPiece(head, body, 0)); err != nil {
		s.cancel(err)
		return nil, err
	}
	return s, nil
}

// maxTokenRequest takes the largest batch of small files.
const maxTokenRequest = 2 << 20

func requestLimit(ctx context.Context) int {
	if ClaimsOf(ctx).Token != "" {
		return maxTokenRequest
	}
	return wire.MaxMessage
}

// exchange adapts a function that reads and writes a stream. The function's context ends with the stream.
func exchange(serve func(context.Context, *stream) error) handler {
	return func(ctx context.Context, conn net.Conn) []byte {
		s := newStream(ctx, conn, "the caller")
		defer s.Close()
		if err := serve(s.ctx, s); err != nil {
			go s.watchCaller() // the caller may still be writing
			_ = s.finish(nil, err)
		}
		// Closing first would discard what the caller has yet to read.
		select {
		case <-s.ctx.Done():
		case method := <-s.next:
			if s.detach() {
				return method
			}
		}
		return nil
	}
}

// watchCaller ends the stream when the caller does. Nothing else may read the stream from then on.
func (s *stream) watchCaller() {
	s.watching.Do(func() {
		_, _ = io.Copy(io.Discard, s.conn)
		s.cancel(context.Canceled)
	})
}

func reply[Reply any](s *stream, value Reply) error {
	body, err := wire.AppendFrame(nil, wire.Encode(value))
	if err != nil {
		return err
	}
	return s.finish(body, nil)
}

// Download is a method whose reply is a stream of bytes.
type Download[Request any] struct {
	Name  string
	Lane  Lane
	Stall time.Duration // how long one Read may wait; zero for no limit
}

// Open returns the reply. It ends in io.EOF only if the handler succeeded, and otherwise in the handler's error.
func (m Download[Request]) Open(ctx context.Context, to Endpoint, request Request) (io.ReadCloser, error) {
	s, err := start(ctx, to, m.Name, m.Lane, request)
	if err != nil {
		return nil, err
	}
	s.readStall = m.Stall
	return s, nil
}

// Handle serves the method on a node. The writer is unbuffered.
func (m Download[Request]) Handle(n *Node, serve func(context.Context, Request, io.Writer) error) {
	n.register(m.Name, exchange(func(ctx context.Context, s *stream) error {
		request, err := wire.ReadUpTo[Request](s, requestLimit(ctx))
		if err != nil {
			return err
		}
		go s.watchCaller()
		if err := serve(ctx, request, s); err != nil {
			return err
		}
		return s.finish(nil, nil)
	}))
}

// Upload is a method whose request is followed by a stream of bytes.
type Upload[Request, Reply any] struct {
	Name  string
	Lane  Lane
	Stall time.Duration // how long one Write, or the reply, may wait; zero for no limit
}

// Open starts an upload, which the caller must Close.
func (m Upload[Request, Reply]) Open(ctx context.Context, to Endpoint, request Request) (*Uploader[Reply], error) {
	s, err := start(ctx, to, m.Name, m.Lane, request)
	if err != nil {
		return nil, err
	}
	s.writeStall = m.Stall
	u := &Uploader[Reply]{stream: s, answered: make(chan struct{})}
	go func() {
		defer close(u.answered)
		if u.reply, u.err = wire.Read[Reply](s); u.err != nil {
			s.cancel(u.err) // so that a refusal stops the writer
		}
	}()
	return u, nil
}

// Handle serves the method on a node. The reader ends in io.EOF only if the caller finished.
func (m Upload[Request, Reply]) Handle(n *Node, serve func(context.Context, Request, io.Reader) (Reply, error)) {
	n.register(m.Name, exchange(func(ctx context.Context, s *stream) error {
		request, err := wire.ReadUpTo[Request](s, requestLimit(ctx))
		if err != nil {
			return err
		}
		s.drained = func() { go s.watchCaller() } // the handler may have long work left
		result, err := serve(ctx, request, s)
		if err != nil {
			return err
		}
		go s.watchCaller()
		return reply(s, result)
	}))
}

// Uploader is the caller's end of an Upload.
type Uploader[Reply any] struct {
	stream   *stream
	answered chan struct{}
	reply    Reply
	err      error
}

// Write is unbuffered. It fails with the handler's error if the handler has given up.
func (u *Uploader[Reply]) Write(p []byte) (int, error) {
	n, err := u.stream.Write(p)
	if err != nil {
		u.stream.cancel(err)
		<-u.answered
		err = cmp.Or(u.err, err)
	}
	return n, err
}

// Finish ends the data and waits for the reply.
func (u *Uploader[Reply]) Finish() (Reply, error) {
	if err := u.stream.finish(nil, nil); err != nil {
		u.stream.cancel(err)
	}
	if stall := u.stream.writeStall; stall > 0 {
		timer := time.AfterFunc(stall, func() { u.stream.cancel(u.stream.stalled()) })
		defer timer.Stop()
	}
	<-u.answered
	return u.reply, u.err
}

// Close abandons the upload unless Finish has returned.
func (u *Uploader[Reply]) Close() error { return u.stream.Close() }

// Tunnel is a method that carries a protocol of its own. Its value is its name.
type Tunnel string

// Open returns a connection to the handler.
func (m Tunnel) Open(ctx context.Context, to Endpoint) (net.Conn, error) {
	head, err := wire.AppendFrame(nil, []byte(m))
	if err != nil {
		return nil, err
	}
	conn, err := to.open(ctx, Urgent)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(head); err != nil {
		_ = conn.Close()
		return nil, errs.Unavailable.New("cannot reach %s: %w", to, err)
	}
	return conn, nil
}

// Handle serves the method on a node. serve owns the connection.
func (m Tunnel) Handle(n *Node, serve func(context.Context, net.Conn)) {
	n.register(string(m), func(ctx context.Context, conn net.Conn) []byte {
		serve(ctx, conn)
		return nil
	})
}
