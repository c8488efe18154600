package world

import (
	"context"
	"time"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/soak"
)

// readingsPerRun is of each peer.
const readingsPerRun = 360

// Gauge reads what each peer uses of its machine until ctx ends. The peers must be real processes.
func (w *World) Gauge(ctx context.Context) (readings []soak.Reading) {
	var token identity.Token
	_ = Retry(ctx, func() error { // without a token there are no readings, which fails the check
		return w.ask(ctx, func(ctx context.Context, c *client.Client) (err error) {
			token, _, err = c.CreateToken(ctx, api.TokenRequest{User: "gauge"})
			return err
		})
	})
	for routine.Wait(ctx, max(w.plan.Duration/readingsPerRun, time.Second), nil) {
		for _, number := range w.Running() {
			m := w.all()[number-1]
			m.mu.Lock()
			peer := &m.hardware.(*realMachine).peer
			address, dir := peer.HTTP, peer.Data()
			m.mu.Unlock()
			limited, cancel := context.WithTimeout(ctx, askTimeout)
			if use, err := soak.Read(limited, address, token, dir); err == nil { // a peer that does not answer leaves a gap
				readings = append(readings, soak.Reading{At: float64(w.recorder.Now()), Peer: number, Use: use})
			}
			cancel()
		}
	}
	return readings
}
