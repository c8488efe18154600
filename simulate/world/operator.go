package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/starling/starling/peer/api"
	"github.com/starling/starling/peer/client"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

const (
	sampleInterval = 200 * time.Millisecond
	// askTimeout is a little longer than a peer waits for the others' reports.
	askTimeout = 2500 * time.Millisecond
)

// ask puts a question to some running peer.
func (w *World) ask(ctx context.Context, question func(context.Context, *client.Client) error) error {
	number := w.anyRunning(ctx)
	if number == 0 {
		return errors.New("no peer is running")
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return question(ctx, w.Client(number))
}

// Retry calls try until it succeeds. If ctx ends first, it returns the last error from before that.
func Retry(ctx context.Context, try func() error) error {
	var last error
	for {
		err := try()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !routine.Wait(ctx, sampleInterval, nil) {
			return last
		}
	}
}

// sample draws the course of recovery.
func (w *World) sample(ctx context.Context) {
	for routine.Wait(ctx, w.plan.Pace(sampleInterval), nil) {
		_ = w.ask(ctx, func(ctx context.Context, c *client.Client) error { // a peer that does not answer leaves a gap
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			sample := report.Sample{At: w.recorder.Now(), Alive: countAlive(status), Available: status.Available, UnderReplicated: status.UnderReplicated}
			sample.Settled = w.judge(status) == nil
			w.recorder.Edit(func(r *report.Report) { r.Samples = append(r.Samples, sample) })
			return nil
		})
	}
}

func countAlive(status api.Status) int {
	return len(slices.DeleteFunc(slices.Clone(status.Peers), func(p api.PeerStatus) bool { return p.State == api.Dead }))
}

// identify learns which member a machine's peer is.
func (w *World) identify(ctx context.Context, m *machine) (identity.PeerID, error) {
	before := m.card.Load()
	if before.id != "" {
		return before.id, nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	status, err := w.Client(m.number).Status(ctx)
	if _, member := status.Peer(status.Reporter); !member || status.Reporter == before.former {
		return "", errors.Join(fmt.Errorf("peer %d has not joined", m.number), err)
	}
	m.amend(func(c *card) {
		if c.former == before.former {
			c.id = status.Reporter
		}
	})
	return status.Reporter, nil
}

// judge says why a status is not that of a cluster at rest, in which every machine that should run is a live member.
func (w *World) judge(status api.Status) error {
	staying := slices.DeleteFunc(w.all(), func(m *machine) bool { return m.card.Load().retired })
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.chores > 0:
		return fmt.Errorf("a join, leave or remove has not finished: %+v", status)
	case countAlive(status) != len(staying) || !status.Settled:
		return fmt.Errorf("%d peers should be alive and settled: %+v", len(staying), status)
	}
	return nil
}

// Settled returns the cluster's status if it is at rest, and otherwise why not.
func (w *World) Settled(ctx context.Context) (status api.Status, err error) {
	for _, m := range w.all() {
		if !m.card.Load().retired {
			if _, err := w.identify(ctx, m); err != nil {
				return status, err
			}
		}
	}
	err = w.ask(ctx, func(ctx context.Context, c *client.Client) (err error) {
		status, err = c.Status(ctx)
		return err
	})
	return status, cmp.Or(err, w.judge(status))
}

// chore is something that an operator keeps trying, through faults and after them.
func (w *World) chore(span report.Span, try func(context.Context) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chores++
	w.work.Go(func(ctx context.Context) {
		if err := Retry(ctx, func() error { return try(ctx) }); err != nil {
			span.Outcome, span.Detail = report.Failed, err.Error()
		}
		w.record(span)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.chores--
	})
}

func (w *World) join(span report.Span) {
	m := w.addMachine()
	span.What = scenario.Fault{Do: scenario.Join, Peers: []scenario.Peer{m.number}}.String()
	w.chore(span, func(ctx context.Context) error {
		if m.card.Load().retired {
			return nil
		}
		_, err := w.identify(ctx, m)
		return err
	})
}

func (w *World) leave(ctx context.Context, m *machine) error {
	if m.card.Load().retired {
		return nil
	}
	id, err := w.identify(ctx, m)
	if err != nil {
		return err
	}
	m.amend(func(c *card) { c.leaving = true })
	err = w.ask(ctx, func(ctx context.Context, c *client.Client) error { return c.StartLeaving(ctx, id) })
	if errs.KindOf(err) == errs.NotFound {
		err = nil
	}
	return cmp.Or(err, errors.New("the peer is still there"))
}

func (w *World) remove(ctx context.Context, m *machine) error {
	c := m.card.Load()
	return w.ask(ctx, func(ctx context.Context, cluster *client.Client) error {
		return cluster.RemovePeer(ctx, cmp.Or(c.former, c.id))
	})
}
