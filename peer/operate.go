package peer

import (
	"context"
	"io"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// serveOperators serves the calls that look after the cluster.
func (p *Peer) serveOperators() {
	t := p.Node.Transport
	api.Leave.Handle(t, func(ctx context.Context, r api.LeaveRequest) (none transport.None, err error) {
		return none, p.Node.SetLeaving(ctx, r.Peer, !r.Cancel)
	})
	api.RemovePeer.Handle(t, func(ctx context.Context, id identity.PeerID) (none transport.None, err error) {
		return none, p.Node.Remove(ctx, id)
	})
	api.Recover.Handle(t, p.recover)
	api.AcceptRecovery.Handle(t, func(ctx context.Context, _ transport.None) (none transport.None, err error) {
		return none, p.Node.AcceptRecovery(ctx)
	})
	api.ChangeSecret.Handle(t, func(ctx context.Context, r api.SecretRequest) (none transport.None, err error) {
		return none, p.Node.ChangeSecret(ctx, r.Secret, r.Epoch)
	})
	serveDownload(p, api.Fsck, func(s session, r api.FsckRequest, w io.Writer) error {
		checker := fsck.Checker{Files: s.tree, Writes: p.Store.Writes, Repair: p.Store.Repair, Detail: r.Detail}
		return checker.Check(s.ctx, r.Path, !r.Quick, func(progress fsck.Progress) error { return wire.Write(w, progress) })
	})

	serveCall(p, api.Whoami, func(s session, _ transport.None) (files.User, error) { return s.User, nil })
	api.CreateToken.Handle(t, p.tokens.Create)
	api.ListTokens.Handle(t, func(ctx context.Context, _ transport.None) ([]api.TokenInfo, error) { return p.tokens.List(ctx) })
	api.RevokeToken.Handle(t, func(ctx context.Context, id identity.TokenID) (none transport.None, err error) {
		return none, p.tokens.Revoke(ctx, id)
	})
}

func (p *Peer) recover(ctx context.Context, r api.RecoverRequest) (api.RecoveryPlan, error) {
	plan, err := p.Node.PlanRecovery(ctx)
	if err != nil {
		return api.RecoveryPlan{}, err
	}
	described := api.RecoveryPlan{Shards: p.Node.Ledger.Shards(), Rebuilt: len(plan.Sources), Emptied: len(plan.Emptied)}
	for _, member := range plan.Ring.Members {
		described.Survivors = append(described.Survivors, api.Member{ID: member.ID, Listen: member.Address})
	}
	for _, member := range plan.Lost {
		described.Lost = append(described.Lost, api.Member{ID: member.ID, Listen: member.Address})
	}
	if r.Agreed == nil {
		return described, nil
	}
	if err := r.Agreed.Check(described); err != nil {
		return described, err
	}
	return described, p.Node.Recover(plan)
}
