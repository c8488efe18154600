package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/wire"
)

func TestAFullListenerDropsOnlySilentConnections(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	listener := Limit(inner, 2)
	defer listener.Close()
	connect := func() (client, server net.Conn) {
		client, err := net.Dial("tcp", inner.Addr().String())
		must(t, err)
		server, err = listener.Accept()
		must(t, err)
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		return client, server
	}
	speak := func(client, server net.Conn) {
		t.Helper()
		_, err := client.Write([]byte{1})
		must(t, err)
		_, err = server.Read(make([]byte, 1))
		must(t, err)
	}
	client, server := connect()
	speak(client, server)
	silent, _ := connect()
	speak(connect())
	if _, err := silent.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the silent connection got %v", err)
	}

	server.(*LimitedConn).Release()
	speak(connect())
	speak(client, server)

	must(t, listener.Close())
	if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a full listener that is closed gave %v", err)
	}
}

func TestATokensRequestsAndConnectionsAreLimited(t *testing.T) {
	const secret = identity.Secret("secret")
	server, address := startNode(t, secret)
	method := Call[[]byte, int]("measure")
	method.Handle(server, func(_ context.Context, data []byte) (int, error) { return len(data), nil })
	server.AllowTokens(string(method), func(ctx context.Context) (context.Context, error) { return ctx, nil })
	key, err := identity.NewKey()
	must(t, err)
	user, err := New(Config{Network: OS{}, Key: key, Token: secret.Token("id"), Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer user.Close()

	_, err = method.Do(t.Context(), user.At(address), make([]byte, maxTokenRequest))
	wantError(t, err, errs.Invalid, "over the limit of 2097152")
	_, err = method.Do(t.Context(), user.At(address), make([]byte, maxTokenRequest-16))
	must(t, err)

	server.countConnections("id", maxTokenConnections-1)
	another, err := New(Config{Network: OS{}, Key: key, Token: secret.Token("id"), Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer another.Close()
	_, err = method.Do(t.Context(), another.At(address), nil)
	wantError(t, err, errs.Unavailable, "limit of 256 connections")
}

func TestAStrangersHelloIsLimited(t *testing.T) {
	var sent bytes.Buffer
	must(t, wire.Write(&sent, hello{Version: Protocol, Proof: make([]byte, maxHello)}))
	_, err := readHello(&tape{played: &sent})
	wantError(t, err, errs.Invalid, "over the limit of 4096")
}
