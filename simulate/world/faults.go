package world

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starling/starling/ring/routine"
	"github.com/starling/starling/simulate/media"
	"github.com/starling/starling/simulate/network"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

// Inflict does the plan's faults, each at its time, and returns when ctx has ended and those that can be undone are.
func (w *World) Inflict(ctx context.Context) {
	var faults sync.WaitGroup
	defer faults.Wait()
	began := time.Now()
	for _, fault := range w.plan.Faults {
		if !routine.Wait(ctx, fault.At-time.Since(began), nil) && fault.Do != scenario.Remove { // which a leave may need
			continue
		}
		span := report.Span{What: fault.String(), Start: w.recorder.Now(), Outcome: report.OK}
		switch fault.Do {
		case scenario.Join:
			w.join(span) // at once, since the next fault may name the new peer
		case scenario.Leave, scenario.Remove:
			step := map[scenario.Kind]func(context.Context, *machine) error{scenario.Leave: w.leave, scenario.Remove: w.remove}[fault.Do]
			for _, number := range fault.Peers {
				if int(number) > len(w.all()) { // the run was cut short before it joined
					continue
				}
				span.What = scenario.Fault{Do: fault.Do, Peers: []scenario.Peer{number}}.String()
				w.chore(span, func(ctx context.Context) error { return step(ctx, w.all()[number-1]) })
			}
		default:
			faults.Go(func() { w.inflict(ctx, fault, span) })
		}
	}
	<-ctx.Done()
}

func (w *World) record(fault report.Span) {
	fault.End = w.recorder.Now()
	w.recorder.Edit(func(r *report.Report) { r.Faults = append(r.Faults, fault) })
}

func (w *World) inflict(ctx context.Context, fault scenario.Fault, span report.Span) {
	defer func() { w.record(span) }()
	if fault.Do == scenario.CrashAt {
		victim := w.awaitStep(ctx, fault)
		if victim == 0 {
			span.Outcome, span.Detail = report.Refused, "no peer reached that step"
			return
		}
		fault.Peers = []scenario.Peer{victim}
		span.What, span.Start = fault.String(), w.recorder.Now()
	}
	if fault.For > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, fault.For)
		defer cancel()
	}
	if fault.Do == scenario.Flap {
		w.flap(ctx, fault)
		return
	}
	lifts := []func(){w.harmNetwork(fault)}
	var rotted atomic.Int64
	var harms sync.WaitGroup
	var mu sync.Mutex
	for _, number := range fault.Peers {
		harms.Go(func() { // together, so that none outlives the others
			lift := w.all()[number-1].harm(fault, &rotted)
			mu.Lock()
			defer mu.Unlock()
			lifts = append(lifts, lift)
		})
	}
	if harms.Wait(); fault.Do == scenario.Rot {
		span.Detail = fmt.Sprint("copies damaged: ", rotted.Load())
	}
	if fault.Do.Lasts() {
		<-ctx.Done()
		all(lifts...)()
	}
}

// all joins the functions that undo something.
func all(lifts ...func()) (lift func()) {
	return func() {
		for _, lift := range lifts {
			lift()
		}
	}
}

// hosts returns every host that a peer could have if it is given none.
func hosts(peers []scenario.Peer) (hosts []network.Host) {
	for number := scenario.Peer(1); number <= scenario.MaxPeers; number++ {
		if len(peers) == 0 || slices.Contains(peers, number) {
			hosts = append(hosts, network.Host(number))
		}
	}
	return hosts
}

func (w *World) applyBothWays(rule network.Rule) (lift func()) {
	back := rule
	back.From, back.To = rule.To, rule.From
	return all(w.network.Apply(rule), w.network.Apply(back))
}

func (w *World) harmNetwork(fault scenario.Fault) (lift func()) {
	rule := network.Rule{From: hosts(fault.Peers), To: hosts(nil)}
	if len(fault.Peers) > 0 {
		rule.To = slices.DeleteFunc(rule.To, func(h network.Host) bool { return slices.Contains(rule.From, h) })
	}
	switch fault.Do {
	case scenario.Partition, scenario.Flap, scenario.OneWay:
		rule.Cut = true
	case scenario.Loss:
		rule.Loss = fault.Rate
	case scenario.Duplicate:
		rule.Duplicate = fault.Rate
	case scenario.Delay, scenario.Slow:
		rule.Delay = fault.By
	default:
		return all()
	}
	if fault.Do == scenario.OneWay || len(fault.Peers) == 0 {
		return w.network.Apply(rule)
	}
	return w.applyBothWays(rule)
}

func (w *World) flap(ctx context.Context, fault scenario.Fault) {
	for more := true; more; more = routine.Wait(ctx, fault.By, nil) {
		lift := w.harmNetwork(fault)
		routine.Wait(ctx, fault.By, nil)
		lift()
	}
}

// harm does the part of a fault that falls on the machine itself.
func (m *machine) harm(fault scenario.Fault, rotted *atomic.Int64) (lift func()) {
	simulated, _ := m.hardware.(*simulatedMachine) // a plan for real processes has no fault that needs it
	lift = all()
	switch fault.Do {
	case scenario.Kill:
		return m.hold(kill, nil)
	case scenario.Crash, scenario.CrashAt:
		return m.hold(cutPower, nil)
	case scenario.Restart:
		return m.hold(terminate, nil)
	case scenario.Move:
		return m.hold(kill, m.hardware.move)
	case scenario.Wipe:
		return m.hold(kill, m.wipe)
	case scenario.Die:
		m.hold(cutPower, nil)
		m.amend(func(c *card) { c.retired = true })
	case scenario.Pause:
		m.locked(func() { lift = m.locked(m.hardware.pause()) })()
	case scenario.Rot:
		m.use(func() error {
			count, err := m.hardware.rot(fault.Rate)
			rotted.Add(int64(count))
			return err
		})
	case scenario.Slow:
		return all(simulated.media.Apply(media.Trouble{Delay: fault.By}), add(&simulated.slowness, fault.By))
	case scenario.Skew:
		return add(&simulated.skew, fault.By)
	case scenario.FullDisk:
		return simulated.media.Apply(media.Trouble{Full: true})
	case scenario.DiskErrors:
		m.locked(func() { m.troubles, m.excused = m.troubles+1, true })()
		return all(simulated.media.Apply(media.Trouble{Errors: fault.Rate}), m.locked(func() { m.troubles-- }))
	}
	return lift
}

func add(total *atomic.Int64, d time.Duration) (subtract func()) {
	total.Add(int64(d))
	return func() { total.Add(-int64(d)) }
}
