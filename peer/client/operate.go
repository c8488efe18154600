package client

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/starling/starling/blockstore/fsck"
	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/ring"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/ring/transport"
	"github.com/starling/starling/ring/wire"
)

// StartLeaving has a peer hand over all that it holds and then leave. It goes on without the client.
func (c *Client) StartLeaving(ctx context.Context, id identity.PeerID) error {
	return act(ctx, c, api.Leave, anyNumber, api.LeaveRequest{Peer: id})
}

// CancelLeaving keeps a peer that has not yet left.
func (c *Client) CancelLeaving(ctx context.Context, id identity.PeerID) error {
	return act(ctx, c, api.Leave, anyNumber, api.LeaveRequest{Peer: id, Cancel: true})
}

// RemovePeer drops a dead member for good.
func (c *Client) RemovePeer(ctx context.Context, id identity.PeerID) error {
	return act(ctx, c, api.RemovePeer, anyNumber, id)
}

// Watch passes the cluster's status to done, again and again, until done returns true or an error. It outlasts
// restarts of the peers.
func (c *Client) Watch(ctx context.Context, done func(api.Status) (bool, error)) (api.Status, error) {
	for answered := time.Now(); ; {
		status, err := c.Status(ctx)
		if err == nil {
			answered = time.Now()
			if over, err := done(status); over || err != nil {
				return status, err
			}
		} else if !transient(err) || time.Since(answered) > waitPatience {
			return status, err
		}
		if !routine.Wait(ctx, pollWait, nil) {
			return status, context.Cause(ctx)
		}
	}
}

// PlanRecovery says what Recover would do.
func (c *Client) PlanRecovery(ctx context.Context) (api.RecoveryPlan, error) {
	return call(ctx, c, api.Recover, anyNumber, api.RecoverRequest{})
}

// Recover gives up a plan's lost peers for good, and returns when the survivors serve again.
func (c *Client) Recover(ctx context.Context, plan api.RecoveryPlan) (api.Status, error) {
	before, err := c.Status(ctx)
	if err != nil {
		return before, err
	}
	_, failure := call(ctx, c, api.Recover, once, api.RecoverRequest{Agreed: &plan})
	if failure != nil && errs.KindOf(failure) != errs.Unknown {
		return before, failure
	}
	asked := time.Now()
	return c.Watch(ctx, func(status api.Status) (bool, error) {
		if status.Cluster == before.Cluster && failure != nil && time.Since(asked) > restartPatience {
			return false, failure
		}
		return status.Cluster != before.Cluster && status.Available && status.Recovery.Phase != ring.Mending, nil
	})
}

// restartPatience is how long a peer may take to restart itself, before a lost reply counts as a failure.
const restartPatience = 30 * time.Second

// AcceptRecovery lets the cluster free what a recovery left unclaimed, and whatever has been deleted since.
func (c *Client) AcceptRecovery(ctx context.Context) error {
	return act(ctx, c, api.AcceptRecovery, anyNumber, transport.None{})
}

// Fsck checks the files under a path, and passes on what it finds as it goes.
func (c *Client) Fsck(ctx context.Context, request api.FsckRequest, report func(fsck.Progress)) (totals fsck.Totals, err error) {
	err = c.try(ctx, once, func(to transport.Endpoint) error {
		batches, err := api.Fsck.Open(ctx, to, request)
		if err != nil {
			return err
		}
		defer batches.Close()
		for reported := false; ; reported = true {
			progress, err := wire.Read[fsck.Progress](batches)
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil && reported: // another peer would start again, and name some files twice
				return errs.Other.New("the check was cut short: %w", err)
			case err != nil:
				return err
			}
			totals = progress.Totals
			report(progress)
		}
	})
	return totals, err
}
