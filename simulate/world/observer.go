package world

import (
	"context"
	"log/slog"
	"slices"

	"github.com/starling/starling/ring/trace"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

// observer is a simulated peer's log handler. It runs on the goroutine that has reached a step, so a power cut from
// here falls exactly at that step.
type observer struct {
	world  *World
	number scenario.Peer
	boot   *boot
	next   slog.Handler
}

func (o observer) Enabled(context.Context, slog.Level) bool { return !o.boot.dead.Load() }

func (o observer) WithAttrs(attrs []slog.Attr) slog.Handler {
	o.next = o.next.WithAttrs(attrs)
	return o
}

func (o observer) WithGroup(name string) slog.Handler {
	o.next = o.next.WithGroup(name)
	return o
}

func (o observer) Handle(ctx context.Context, record slog.Record) error {
	var step trace.Step
	task := report.Span{Peer: o.number, Outcome: report.OK}
	for attr := range record.Attrs {
		switch attr.Key {
		case trace.Key:
			step = trace.Step(attr.Value.String())
		case trace.Task:
			task.What = attr.Value.String()
		case trace.Took:
			task.End = o.world.recorder.Now()
			task.Start = task.End - report.Seconds(attr.Value.Duration().Seconds())
		case trace.Failure:
			task.Outcome, task.Detail = report.Failed, attr.Value.String()
		}
	}
	if step == trace.TaskEnded {
		o.world.recorder.Edit(func(r *report.Report) { r.Tasks = append(r.Tasks, task) })
	} else if step != "" {
		o.spring(step)
	}
	if !o.next.Enabled(ctx, record.Level) {
		return nil
	}
	return o.next.Handle(ctx, record)
}

// trap cuts the power of the first peer to reach a step.
type trap struct {
	scenario.Fault
	sprung chan scenario.Peer
}

func (o observer) spring(step trace.Step) {
	w := o.world
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.traps, func(t *trap) bool {
		return t.Step == step && (len(t.Peers) == 0 || slices.Contains(t.Peers, o.number))
	})
	if i >= 0 && !o.boot.dead.Load() {
		o.boot.cutPower()
		w.traps[i].sprung <- o.number
		w.traps = slices.Delete(w.traps, i, i+1)
	}
}

// awaitStep returns the peer whose power it has cut, or zero if none reached the step before ctx ended.
func (w *World) awaitStep(ctx context.Context, fault scenario.Fault) scenario.Peer {
	t := &trap{fault, make(chan scenario.Peer, 1)}
	w.mu.Lock()
	w.traps = append(w.traps, t)
	w.mu.Unlock()
	select {
	case victim := <-t.sprung:
		return victim
	case <-ctx.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.traps = slices.DeleteFunc(w.traps, func(other *trap) bool { return other == t })
	close(t.sprung)
	return <-t.sprung
}
