package consensus

import (
	"bufio"
	"context"
	"io"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// outboxSize is in turns of the loop. Messages that do not fit are dropped, and Raft sends them again.
const outboxSize = 1024

var messagesMethod = transport.Upload[transport.None, transport.None]{
	Name: "consensus.messages", Lane: transport.Urgent, Stall: 5 * time.Second,
}

type outgoing struct {
	group   GroupID
	message *pb.Message
}

// envelope is a Raft message on the wire.
type envelope struct {
	_       struct{} `cbor:",toarray"`
	Group   GroupID
	Message []byte
}

func (o outgoing) seal() (envelope, error) {
	data, err := proto.Marshal(o.message)
	return envelope{Group: o.group, Message: data}, err
}

func (e envelope) open() (*pb.Message, error) {
	message := new(pb.Message)
	return message, proto.Unmarshal(e.Message, message)
}

// send queues either the messages that promise durability or the others.
func (h *Host) send(all []work, durable bool) {
	byPeer := map[identity.PeerID][]outgoing{}
	for _, w := range all {
		for _, message := range w.ready.Messages {
			peer := w.peer(message.GetTo())
			switch {
			case peer == "" || promisesDurability(message) != durable:
			case message.GetType() == pb.MsgSnap:
				h.startSnapshot(w.replica, peer, message)
			case w.onlyTellsOfCommit(message):
			default:
				if message.GetType() == pb.MsgHeartbeat && !h.ticked {
					message.Commit = nil // It is for a read, and would make the follower sync.
				}
				byPeer[peer] = append(byPeer[peer], outgoing{w.log.Group, message})
			}
		}
	}
	for peer, messages := range byPeer {
		if h.outboxes[peer] == nil {
			outbox := make(chan []outgoing, outboxSize)
			h.outboxes[peer] = outbox
			h.work.Go(func(ctx context.Context) { h.deliver(ctx, peer, outbox) })
		}
		select {
		case h.outboxes[peer] <- messages:
		default:
		}
	}
}

// onlyTellsOfCommit reports whether a message would make a follower sync just to apply what it has. Nothing reads a
// follower's state, so that can share the sync of the next entry, or wait for the next tick's heartbeat.
func (w work) onlyTellsOfCommit(message *pb.Message) bool {
	return message.GetType() == pb.MsgApp && len(message.GetEntries()) == 0 && message.GetIndex() == w.log.Last &&
		len(w.ready.CommittedEntries) > 0 && !w.reshapes()
}

func (h *Host) deliver(ctx context.Context, peer identity.PeerID, outbox <-chan []outgoing) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-outbox:
			err := h.stream(ctx, peer, first, outbox)
			if err == nil {
				continue
			}
			h.config.Log.Debug("ledger messages are not getting through", "to", peer.Short(), "error", err)
			routine.Wait(ctx, h.config.Tuning.Heartbeat, nil)
			for range len(outbox) {
				<-outbox // stale by now
			}
		}
	}
}

// quietTicks ends a stream that is not in use. It would keep its connection open, and if the other peer restarted, it
// would lose the next message, which between two followers is a request for a vote.
const quietTicks = 5 * electionTicks

// stream sends messages until it fails or falls quiet.
func (h *Host) stream(ctx context.Context, peer identity.PeerID, messages []outgoing, outbox <-chan []outgoing) error {
	upload, err := messagesMethod.Open(ctx, h.config.Node.To(peer), transport.None{})
	if err != nil {
		return err
	}
	defer upload.Close()
	for {
		var envelopes []envelope
		for size := 0; len(messages) > 0 && size < maxInflightBytes; messages = messages[1:] {
			sealed, err := messages[0].seal()
			if err != nil {
				return err
			}
			envelopes, size = append(envelopes, sealed), size+len(sealed.Message)
			if len(messages) == 1 && len(outbox) > 0 {
				messages = append(messages, <-outbox...)
			}
		}
		if err := wire.Write(upload, envelopes); err != nil {
			return err
		}
		if len(messages) == 0 {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case messages = <-outbox:
			case <-time.After(quietTicks * h.config.Tuning.Heartbeat):
				return nil
			}
		}
	}
}

func (h *Host) receiveMessages(ctx context.Context, _ transport.None, body io.Reader) (transport.None, error) {
	from, buffered := transport.Caller(ctx), bufio.NewReader(body)
	for {
		envelopes, err := wire.Read[[]envelope](buffered)
		messages := make([]*pb.Message, len(envelopes))
		for i := 0; i < len(envelopes) && err == nil; i++ {
			messages[i], err = envelopes[i].open()
		}
		if err != nil {
			return transport.None{}, err
		}
		err = h.enqueue(ctx, func() error {
			for i, message := range messages {
				r, err := h.recipient(envelopes[i].Group, message)
				if err != nil {
					return err
				}
				if r != nil {
					r.step(from, message, h.now)
				}
			}
			return nil
		})
		if err != nil {
			return transport.None{}, err
		}
	}
}

// recipient finds the replica that a message is for, if it is still here. A leader's message to a newer replica
// than this peer has proves that the peer was added to the group, so an empty one is made.
func (h *Host) recipient(group GroupID, message *pb.Message) (*replica, error) {
	r, to := h.replica(group), message.GetTo()
	if r != nil && r.log.ID == to {
		return r, nil
	}
	if int(group) >= len(h.replicas) || !fromLeader(message) || to <= h.dropped[group] || r != nil && to < r.log.ID {
		return nil, nil
	}
	if r != nil {
		if err := h.drop(r); err != nil {
			return nil, err
		}
	}
	var err error
	h.replicas[group], err = h.newReplica(record{Group: group, ID: to, Generation: newGeneration()})
	return h.replicas[group], err
}
