package schedule

import (
	"slices"
	"time"

	"github.com/starling/starling/jobs/internal/segment"
	"github.com/starling/starling/jobs/task"
	"github.com/starling/starling/ring/errs"
)

// SetWorkers gives the set of live workers.
func (s *Schedule) SetWorkers(now time.Time, live []task.Worker) {
	s.tick(now)
	known := s.byID
	s.workers, s.byID = nil, map[task.WorkerID]*workerState{}
	for _, worker := range live {
		state := known[worker.ID]
		if state == nil {
			state = &workerState{unfit: map[task.Kind]*task.Failure{}}
		}
		state.Worker, state.index = worker, len(s.workers)
		s.workers, s.byID[worker.ID] = append(s.workers, state), state
	}
	for _, t := range slices.Concat(s.maps, s.reduces) {
		for _, a := range slices.Clone(t.running) {
			if s.byID[a.worker.ID] == nil {
				cause := errs.Unavailable.New("peer %s went away", a.worker.Name)
				s.end(t, a, task.AttemptLost, cause.Error())
				s.orders.Kill = append(s.orders.Kill, a.id)
				s.setBack(now, t, a.worker.ID, cause)
			}
		}
	}
	if len(s.reduces) == 0 { // The maps' output is in the storage, not on the workers.
		return
	}
	s.lose(slices.DeleteFunc(slices.Clone(s.maps), func(t *taskState) bool { return !t.done() || s.byID[t.winner.Worker] != nil })...)
}

// Progressed reports how far a running attempt has come.
func (s *Schedule) Progressed(now time.Time, id task.AttemptID, progress task.Progress) {
	if a := s.task(id.Task).attempt(id); a != nil && a.progress != progress {
		if a.progress.Waiting != "" && progress.Waiting == "" {
			a.started = now
		}
		a.progress, a.moved = progress, now
	}
}

// Finished reports the end of an attempt. A call that did not get through is a failure of kind errs.Unavailable.
func (s *Schedule) Finished(now time.Time, id task.AttemptID, outcome task.Outcome) {
	s.tick(now)
	t := s.task(id.Task)
	switch a := t.attempt(id); {
	case a == nil:
	case outcome.Failure != nil:
		s.blame(now, t, a, outcome)
	case !s.admitCounters(outcome.Counters):
		s.end(t, a, task.AttemptFailed, task.ErrTooManyCounters.Error())
		s.fail(task.ErrTooManyCounters)
	default:
		a.progress.Done, a.progress.Total = 1, 1
		s.end(t, a, task.AttemptWon, a.progress.Status)
		s.win(now, t, a, outcome)
	}
}

// admitCounters notes the names of the job's own counters, and reports whether they are still within the limit. An
// attempt that passes it must not win, or the job's status might outgrow the record that ends the job.
func (s *Schedule) admitCounters(counters task.Counters) bool {
	for name := range counters.User {
		s.counters[name] = true
	}
	return len(s.counters) <= task.MaxCounters
}

// Abandon gives up the attempts that are running, as the job is over.
func (s *Schedule) Abandon(now time.Time) Orders {
	s.tick(now)
	for _, t := range slices.Concat(s.maps, s.reduces) {
		for _, a := range slices.Clone(t.running) {
			s.kill(t, a, "the job ended")
		}
	}
	return s.takeOrders()
}

func (s *Schedule) win(now time.Time, t *taskState, a *attemptState, outcome task.Outcome) {
	for _, loser := range slices.Clone(t.running) {
		if s.kill(t, loser, "another attempt finished first"); loser.started.Before(a.started) {
			loser.worker.restUntil = now.Add(maxDelay) // It was overtaken, so it may be as slow with the next task.
		}
	}
	winner := task.Winner{Attempt: a.id, Worker: a.worker.ID, Digest: outcome.Digest, Counters: outcome.Counters}
	if t.id.Kind == task.Reduce {
		winner.Digest = a.reads
	}
	changed := t.winner != nil && t.winner.Digest != winner.Digest
	s.setWinner(t, &winner, false)
	t.took = now.Sub(a.started)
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
			s.setWinner(t, nil, false)
		}
		for _, a := range slices.Clone(t.running) {
			if a.reads != digest {
				s.kill(t, a, "a map ran again and gave other output")
			}
		}
	}
}

// lose marks the output of some maps as lost, and kills the reduces that may be waiting for it. Those that have fetched
// everything go on.
func (s *Schedule) lose(maps ...*taskState) {
	if len(maps) == 0 {
		return
	}
	for _, t := range maps {
		s.setWinner(t, t.winner, true)
	}
	for _, reduce := range s.reduces {
		for _, a := range slices.Clone(reduce.running) {
			if a.progress.Total == 0 {
				s.kill(reduce, a, "map output was lost")
			}
		}
	}
}

func (s *Schedule) kill(t *taskState, a *attemptState, reason string) {
	s.end(t, a, task.AttemptKilled, reason)
	s.orders.Kill = append(s.orders.Kill, a.id)
}

func (s *Schedule) end(t *taskState, a *attemptState, state task.AttemptState, note string) {
	t.running = slices.DeleteFunc(t.running, func(other *attemptState) bool { return other == a })
	a.worker.busy--
	ended := a.describe(state, note)
	ended.Ended = s.clock
	s.orders.Ended = append(s.orders.Ended, ended)
}

func (t *taskState) attempt(id task.AttemptID) *attemptState {
	for _, a := range t.running {
		if a.id == id {
			return a
		}
	}
	return nil
}
