package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

const (
	// maxFailures is how often a task may fail by what could be its own fault. It is Hadoop's number.
	maxFailures = 4
	// maxSetbacks is how often machines may fail it. With the delays below that is about a minute of trying, which
	// outlasts an election or the noticing of a death.
	maxSetbacks = 20
	firstDelay  = 50 * time.Millisecond
	maxDelay    = 5 * time.Second
)

func delay(faults int) time.Duration { return min(firstDelay<<min(faults-1, 16), maxDelay) }

// SetWorkers gives the set of live workers.
func (s *Schedule) SetWorkers(now time.Time, live []task.Worker) {
	known := s.byID
	s.workers, s.byID = nil, map[task.WorkerID]*workerState{}
	for _, worker := range live {
		state := known[worker.ID]
		if state == nil {
			state = &workerState{}
		}
		state.Worker = worker
		s.workers, s.byID[worker.ID] = append(s.workers, state), state
	}
	for _, t := range slices.Concat(s.maps, s.reduces) {
		for _, a := range slices.Clone(t.running) {
			if s.byID[a.worker.ID] == nil {
				s.kill(t, a)
				s.setBack(now, t, a.worker.ID, errs.Unavailable.New("worker %s went away", a.worker.ID))
			}
		}
	}
	if len(s.reduces) == 0 { // The maps' output is in the storage, not on the workers.
		return
	}
	for _, t := range s.maps {
		if t.done() && s.byID[t.winner.Worker] == nil {
			s.lose(t)
		}
	}
}

// Progressed reports how far a running attempt has come.
func (s *Schedule) Progressed(now time.Time, id task.AttemptID, progress task.Progress) {
	if a := s.task(id.Task).attempt(id); a != nil && a.progress != progress {
		a.progress, a.moved = progress, now
	}
}

// Finished reports the end of an attempt. A call that did not get through is a failure of kind errs.Unavailable.
func (s *Schedule) Finished(now time.Time, id task.AttemptID, outcome task.Outcome) {
	t := s.task(id.Task)
	a := t.attempt(id)
	if a == nil {
		return
	}
	t.remove(a)
	if outcome.Failure == nil {
		s.win(now, t, a, outcome)
		return
	}
	cause := outcome.Failure.Err()
	switch outcome.Failure.Kind {
	case errs.Invalid, errs.NotFound, errs.Denied:
		s.fail(cause)
	case errs.Unavailable, errs.Unknown:
		if len(outcome.Lost) == 0 {
			a.worker.rest(now)
		}
		s.loseOutputs(now, outcome.Lost, cause)
		s.setBack(now, t, a.worker.ID, cause)
	case errs.NoSpace:
		a.worker.rest(now)
		fallthrough
	default:
		t.avoid = a.worker.ID
		if t.failures++; t.failures == maxFailures {
			s.fail(fmt.Errorf("%s failed %d times: %w", t.id, t.failures, cause))
		}
	}
}

func (s *Schedule) win(now time.Time, t *taskState, a *attemptState, outcome task.Outcome) {
	for _, loser := range slices.Clone(t.running) {
		if s.kill(t, loser); loser.started.Before(a.started) {
			loser.worker.restUntil = now.Add(maxDelay) // It was overtaken, so it may be as slow with the next task.
		}
	}
	winner := task.Winner{Attempt: a.id, Worker: a.worker.ID, Digest: outcome.Digest, Counters: outcome.Counters}
	if t.id.Kind == task.Reduce {
		winner.Digest = a.reads
	}
	changed := t.winner != nil && t.winner.Digest != winner.Digest
	t.winner, t.lost, t.took = &winner, false, now.Sub(a.started)
	a.worker.faults = 0
	a.worker.held += outcome.Counters.MapOutputBytes
	s.orders.Record = append(s.orders.Record, winner)
	if changed && t.id.Kind == task.Map {
		s.dropStaleReduces()
	}
}

// digest stands for the output of all maps, and exists once each has won.
func (s *Schedule) digest() (digest task.Digest, exists bool) {
	for _, t := range s.maps {
		if t.winner == nil {
			return 0, false
		}
		digest = segment.Chain(digest, t.winner.Digest)
	}
	return digest, true
}

// dropStaleReduces forgets the reduces that read any other map output than the present. Parts made from two
// different runs of one map could hold a record twice, or not at all.
func (s *Schedule) dropStaleReduces() {
	digest, exists := s.digest()
	for _, t := range s.reduces {
		if t.winner != nil && (!exists || t.winner.Digest != digest) {
			t.winner = nil
		}
		for _, a := range slices.Clone(t.running) {
			if a.reads != digest {
				s.kill(t, a)
			}
		}
	}
}

func (s *Schedule) loseOutputs(now time.Time, outputs []task.AttemptID, cause error) {
	var holder *workerState
	for _, id := range outputs {
		if t := s.task(id.Task); t.done() && t.winner.Attempt == id {
			holder = s.byID[t.winner.Worker]
			s.lose(t)
			s.setBack(now, t, t.winner.Worker, cause)
		}
	}
	if holder != nil {
		holder.rest(now)
	}
}

// lose marks a map's output as lost, and kills the reduces that may be waiting for it. Those that have fetched
// everything go on.
func (s *Schedule) lose(t *taskState) {
	t.lost = true
	for _, reduce := range s.reduces {
		for _, a := range slices.Clone(reduce.running) {
			if a.progress.Total == 0 {
				s.kill(reduce, a)
			}
		}
	}
}

func (s *Schedule) setBack(now time.Time, t *taskState, where task.WorkerID, cause error) {
	t.setbacks++
	t.avoid, t.notBefore = where, now.Add(delay(t.setbacks))
	if t.setbacks == maxSetbacks {
		s.fail(fmt.Errorf("%s gave up after %d faults of its machines: %w", t.id, t.setbacks, cause))
	}
}

func (s *Schedule) fail(cause error) {
	if s.err == nil {
		s.err = cause
	}
}

func (s *Schedule) kill(t *taskState, a *attemptState) {
	t.remove(a)
	s.orders.Kill = append(s.orders.Kill, a.id)
}

func (w *workerState) rest(now time.Time) {
	w.faults++
	w.restUntil = now.Add(delay(w.faults))
}

func (t *taskState) attempt(id task.AttemptID) *attemptState {
	for _, a := range t.running {
		if a.id == id {
			return a
		}
	}
	return nil
}

func (t *taskState) remove(a *attemptState) {
	t.running = slices.DeleteFunc(t.running, func(other *attemptState) bool { return other == a })
	a.worker.busy--
}
