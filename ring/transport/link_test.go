package transport

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/wire"
)

const nothing = Call[None, None]("nothing")

func serveNothing(server *Node) {
	nothing.Handle(server, func(context.Context, None) (None, error) { return None{}, nil })
}

func TestANodeWhoseClockIsFarAheadConnects(t *testing.T) {
	key, err := identity.NewKey()
	must(t, err)
	config := Config{Network: OS{}, Key: key, Secret: "secret", Log: slog.New(slog.DiscardHandler)}
	caller, err := New(config)
	must(t, err)
	defer caller.Close()
	synctest.Test(t, func(t *testing.T) {
		routine.Wait(t.Context(), 200*365*24*time.Hour, nil) // on the clock of the bubble
		ahead, err := New(config)
		must(t, err)
		caller.tls = ahead.tls
	})
	server, address := startNode(t, "secret")
	serveNothing(server)
	_, err = nothing.Do(t.Context(), caller.At(address), None{})
	must(t, err)
}

func TestACallThatIsOverBeforeItBeginsLeavesNoStream(t *testing.T) {
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		serveNothing(server)
		_, err := nothing.Do(t.Context(), to, None{})
		must(t, err)
		over, cancel := context.WithCancel(t.Context())
		cancel()
		for range 100 {
			if _, err := nothing.Do(over, to, None{}); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
		}
	})
}

func TestOnlyAnIdleConnectionIsClosed(t *testing.T) {
	server, address := startNode(t, "secret")
	caller, _ := startNode(t, "secret")
	caller.idleAfter = 10 * time.Millisecond
	serveNothing(server)
	slow, answer := Download[None]{Name: "slow", Lane: Bulk}, make(chan struct{})
	slow.Handle(server, func(ctx context.Context, _ None, _ io.Writer) error {
		routine.Wait(ctx, time.Hour, answer)
		return nil
	})
	awaitLinks := func(want int) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		for count := -1; count != want; {
			if !routine.Wait(ctx, time.Millisecond, nil) {
				t.Fatalf("there are %d connections, not %d", count, want)
			}
			caller.mu.RLock()
			count = len(caller.links)
			caller.mu.RUnlock()
		}
	}
	quiet, err := slow.Open(t.Context(), caller.At(address), None{})
	must(t, err)
	defer quiet.Close()
	for range 3 {
		_, err := nothing.Do(t.Context(), caller.At(address), None{})
		must(t, err)
		awaitLinks(1)
	}
	close(answer)
	_, err = io.ReadAll(quiet)
	must(t, errors.Join(err, quiet.Close()))
	awaitLinks(0)

	server.Close()
	_, err = nothing.Do(t.Context(), caller.At(address), None{})
	wantError(t, err, errs.Unavailable, "cannot reach")
	awaitLinks(0)
}

func TestCallsShareAStreamAndEachMeetsTheGate(t *testing.T) {
	server, address := startNode(t, "secret")
	caller, _ := startNode(t, "secret")
	const echo = Call[int, int]("echo")
	var shut atomic.Bool
	echo.Handle(server, func(_ context.Context, n int) (int, error) { return n, nil })
	server.AllowTokens(string(echo), func(ctx context.Context) (context.Context, error) {
		if shut.Load() {
			return nil, errs.Denied.New("shut")
		}
		return ctx, nil
	})
	for n := range 20 {
		if got, err := echo.Do(t.Context(), caller.At(address), n); got != n || err != nil {
			t.Fatalf("call %d gave %d, %v", n, got, err)
		}
	}
	conn, err := caller.At(address).open(t.Context(), Urgent)
	must(t, err)
	if id := conn.(reusable).StreamID(); id != 1 {
		t.Errorf("the calls have come to stream %d", id)
	}
	conn.(reusable).rest()

	shut.Store(true)
	_, err = echo.Do(t.Context(), caller.At(address), 0)
	wantError(t, err, errs.Denied, "shut")
	shut.Store(false)
	_, err = echo.Do(t.Context(), caller.At(address), 0)
	must(t, err)
}

func TestACallerThatDoesNotAwaitItsReplyHasHungUp(t *testing.T) {
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		ended := make(chan struct{})
		nothing.Handle(server, func(ctx context.Context, _ None) (None, error) {
			<-ctx.Done()
			close(ended)
			return None{}, nil
		})
		s, err := start(t.Context(), to, string(nothing), Urgent, None{})
		must(t, err)
		defer s.Close()
		must(t, wire.Write(s.conn, string(nothing)))
		<-ended
	})
}
