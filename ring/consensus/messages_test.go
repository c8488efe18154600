package consensus

import (
	"context"
	"io"
	"log/slog"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

func TestAQuietStreamOfMessagesEndsAndTheNextMessageStartsAnother(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	key, err := identity.NewKey()
	if err != nil {
		t.Fatal(err)
	}
	node, err := transport.New(transport.Config{Key: key, Secret: "secret", Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	carried := make(chan int, 2)
	messagesMethod.Handle(node, func(_ context.Context, _ transport.None, body io.Reader) (transport.None, error) {
		envelopes, _ := wire.Read[[]envelope](body)
		_, err := io.Copy(io.Discard, body)
		carried <- len(envelopes)
		return transport.None{}, err
	})
	h := &Host{config: Config{Node: node, Log: log, Tuning: Tuning{Heartbeat: time.Millisecond}}, work: routine.NewGroup()}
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
