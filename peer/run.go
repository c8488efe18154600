package peer

import (
	"context"
	"errors"
	"net/netip"

	"github.com/starling/starling/ring"
)

// Run runs a peer until ctx ends, it has left its cluster, or it fails. Only the last is an error. ready is called
// once it serves, and again with its successor if a recovery or a new secret restarts it.
func Run(ctx context.Context, c Config, ready func(*Peer)) error {
	for {
		p, err := Start(ctx, c)
		if err == nil {
			ready(p)
			c.Secret, c.GivenSecret = p.Node.Secret(), ""
			if c.Settings.Listen.Port() == 0 {
				c.Settings.Listen = netip.AddrPortFrom(c.Settings.Listen.Addr(), netip.MustParseAddrPort(string(p.Node.Address())).Port())
			}
			err = p.serveUntil(ctx)
		} else if ctx.Err() != nil {
			return nil // told to stop while it waited for the others
		}
		if !errors.Is(err, ring.ErrRestart) {
			return err
		}
		c.Machine.Log.Warn(err.Error())
	}
}

func (p *Peer) serveUntil(ctx context.Context) error {
	select {
	case err := <-p.failed:
		if errors.Is(err, ring.ErrLeft) {
			p.log.Info("this peer has left the cluster, and its machine can be unplugged")
			err = nil
		}
		return errors.Join(err, p.Stop())
	case <-ctx.Done():
		p.log.Info("stopping")
		p.Node.Goodbye(context.WithoutCancel(ctx))
		return p.Stop()
	}
}
