package consensus

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/kv"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

const (
	// maxSnapshotsOut keeps a join from taking a leader's whole disk and network.
	maxSnapshotsOut = 4
	// A page ends with the pair that takes it over this size, and must then still fit in one transaction.
	pageBytes = MaxApplyBytes / 2
	// pairOverhead is a generous allowance for the prefix of a key and the database's own accounting.
	pairOverhead = 64
)

var snapshotMethod = transport.Upload[snapshotHeader, transport.None]{Name: "consensus.snapshot", Stall: 30 * time.Second}

// snapshotHeader is followed by pages of pairs.
type snapshotHeader struct {
	Envelope envelope
	Roster   roster
}

type pair struct {
	_          struct{} `cbor:",toarray"`
	Key, Value []byte
}

// receivedSnapshot is a whole state on disk that Raft has yet to accept.
type receivedSnapshot struct {
	generation generation
	at         position
	roster     roster
}

func (h *Host) startSnapshot(r *replica, to identity.PeerID, message *pb.Message) {
	group := r.log.Group
	h.work.Go(func(ctx context.Context) {
		select {
		case h.sending <- struct{}{}:
			defer func() { <-h.sending }()
		case <-ctx.Done():
			return
		}
		status := raft.SnapshotFinish
		if err := h.sendSnapshot(ctx, group, to, message); err != nil {
			h.config.Log.Debug("cannot send a ledger snapshot", "group", group, "to", to.Short(), "error", err)
			status = raft.SnapshotFailure
		}
		_ = h.enqueue(ctx, func() error { // fails only when the host is stopping
			r.node.ReportSnapshot(message.GetTo(), status)
			return nil
		})
	})
}

// sendSnapshot streams the state as it is now, which may be newer than what Raft asked for.
func (h *Host) sendSnapshot(ctx context.Context, group GroupID, to identity.PeerID, asked *pb.Message) error {
	view := h.config.Store.View()
	defer view.Close()
	stored, err := loadRecord(view, group)
	if err != nil {
		return err
	}
	if stored.ID != asked.GetFrom() || stored.Term != asked.GetTerm() {
		return &NotLeader{}
	}
	message := &pb.Message{Type: asked.Type, From: asked.From, To: asked.To, Term: asked.Term, Snapshot: stored.snapshot()}
	sealed, err := outgoing{group, message}.seal()
	if err != nil {
		return err
	}
	upload, err := snapshotMethod.Open(ctx, h.config.Node.To(to), snapshotHeader{sealed, stored.Roster})
	if err != nil {
		return err
	}
	defer upload.Close()
	if err := writePages(upload, stateReader{view, stored.statePrefix()}); err != nil {
		return err
	}
	_, err = upload.Finish()
	return err
}

func writePages(w io.Writer, state kv.Reader) error {
	var page []pair
	var size int
	var sendErr error
	err := state.Scan(nil, nil, func(key, value []byte) bool {
		page = append(page, pair{Key: bytes.Clone(key), Value: bytes.Clone(value)})
		if size += len(key) + len(value) + pairOverhead; size >= pageBytes {
			sendErr = wire.Write(w, page)
			page, size = nil, 0
		}
		return sendErr == nil
	})
	if err = errors.Join(err, sendErr); err != nil {
		return err
	}
	return wire.Write(w, page)
}

func (h *Host) receiveSnapshot(ctx context.Context, header snapshotHeader, body io.Reader) (none transport.None, err error) {
	group := header.Envelope.Group
	message, err := header.Envelope.open()
	if err != nil {
		return none, err
	}
	metadata := message.GetSnapshot().GetMetadata()
	received := &receivedSnapshot{newGeneration(), position{metadata.GetIndex(), metadata.GetTerm()}, header.Roster}
	if err = h.storePages(body, received.generation.prefix(kv.SpaceState, group)); err == nil {
		err = h.enqueue(ctx, func() error {
			r, err := h.recipient(group, message)
			if r == nil {
				h.discard(group, received.generation)
				return err
			}
			r.snapshots = append(r.snapshots, received)
			r.step(transport.Caller(ctx), message, h.now)
			return nil
		})
	}
	if err != nil {
		h.discard(group, received.generation)
	}
	return none, err
}

func (h *Host) storePages(body io.Reader, prefix []byte) error {
	for {
		page, err := wire.Read[[]pair](body)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = h.config.Room(pageBytes)
		}
		if err != nil {
			return err
		}
		err = kv.Update(h.config.Store, func(txn kv.Txn) (err error) {
			state := stateWriter{stateReader{txn, prefix}, txn}
			for i := 0; i < len(page) && err == nil; i++ {
				err = state.Set(page[i].Key, page[i].Value)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// discardSnapshots frees the snapshots that Raft did not take up in this turn.
func (h *Host) discardSnapshots(r *replica) {
	for _, s := range r.snapshots {
		if s.generation != r.log.Generation {
			h.discard(r.log.Group, s.generation)
		}
	}
	r.snapshots = nil
}
