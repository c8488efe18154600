package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, kind errs.Kind, text string) {
	t.Helper()
	if err == nil || errs.KindOf(err) != kind || !strings.Contains(err.Error(), text) || errors.Is(err, io.EOF) {
		t.Fatalf("got %v of kind %q, want kind %q and %q", err, errs.KindOf(err), kind, text)
	}
}

func startNode(t *testing.T, secret identity.Secret) (*Node, identity.Address) {
	t.Helper()
	key, err := identity.NewKey()
	must(t, err)
	n, err := New(Config{Network: OS{}, Key: key, Secret: secret, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	listener, socket, err := OS{}.Listen(netip.MustParseAddrPort("127.0.0.1:0"))
	must(t, err)
	must(t, socket.Close())
	n.Serve(listener)
	t.Cleanup(n.Close)
	return n, identity.Address(listener.Addr().String())
}

// bothWays runs a test against another node and against the caller itself. It then checks that the calls left no
// stream or goroutine behind, while the nodes are still open.
func bothWays(t *testing.T, test func(t *testing.T, server *Node, to Endpoint)) {
	for _, way := range []string{"remote", "self"} {
		t.Run(way, func(t *testing.T) {
			server, address := startNode(t, "secret")
			caller := server
			if way == "remote" {
				caller, _ = startNode(t, "secret")
				caller.SetAddresses(map[identity.PeerID]identity.Address{server.ID(): address})
			}
			test(t, server, caller.To(server.ID()))
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			for err := leftovers(caller); err != nil; err = leftovers(caller) {
				if !routine.Wait(ctx, 5*time.Millisecond, nil) {
					t.Fatal(err)
				}
			}
		})
	}
}

func leftovers(caller *Node) error {
	caller.mu.RLock()
	defer caller.mu.RUnlock()
	for _, link := range caller.links {
		if link.dropResting(); !link.ended() && link.session.NumStreams() > 0 {
			return fmt.Errorf("%d streams are open", link.session.NumStreams())
		}
	}
	stacks := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "transport/method.go") || strings.Contains(stack, "transport/stream.go") {
			return fmt.Errorf("left running: %s", stack)
		}
	}
	return nil
}

func TestCallCarriesRepliesAndKinds(t *testing.T) {
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		const method = Call[*errs.Wire, identity.PeerID]("test")
		_, err := method.Do(t.Context(), to, nil)
		wantError(t, err, errs.Unavailable, "does not serve")
		method.Handle(server, func(ctx context.Context, failure *errs.Wire) (identity.PeerID, error) {
			return Caller(ctx), failure.Err()
		})
		for kind := range errs.NotEmpty + 1 {
			_, err := method.Do(t.Context(), to, &errs.Wire{Kind: kind, Message: "as asked"})
			wantError(t, err, kind, "as asked")
		}
		for range 600 { // more than yamux lets go unacknowledged
			if caller, err := method.Do(t.Context(), to, nil); err != nil || caller != to.from.ID() {
				t.Fatalf("got %q and %v", caller, err)
			}
		}
	})
}

func TestCancellationReachesTheHandlerAndLeavesTheOutcomeUnknown(t *testing.T) {
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		const method = Call[None, None]("test")
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		ended := make(chan struct{})
		method.Handle(server, func(ctx context.Context, _ None) (None, error) {
			cancel(errs.Unavailable.New("a sibling failed"))
			<-ctx.Done()
			close(ended)
			return None{}, nil
		})
		_, err := method.Do(ctx, to, None{})
		wantError(t, err, errs.Unknown, "a sibling failed")
		<-ended

		// An upload's handler is told too, even after it has read to the end.
		up, drained := Upload[None, None]{Name: "up"}, make(chan error, 1)
		ctx, cancel = context.WithCancelCause(t.Context())
		defer cancel(nil)
		up.Handle(server, func(ctx context.Context, _ None, r io.Reader) (None, error) {
			_, err := io.ReadAll(r)
			cancel(nil)
			<-ctx.Done()
			drained <- err
			return None{}, nil
		})
		upload, err := up.Open(ctx, to, None{})
		must(t, err)
		defer upload.Close()
		_, err = upload.Finish()
		wantError(t, err, errs.Unknown, "canceled")
		must(t, <-drained)
	})
}

