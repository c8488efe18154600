package api

import (
	"slices"

	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/transport"
)

// The calls that look after the cluster.
var (
	Leave      = transport.Call[LeaveRequest, transport.None]("cluster.leave")
	RemovePeer = transport.Call[identity.PeerID, transport.None]("cluster.remove")
	// Recover restarts the peer if it starts a recovery, so its reply may be lost.
	Recover        = transport.Call[RecoverRequest, RecoveryPlan]("cluster.recover")
	AcceptRecovery = transport.Call[transport.None, transport.None]("cluster.accept-recovery")
	// ChangeSecret restarts the peer too.
	ChangeSecret = transport.Call[SecretRequest, transport.None]("cluster.change-secret")
	// Fsck sends a fsck.Progress after each batch of blocks.
	Fsck = transport.Download[FsckRequest]{Name: "fs.check", Lane: transport.Urgent}
)

// LeaveRequest is for Leave.
type LeaveRequest struct {
	Peer   identity.PeerID
	Cancel bool
}

// SecretRequest is for ChangeSecret. Only the members of the ring at Epoch may be given the secret.
type SecretRequest struct {
	Secret identity.Secret
	Epoch  ring.Epoch
}

// FsckRequest is for Fsck.
type FsckRequest struct {
	Path string
	// Quick takes the peers' indexes at their word, and reads no block.
	Quick  bool
	Detail fsck.Detail
}

// RecoverRequest asks for a plan, or with Agreed for that plan to be carried out.
type RecoverRequest struct{ Agreed *RecoveryPlan }

// RecoveryPlan says what it takes to go on with the live peers alone.
type RecoveryPlan struct {
	Survivors []Member `json:"survivors"`
	Lost      []Member `json:"lost"`
	// Rebuilt counts the shards that have no majority, and Emptied those of them that have no replica at all.
	Shards  int `json:"shards"`
	Rebuilt int `json:"rebuilt"`
	Emptied int `json:"emptied"`
}

// Check fails if the present plan gives up more than the one that was agreed to.
func (agreed RecoveryPlan) Check(present RecoveryPlan) error {
	if present.Emptied > agreed.Emptied || slices.ContainsFunc(present.Lost, func(m Member) bool { return !slices.Contains(agreed.Lost, m) }) {
		return errs.Conflict.New("more has been lost since the plan was made; nothing was changed")
	}
	return nil
}
