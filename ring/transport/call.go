package transport

import (
	"context"
	"errors"
	"io"

	"github.com/libp2p/go-yamux/v5"

	"github.com/starling/starling/ring/wire"
)

// Call is a method with one request and one reply. Its value is its name.
//
// After a call that succeeds, its stream is kept for the next. Opening and ending one takes three frames, which cost more
// than the two of a small call.
type Call[Request, Reply any] string

// Do returns the handler's reply or its error. If ctx ends first, so does the handler's context.
func (m Call[Request, Reply]) Do(ctx context.Context, to Endpoint, request Request) (result Reply, err error) {
	s, err := start(ctx, to, string(m), Urgent, request)
	if err != nil {
		return result, err
	}
	defer s.Close()
	result, err = wire.Read[Reply](s)
	if kept, ok := s.conn.(reusable); ok && err == nil && s.unread == 0 && errors.Is(s.nextPiece(), io.EOF) && s.detach() {
		kept.rest()
	}
	return result, err
}

// Handle serves the method on a node.
func (m Call[Request, Reply]) Handle(n *Node, serve func(context.Context, Request) (Reply, error)) {
	n.register(string(m), exchange(func(ctx context.Context, s *stream) error {
		request, err := wire.ReadUpTo[Request](s, requestLimit(ctx))
		if err != nil {
			return err
		}
		s.awaitMethod()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		result, err := serve(ctx, request)
		if err != nil {
			return err
		}
		s.replying.Store(true)
		return reply(s, result)
	}))
}

// awaitMethod is watchCaller for a stream on which the caller may start another method, once it has this one's reply.
func (s *stream) awaitMethod() {
	s.next = make(chan []byte, 1)
	s.watching.Do(func() {
		go func() {
			if method, err := wire.ReadFrame(s.conn, maxMethod); err == nil && s.replying.Load() {
				s.next <- method
			} else {
				s.cancel(context.Canceled)
			}
		}()
	})
}

// maxResting bounds the goroutines that a caller keeps waiting on another node.
const maxResting = 4

// reusable is a stream that can go back to its link.
type reusable struct {
	*yamux.Stream
	link *link
}

func (r reusable) rest() {
	select {
	case r.link.resting <- r:
	default:
		_ = r.Reset() // it never fails
	}
}

func (l *link) dropResting() {
	for {
		select {
		case r := <-l.resting:
			_ = r.Reset() // it never fails
		default:
			return
		}
	}
}
