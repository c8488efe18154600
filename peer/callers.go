package peer

import (
	"context"
	"io"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/tokens"
	"github.com/starling/starling/ring/transport"
)

// A method that is served through this file is open to the holders of tokens. Any other takes the cluster's secret.

// session is one call of a client.
type session struct {
	tokens.Caller
	ctx  context.Context
	peer *Peer
	tree *files.Files // held to the caller's rights
}

func (p *Peer) newSession(ctx context.Context) (session, error) {
	caller, err := p.tokens.Identify(ctx, transport.ClaimsOf(ctx))
	return session{caller, ctx, p, p.Store.Files.As(caller.User)}, err
}

func serveCall[Request, Reply any](p *Peer, method transport.Call[Request, Reply], serve func(session, Request) (Reply, error)) {
	p.Node.Transport.AllowTokens(string(method))
	method.Handle(p.Node.Transport, func(ctx context.Context, request Request) (reply Reply, err error) {
		s, err := p.newSession(ctx)
		if err != nil {
			return reply, err
		}
		return serve(s, request)
	})
}

// serveAction is serveCall for a method with nothing to say but whether it worked.
func serveAction[Request any](p *Peer, method transport.Call[Request, transport.None], serve func(session, Request) error) {
	serveCall(p, method, func(s session, request Request) (transport.None, error) { return transport.None{}, serve(s, request) })
}

func serveDownload[Request any](p *Peer, method transport.Download[Request], serve func(session, Request, io.Writer) error) {
	p.Node.Transport.AllowTokens(method.Name)
	method.Handle(p.Node.Transport, func(ctx context.Context, request Request, w io.Writer) error {
		s, err := p.newSession(ctx)
		if err != nil {
			return err
		}
		return serve(s, request, w)
	})
}

func serveUpload[Request, Reply any](p *Peer, method transport.Upload[Request, Reply], serve func(session, Request, io.Reader) (Reply, error)) {
	p.Node.Transport.AllowTokens(method.Name)
	method.Handle(p.Node.Transport, func(ctx context.Context, request Request, body io.Reader) (reply Reply, err error) {
		s, err := p.newSession(ctx)
		if err != nil {
			return reply, err
		}
		return serve(s, request, body)
	})
}