func TestStreamsCarryPiecesOfAnySize(t *testing.T) {
	sizes := []int{0, 1, smallPiece, smallPiece + 1, 3 << 20, 0, 5}
	pieces := func(w io.Writer) error {
		for i, size := range sizes {
			if _, err := w.Write(bytes.Repeat([]byte{byte(i)}, size)); err != nil {
				return err
			}
		}
		return nil
	}
	var want bytes.Buffer
	must(t, pieces(&want))
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		up, down := Upload[None, []byte]{Name: "up"}, Download[None]{Name: "down"}
		up.Handle(server, func(_ context.Context, _ None, r io.Reader) ([]byte, error) { return io.ReadAll(r) })
		down.Handle(server, func(_ context.Context, _ None, w io.Writer) error {
			return errors.Join(pieces(w), errs.Corrupt.New("at the very end"))
		})
		upload, err := up.Open(t.Context(), to, None{})
		must(t, err)
		defer upload.Close()
		must(t, pieces(upload))
		echoed, err := upload.Finish()
		must(t, err)
		download, err := down.Open(t.Context(), to, None{})
		must(t, err)
		defer download.Close()
		got, err := io.ReadAll(download)
		wantError(t, err, errs.Corrupt, "at the very end")
		if !bytes.Equal(echoed, want.Bytes()) || !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%d bytes went up and %d down, of %d", len(echoed), len(got), want.Len())
		}
	})
}

func writeUntilError(w io.Writer) (err error) {
	for piece := make([]byte, 100_000); err == nil; {
		_, err = w.Write(piece)
	}
	return err
}

func TestRefusalStopsTheWriter(t *testing.T) {
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		method := Upload[errs.Kind, None]{Name: "test"}
		method.Handle(server, func(_ context.Context, kind errs.Kind, _ io.Reader) (None, error) {
			return None{}, kind.New("no more")
		})
		for _, kind := range []errs.Kind{errs.NoSpace, errs.Other} {
			upload, err := method.Open(t.Context(), to, kind)
			must(t, err)
			wantError(t, writeUntilError(upload), kind, "no more")
			_, err = upload.Finish()
			wantError(t, err, kind, "no more")
			must(t, upload.Close())
		}
	})
}

func TestCutStreamIsNeverEOF(t *testing.T) {
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		up, results := Upload[None, None]{Name: "up"}, make(chan error)
		up.Handle(server, func(_ context.Context, _ None, r io.Reader) (None, error) {
			results <- nil
			_, err := io.ReadAll(r)
			results <- err
			return None{}, err
		})
		upload, err := up.Open(t.Context(), to, None{})
		must(t, err)
		must(t, <-results)
		must(t, upload.Close())
		wantError(t, <-results, errs.Unknown, "lost the connection")

		down := Download[None]{Name: "down"}
		down.Handle(server, func(_ context.Context, _ None, w io.Writer) error { return writeUntilError(w) })
		download, err := down.Open(t.Context(), to, None{})
		must(t, err)
		defer download.Close()
		_, err = io.ReadFull(download, make([]byte, 100_000))
		must(t, err)
		server.Close()
		_, err = io.Copy(io.Discard, download)
		wantError(t, err, errs.Unknown, "lost the connection")
	})
}

func TestStallEndsTheWait(t *testing.T) {
	bothWays(t, func(t *testing.T, server *Node, to Endpoint) {
		const stall = 50 * time.Millisecond
		up, down := Upload[None, None]{Name: "up", Stall: stall}, Download[None]{Name: "down", Stall: stall}
		stuck := make(chan struct{})
		defer close(stuck)
		up.Handle(server, func(context.Context, None, io.Reader) (None, error) { <-stuck; return None{}, nil })
		down.Handle(server, func(ctx context.Context, _ None, _ io.Writer) error { <-ctx.Done(); return nil })

		download, err := down.Open(t.Context(), to, None{})
		must(t, err)
		defer download.Close()
		_, err = io.ReadAll(download)
		wantError(t, err, errs.Unknown, "stalled")
		for _, wait := range []func(*Uploader[None]) error{
			func(u *Uploader[None]) error { return writeUntilError(u) },
			func(u *Uploader[None]) error { _, err := u.Finish(); return err },
		} {
			upload, err := up.Open(t.Context(), to, None{})
			must(t, err)
			wantError(t, wait(upload), errs.Unknown, "stalled")
			must(t, upload.Close())
		}
	})
}

func TestOnlyTheRightPeerWithTheRightSecretIsCalled(t *testing.T) {
	const method = Call[None, None]("test")
	server, address := startNode(t, "secret")
	method.Handle(server, func(context.Context, None) (None, error) {
		t.Error("the handler ran")
		return None{}, nil
	})
	stranger, _ := startNode(t, "another")
	_, err := method.Do(t.Context(), stranger.At(address), None{})
	wantError(t, err, errs.Denied, "wrong cluster secret")

	member, _ := startNode(t, "secret")
	member.SetAddresses(map[identity.PeerID]identity.Address{stranger.ID(): address})
	_, err = method.Do(t.Context(), member.To(stranger.ID()), None{})
	wantError(t, err, errs.Unavailable, "has that address now")

	if _, err = method.Do(t.Context(), server.At(address), None{}); !errors.Is(err, ErrSelf) {
		t.Errorf("dialing its own address gave %v", err)
	}
}
