package consensus

import (
	"context"
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

var unlogged = slog.New(slog.DiscardHandler)

// newNode can call only itself.
func newNode(t *testing.T) *transport.Node {
	t.Helper()
	key, err := identity.NewKey()
	if err != nil {
		t.Fatal(err)
	}
	node, err := transport.New(transport.Config{Key: key, Secret: "secret", Log: unlogged})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(node.Close)
	return node
}

func TestAQuietStreamOfMessagesEndsAndTheNextMessageStartsAnother(t *testing.T) {
	node := newNode(t)
	carried := make(chan int, 2)
	messagesMethod.Handle(node, func(_ context.Context, _ transport.None, body io.Reader) (transport.None, error) {
		envelopes, _ := wire.Read[[]envelope](body)
		_, err := io.Copy(io.Discard, body)
		carried <- len(envelopes)
		return transport.None{}, err
	})
	h := &Host{config: Config{Node: node, Log: unlogged, Tuning: Tuning{Heartbeat: time.Millisecond}}, work: routine.NewGroup()}
	defer h.work.Stop()
	outbox := make(chan []outgoing, 1)
	h.work.Go(func(ctx context.Context) { h.deliver(ctx, node.ID(), outbox) })
	for range 2 {
		outbox <- []outgoing{{message: new(pb.Message)}}
		select {
		case count := <-carried:
			if count != 1 {
				t.Fatalf("the stream has carried %d messages", count)
			}
		case <-time.After(10 * time.Second):
			t.Fatal("the stream has not ended")
		}
	}
}

func TestAnOutboxEndsOnceItIsIdle(t *testing.T) {
	// The bubble fails the test if a goroutine outlives it, and nothing here stops the host's.
	synctest.Test(t, func(t *testing.T) {
		h := &Host{config: Config{Node: newNode(t), Log: unlogged, Tuning: DefaultTuning}, work: routine.NewGroup(), outboxes: map[identity.PeerID]*outbox{}}
		h.post("left", nil)
		for range idleTicks + 1 {
			h.post("stays", nil)
			h.tick()
		}
		if len(h.outboxes) != 1 || h.outboxes["stays"] == nil {
			t.Errorf("the outboxes are %v", h.outboxes)
		}
		for range idleTicks {
			h.tick()
		}
	})
}
