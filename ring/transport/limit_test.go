package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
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

func TestConnectionsThatStopAfterAByteHoldNobodyUp(t *testing.T) {
	server, address := startNode(t, "secret")
	serveNothing(server)
	for range maxHandshakes {
		conn, err := net.Dial("tcp", string(address))
		must(t, err)
		defer conn.Close()
		_, err = conn.Write([]byte{'\n'})
		must(t, err)
	}
	caller, _ := startNode(t, "secret")
	ctx, cancel := context.WithTimeout(t.Context(), handshakeTimeout*3/4)
	defer cancel()
	_, err := nothing.Do(ctx, caller.At(address), None{})
	must(t, err)
}

// newUser holds the token whose id is "id".
func newUser(t *testing.T, secret identity.Secret) *Node {
	t.Helper()
	key, err := identity.NewKey()
	must(t, err)
	user, err := New(Config{Network: OS{}, Key: key, Token: secret.Token("id"), Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(user.Close)
	return user
}

func TestATokensCallsAreLimited(t *testing.T) {
	const surplus = 50
	server, address := startNode(t, "secret")
	user := newUser(t, "secret")
	begun, results, answer := make(chan struct{}, maxTokenStreams+surplus), make(chan error, maxTokenStreams+surplus), make(chan struct{})
	nothing.Handle(server, func(ctx context.Context, _ None) (None, error) {
		begun <- struct{}{}
		routine.Wait(ctx, time.Hour, answer)
		return None{}, nil
	})
	server.AllowTokens(string(nothing), func(ctx context.Context) (context.Context, error) { return ctx, nil })
	call := func() error {
		_, err := nothing.Do(t.Context(), user.At(address), None{})
		return err
	}
	for range maxTokenStreams + surplus {
		go func() { results <- call() }()
	}
	for range surplus {
		wantError(t, <-results, errs.Unavailable, "limit of 1024 calls")
	}
	for range maxTokenStreams {
		<-begun
	}

	// The peer does not rely on its caller to count.
	uncounted, err := user.link(route{address: address, lane: Urgent}).session.OpenStream(t.Context())
	must(t, err)
	must(t, uncounted.SetReadDeadline(time.Now().Add(30*time.Second)))
	if _, err := uncounted.Read(make([]byte, 1)); !errors.Is(err, yamux.ErrStreamReset) {
		t.Errorf("a stream past the limit got %v", err)
	}

	close(answer)
	for range maxTokenStreams {
		must(t, <-results)
	}
	must(t, call())
}

func TestATokensRequestsAndConnectionsAreLimited(t *testing.T) {
	const secret = identity.Secret("secret")
	server, address := startNode(t, secret)
	method := Call[[]byte, int]("measure")
	method.Handle(server, func(_ context.Context, data []byte) (int, error) { return len(data), nil })
	server.AllowTokens(string(method), func(ctx context.Context) (context.Context, error) { return ctx, nil })
	user := newUser(t, secret)

	_, err := method.Do(t.Context(), user.At(address), make([]byte, maxTokenRequest))
	wantError(t, err, errs.Invalid, "over the limit of 2097152")
	_, err = method.Do(t.Context(), user.At(address), make([]byte, maxTokenRequest-16))
	must(t, err)

	server.countConnections("id", maxTokenConnections-1)
	_, err = method.Do(t.Context(), newUser(t, secret).At(address), nil)
	wantError(t, err, errs.Unavailable, "limit of 256 connections")
}

func TestAStrangersHelloIsLimited(t *testing.T) {
	var sent bytes.Buffer
	must(t, wire.Write(&sent, hello{Version: Protocol, Proof: make([]byte, maxHello)}))
	_, err := readHello(&tape{played: &sent})
	wantError(t, err, errs.Invalid, "over the limit of 4096")
}
