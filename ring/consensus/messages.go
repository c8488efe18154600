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
		h.post(peer, messages)
	}
}

// outbox is the messages for one peer, and a goroutine that delivers them.
type outbox struct {
	queue  chan []outgoing
	posted tick // when it was last used
	stop   context.CancelFunc
}

func (h *Host) post(peer identity.PeerID, messages []outgoing) {
	box := h.outboxes[peer]
	if box == nil {
		ctx, stop := context.WithCancel(h.work.Context())
		box = &outbox{queue: make(chan []outgoing, outboxSize), stop: stop}
		h.outboxes[peer] = box
		h.work.Go(func(context.Context) { h.deliver(ctx, peer, box.queue) })
	}
	box.posted = h.now
	select {
	case box.queue <- messages:
	default:
	}
}

// idleTicks is long enough for any message that is still queued, or unanswered, to be of no use.
const idleTicks = 2 * quietTicks

// forgetIdle frees what is kept for talking to peers and replicas that may have left for good.
func (h *Host) forgetIdle() {
	for peer, box := range h.outboxes {
		if h.now-box.posted > idleTicks {
			box.stop()
			delete(h.outboxes, peer)
		}
	}
	for r := range h.running {
		for id, heard := range r.heard {
			if h.now-heard > idleTicks {
				delete(r.heard, id)
				delete(r.senders, id)
			}
		}
	}
}

// onlyTellsOfCommit reports whether a message would make a follower sync just to apply what it has. Nothing reads a
// follower's state, so that can share the sync of the next entry, or wait for the next tick's heartbeat.
func (w work) onlyTellsOfCommit(message *pb.Message) bool {
	return message.GetType() == pb.MsgApp && len(message.GetEntries()) == 0 && message.GetIndex() == w.log.Last &&
		len(w.ready.CommittedEntries) > 0 && !w.reshapes()
}

func (h *Host) deliver(ctx context.Context, peer identity.PeerID, queue <-chan []outgoing) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-queue:
			err := h.stream(ctx, peer, first, queue)
			if err == nil {
				continue
			}
			h.config.Log.Debug("ledger messages are not getting through", "to", peer.Short(), "error", err)
			routine.Wait(ctx, h.config.Tuning.Heartbeat, nil)
			for range len(queue) {
				<-queue // stale by now
			}
		}
	}
}

// quietTicks ends a stream that is not in use. It would keep its connection open, and if the other peer restarted, it
// would lose the next message, which between two followers is a request for a vote.
const quietTicks = 5 * electionTicks

// stream sends messages until it fails or falls quiet.
func (h *Host) stream(ctx context.Context, peer identity.PeerID, messages []outgoing, queue <-chan []outgoing) error {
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
			if len(messages) == 1 && len(queue) > 0 {
				messages = append(messages, <-queue...)
			}
		}
		if err := wire.Write(upload, envelopes); err != nil {
			return err
		}
		if len(messages) == 0 {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case messages = <-queue:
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
